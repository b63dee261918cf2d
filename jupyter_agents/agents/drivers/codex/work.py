"""Follows all that Codex has under way, so that one turn of ours lasts until none of it is left.

Codex's own turn is not all of it. A sub-agent is a thread with turns of its own, which can outlast
its parent's, and for a goal Codex starts turn after turn by itself.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

from ...processes.json_lines import Json

_FOLLOWS_WITHIN = 3.0  # seconds, after which a turn that was likely to start is not waited for


class Work:
    def __init__(self) -> None:
        self.root: str | None = None  # the thread of the conversation itself
        self.running: dict[str, str] = {}  # each thread's turn
        self.outcome: Json | None = None  # the root's latest turn, once that has ended
        self.goal: Json | None = None
        self.stopping = False
        self._pursued = False  # whether a goal has been active in this turn of ours
        self.errands: set[asyncio.Task[Any]] = set()  # of ours, each of which may start a turn
        self._expected: dict[str, float] = {}  # until when each thread may start a turn
        self._promised: set[str] = set()
        self._seen: set[str] = set()  # the turns that have begun
        self._rested = 0.0  # when the root's latest turn ended
        self._changed = asyncio.Event()

    def begin(self) -> None:
        self.outcome, self.stopping, self._pursued = None, False, False
        for state in (self._expected, self._promised, self._seen):
            state.clear()

    def stop(self) -> None:
        self.stopping = True
        self._changed.set()

    def add_errand(self, errand: asyncio.Task[Any]) -> None:
        self.errands.add(errand)
        errand.add_done_callback(self.errands.discard)
        errand.add_done_callback(lambda _: self._changed.set())

    def expect(self, thread: str, within: float = _FOLLOWS_WITHIN) -> None:
        if thread not in self.running:
            self._expected[thread] = time.monotonic() + within

    def promised(self, turn: str) -> None:
        """Codex has taken a prompt for this turn, which may have begun, or even ended, already."""
        if turn not in self._seen:
            self._promised.add(turn)
            self.outcome = None
            self._changed.set()

    def started(self, thread: str, turn: str) -> None:
        self.running[thread] = turn
        self._seen.add(turn)
        self._expected.pop(thread, None)
        if thread == self.root:
            self.outcome = None
        self._changed.set()

    def ended(self, thread: str, turn: Json) -> None:
        self._seen.add(turn["id"])
        if self.running.get(thread) == turn["id"]:
            del self.running[thread]
        if thread == self.root:
            self.outcome, self._rested = turn, time.monotonic()
        self._changed.set()

    def set_goal(self, goal: Json | None) -> None:
        self.goal, self._pursued = goal, self._pursued or self.pursuing
        self._changed.set()

    @property
    def pursuing(self) -> bool:
        return self.goal is not None and self.goal["status"] == "active"

    @property
    def goal_was_stopped(self) -> bool:
        return self._pursued and (self.goal or {}).get("status") in ("blocked", "usageLimited")

    @property
    def busy(self) -> bool:
        """Whether any turn runs, or is sure to."""
        return bool(self.running) or not self._promised <= self._seen

    @property
    def over(self) -> bool:
        if self.stopping or (self.outcome and self.outcome.get("status") != "completed"):
            return True
        return not (self.busy or self.errands or self._likely_until > time.monotonic())

    @property
    def _likely_until(self) -> float:
        for_goal = self._rested + _FOLLOWS_WITHIN if self.pursuing else 0
        return max([for_goal, *self._expected.values()])

    async def until(self, condition: Callable[[], object], patience: float = math.inf) -> bool:
        deadline = time.monotonic() + patience
        while not condition():
            if (now := time.monotonic()) >= deadline:
                return False
            wake = min(deadline, self._likely_until if self._likely_until > now else math.inf)
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(None if wake == math.inf else wake - now):
                    await self._changed.wait()
        return True
