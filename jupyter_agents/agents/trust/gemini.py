"""What Gemini CLI loads only in a folder that it trusts. With none of it, we say that it may."""

import os
import re
from pathlib import Path

from ..credentials.program import read_json, user_home
from ..launch import Launch
from . import findings
from .surveys import Item, Survey, item, read

_HARMLESS = ("$schema", "model", "output", "ui")
_ACTIVE = ("policies/*", "commands/**/*.toml", "agents/*", "extensions/*/*.json", "sandbox*")
# In a trusted folder it runs `git status` and the like unasked, and these would start a program.
_GIT_RUNS = re.compile(
    r"(?im)^(?:.*\]|)\s*(?:fsmonitor|pager|external|command|textconv|clean|process|program|path)"
    r"\s*=.*"
)


def survey(launch: Launch) -> Survey:
    cwd, home = launch.cwd, Path(launch.env.get("GEMINI_CLI_HOME") or user_home(launch.env))
    items: list[Item] = []
    if os.path.realpath(cwd) != os.path.realpath(home):  # There they are the person's.
        items += findings.settings(launch, cwd / ".gemini/settings.json", _HARMLESS)
        items += findings.files(launch, cwd / ".gemini", *_ACTIVE)
    nearest = (each / name for each in (cwd, *cwd.parents) for name in (".gemini/.env", ".env"))
    file = next((file for file in nearest if read(launch, file) is not None), None)
    if file and file.parent not in (home, home / ".gemini"):
        items += findings.variables(launch, file)
    git = findings.up_to_repository(cwd)[-1] / ".git/config"
    for line in _GIT_RUNS.findall((read(launch, git) or b"").decode(errors="replace")):
        items.append(item(launch, git, line.strip(), line))
    rules = Path(
        launch.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / ".gemini/trustedFolders.json"
    )
    if (trusted := _own_answer(launch, rules)) is False:
        items.append(item(launch, rules, "Gemini CLI has been told not to trust this folder."))
    return Survey(cwd, items, trusted is True)


def _own_answer(launch: Launch, file: Path) -> bool | None:
    """What a person has told the program itself. Of its rules, the longest that matches holds."""
    if said := launch.env.get("GEMINI_CLI_TRUST_WORKSPACE"):
        return said == "true"
    matching = {
        path: level
        for path, level in read_json(file).items()
        if "\0" not in path
        and launch.cwd.resolve().is_relative_to(
            os.path.realpath(os.path.dirname(path) if level == "TRUST_PARENT" else path)
        )
    }
    return (
        matching[max(matching, key=len)] in ("TRUST_FOLDER", "TRUST_PARENT") if matching else None
    )
