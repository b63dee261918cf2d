"""Code that an agent has sent to a kernel. A run goes on saving its outputs when nobody waits."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ...core.records import Person
from ...core.text import one_line
from ...history.records import Author
from ...live.kernels.manager import Execution, Kernel, Prelude
from ...live.kernels.recording import READS, RunRecorder
from ...sessions.jobs.jobs import Job
from ...sessions.runtime.fence import FencedKernels
from ...sessions.session import Session
from ..result import Result
from .cells_in_run import CellsInRun
from .wording import MAX_TEXT, Report, clipped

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


async def _guard_for(
    session: Session, kernel: Kernel, turn: str
) -> Callable[[Execution], Prelude] | None:
    """Gives the prelude that puts Python code under the session's guard, if it has one."""
    if kernel.language != "python":
        return None
    if isinstance(fenced := kernel.enclosure, FencedKernels):
        return partial(fenced.prelude, turn) if fenced.guarded else None
    inside, address = session.variables.inside, None
    with contextlib.suppress(OSError):
        address = session.guard.for_cells(await inside.open(), session.background)

    def prelude(execution: Execution) -> Prelude:
        whose = str(address), turn, one_line(execution.code, 300)
        return lambda client: inside.code("guarding", "around_run", client, *whose)

    return prelude if address else None


class Run:
    def __init__(
        self,
        session: Session,
        turn: str,
        kernel: Kernel,
        executions: Sequence[Execution],
        cells: CellsInRun,
        recorder: RunRecorder | None,
        asker: Person,
    ) -> None:
        self._recorder, whose = recorder, (session.id, turn, session.record.agent_title)
        self._author = Author("agent", "exact", *whose, asker.username, asker.name)
        self.session, self.kernel = session, kernel
        self._turn, self._executions, self._cells = turn, executions, cells
        for execution in executions:
            execution.turn, execution.save = turn, cells.save if cells.places else None
        self.job: Job | None = None  # once the agent has stopped waiting for it
        self._interrupted = False
        self._executing = asyncio.create_task(self._execute())
        self._task = asyncio.create_task(self._save_until_done())

    @property
    def path(self) -> str:
        return self._cells.path

    @property
    def done(self) -> bool:
        return self._task.done()

    @property
    def at_work(self) -> bool:
        """Whether the kernel has some of this run's code now."""
        return any(e.sent and not e.ended for e in self._executions)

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
        self._interrupted = True
        self._executing.cancel()
        await asyncio.wait([self._task])

    async def final_result(self) -> Result:
        await asyncio.wait([self._task])
        return await self.result()

    async def result(self) -> Result:
        report, done = Report(), self.done
        begun = [e for e in self._executions if e.outputs.revision]
        for execution in self._executions:
            report.say(self._heading(execution))
            # The last to put anything out is the one that failed, or the one that matters.
            share = MAX_TEXT // (1 if len(begun) < 2 else 2)
            share //= 1 if begun and execution is begun[-1] else max(len(begun) - 1, 1)
            report.outputs(execution.outputs.listed(), share := max(share, 100))
            for title, outputs in (
                ("In an Output widget:", execution.widgets.listed()),
                ("It updated an earlier display to:", [*execution.updates.values()]),
            ):
                if outputs:
                    report.say(f"### {title}")
                    report.outputs(outputs, max(share // 2, 100))
        if self._cells.unsaved:
            report.say(f"The outputs were not saved. {self._cells.unsaved}")
        failed = any(execution.state != "ok" for execution in self._executions)
        result = await asyncio.to_thread(report.result)
        if not done:
            result.status = "background"
            result.text += (
                "\nIt goes on. Call wait_for_cells to wait, or interrupt_kernel. Or end your turn: "
                "you will be given the result when it has ended."
            )
        elif failed:
            result.status = "interrupted" if self._interrupted else "failed"
        return result

    def _heading(self, execution: Execution) -> str:
        ending, place = _ENDINGS[execution.state], self._cells.places.get(execution)
        if place is None:
            return f"## The code {ending}."
        heading = f"## Cell {place + 1} (id={self._cells.ids[place]}) {ending}."
        if place not in self._cells.changed:
            return heading
        if (now := self._cells.changed[place]) is None:
            return f"{heading} It has been deleted, or is no longer code."
        when = "it began, so the output is the old code's" if execution.sent else "you asked"
        return f"{heading} It has changed since {when}. It is now:\n{clipped(now, MAX_TEXT // 4)}"

    async def _execute(self) -> None:
        def in_turn() -> str:
            """With no guard, history gives what changes during a later turn to that one."""
            return self.session.turn.record.id if self.session.turn and not guard else turn

        kernel, turn, variables = self.kernel, self._turn, self.session.variables
        with variables.run(turn):
            guard = await _guard_for(self.session, kernel, turn)
            for execution in self._executions:
                async with variables.watch(kernel, turn, self.path, execution) as snapshots:
                    preludes = snapshots, guard(execution) if guard else None
                    with self._recorded(execution, guarded=bool(guard)):
                        await kernel.execute(execution, in_turn, self._cells.still_holds, preludes)
                if execution.state != "ok" or self._interrupted:
                    return

    @contextlib.contextmanager
    def _recorded(self, execution: Execution, guarded: bool) -> Iterator[None]:
        """The guard's hook in the kernel also notes which files the code reads."""
        if not (self._recorder and self.kernel.exists):
            yield
            return
        place = self._cells.places.get(execution)
        cell = None if place is None else self._cells.ids[place]
        noted = self._recorder.note(self.kernel.id, self._author, cell, execution.recorded)
        execution.on_message, execution.expressions = noted.hear, READS if guarded else {}
        execution.on_restore = partial(self._recorder.note_restore, self.kernel.id, self._author)
        with contextlib.closing(noted):
            yield

    async def _save_until_done(self) -> None:
        pause = SAVE_EVERY
        while not self._executing.done():
            await self._cells.show_running()
            await asyncio.wait([self._executing], timeout=pause)
            began = time.monotonic()
            await self._save()
            pause = max(SAVE_EVERY, 10 * (time.monotonic() - began))
        for execution in self._executions:
            if not execution.ended:
                execution.state = "skipped" if execution.state == "queued" else "lost"
        await self._save()
        await self._cells.show_running()
        if not self._executing.cancelled() and (error := self._executing.exception()):
            log.error("Lost touch with the kernel of %s", self.path, exc_info=error)

    async def _save(self) -> None:
        await self._cells.save(self._turn)
        await self.kernel.save_displays()
