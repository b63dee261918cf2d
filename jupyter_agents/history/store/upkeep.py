"""Goes over the whole store, to measure, check, prune and purge."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from ..records import PathUse
from .database import STORED, Queries, under
from .rows import Row


class Upkeep(Queries):
    def use(self) -> tuple[int, float | None, list[PathUse]]:
        """How many versions are stored, the time of the oldest, and the paths that take most."""
        stored = "FROM versions WHERE hash IS NOT NULL AND gap IS NULL"
        count, oldest = self._db.run(f"SELECT count(*), min(time) {stored}").fetchone()
        largest = (
            f"SELECT path, count(*), sum(size) {stored} GROUP BY path ORDER BY 3 DESC LIMIT 20"
        )
        return count, oldest, [PathUse(*row) for row in self._db.run(largest)]

    def require_sound_file(self) -> None:
        """Raises the error that SQLite gives for a damaged file, at which the store is salvaged."""
        for (problem,) in self._db.run("PRAGMA integrity_check(20)").fetchall():
            if problem != "ok":
                raise sqlite3.DatabaseError(problem)

    def count_broken_links(self) -> int:
        query = (
            "SELECT count(*) FROM versions v WHERE parent IS NOT NULL AND until IS NOT id"
            " AND (SELECT until FROM versions WHERE id = v.parent) IS NOT v.id"
        )
        return int(self._db.value(query))

    def with_hashes(self) -> Iterator[Row]:
        return self._db.rows("hash IS NOT NULL")

    def stored(self) -> Iterator[Row]:
        return self._db.rows(STORED)

    def stored_earlier(self) -> Iterator[Row]:
        return self._db.rows(f"until IS NOT NULL AND {STORED}")

    def stored_repositories(self) -> Iterator[Row]:
        return self._db.rows(f"type = 'repository' AND {STORED}")

    def stored_hashes(self) -> set[bytes]:
        return {key for (key,) in self._db.run(f"SELECT hash FROM versions WHERE {STORED}")}

    def present_hashes(self) -> set[bytes | None]:
        return {key for (key,) in self._db.run("SELECT hash FROM versions WHERE until IS NULL")}

    def paths_under(self, path: str) -> set[str]:
        where, args = under(path)
        return {row.path for row in self._db.rows(where, *args)}

    def paths_with_more_than(self, versions: int) -> list[str]:
        query = "SELECT path FROM versions GROUP BY path HAVING count(*) > ?"
        return [path for (path,) in self._db.run(query, versions)]

    def remove(self, row: Row) -> None:
        """Take a version out, and join the ones on either side of it."""
        relink = "UPDATE versions SET parent = ? WHERE path = ? AND id > ?3 AND parent = ?3"
        self._db.run(relink, row.parent, row.path, row.id)
        self._db.run("UPDATE versions SET until = ? WHERE id = ?", row.until, row.parent)
        self._db.run("DELETE FROM versions WHERE id = ?", row.id)

    def mark_pruned(self, id: int) -> None:
        self._db.run("UPDATE versions SET gap = 'pruned' WHERE id = ?", id)

    def mark_purged(self, id: int, stand_in: bytes, signature: int) -> None:
        update = "UPDATE versions SET gap = 'purged', hash = ?, signature = ? WHERE id = ?"
        self._db.run(update, stand_in, signature, id)

    def give_space_back(self) -> None:
        script = "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)"
        self._db.connection.executescript(script)

    def rewrite_file(self) -> None:
        """Deleted rows are overwritten, but moving rows between pages can leave copies behind."""
        with suppress(sqlite3.OperationalError):  # There may be no room for the second copy.
            self._db.connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
