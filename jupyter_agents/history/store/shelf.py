"""The files that are kept whole, outside the database, each under the identity that it had."""

import os
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from ...core import stored
from ...core.shelves import ELSEWHERE, FOLDER, Shelves, is_short
from .database import TOO_BIG, Database, Queries, in_batches, under

MANY = 200  # spare files, from which on they are removed in the background
LEFT_OVER = "spare"  # in history's folder: the list of those that were still there at the stop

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
    EXISTS (SELECT 1 FROM uncovered WHERE before_hash = shelf.key)
    OR EXISTS (SELECT 1 FROM versions WHERE hash = shelf.key AND {TOO_BIG} AND +until NOT NULL)
    OR EXISTS (SELECT 1 FROM shelf start WHERE start.base = shelf.key)
"""
_INTO = f"INTO shelf VALUES ({','.join('?' * 9)})"
_PRESENT = f"SELECT 1 FROM versions WHERE hash = key AND {TOO_BIG} AND +until IS NULL"


class Shelf(Queries):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.files = Shelves(str(db.file.parent))
        self._unwanted: list[str] = []  # files to remove once no stored row names them
        self._spare: list[str] = []  # more such, which nobody has asked to be rid of
        self._remover = ThreadPoolExecutor(1, "history-shelf")
        self._removal: Future[None] | None = None
        self._queued: deque[str] = deque()  # for the remover
        self._left_over, self._closing = db.file.parent / LEFT_OVER, False

    def follow_move(self) -> None:
        """After the store was moved or copied, its rows name the shelf where that used to be."""
        home = self.files.home
        elsewhere = "SELECT key, file FROM shelf WHERE instr(file, ?) != 1"
        moved = [
            (f"{home}/{os.path.basename(file)}", key)
            for key, file in self._db.run(elsewhere, f"{home}/")
            if os.path.basename(os.path.dirname(file)) == FOLDER
        ]
        if moved:
            self._db.run_for_each("UPDATE shelf SET file = ? WHERE key = ?", moved)

    def get(self, key: bytes | None) -> Shelved | None:
        return next(iter(self._where("key = ?", key)), None)

    def add(self, entry: Shelved) -> None:
        """The first whole file under a key stays."""
        entry.time = time.time()
        if self._db.run(f"INSERT OR IGNORE {_INTO}", *astuple(entry)).rowcount:
            return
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
        self._db.run(f"INSERT OR REPLACE {_INTO}", *astuple(entry))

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

    def drop_unwanted(self, keys: Sequence[bytes]) -> None:
        """Those of these that no undo could ask for. Starts go first, as they want their bases."""
        for kind in ("base NOT NULL", "+base IS NULL"):
            found: list[tuple[bytes, str | None]] = []
            for marks, some in in_batches(keys):
                where = f"key IN {marks} AND {kind} AND NOT ({_WANTED})"
                found += self._db.run(f"SELECT key, file FROM shelf WHERE {where}", *some)
            self._db.run_for_each("DELETE FROM shelf WHERE key = ?", ((key,) for key, _ in found))
            self._spare += sorted(file for _, file in found if file)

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
        """Freeing a large deletion's blocks takes longer than recording it, which must keep up."""
        files, spare, self._unwanted, self._spare = self._unwanted, self._spare, [], []
        if len(spare) >= MANY and not is_short(spare[0]):
            self._remove_later(spare)
        else:
            files += spare
        for file in reversed(files):
            self.files.remove(file)

    def resume_removals(self) -> None:
        with suppress(OSError):
            files = os.fsdecode(self._left_over.read_bytes()).split("\0")
            self._left_over.unlink()
            self._remove_later(filter(_is_on_a_shelf, files))

    def close(self) -> None:
        """A stop does not wait for the remover. With no list, its files go once a day old."""
        self._closing = True
        self._remover.shutdown()
        if self._queued:
            with suppress(OSError):
                stored.write(self._left_over, os.fsencode("\0".join(self._queued)))

    def wait_for_removals(self) -> None:
        if self._removal:
            self._removal.result()

    def rolled_back(self) -> None:
        self._unwanted, self._spare = [], []

    def _remove_later(self, files: Iterable[str]) -> None:
        self._queued.extend(files)
        self._removal = self._remover.submit(self._remove_queued)

    def _remove_queued(self) -> None:
        while self._queued and not self._closing:
            self.files.remove(self._queued.pop())

    def _where(self, where: str, *args: object) -> list[Shelved]:
        return [Shelved(*row) for row in self._db.run(f"SELECT * FROM shelf WHERE {where}", *args)]


def _is_on_a_shelf(file: str) -> bool:
    shelf = os.path.basename(os.path.dirname(file))
    return shelf == FOLDER or shelf.startswith(ELSEWHERE)
