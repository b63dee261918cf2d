"""The notebook's side of a run: whether its cells still hold that code, and their outputs."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...content import notebooks
from ...content.notebooks import Cell, Document, Notebook
from ...core.errors import Refusal
from ...live.documents.notebook_files import NotebookFiles
from ...live.kernels.manager import Execution, Kernel, Kernels
from . import cells as named
from .wording import outputs_of


class _Saved(NamedTuple):
    revision: int
    execution_count: int | None
    outputs: int


class CellsInRun:
    """Cells are known by the places that they had when the run was asked for. People may move,
    change or delete them at any time."""

    def __init__(
        self,
        files: NotebookFiles,
        kernels: Kernels,
        path: str,
        kernel: Kernel,
        cells: Sequence[Cell],
        places: Mapping[Execution, int],
    ) -> None:
        self.path, self.places, self.ids = path, places, named.ids(cells)
        self.unsaved: str | None = None  # why the outputs could not be written
        self.changed: dict[int, str | None] = {}  # their sources now; None if no longer code
        self._files, self._kernels, self._kernel = files, kernels, kernel
        keys = ("id", "cell_type", "source")
        self._cells = [{key: cell[key] for key in keys if key in cell} for cell in cells]
        self._saved: dict[Execution, _Saved] = {}
        self._fully_saved: set[Execution] = set()  # Only a display's update changes these.
        self._shown_running: set[str] = set()
        self._stamp: int | None = None
        self._saving = asyncio.Lock()

    async def still_holds(self, execution: Execution) -> bool:
        """Whether the execution's cell has not changed since the run was asked for."""
        if execution not in self.places:
            return True
        with contextlib.suppress(Refusal):  # Saving the outputs will report the cause.
            await self._follow_rename()
            stamp = await self._files.stamp(self.path)
            if stamp is None or stamp != self._stamp:
                await asyncio.to_thread(self._find, (await self._files.read(self.path)).cells)
                self._stamp = stamp
        return self.places[execution] not in self.changed

    async def show_running(self) -> None:
        """Once its outputs are in, a cell is left alone: a person may be running it again."""
        unfinished = {
            self.ids[place]
            for each, place in self.places.items()
            if not each.ended or (self._has_news(each) and not self.unsaved)
        }
        cells = {id: id in unfinished for id in self._shown_running | unfinished}
        self._shown_running = unfinished
        if cells:
            with contextlib.suppress(Refusal):
                await self._files.show_running(self.path, cells)

    async def save(self, turn: str | None) -> None:
        """Write the outputs that are new since the last save."""
        async with self._saving:
            ended = {execution for execution in self.places if execution.ended}
            fresh = {e: e.outputs.listed() for e in self.places if self._has_news(e)}
            marks = {
                e: _Saved(e.outputs.revision, _count(e), len(outputs))
                for e, outputs in fresh.items()
            }

            def edit(notebook: Notebook) -> Document:
                cells = notebook.cells
                found, before = self._find(cells), list(cells)
                for execution, outputs in fresh.items():
                    now = found.get(self.places[execution])
                    if now is not None and not self._superseded(execution, before[now]):
                        cells[now] = named.ran(
                            cells[now], marks[execution].execution_count, outputs
                        )
                return named.with_cells(notebook, cells)

            if fresh:
                try:
                    await self._follow_rename()
                    produced = [output for outputs in fresh.values() for output in outputs]
                    await self._files.change(self.path, turn, edit, produced)
                    self._saved, self.unsaved = self._saved | marks, None
                except Refusal as refusal:
                    self.unsaved = str(refusal)
                    return
            self._fully_saved = ended

    async def save_again(self) -> None:
        """Put the outputs and the `[*]` right in each cell that still has this run's number."""
        with contextlib.suppress(Refusal):
            cells = (await self._files.read(self.path)).cells
            found = await asyncio.to_thread(self._find, cells)
            for execution, place in self.places.items():
                if place in found and cells[found[place]].get("execution_count") == execution.count:
                    self._saved.pop(execution, None)
                    await self._files.show_running(self.path, {self.ids[place]: False})
            await self.save(None)

    def _has_news(self, execution: Execution) -> bool:
        if not execution.sent or execution.state in ("queued", "skipped"):
            return False
        saved = self._saved.get(execution)
        return not saved or saved[:2] != (execution.outputs.revision, _count(execution))

    def _superseded(self, execution: Execution, cell: Cell) -> bool:
        """Whether the cell has been cleared or run again since all of its outputs were saved."""
        saved = self._saved.get(execution)
        shown = cell.get("execution_count"), len(outputs_of(cell))
        return bool(saved and execution in self._fully_saved and shown != saved[1:])

    def _find(self, cells: list[Cell]) -> dict[int, int]:
        """Where the code cells are now, by their old places. This also updates `changed`."""
        pairs = notebooks.pair(self._cells, cells).items()
        found = {then: now for now, then in pairs if cells[now].get("cell_type") == "code"}
        sources = {then: notebooks.source(cells[now]) for then, now in found.items()}
        self.changed = {
            place: sources.get(place)
            for execution, place in self.places.items()
            if sources.get(place) != execution.code
        }
        return found

    async def _follow_rename(self) -> None:
        """A browser tells the kernel's session when its notebook is renamed."""
        self.path = await self._kernels.path_of(self._kernel, self.path)


def _count(execution: Execution) -> int | None:
    """A running cell has none yet: a browser takes the count as the end of its `[*]`."""
    return execution.count if execution.ended else None
