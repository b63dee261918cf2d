"""Copilot CLI, Goose and Aider, which run a folder's hooks unasked and cannot be told not to."""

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


SURVEYS = {"aider": aider, "copilot": copilot, "goose": goose}
