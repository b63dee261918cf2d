"""What the readers of every program's conversations share."""

import contextlib
import io
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import zstandard

from ..events import Event

Row = dict[str, Any]
# A row is another program's, of any version, so it may have any shape.
MISSHAPEN = (AttributeError, IndexError, KeyError, TypeError, ValueError)


class Saved(NamedTuple):
    id: str
    file: Path
    cwd: str  # as the project names it
    title: str
    time: float


class Asked(NamedTuple):
    text: str


class Story(NamedTuple):
    parts: list[Asked | Event]
    end: str | None  # the program's own name for the point up to which `parts` go


def opened(file: Path) -> IO[bytes]:
    if file.suffix == ".zst":
        return io.BufferedReader(zstandard.open(file, "rb"))
    return file.open("rb")


def rows(lines: Iterable[bytes]) -> Iterator[Row]:
    """The program may be writing the last line just now."""
    for line in lines:
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(row := json.loads(line), dict):
                yield row


def files(folder: Path, pattern: str) -> Iterator[tuple[Path, float]]:
    """Each with the time of its last change."""
    for file in folder.glob(pattern):
        with contextlib.suppress(OSError):
            if file.is_file():
                yield file, file.stat().st_mtime


def within(root: Path, cwd: str) -> str | None:
    """The folder as the project names it, if it is one of the project's and is still there."""
    with contextlib.suppress(OSError, ValueError):
        folder = Path(os.path.realpath(cwd))
        if os.path.isabs(cwd) and folder.is_relative_to(root) and folder.is_dir():
            return "/".join(folder.relative_to(root).parts)
    return None
