"""Code that an agent has sent to a kernel. It goes on, saving its outputs, when nobody waits."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence

from ..core.errors import Refusal
from ..history import notebooks
from ..history.notebooks import Cell, Document, Notebook
from ..live.kernels import Execution, Kernel
from . import cells as named
from .call import Call, Result
from .wording import MAX_TEXT, Report

SAVE_EVERY = 0.5  # seconds, or ten times as long as a save takes
_ENDINGS = {
    "queued": "waits for the kernel",
    "running": "is still running",
    "ok": "ran",
    "error": "failed",
    "lost": "was cut short: the kernel died or was restarted, and its variables are gone",
    "skipped": "was not run",
}

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self,
        call: Call,
        path: str,
        kernel: Kernel,
        executions: Sequence[Execution],
        cells: Sequence[Cell] = (),
        places: Sequence[int] = (),
    ) -> None:
        """Where the code is that of cells, `places` says which of the notebook's `cells`."""
        self.path, self.session, self.kernel = path, call.session, kernel
        self._call, self._turn = call, call.turn
        self._executions, self._places = executions, places
        keys = ("id", "cell_type", "source")
        self._cells = [{key: cell[key] for key in keys if key in cell} for cell in cells]
        self._ids = named.ids(cells)
        self._unsaved: str | None = None  # why the outputs could not be written
        self._saved: dict[int, tuple[int, int | None]] = {}
        self._starred: set[str] = set()
        self._interrupted = False
        self._executing = asyncio.create_task(self._execute())
        self._task = asyncio.create_task(self._see_through())
        call.grant.workbench.runs.append(self)

    @property
    def done(self) -> bool:
        return self._task.done()

    @property
    def at_work(self) -> bool:
        """Whether it is our code that the kernel has now."""
        return any(e.sent and e.state in ("queued", "running") for e in self._executions)

    async def wait(self, seconds: float) -> None:
        """A person who interrupts the turn meanwhile stops the code, as they would a command."""
        turn = self.session.turn
        over = asyncio.create_task((turn.ended if turn else asyncio.Event()).wait())
        try:
            await asyncio.wait([self._task, over], timeout=seconds, return_when="FIRST_COMPLETED")
        finally:
            over.cancel()
            if turn and turn.interrupted:
                self.session.background(self.interrupt())

    async def interrupt(self) -> None:
        """Code of ours that still waits is withdrawn, and other people's is left alone."""
        if self._executing.done():
            return
        self._interrupted = True
        if self.at_work:
            await self.kernel.interrupt()
        else:
            self._executing.cancel()

    async def abandon(self) -> None:
        self._executing.cancel()
        await asyncio.wait([self._task])

    async def show_ending(self) -> None:
        await asyncio.wait([self._task])
        self._call.finish(self.result())

    def result(self) -> Result:
        report = Report()
        begun = [e for e in self._executions if e.outputs.revision]
        for index, execution in enumerate(self._executions):
            place = self._places[index] if self._places else None
            name = "The code" if place is None else f"Cell {place + 1} (id={self._ids[place]})"
            report.say(f"## {name} {_ENDINGS[execution.state]}.")
            # The last to put anything out is the one that failed, or the one that matters.
            share = MAX_TEXT // (1 if len(begun) < 2 else 2)
            share //= 1 if begun and execution is begun[-1] else max(len(begun) - 1, 1)
            report.outputs(execution.outputs.listed(), max(share, 100))
        if self._unsaved:
            report.say(f"The outputs were not saved. {self._unsaved}")
        result = report.result()
        if not self.done:
            result.status = "background"
            result.text += "\nIt goes on. Call wait_for_cells to wait, or interrupt_kernel."
        elif any(execution.state != "ok" for execution in self._executions):
            result.status = "interrupted" if self._interrupted else "failed"
        return result

    async def _execute(self) -> None:
        for execution in self._executions:
            await self.kernel.execute(execution, lambda: self.session.turn is not None)
            if execution.state != "ok" or self._interrupted:
                return

    async def _see_through(self) -> None:
        pause = SAVE_EVERY
        while not self._executing.done():
            await self._show_running()
            await asyncio.wait([self._executing], timeout=pause)
            ended, began = self._executing.done(), time.monotonic()
            await self._save()
            pause = max(SAVE_EVERY, 10 * (time.monotonic() - began))
            if not ended and self._executing.done():
                await self._save()
        for execution in self._executions:
            if execution.state in ("queued", "running"):
                execution.state = "skipped" if execution.state == "queued" else "lost"
        await self._show_running()
        if not self._executing.cancelled() and (error := self._executing.exception()):
            log.error("Lost touch with the kernel of %s", self.path, exc_info=error)

    async def _show_running(self) -> None:
        """A cell that has ended is left alone, since a person may be running it again."""
        unfinished = {
            self._ids[place]
            for place, execution in zip(self._places, self._executions, strict=False)
            if execution.state in ("queued", "running")
        }
        cells = {id: id in unfinished for id in self._starred | unfinished}
        self._starred = unfinished
        if cells:
            with contextlib.suppress(Refusal):
                await self._call.files.show_running(self.path, cells)

    async def _save(self) -> None:
        if not self._places:
            return
        marks = {
            index: (execution.outputs.revision, execution.count)
            for index, execution in enumerate(self._executions)
            if execution.sent and execution.state not in ("queued", "skipped")
        }
        fresh = {
            self._places[index]: (mark[1], self._executions[index].outputs.listed())
            for index, mark in marks.items()
            if self._saved.get(index) != mark
        }

        def edit(notebook: Notebook) -> Document:
            """People may have moved, changed or deleted the cells meanwhile."""
            cells = notebook.cells
            for now, then in notebooks.pair(self._cells, cells).items():
                if then in fresh and cells[now].get("cell_type") == "code":
                    cells[now] = named.ran(cells[now], *fresh[then])
            return named.with_cells(notebook, cells)

        if fresh:
            try:
                # A browser tells the kernel's session when its notebook is renamed.
                self.path = await self._call.kernels.path_of(self.kernel, self.path)
                await self._call.files.change(self.path, self._turn, edit)
                self._saved, self._unsaved = marks, None
            except Refusal as refusal:
                self._unsaved = str(refusal)
