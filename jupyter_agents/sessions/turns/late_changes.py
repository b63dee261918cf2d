"""Adds to a turn's card what its jobs write after it has ended."""

import asyncio
import contextlib
import time

from ...core.background import Background
from ...core.errors import Refusal
from ...history import History
from ...history.records import Change
from ..records import TurnRecord
from ..stored import StoredSession
from .changes import ChangeReporter

_SOON = 0.2
_SLOWEST = 300.0  # seconds between two listings, for a job that writes all night


class LateChanges:
    def __init__(self, stored: StoredSession, history: History, background: Background) -> None:
        self._transcript, self._history, self._background = stored.transcript, history, background
        self._reporter = ChangeReporter(stored, history, background)
        self._due: set[str] = set()
        self._first_heard: dict[str, float] = {}

    def heard_of(self, turn: str) -> None:
        if turn not in self._due:
            self._due.add(turn)
            since = time.monotonic() - self._first_heard.setdefault(turn, time.monotonic())
            self._background.start(self._list_after(turn, min(_SOON + since / 20, _SLOWEST)))

    async def catch_up(self, turns: list[str]) -> None:
        """Before an undo, which must know of every change, however recent."""
        for turn in await self._history.wrote_late(turns):
            await self._list(turn, news=False)

    async def _list_after(self, turn: str, pause: float) -> None:
        await asyncio.sleep(pause)
        self._due.discard(turn)
        with contextlib.suppress(Refusal):
            await self._list(turn, news=True)

    async def _list(self, id: str, news: bool) -> None:
        """With `news`, something was certainly written, so the turn is no longer all undone."""
        found = await self._history.changes(id)
        events = await self._transcript.events_of(id, "changes", "undo")
        was_undone = bool(events) and events[-1]["type"] == "undo"
        for turn in await self._transcript.turns(id):
            if turn.state == "running":  # Its end is being reported, perhaps without this.
                self.heard_of(id)
            elif _differs(turn, found.changes + found.outside) or (news and was_undone):
                self._reporter.show(turn, found)
                self._transcript.save_turn(turn)


def _differs(turn: TurnRecord, changes: list[Change]) -> bool:
    """A file that only grows gets no new event each time."""

    def outline(listed: list[Change]) -> set[tuple[object, ...]]:
        return {(change.path, change.kind, change.certainty, change.files) for change in listed}

    return outline(turn.changes + turn.outside) != outline(changes)
