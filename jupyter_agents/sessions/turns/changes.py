"""Puts what a turn changed into its record and the transcript."""

import asyncio
import heapq
from collections.abc import Iterable

from ...agents.events import Notice
from ...core.background import Background
from ...history import History
from ...history.records import AnyChange, Change, TurnChanges
from ..records import Changes, TurnRecord
from ..stored import StoredSession
from ..transcript import titles
from . import mishaps

LISTED = 200  # changes in an event; the turn's record has them all
_KINDS = ("modified", "added", "deleted")
_RETRY = 1.0


def foremost(changes: Iterable[AnyChange], most: int) -> list[AnyChange]:
    """Modified files, then added ones, then deleted, the large ones first. Our views keep this
    order: a deleted folder's many files must not push an edit, or a large file, out of sight."""
    return heapq.nsmallest(most, changes, key=_rank)


def _rank(change: Change) -> tuple[int, int]:
    return _KINDS.index(change.kind), -(change.size or 0) if change.kind == "deleted" else 0


def opening(turn: TurnRecord) -> Notice:
    """What stands in the transcript for a turn that has no prompt."""
    if turn.origin == "job":
        return Notice("info", "A job has ended, and the agent was given its result.")
    did = {"keys": "began a turn", "launch": "started the program"}
    return Notice("info", f"{turn.author.name} {did.get(turn.origin, 'carried on by itself')}.")


class ChangeReporter:
    def __init__(self, stored: StoredSession, history: History, background: Background) -> None:
        self._stored, self._history, self._background = stored, history, background

    async def report(self, turn: TurnRecord, found: TurnChanges) -> None:
        self.show(turn, found)
        await mishaps.warn(self._history, self._stored.record, self._stored.transcript, turn)
        if not found.whole:
            self._background.start(self._complete(turn))

    async def _complete(self, turn: TurnRecord) -> None:
        """History was paused at the turn's end, and finds the rest when it resumes."""
        history = self._history
        while True:
            await asyncio.sleep(_RETRY)
            paused = history.status().state == "paused"
            if not paused and (found := await history.end_turn(turn.id)).whole:
                break
        if not turn.hidden:
            self.show(turn, found)
            self._stored.transcript.save_turn(turn)

    def show(self, turn: TurnRecord, found: TurnChanges) -> None:
        transcript, opened = self._stored.transcript, not turn.hidden
        turn.changes, turn.unprotected = found.changes, found.unprotected
        turn.outside, turn.packages = found.outside, found.packages
        if turn.hidden:
            return
        if not opened:
            transcript.append(opening(turn), turn.id)
        first = foremost(found.changes, LISTED)
        listed = Changes(first, found.unprotected[:LISTED], len(found.changes))
        listed.outside, listed.total_outside = foremost(found.outside, LISTED), len(found.outside)
        listed.packages, listed.git = found.packages[:LISTED], turn.git
        listed.deleted = sum(change.kind == "deleted" for change in found.changes)
        if title := titles.of_turn(turn):
            listed.title, listed.author = title, turn.author
        transcript.append(listed, turn.id)
