"""Codex's credential: `auth.json` in `CODEX_HOME`."""

import json
import tomllib
from pathlib import Path
from typing import Any

from ...core import stored
from .program import Env, Program, read_json

# Unless this setting is "file", Codex may ignore the `auth.json` that we give it.
STORE = "cli_auth_credentials_store"
_KEY_VARIABLES = ("CODEX_API_KEY", "OPENAI_API_KEY")
_PRIVATE = ("auth.json", ".credentials.json", "secrets", "models_cache.json", "cache", "tmp")


class Codex(Program):
    name, title, key_from = "codex", "Codex", "OpenAI"
    home_variable = "CODEX_HOME"
    account_variables = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
    conversations = "sessions"
    secret_files = ("auth.json",)
    written_folders = ("prompts", "rules", "skills")
    instructions = "AGENTS.md"

    def own(self, env: Env) -> str | None:
        variable = _key_variable(env)
        return self._found_by_itself(env) or (variable and f"the variable {variable}")

    def ignored_key(self, env: Env) -> str | None:
        variable = _key_variable(env)
        return env[variable].strip() if variable and not self._found_by_itself(env) else None

    def store_key(self, folder: Path, key: str) -> None:
        auth = {"auth_mode": "apikey", "OPENAI_API_KEY": key}
        stored.write(folder / "auth.json", json.dumps(auth).encode())

    def is_private(self, entry: str) -> bool:
        return entry in _PRIVATE or ".sqlite" in entry

    def settings(self, env: Env) -> dict[str, Any]:
        site, own = Path("/etc/codex/config.toml"), self.home(env) / "config.toml"
        return _read_toml(site) | _read_toml(own)

    def _found_by_itself(self, env: Env) -> str | None:
        settings = self.settings(env)
        if (provider := settings.get("model_provider", "openai")) != "openai":
            tables = settings.get("model_providers")
            table = tables.get(str(provider)) if isinstance(tables, dict) else None
            if not (isinstance(table, dict) and table.get("requires_openai_auth")):
                return "the provider in Codex's own settings"
        if env.get("CODEX_ACCESS_TOKEN"):
            return "the variable CODEX_ACCESS_TOKEN"
        in_keyring = settings.get(STORE) in ("keyring", "auto")
        signed_in = in_keyring or read_json(self.home(env) / "auth.json")
        return "Codex's own sign-in" if signed_in else None


def _key_variable(env: Env) -> str | None:
    return next((name for name in _KEY_VARIABLES if env.get(name, "").strip()), None)


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return {}
