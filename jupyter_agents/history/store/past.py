"""Looks through the versions of one path."""

from collections.abc import Iterator

from .database import SHELVED, STORED, UP_TO, Queries
from .rows import NEWEST, Row
from .states import Stamp, State

_UNLISTED = "('excluded', 'environment', 'purged')"


class Past(Queries):
    def newest_first(self, path: str) -> list[Row]:
        return list(self._db.rows("path = ? ORDER BY id DESC", path))

    def up_to(self, path: str, moment: int, limit: int) -> list[Row]:
        """Newest first, without unsaved typing."""
        return list(self._db.rows(f"{UP_TO} LIMIT ?", path, moment, limit))

    def since(self, path: str, moment: int) -> list[Row]:
        """Oldest first, without unsaved typing."""
        where = "path = ? AND id > ? AND until IS NOT id ORDER BY id"
        return list(self._db.rows(where, path, moment))

    def around(self, path: str, time: float) -> tuple[Row | None, Row | None]:
        """The last version that was recorded by that time, and the first that was after it."""
        where = "path = ? AND until IS NOT id AND time"
        return (
            self._db.first(f"{where} <= ? ORDER BY id DESC", path, time),
            self._db.first(f"{where} > ? ORDER BY id", path, time),
        )

    def up_from(self, row: Row, limit: int) -> list[Row]:
        """This version and the next few of its path, with unsaved typing."""
        return list(
            self._db.rows("path = ? AND id >= ? ORDER BY id LIMIT ?", row.path, row.id, limit)
        )

    def paths_like(self, pattern: str, limit: int) -> list[str]:
        """Of all that there have been. A `*` matches slashes too."""
        query = "SELECT DISTINCT path FROM versions WHERE path GLOB ? ORDER BY path LIMIT ?"
        return [path for (path,) in self._db.run(query, pattern, limit)]

    def listed(self, path: str, moment: int, limit: int) -> Iterator[Row]:
        """Newest first, without what was left out or purged, and without the deletions of those."""
        parents_gap = "(SELECT ifnull(gap, '') FROM versions p WHERE p.id = versions.parent)"
        where = f"path = ? AND id <= ? AND ifnull(gap, '') NOT IN {_UNLISTED}"
        where += f" AND NOT (type IS NULL AND {parents_gap} IN {_UNLISTED})"
        return self._db.rows(f"{where} ORDER BY id DESC LIMIT ?", path, moment, limit)

    def with_hashes(self, path: str, moment: int) -> Iterator[Row]:
        return self._db.rows("path = ? AND id <= ? AND hash IS NOT NULL", path, moment)

    def names(self, path: str) -> dict[str, int]:
        """The names that a file has had, each with its last version under that name."""
        found, pending = {path: NEWEST}, [path]
        while pending:
            name = pending.pop()
            moves = self._db.rows("path = ? AND id <= ? AND +origin IS NOT NULL", name, found[name])
            for source in filter(None, [self._db.first("id = ?", row.origin) for row in moves]):
                if source.id > found.get(source.path, 0):
                    found[source.path] = source.id
                    pending.append(source.path)
        return found

    def last_stored_before(self, row: Row) -> Row | None:
        """In the database, or on the shelf."""
        stored = f"type IS NOT NULL AND (gap IS NULL OR gap = 'outside' OR {SHELVED})"
        where = f"path = ? AND id < ? AND {stored} AND until IS NOT id ORDER BY id DESC"
        return self._db.first(where, row.path, row.id)

    def any_stored_after(self, row: Row) -> bool:
        where = f"path = ? AND id > ? AND {STORED} AND until IS NOT id"
        return bool(self._db.first(where, row.path, row.id))

    def last_restored_after(self, row: Row) -> Row | None:
        by_restore = "(SELECT kind FROM activities a WHERE a.id = activity) = 'restore'"
        where = f"path = ? AND id > ? AND {by_restore} ORDER BY id DESC"
        return self._db.first(where, row.path, row.id)

    def last_folder(self, path: str) -> Row | None:
        return self._db.first("path = ? AND type = 'folder' ORDER BY id DESC", path)

    def last_stamp(self, path: str, state: State) -> Stamp | None:
        """From when the path last had these contents."""
        query = (
            "SELECT mtime, inode, linked FROM versions"
            " WHERE path = ? AND hash = ? AND mtime IS NOT NULL ORDER BY id DESC LIMIT 1"
        )
        row = self._db.run(query, path, state.hash).fetchone()
        return Stamp(row[0], row[1], bool(row[2])) if row else None

    def holding(self, path: str, state: State) -> Row | None:
        """A version of the path with these contents, and best one that still has them stored."""
        where = "path = ? AND type = ? AND hash IS ? ORDER BY gap IS NULL DESC, id DESC"
        return self._db.first(where, path, state.type, state.hash)

    def git_lost_work_since(self, path: str, moment: int) -> bool:
        return bool(self._db.first("path = ? AND id > ? AND note IS NOT NULL", path, moment))
