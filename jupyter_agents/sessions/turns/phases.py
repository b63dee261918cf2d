"""What an agent with no guard was doing at each moment, so that history credits it with no more.

An agent counts as idle only where we can tell: its driver has reported calls in this turn, none of
them is at work, and it has no process of its own running. A task and its parent are open together
for as long as the task lasts, so between those two, one that has reported no call gives way too.
"""

import asyncio
import contextlib
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator

from ...agents.drivers.base import Driver
from ...agents.events import Tool
from ...core.text import one_line
from ...history import History
from ...history.records import Phase

LEAD = 1.0  # seconds by which a call may start before we hear of it
_TICK = 0.25
_LOOK_AGAIN = 2.0  # seconds between looks at whether jobs have ended
_HARMLESS = ("read", "search", "fetch", "agent")
_UNKNOWN = ""


class Phases:
    """`running` is shared, and holds the `Phases` of every session that is in a turn."""

    def __init__(
        self, history: History, running: set["Phases"], mask: Callable[[str], str]
    ) -> None:
        self._history, self._running, self._mask = history, running, mask
        self.ran_commands = False  # whether the latest turn did what can leave a job running
        self._calls: dict[str, str] = {}  # A background job's outlives its turn.
        self._unanswered: Counter[str | None] = Counter()  # calls that wait for a person
        self._driver: Driver | None = None
        self._turn: str | None = None  # while a turn runs whose agent's processes can be seen
        self._phases: list[Phase] = []
        self._reported = self._with_tasks = False
        self._ticks = (0.0, 0.0)
        self._jobless = True  # No job was left at the last look, and no call has come since.
        self._next_look = 0.0
        self._following: asyncio.Task[None] | None = None

    def begin(
        self, turn: str, driver: Driver, open_calls: set[str], with_tasks: bool, guarded: bool
    ) -> None:
        self._calls = {call: work for call, work in self._calls.items() if call in open_calls}
        self._reported, self.ran_commands, self._with_tasks = False, False, with_tasks
        if guarded or driver.capabilities.terminal or not driver.launch.place.shows_processes:
            return
        self._jobless |= driver is not self._driver
        self._driver, self._turn, self._ticks = driver, turn, (time.time(),) * 2
        self._phases = [Phase(-math.inf, self._called() or (None if self._jobless else _UNKNOWN))]
        self._next_look = 0
        self._running.add(self)
        self._following = asyncio.create_task(self._follow(driver))

    def end(self) -> None:
        """Before the turn's changes are listed. They depend on what the other agents did too."""
        for each in self._running:
            each._check()
            each._report(time.time())
        self._running.discard(self)
        self._turn = None
        if self._following:
            self._following.cancel()

    def saw(self, tool: Tool) -> None:
        self._reported = True
        if tool.kind in _HARMLESS and not tool.command:
            return
        self.ran_commands |= tool.kind == "command" or bool(tool.command)
        if tool.kind != "edit":
            self._jobless, self._next_look = False, 0
        work = self._words(tool)
        if tool.status in ("running", "background"):
            self._calls[tool.call] = work
        else:
            self._calls.pop(tool.call, None)
        if tool.status != "declined" and not self._unanswered[tool.call]:
            # After a stall of the event loop, the news may be as old as the stall is long.
            self._enter(work, min(time.time(), self._ticks[0] + 2 * _TICK) - LEAD)
        self._check()

    @contextlib.contextmanager
    def asking(self, call: str | None) -> Iterator[None]:
        """A call does nothing while it waits for a person, which may be for hours."""
        self._unanswered[call] += 1
        self._check()
        try:
            yield
        finally:
            self._unanswered -= Counter([call])
            self._check()

    def _words(self, tool: Tool) -> str:
        if tool.kind == "edit":
            return "was editing files"
        if tool.language:
            return "was running code in a kernel"
        return self._running_of(tool.command or tool.title)

    def _running_of(self, command: str) -> str:
        line = one_line(self._mask(command), 80).replace("`", "'")
        return f"was running `{line}`"

    def _called(self) -> str | None:
        at_work = [work for call, work in self._calls.items() if not self._unanswered[call]]
        return at_work[-1] if at_work else None

    @property
    def _idle(self) -> bool:
        return self._phases[-1].work is None

    def _enter(self, work: str | None, since: float = math.inf) -> None:
        """Only idleness can be cut short in hindsight."""
        if self._turn and work != self._phases[-1].work:
            start = min(since if self._idle else math.inf, time.time())
            self._phases.append(Phase(max(start, self._phases[-1].start), work))

    def _check(self) -> None:
        """Go by the calls. In doubt, `_follow` will look for jobs."""
        if (work := self._called()) or self._jobless:
            self._enter(work)

    async def _follow(self, driver: Driver) -> None:
        while True:
            await asyncio.sleep(_TICK)
            self._check()
            self._ticks = self._ticks[1], time.time()
            if not (self._idle or self._called()):
                await self._look_for_jobs(driver)
            self._report(self._ticks[0] - LEAD)

    async def _look_for_jobs(self, driver: Driver) -> None:
        """Listing jobs reads about every process of the machine, so only doubt calls for it."""
        if time.monotonic() < self._next_look:
            return
        self._next_look = due = time.monotonic() + _LOOK_AGAIN
        jobs = await driver.jobs()
        if self._next_look == due:  # No call has come meanwhile.
            self._jobless = not jobs
            self._enter(f"{self._running_of(jobs[0].command)} as a job" if jobs else None)

    def _report(self, until: float) -> None:
        if self._turn and (self._reported or self._with_tasks):
            self._history.note_phases(self._turn, self._phases, until, self._reported)
