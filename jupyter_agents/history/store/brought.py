"""For versions that were applied from a private copy: who had made them there, and how."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from ..records import Author
from .database import Queries


class Source(Struct, frozen=True):
    author: Author
    time: float
    command: str | None
    folder: str  # in which its turn worked
    seen: str | None  # the run in which the guard saw it written
    possible: list[str]  # the runs that were under way


class Brought(Queries):
    def put(self, version: int, source: Source) -> None:
        record = source.author.session, msgspec.json.encode(source)
        self._db.run("INSERT OR REPLACE INTO brought VALUES (?, ?, ?)", version, *record)

    def get(self, version: int) -> Source | None:
        record = self._db.value("SELECT record FROM brought WHERE version = ?", version)
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(record, type=Source) if record else None
        return None

    def versions_of(self, path: str, session: str) -> list[int]:
        """Newest first."""
        query = (
            "SELECT id FROM versions JOIN brought ON version = id WHERE path = ? AND session = ?"
        )
        return [id for (id,) in self._db.run(f"{query} ORDER BY id DESC", path, session)]
