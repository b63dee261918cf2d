"""What is stored of one session, its record and its transcript, for the parts that change them."""

import time
from collections.abc import Callable

from ..core.records import now
from .records import SessionRecord, TurnChanged, TurnRecord, TurnState
from .store.database import SessionStore, put_session
from .transcript.log import Transcript
from .transcript.writer import TranscriptWriter


class StoredSession:
    def __init__(
        self, store: SessionStore, record: SessionRecord, last_seq: int, changed: Callable[[], None]
    ) -> None:
        """`changed` tells the session's viewers to look again."""
        self.store, self.record, self.changed = store, record, changed
        self.transcript = Transcript(store, record.id, last_seq)
        self.writer = TranscriptWriter(self.transcript, record.id)
        self.last_active = time.monotonic()
        # Called when a turn has a new state, before the session's record is saved.
        self.turn_observers: list[Callable[[TurnRecord], None]] = []

    def save(self, news: bool = True) -> None:
        """Without `news`, the session keeps its place among the most recently active."""
        self.last_active = time.monotonic()
        if news:
            self.record.updated = now()
        self.transcript.save(put_session(self.record))
        self.changed()

    def set_state(self, turn: TurnRecord, state: TurnState, error: str | None = None) -> None:
        turn.state, turn.error = state, error and self.transcript.mask(error)
        self.transcript.save_turn(turn)
        for observer in self.turn_observers:
            observer(turn)
        if not turn.hidden:
            self.transcript.append(TurnChanged(state, error), turn.id)
        self.save()

    def set_conversation(self, conversation: str | None) -> None:
        """A fork stays a fork until it has an id of its own, and a failed start forgets nothing."""
        context = self.record.context
        if conversation not in (None, context.conversation):
            context.conversation, context.fork, context.until = conversation, False, None
            self.save()
