"""The programs that run a folder's own code unasked, and cannot be told to leave it out."""

import json
from pathlib import Path

from ..credentials.program import user_home
from ..launch import Launch
from . import findings
from .surveys import Item, Survey

_COPILOTS_SETTINGS = [
    f"{folder}/settings{local}.json"
    for folder in (".github/copilot", ".claude")
    for local in ("", ".local")
]
_OPENCODES_SETTINGS = [
    f"{folder}{name}.{suffix}"
    for folder in ("", ".opencode/")
    for name in ("opencode", "tui")
    for suffix in ("json", "jsonc")
]
_OPENCODES_CODE = [f".opencode/{kind}/*.[jt]s" for kind in ("plugin", "plugins", "tool", "tools")]
_HARMLESS = {"$schema", "instructions", "keybinds", "model", "small_model", "theme", "username"}


def opencode(launch: Launch) -> Survey:
    """With OPENCODE_DISABLE_PROJECT_CONFIG it still imports the folder's plugins, at a prompt."""
    items: list[Item] = []
    for folder in _not_home(launch):
        for file in (folder / name for name in _OPENCODES_SETTINGS):
            loosens = '"allow"' in json.dumps(findings.table(launch, file).get("permission"))
            harmless = _HARMLESS if loosens else {*_HARMLESS, "permission"}
            items += findings.settings(launch, file, harmless)
        items += findings.files(launch, folder, *_OPENCODES_CODE)
    return Survey(launch.cwd, items)


def copilot(launch: Launch) -> Survey:
    items: list[Item] = []
    in_terminal = launch.definition.driver == "terminal"  # There it asks by itself.
    for folder in [] if in_terminal else _not_home(launch):
        items += findings.files(launch, folder / ".github/hooks", "**/*.json")
        for name in _COPILOTS_SETTINGS:
            others = findings.table(launch, folder / name).keys() - {"hooks", "(not valid JSON)"}
            items += findings.settings(launch, folder / name, others)
    return Survey(launch.cwd, items)


def goose(launch: Launch) -> Survey:
    plugins = launch.cwd / ".agents/plugins"
    patterns = ("*/*.json", "*/.*/*.json", "*/hooks/*.json")
    own = launch.cwd == user_home(launch.env)
    return Survey(launch.cwd, [] if own else [*findings.files(launch, plugins, *patterns)])


def aider(launch: Launch) -> Survey:
    items: list[Item] = []
    for folder in _not_home(launch):
        items += findings.files(launch, folder, ".aider.conf.yml")
        items += findings.variables(launch, folder / ".env", "AIDER_")
    return Survey(launch.cwd, items)


def _not_home(launch: Launch) -> list[Path]:
    """What lies in the home folder is the person's own."""
    return [each for each in findings.up_to_repository(launch.cwd) if each != user_home(launch.env)]


SURVEYS = {"aider": aider, "copilot": copilot, "goose": goose, "opencode": opencode}
