"""The files that are kept whole, outside the database, each under the identity that it had."""

import os
import time
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from ...core.shelves import Shelves
from .database import TOO_BIG, Database, Queries, under

# `own` was made by an agent in the turn that destroyed it. A `clone` was made just in case.
Why = Literal["destroyed", "own", "clone"]


class Shelved(Struct):
    """With a `base`, these contents are a start of the base's, or the base's and the file's."""

    key: bytes
    path: str  # where the file was
    size: int
    mtime: int
    file: str | None
    base: bytes | None = None
    why: Why = "destroyed"
    time: float = 0
    names: int = 0  # of a file with hard links: how many of its names have yet to come back


_WANTED = f"""
    EXISTS (SELECT 1 FROM uncovered WHERE before_hash = ?1)
    OR EXISTS (SELECT 1 FROM versions WHERE hash = ?1 AND {TOO_BIG} AND +until NOT NULL)
    OR EXISTS (SELECT 1 FROM shelf WHERE base = ?1)
"""
_PRESENT = f"SELECT 1 FROM versions WHERE hash = key AND {TOO_BIG} AND +until IS NULL"


class Shelf(Queries):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.files = Shelves(str(db.file.parent))
        self._unwanted: list[str] = []  # files to remove once no stored row names them

    def get(self, key: bytes | None) -> Shelved | None:
        return next(iter(self._where("key = ?", key)), None)

    def add(self, entry: Shelved) -> None:
        """The first whole file under a key stays."""
        known = self.get(entry.key)
        if known and known.file and not known.base and os.path.lexists(known.file):
            if entry.file and entry.file != known.file:
                self._unwanted.append(entry.file)
            if known.names and entry.file and entry.path != known.path:
                known.names += 1
            if known.why == "clone" or entry.why == "destroyed":
                known.why = entry.why
            entry = known
        elif known and known.file and known.file != entry.file:
            self._unwanted.append(known.file)
        entry.time = time.time()
        self._db.run(f"INSERT OR REPLACE INTO shelf VALUES ({','.join('?' * 9)})", *astuple(entry))

    def came_back(self, key: bytes | None) -> None:
        """The file is among people's files again, under one of the names that it lost."""
        if (entry := self.get(key)) and entry.names > 1:
            self._db.run("UPDATE shelf SET names = names - 1 WHERE key = ?", key)
        elif entry:
            self.drop([entry])

    def grew(self, start: Shelved) -> None:
        """A file was appended to. Whatever was a start of it is a start of what it became."""
        self.rebase(start.key, start.base, start.size)
        self.add(start)

    def rebase(self, old: bytes, new: bytes | None, shared: int) -> None:
        """Two files have their first `shared` bytes in common, and `new` is the one at hand."""
        update = "UPDATE shelf SET base = ?1 WHERE base = ?2 AND file IS NULL AND size <= ?3"
        self._db.run(f"{update} AND key != ?1", new, old, shared)

    def drop(self, entries: Iterable[Shelved]) -> None:
        for entry in entries:
            self._db.run("DELETE FROM shelf WHERE key = ?", entry.key)
            self._unwanted += [entry.file] if entry.file else []

    def is_wanted(self, key: bytes) -> bool:
        return bool(self._db.value(f"SELECT {_WANTED}", key))

    def rename_key(self, old: bytes, new: bytes, mtime: int) -> None:
        """These contents are now in a file with another identity."""
        for update in (
            f"versions SET hash = ?2 WHERE hash = ?1 AND {TOO_BIG} AND +until NOT NULL",
            "uncovered SET before_hash = ?2 WHERE before_hash = ?1",
            "uncovered SET after_hash = ?2 WHERE after_hash = ?1",
            "shelf SET base = ?2 WHERE base = ?1",
            "OR REPLACE shelf SET key = ?2 WHERE key = ?1",
        ):
            self._db.run(f"UPDATE {update}", old, new)
        self._db.run("UPDATE shelf SET mtime = ? WHERE key = ?", mtime, new)

    def taking_room(self) -> list[Shelved]:
        """Oldest first. The clone of a file that is still there shares all its blocks."""
        return self._where(
            f"file NOT NULL AND NOT (why = 'clone' AND EXISTS ({_PRESENT})) ORDER BY time"
        )

    def under(self, path: str) -> list[Shelved]:
        where, args = under(path)
        return self._where(where, *args)

    def older_than(self, moment: float) -> list[Shelved]:
        return self._where("time < ?", moment)

    def own(self) -> list[Shelved]:
        return self._where("why = 'own' AND file NOT NULL ORDER BY time")

    def locations(self) -> set[str]:
        return {file for (file,) in self._db.run("SELECT file FROM shelf WHERE file NOT NULL")}

    def committed(self) -> None:
        while self._unwanted:
            self.files.remove(self._unwanted.pop())

    def rolled_back(self) -> None:
        self._unwanted.clear()

    def _where(self, where: str, *args: object) -> list[Shelved]:
        return [Shelved(*row) for row in self._db.run(f"SELECT * FROM shelf WHERE {where}", *args)]
