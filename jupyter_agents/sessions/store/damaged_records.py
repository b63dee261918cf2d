"""Reads stored records so that a damaged one costs only itself: it is named, skipped and kept."""

import functools
import logging
from typing import TypeVar

import msgspec

from ...agents.events import Event
from ...core.records import now, to_json

T = TypeVar("T")
NAMED = 10
# What `DamagedRecords.event` takes. A record that has become text may not even be UTF-8.
EVENTS = "SELECT session, seq, turn, type, CAST(event AS BLOB) FROM events"

log = logging.getLogger(__name__)


class _Envelope(msgspec.Struct):
    seq: int
    time: str
    turn: str | None
    type: str


@functools.cache
def _class_of(kind: str) -> type[msgspec.Struct]:
    classes = Event.__subclasses__()
    for each in classes:
        if each.__struct_config__.tag == kind:
            return each
        classes += each.__subclasses__()
    return _Envelope  # A later version's, which its readers pass over.


class DamagedRecords:
    def __init__(self) -> None:
        self.sessions: set[str] = set()  # the ids of those that were skipped
        self._found: dict[str, str] = {}

    def decode(self, kind: type[T], what: str, record: bytes) -> T | None:
        try:
            return msgspec.json.decode(record.decode(), type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            if what not in self._found:
                log.warning("%s in sessions.db cannot be read: %.200s", what, error)
                self._found[what] = str(error)[:200]
            return None

    def event(self, session: str, seq: int, turn: str | None, kind: str, stored: bytes) -> bytes:
        """The event, or a notice in its place, so that the transcript's numbers have no gap."""
        what = f"Event {seq} of {session}"
        if all(self.decode(shape, what, stored) for shape in (_Envelope, _class_of(kind))):
            return stored
        notice = {"level": "warning", "text": "A part of the transcript is damaged here."}
        return to_json({"seq": seq, "time": now(), "turn": turn, "type": "notice", **notice})

    @property
    def notes(self) -> list[str]:
        found = list(self._found.items())  # The store's thread may be adding to it.
        notes = [
            f"{what} in sessions.db cannot be read ({cause}). It is skipped, and left as it is."
            for what, cause in found[:NAMED]
        ]
        if len(found) > NAMED:
            notes.append(f"Nor can {len(found) - NAMED} more records. The server's log names them.")
        return notes
