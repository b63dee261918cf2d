"""What OpenCode, which never asks, would run of a folder's own: plugins, tools and settings."""

import json

from ..credentials.program import user_home
from ..launch import Launch
from . import findings
from .surveys import Item, Survey

_HARMLESS = {"$schema", "instructions", "keybinds", "model", "small_model", "theme", "username"}
_SETTINGS = ("opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc")
_CODE = [f"{kind}/*.[jt]s" for kind in ("plugin", "plugins", "tool", "tools")]


def survey(launch: Launch) -> Survey:
    items: list[Item] = []
    for folder in findings.up_to_repository(launch.cwd):
        if folder == user_home(launch.env):  # What lies there is the person's own.
            continue
        for file in (each / name for each in (folder, folder / ".opencode") for name in _SETTINGS):
            loosens = '"allow"' in json.dumps(findings.table(launch, file).get("permission"))
            harmless = _HARMLESS if loosens else {*_HARMLESS, "permission"}
            items += findings.settings(launch, file, harmless)
        items += findings.files(launch, folder / ".opencode", *_CODE)
    return Survey(launch.cwd, items)
