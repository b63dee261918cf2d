"""Codex's credential: `auth.json` in `CODEX_HOME`."""

import json
import tomllib
from pathlib import Path
from typing import Any

from .program import Env, Program, read_json, write_private

# A keyring would be the Unix user's, whoever signs in.
IN_A_FILE = {"cli_auth_credentials_store": "file"}
_KEY_VARIABLES = ("CODEX_API_KEY", "OPENAI_API_KEY")
_PRIVATE = ("auth.json", ".credentials.json", "secrets", "models_cache.json", "cache", "tmp")


class Codex(Program):
    name, title, key_from = "codex", "Codex", "OpenAI"
    home_variable = "CODEX_HOME"
    account_variables = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
    conversations = "sessions"
    secret_files = ("auth.json",)

    def own(self, env: Env) -> str | None:
        variable = _key_variable(env)
        return self._found_by_itself(env) or (variable and f"the variable {variable}")

    def unread_key(self, env: Env) -> str | None:
        variable = _key_variable(env)
        return env[variable].strip() if variable and not self._found_by_itself(env) else None

    def store_key(self, folder: Path, key: str) -> None:
        auth = {"auth_mode": "apikey", "OPENAI_API_KEY": key}
        write_private(folder / "auth.json", json.dumps(auth).encode())

    def is_private(self, entry: str) -> bool:
        return entry in _PRIVATE or ".sqlite" in entry

    def _found_by_itself(self, env: Env) -> str | None:
        home = self.home(env)
        settings = _read_toml(Path("/etc/codex/config.toml")) | _read_toml(home / "config.toml")
        if (provider := settings.get("model_provider", "openai")) != "openai":
            tables = settings.get("model_providers")
            table = tables.get(str(provider)) if isinstance(tables, dict) else None
            if not (isinstance(table, dict) and table.get("requires_openai_auth")):
                return "the provider in Codex's own settings"
        if env.get("CODEX_ACCESS_TOKEN"):
            return "the variable CODEX_ACCESS_TOKEN"
        in_keyring = settings.get("cli_auth_credentials_store") in ("keyring", "auto")
        return "Codex's own sign-in" if in_keyring or read_json(home / "auth.json") else None


def _key_variable(env: Env) -> str | None:
    return next((name for name in _KEY_VARIABLES if env.get(name, "").strip()), None)


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return {}
