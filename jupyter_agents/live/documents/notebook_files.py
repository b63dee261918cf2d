"""Notebooks as an agent's tools use them: read as they are now, and changed only where safe."""

import asyncio
import copy
import os
import stat
from collections.abc import Callable, Mapping, Sequence

from ...content.notebooks import Document, Notebook
from ...core.errors import Conflict, Invalid, Missing, TooLarge
from ..files import disk, jupytext
from ..files.trust import ProducedOutputs
from ..kernels.outputs import Output
from .manager import Documents

MAX_NOTEBOOK = 256 << 20


class NotebookFiles:
    def __init__(self, documents: Documents) -> None:
        self._mounts, self._documents = documents.mounts, documents
        self._produced = ProducedOutputs()
        self._prefix = ""

    def within(self, prefix: str) -> "NotebookFiles":
        """The same with paths from a private copy's root, which Jupyter has at `prefix`."""
        view = copy.copy(self)
        view._prefix = f"{prefix}/"
        return view

    async def read(self, path: str) -> Notebook:
        """An open notebook includes its unsaved typing."""
        await asyncio.to_thread(self._mode, path)
        document = await self._documents.read(self._prefix + path)
        assert isinstance(document, dict)
        return Notebook(document)

    async def stamp(self, path: str) -> int | None:
        """A number that stays the same while the notebook does, or None if there is no telling."""
        document = await self._documents.find(self._prefix + path)
        if document and document.unsaved:
            return None
        return await asyncio.to_thread(
            disk.present_signature, str(self._mounts.location(self._prefix + path))
        )

    async def unwritable(self, path: str, notebook: Notebook) -> str | None:
        """Why this notebook must not be changed, if there is a cause."""
        return await asyncio.to_thread(self._obstacle, path, notebook)

    async def change(
        self,
        path: str,
        turn: str | None,
        edit: Callable[[Notebook], Document],
        produced: Sequence[Output] = (),
    ) -> Notebook:
        """`edit` runs in a thread, on the notebook as it is now, and perhaps more than once.

        `produced` has the outputs that it writes, which a kernel of this server has just made.
        """

        def change(document: Document) -> Document:
            if cause := self._obstacle(path, notebook := Notebook(document)):
                raise Conflict(cause)
            self._produced.add(produced)
            return self._produced.trusted(edit(notebook))

        if self._prefix:
            await asyncio.to_thread(self._mounts.unshare, [self._prefix + path], file_too=True)
        document = await self._documents.edit(self._prefix + path, change, turn)
        assert isinstance(document, dict)
        return Notebook(document)

    async def create(self, path: str, turn: str, document: Document) -> None:
        def write() -> None:
            import nbformat

            content = nbformat.writes(nbformat.from_dict(document)).encode() + b"\n"  # type: ignore[no-untyped-call]
            self._mounts.unshare([self._prefix + path], file_too=False)
            (location := self._mounts.location(self._prefix + path)).parent.mkdir(
                parents=True, exist_ok=True
            )
            with open(location, "xb") as file:
                file.write(content)
            self._documents.attribution.crediting(turn)(str(location), content)

        try:
            await asyncio.to_thread(write)
        except OSError as error:
            raise Conflict(f"{path} cannot be made: {error.strerror}.") from None

    async def running_cells(self, path: str) -> set[str]:
        return await self._documents.running_cells(self._prefix + path)

    async def show_running(self, path: str, cells: Mapping[str, bool]) -> None:
        """Give these cells, by id, the `[*]` of a running cell or take it away."""
        if document := await self._documents.find(self._prefix + path):
            document.show_running(cells)

    def _mode(self, path: str) -> int:
        try:
            found = os.stat(self._mounts.location(self._prefix + path))
        except FileNotFoundError:
            raise Missing(f"There is no notebook {path} in the project.") from None
        except OSError as error:
            raise Conflict(f"{path} cannot be read: {error.strerror}.") from None
        if not stat.S_ISREG(found.st_mode):
            raise Invalid(f"{path} is not a file.")
        if found.st_size > MAX_NOTEBOOK:
            raise TooLarge(f"{path} is over {MAX_NOTEBOOK >> 20} MiB.")
        return found.st_mode

    def _obstacle(self, path: str, notebook: Notebook) -> str | None:
        if not self._mode(path) & 0o222:
            return f"{path} is read-only."
        saves_both = hasattr(self._documents.manager, "paired_notebooks")
        if not saves_both and (
            twin := jupytext.twin(*self._mounts.split(self._prefix + path), notebook.metadata)
        ):
            return (
                f"{path} is paired with {twin}, and this server has no Jupytext to keep them in "
                "step. Edit the text file, then run `jupytext --sync` on it."
            )
        return None
