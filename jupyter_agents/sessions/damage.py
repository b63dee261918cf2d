"""Reads stored records so that a damaged one costs only itself: it is named, skipped and kept."""

import logging
from typing import TypeVar

import msgspec

T = TypeVar("T")
NAMED = 10

log = logging.getLogger(__name__)


class Damage:
    def __init__(self) -> None:
        self.sessions: set[str] = set()  # the ids of those that were skipped
        self._found: dict[str, str] = {}

    def sound(self, kind: type[T], what: str, record: bytes) -> T | None:
        try:
            return msgspec.json.decode(record, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            if what not in self._found:
                log.warning("%s in sessions.db cannot be read: %.200s", what, error)
                self._found[what] = str(error)[:200]
            return None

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
