"""Reads notebooks for an agent's tools, and writes their changes in the file's own layout."""

import asyncio
import contextlib
import os
import stat
import weakref
from collections.abc import Callable
from pathlib import Path

from ..core.errors import Conflict, Invalid, Missing, Refusal, TooLarge
from ..core.records import new_id
from ..history import History, notebooks
from ..history.notebooks import Document, Notebook
from ..history.rules import TEMPORARY
from . import pairs

MAX_NOTEBOOK = 256 << 20


class NotebookFiles:
    def __init__(self, root: Path, history: History) -> None:
        self._root, self._history = root, history
        self._locks = weakref.WeakValueDictionary[str, asyncio.Lock]()

    async def read(self, path: str) -> Notebook:
        return await asyncio.to_thread(lambda: _parse(path, _read(self._root, path)))

    async def unwritable(self, path: str, notebook: Notebook) -> str | None:
        """Why this notebook must not be changed, if there is a cause."""
        return await asyncio.to_thread(self._obstacle, path, notebook)

    async def change(
        self, path: str, turn: str, edit: Callable[[Notebook], Document | None]
    ) -> None:
        """`edit` runs in a thread, on the notebook as it is now. None leaves it alone."""

        def work() -> bool:
            for _ in range(5):
                notebook = _parse(path, before := _read(self._root, path))
                if cause := self._obstacle(path, notebook):
                    raise Conflict(cause)
                if (document := edit(notebook)) is None or document == notebook.document:
                    return False
                if _replace(self._root / path, before, notebook.encode(document)):
                    return True
            raise Conflict(f"{path} keeps changing. Try again.")

        async with self._locks.setdefault(path, asyncio.Lock()):
            await self._writing(path, turn, work)

    async def create(self, path: str, turn: str, document: Document) -> None:
        def work() -> bool:
            (self._root / path).parent.mkdir(parents=True, exist_ok=True)
            with open(self._root / path, "xb") as file:
                file.write(Notebook(document).encode(document))
            return True

        await self._writing(path, turn, work)

    async def _writing(self, path: str, turn: str, work: Callable[[], bool]) -> None:
        try:
            if await asyncio.to_thread(work):
                with contextlib.suppress(Refusal):
                    self._history.name_paths(turn, [path])
        except OSError as error:
            raise Conflict(f"{path} cannot be written: {error.strerror}.") from None

    def _obstacle(self, path: str, notebook: Notebook) -> str | None:
        if not os.stat(self._root / path).st_mode & 0o222:
            return f"{path} is read-only."
        if twin := pairs.twin(self._root, path, notebook.metadata):
            return (
                f"{path} is paired by Jupytext with {twin}, and changing one alone would put them "
                "out of step. Edit the text file, then run `jupytext --sync` on it."
            )
        return None


def _read(root: Path, path: str) -> bytes:
    try:
        found = os.stat(root / path)
        if not stat.S_ISREG(found.st_mode):
            raise Invalid(f"{path} is not a file.")
        if found.st_size > MAX_NOTEBOOK:
            raise TooLarge(f"{path} is over {MAX_NOTEBOOK >> 20} MiB.")
        return (root / path).read_bytes()
    except FileNotFoundError:
        raise Missing(f"There is no notebook {path} in the project.") from None
    except OSError as error:
        raise Conflict(f"{path} cannot be read: {error.strerror}.") from None


def _parse(path: str, content: bytes) -> Notebook:
    try:
        notebook = notebooks.parse(content)
    except notebooks.Broken as broken:
        raise Invalid(f"{path} is {broken}.") from None
    if (version := notebook.document.get("nbformat")) != 4:
        raise Invalid(f"{path} says that its format is {version!r}, and only format 4 is known.")
    return notebook


def _replace(file: Path, before: bytes, after: bytes) -> bool:
    draft = file.with_name(f"{TEMPORARY}{new_id()}")
    try:
        draft.write_bytes(after)
        draft.chmod(stat.S_IMODE(file.stat().st_mode))
        if file.read_bytes() != before:
            return False
        draft.replace(file)
        return True
    finally:
        draft.unlink(missing_ok=True)
