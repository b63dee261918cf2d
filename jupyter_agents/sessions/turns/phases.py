"""What an agent was doing at each moment of its turn, so that history credits it with no more.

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
from ...agents.processes.tree import Footprint
from ...core.text import one_line
from ...history import History
from ...history.records import Phase

LEAD = 1.0  # seconds by which a call may start before we hear of it
_TICK = 0.25
_LOOK_AGAIN = 2.0  # seconds between looks for jobs, on a system that gives no footprint
_HARMLESS = ("read", "search", "fetch", "agent")
_UNKNOWN = ""
_UNREPORTED = "ran a program of its own, such as a hook"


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
        self._footprint: Footprint | None = None
        self._jobless: set[int] | None = None  # the agent's processes, when it last had no job
        self._looked: tuple[float, set[int]] = (0, set())
        self._following: asyncio.Task[None] | None = None

    def begin(self, turn: str, driver: Driver, open_calls: set[str], with_tasks: bool) -> None:
        self._calls = {call: work for call, work in self._calls.items() if call in open_calls}
        self._reported, self.ran_commands, self._with_tasks = False, False, with_tasks
        if driver.capabilities.terminal or not driver.launch.place.shows_processes:
            return
        fresh, self._driver, self._turn = driver is not self._driver, driver, turn
        self._footprint, self._ticks = driver.footprint(), (time.time(),) * 2
        if fresh:
            self._jobless = set(self._footprint or ())
        jobless = self._jobless == set(self._footprint or ())
        self._phases = [Phase(-math.inf, self._called() or (None if jobless else _UNKNOWN))]
        self._looked = 0, set()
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
        if self._footprint is None:
            self._jobless = None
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
        """Go by the calls and the footprint. In doubt, `_follow` will look for jobs."""
        if not (self._turn and self._driver):
            return
        if work := self._called():
            self._enter(work)
            return
        before, self._footprint = self._footprint, self._driver.footprint()
        if self._idle and self._footprint != before:
            self._enter(_UNREPORTED, self._ticks[0])
        if self._footprint is not None and set(self._footprint) == self._jobless:
            self._enter(None)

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
        processes, phase = set(self._footprint or ()), self._phases[-1]
        if processes == self._looked[1] and time.monotonic() < self._looked[0] + _LOOK_AGAIN:
            return
        jobs = await driver.jobs()
        self._looked = time.monotonic(), processes
        if phase is self._phases[-1] and processes == set(footprint := driver.footprint() or {}):
            self._jobless, self._footprint = None if jobs else processes, footprint or None
            self._enter(f"{self._running_of(jobs[0].command)} as a job" if jobs else None)

    def _report(self, until: float) -> None:
        if self._turn and (self._reported or self._with_tasks):
            self._history.note_phases(self._turn, self._phases, until, self._reported)
