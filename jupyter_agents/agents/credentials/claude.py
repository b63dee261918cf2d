"""Claude Code's credential: its own sign-in in `CLAUDE_CONFIG_DIR`, or a key that it is handed."""

import json
import sys
from pathlib import Path
from typing import Any

from ...core import stored
from .program import Env, Program, read_json, user_home

_KEY = "api-key"
_STATE, _SETTINGS, _SIGN_IN = ".claude.json", "settings.json", ".credentials.json"
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


class Claude(Program):
    name, title, key_from = "claude", "Claude Code", "Anthropic"
    home_variable = "CLAUDE_CONFIG_DIR"
    account_variables = (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_PROFILE",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_FOUNDRY",
        "CLAUDE_CODE_USE_VERTEX",
    )
    conversations = "projects"
    secret_files = (_SIGN_IN,)
    written_folders = ("agents", "commands", "plans", "rules", "skills")
    instructions = "CLAUDE.md"
    lends_sign_in = False  # Anthropic lets only its subscriber use a subscription.

    def own(self, env: Env) -> str | None:
        if variable := next((name for name in self.account_variables if env.get(name)), None):
            return f"the variable {variable}"
        home = self.home(env)
        files = [home / _SETTINGS, *(Path(at, "managed-settings.json") for at in _MANAGED)]
        if any(map(self._names_account, files)):
            return "Claude Code's own settings"
        signed_in = self._signed_in(env) or read_json(self.state_file(env)).get("primaryApiKey")
        return "Claude Code's own sign-in" if signed_in else None

    def lends_own(self, env: Env) -> bool:
        """Beside a key, a subscription could still be chosen from within the program."""
        named = {**env, **_table(read_json(self.home(env) / _SETTINGS), "env")}
        return not (named.get("CLAUDE_CODE_OAUTH_TOKEN") or self._signed_in(env))

    def _signed_in(self, env: Env) -> bool:
        if sys.platform == "darwin" and read_json(self.state_file(env)).get("oauthAccount"):
            return True  # The sign-in itself is in the Keychain.
        return bool(read_json(self.home(env) / _SIGN_IN).get("claudeAiOauth"))

    def store_key(self, folder: Path, key: str) -> None:
        stored.write(folder / _KEY, key.encode())

    def is_private(self, entry: str) -> bool:
        return entry in (_KEY, _SETTINGS, "backups") or entry.startswith((_STATE, _SIGN_IN))

    def fill_home(self, folder: Path, env: Env) -> dict[str, str]:
        """These two files mix settings with an account, so each is copied without the account."""
        _update(folder / _SETTINGS, self._without_account(read_json(self.home(env) / _SETTINGS)))
        theirs, state = read_json(self.state_file(env)), read_json(folder / _STATE)
        state["hasCompletedOnboarding"] = True  # Onboarding has a sign-in that all could see.
        state["mcpServers"] = _table(theirs, "mcpServers")
        state["projects"] = _table(theirs, "projects") | _table(state, "projects")
        if key := _key(folder):  # Unapproved, the key's end would show in a terminal.
            state["customApiKeyResponses"] = {"approved": [key[-20:]], "rejected": []}
        _update(folder / _STATE, state)
        return super().fill_home(folder, env) | ({"ANTHROPIC_API_KEY": key} if key else {})

    def overriding_file(self, cwd: Path) -> Path | None:
        files = (cwd / ".claude" / name for name in (_SETTINGS, "settings.local.json"))
        return next(filter(self._names_account, files), None)

    def secrets(self, home: Path) -> set[str]:
        named = _table(read_json(home / _SETTINGS), "env")
        keys = {str(value) for name, value in named.items() if name in self.account_variables}
        return super().secrets(home) | keys | {_key(home)}

    def email(self, folder: Path) -> str | None:
        email = _table(read_json(folder / _STATE), "oauthAccount").get("emailAddress")
        return email if isinstance(email, str) else None

    def state_file(self, env: Env) -> Path:
        return Path(env.get(self.home_variable) or user_home(env), _STATE)

    def _names_account(self, file: Path) -> bool:
        return (settings := read_json(file)) != self._without_account(settings)

    def _without_account(self, settings: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in settings.items() if name != "apiKeyHelper"}
        if env := _table(settings, "env"):
            kept["env"] = {k: v for k, v in env.items() if k not in self.account_variables}
        return kept


def _key(folder: Path) -> str:
    try:
        return (folder / _KEY).read_text()
    except OSError:
        return ""


def _table(parent: dict[str, Any], name: str) -> dict[str, Any]:
    return table if isinstance(table := parent.get(name), dict) else {}


def _update(file: Path, value: dict[str, Any]) -> None:
    if read_json(file) != value:
        stored.write(file, json.dumps(value, indent=2).encode())
