"""What a survey of a folder finds, and the ways of looking that all programs share."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...core.hashing import digest
from ...core.paths import under_root
from ..launch import Launch

_LARGEST = 16 << 20
_WORD = re.compile(r"""[^\s"'`;&|<>()=,]+""")
_QUOTED_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\\ |[^\s"'`;&|<>()=,\[\]])+""")
_VARIABLE = re.compile(r"^\$\{?\w+\}?/?")  # such as the one that names the project's folder
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".r", ".jl")


class Item(NamedTuple):
    """One thing that would run, or would loosen the permissions."""

    file: str
    text: str
    scripts: str = ""  # a digest of the folder's scripts that it names


class Survey(NamedTuple):
    folder: Path
    items: list[Item]
    trusted: bool = False  # A person has told the program itself to trust the folder.

    @property
    def fingerprint(self) -> str:
        return digest(ascii(sorted(self.items)).encode()).hex()

    def listing(self) -> str:
        """Every item under its file's name. Characters that could hide others are spelled out."""
        lines, file = [], None
        for each in self.items:
            if each.file != file:
                file = each.file
                lines += ["", f"{file}:"]
            lines.append(f"  {each.text}")
        return "\n".join(map(_visible, lines[1:]))


def item(launch: Launch, file: Path, text: str, command: str = "") -> Item:
    """An edit of a script that `command` names counts as a change of the item."""
    spaced = [word for word in _QUOTED_WORD.findall(command) if " " in word]
    given = _WORD.findall(command) + [re.sub(r"""["'\\]""", "", word) for word in spaced]
    words = [_VARIABLE.sub("", word).lstrip("/") for word in given]
    for word in given:
        with contextlib.suppress(ValueError):
            if (
                word[0] == "/"
                and launch.root in (at := under_root(launch.root, Path(word))).parents
            ):
                words.append(str(at))
    # The settings of a folder above the session's name their scripts from there.
    owner = next(folder for folder in file.parents if launch.cwd.is_relative_to(folder))
    paths = [folder / word for folder in {launch.cwd, file.parent, owner} for word in words]
    return Item(os.path.relpath(file, launch.cwd), text, _digest_scripts(launch, sorted(paths)))


def read(launch: Launch, file: Path) -> bytes | None:
    """A file as the agent sees it. None where there is none, and never more than 16 MiB."""
    try:
        seen = launch.place.outside(file) if file.is_relative_to(launch.root) else file
        if not seen.is_file():  # Reading a pipe would wait for good.
            return None
        with seen.open("rb") as opened:
            return opened.read(_LARGEST)
    except (OSError, ValueError):
        return None


def hook_texts(groups: Any) -> Iterator[str]:
    """One event's hooks, in the form that Claude Code and Codex share."""
    for group in groups if isinstance(groups, list) else [groups]:
        hooks = as_table(group).get("hooks")
        for hook in hooks if isinstance(hooks, list) else [group]:
            plain = isinstance(hook, dict) and hook.keys() <= {"type", "command", "timeout"}
            yield as_text(hook.get("command") if plain else hook)


def as_table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _digest_scripts(launch: Launch, paths: Iterable[Path]) -> str:
    """Data that a command names, such as its own log, may change without a new question."""
    scripts = [
        digest(content)
        for path in paths
        if (content := read(launch, path)) is not None
        and (path.suffix.lower() in _SCRIPTS or content.startswith((b"#!", b"\x7fELF")))
    ]
    return digest(b"".join(scripts)).hex() if scripts else ""


def _visible(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
