"""When a session's agent cannot have been writing: it had no tool at work and no job running.

History credits nobody with a command's writes while two turns are open. A task and its parent are
open together for as long as the task lasts, so they tell history when each of them was still.
"""

import asyncio
import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..agents.drivers.base import Driver
from ..agents.events import Tool

if TYPE_CHECKING:
    from .session import Session

LEAD = 1.0  # seconds by which a tool may start before we hear of it
_LOOK_AGAIN = 2.0  # seconds, while a job runs
_HARMLESS = ("read", "search", "fetch")


@dataclass
class _Spell:
    start: float = math.inf  # once it is known that no job is running
    end: float | None = None
    looked: asyncio.Event = field(default_factory=asyncio.Event)


class Stillness:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._calls: set[str] = set()  # A background job's outlives its turn.
        self._spells: list[_Spell] = []  # of the running turn
        self._spell: _Spell | None = None  # the one that goes on
        self.acted = False  # whether the latest turn used a tool that can leave a job running

    def begin(self) -> None:
        """A turn begins."""
        self._spells, self._spell, self.acted = [], None, False
        self._calls &= self._session.scribe.open_calls
        self.look(-math.inf)

    def saw(self, tool: Tool) -> None:
        if tool.kind in _HARMLESS and not tool.command:
            return
        self.acted |= tool.kind == "command" or bool(tool.command)
        if self._spell:
            self._spell.end, self._spell = time.time() - LEAD, None
        if tool.status in ("running", "background"):
            self._calls.add(tool.call)
        else:
            self._calls.discard(tool.call)
            self.look(time.time())

    def look(self, since: float) -> None:
        """It has been still since then, unless a command has left something running."""
        session, driver = self._session, self._session.driver
        if self._calls or self._spell or not session.turn or not driver:
            return
        if session.tasks.tree.shares_work(session) and not driver.capabilities.terminal:
            self._spell = _Spell()
            self._spells.append(self._spell)
            session.background(self._start_after_jobs(self._spell, since, driver), outlives=True)

    async def _start_after_jobs(self, spell: _Spell, since: float, driver: Driver) -> None:
        try:
            while await driver.jobs():
                spell.looked.set()
                await asyncio.sleep(_LOOK_AGAIN)
                if spell is not self._spell or not self._session.turn:
                    return
                since = math.inf
            spell.start = min(since, time.time())
        finally:
            spell.looked.set()

    async def tell_history(self) -> None:
        turn, spells, now = self._session.turn, list(self._spells), time.time()
        if turn and spells:
            for spell in spells:
                await spell.looked.wait()
            still = [(spell.start, spell.end or now) for spell in spells]
            self._session.services.history.note_still(turn.record.id, still)
