"""Items for a survey, from the kinds of file that several programs read in the same way."""

import json
import os
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from ...core.hashing import digest
from ...core.text import one_line
from ..launch import Launch
from .surveys import Item, item, read

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])", re.DOTALL)
# Programs differ on quotes and separators, so this finds what any of them might.
_ASSIGNMENT = re.compile(r"^[^\S\n]*(?:export\s+)?'?([\w.-]+)'?\s*[=:](.*)", re.MULTILINE)
_CREDENTIAL = re.compile(r"\w+_(KEY|TOKEN|SECRET|PASSWORD)")


def up_to_repository(folder: Path) -> list[Path]:
    """The folder and those above it: as far as its repository's top, or else all of them."""
    above = [folder, *folder.parents]
    top = next((n for n, each in enumerate(above) if os.path.lexists(each / ".git")), len(above))
    return above[: top + 1]


def table(launch: Launch, file: Path) -> dict[str, Any]:
    """JSON with comments. The program may make sense of a file that we cannot, so that shows."""
    content = read(launch, file) or b""
    text = content.decode("utf-8-sig", "replace")
    for extra in (_COMMENT, _LAST_COMMA):
        text = extra.sub(lambda found: found[1] or "", text)
    try:
        return dict(json.loads(text)) if text.strip() else {}
    except (ValueError, TypeError, RecursionError):
        return {"(not valid JSON)": f"{len(content)} bytes, {digest(content).hex()[:16]}"}


def settings(launch: Launch, file: Path, harmless: Container[str]) -> Iterator[Item]:
    """Every key but the harmless, so one that we do not know is shown."""
    for key, value in table(launch, file).items():
        if key not in harmless and value not in ({}, [], None):
            text = json.dumps(value, ensure_ascii=False)
            yield item(launch, file, f"{key}: {text}", text)


def files(launch: Launch, folder: Path, *patterns: str) -> Iterator[Item]:
    """Each file that matches, by its start. Any edit of one counts as a change."""
    seen = launch.place.outside(folder) if folder.is_relative_to(launch.root) else folder
    found = {folder / file.relative_to(seen) for pattern in patterns for file in seen.glob(pattern)}
    for file in sorted(found):
        if (content := read(launch, file)) and content.strip():
            text = content.decode(errors="replace")
            named = item(launch, file, one_line(text, 600), text[:4000])
            yield named._replace(scripts=named.scripts + digest(content).hex())


def variables(launch: Launch, file: Path, prefix: str = "") -> Iterator[Item]:
    """A `.env` file's variables, by name alone. All but a credential might steer a program."""
    text = (read(launch, file) or b"").decode("utf-8-sig", "replace")
    for name, value in _ASSIGNMENT.findall(text.replace("\r", "\n")):
        if name.startswith(prefix) and not _CREDENTIAL.fullmatch(name):
            named = item(launch, file, f"The variable {name}")
            yield named._replace(scripts=digest(value.encode()).hex())
