"""What a commit would have git run, and which of that an agent may have put there.

A hook or a filter runs as the person, outside any sandbox, guard or permission mode.
"""

import asyncio
import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Struct

from ...core import stored
from ...core.errors import Unavailable
from ...core.hashing import digest
from ...core.schema import doc
from .repository import Repository

_FORMAT = 1
_LARGEST = 16 << 20
_SHOWN = 4000  # characters of one file
# Any other setting counts, so one that we do not know does.
_HARMLESS = re.compile(
    r"(user\.(name|email)|(advice|alias|branch|color|fetch|gc|gui|init|pull|push|safe|status)\..+"
    r"|core\.(autocrlf|bare|eol|filemode|ignorecase|logallrefupdates|precomposeunicode|symlinks)"
    r"|core\.repositoryformatversion|extensions\.objectformat|lfs\.repositoryformatversion"
    r"|(remote|submodule)\..+\.(url|pushurl|fetch|push|active))"
)
_RUNNERS = (".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml")
_WORD = re.compile(r"[\w.@+/-]+")
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".r", ".jl")


class Program(NamedTuple):
    """A hook, a setting, or a script of the repository's that one of those names."""

    top: Path
    file: str
    text: str
    key: str  # a digest of all of it
    changed: float  # when its file last was


class Unapproved(Struct):
    """What git would run, and that was written while an agent was at work."""

    file: str
    text: Annotated[str, doc("The setting, or the start of the file")]
    key: Annotated[str, doc("Name it in `approve` to let it run")]


class _File(Struct):
    format: int = _FORMAT
    approved: dict[str, bool] = {}  # by key. What is absent is the person's own.


def of(repository: Repository) -> list[Program]:
    """This reads the disk."""
    top, hooks = repository.top, repository.hooks
    found = [
        _program(top, Path(file), f"{key} = {value}".encode(errors="surrogateescape"))
        for file, key, value in repository.settings
        if not _HARMLESS.fullmatch(key)
    ]
    folders = [hooks, hooks.parent] if hooks.name == "_" else [hooks]  # Husky's call those above.
    files = [file for folder in folders for file in _listed(folder) if file.suffix != ".sample"]
    files += [top / name for name in _RUNNERS if files]
    found += [_program(top, file, data) for file in files if (data := _read(file))]
    words = {word for each in found for word in _WORD.findall(each.text)}
    for file in sorted({top / word.lstrip("/") for word in words} - set(files)):
        data = _read(file)
        if data and (file.suffix.lower() in _SCRIPTS or data.startswith(b"#!")):
            found.append(_program(top, file, data))
    return found


class Approvals:
    """Kept in one file of the project's state, which outlasts the session that wrote a hook."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = asyncio.Lock()

    async def doubt(self, programs: Iterable[Program]) -> None:
        """These may be an agent's. What a person has approved stays approved."""
        await self._put({each.key: False for each in programs})

    async def approve(self, keys: Iterable[str]) -> None:
        await self._put(dict.fromkeys(keys, True))

    async def lacking(self, programs: Iterable[Program]) -> list[Unapproved]:
        known = (await asyncio.to_thread(self._read)).approved
        return [
            Unapproved(each.file, _visible(each.text), each.key)
            for each in programs
            if known.get(each.key) is False
        ]

    async def _put(self, answers: dict[str, bool]) -> None:
        def write() -> None:
            known = self._read()
            known.approved |= {k: v or known.approved.get(k, False) for k, v in answers.items()}
            stored.write(self._file, msgspec.json.encode(known))

        if answers:
            async with self._lock:
                try:
                    await asyncio.to_thread(write)
                except OSError as error:
                    raise Unavailable(
                        f"{self._file} cannot be written: {error.strerror}."
                    ) from None

    def _read(self) -> _File:
        try:
            return stored.read(self._file, _File, _FORMAT)
        except FileNotFoundError:
            return _File()
        except msgspec.DecodeError:
            raise Unavailable(
                f"{self._file} is damaged. Check your repository's hooks, then delete that file."
            ) from None


def _program(top: Path, file: Path, data: bytes) -> Program:
    changed = 0.0
    with contextlib.suppress(OSError):  # A link may be new, or what it leads to.
        changed = max(os.lstat(file).st_ctime, os.stat(file).st_ctime)
    name = os.path.relpath(file, top) if file.is_relative_to(top) else str(file)
    key = digest(os.fsencode(name) + b"\0" + data).hex()
    return Program(top, name, data[: 16 * _SHOWN].decode(errors="replace"), key, changed)


def _listed(folder: Path) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        yield from sorted(folder.iterdir())


def _read(file: Path) -> bytes:
    with contextlib.suppress(OSError, ValueError):
        if file.is_file():  # Reading a pipe would wait for good.
            with file.open("rb") as opened:
                return opened.read(_LARGEST)
    return b""


def _visible(text: str) -> str:
    """Characters that could hide others are spelled out."""
    shown = "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text[:_SHOWN])
    return shown + "\n… The file goes on." * (len(text) > _SHOWN)
