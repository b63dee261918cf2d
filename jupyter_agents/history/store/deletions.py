"""Finds the versions that are deletions, and keeps the list of mass deletions.

A mass deletion is a range of versions, and its id is that of the first.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ...core.errors import Missing
from .database import SHELVED, STORED, Queries, under
from .rows import Row, number

_GONE = (
    "until IS NULL AND type IS NULL"
    " AND NOT EXISTS (SELECT 1 FROM versions moved WHERE moved.origin = versions.parent)"
)
# Leaves out what came and went meanwhile, and what a person's own restore removed. The arguments
# are the deletion's first and last versions, and the one to start at.
_OF_DELETION = (
    f"id BETWEEN ?3 AND ?2 AND {_GONE}"
    " AND activity NOT IN (SELECT id FROM activities WHERE kind = 'restore')"
    " AND EXISTS (SELECT 1 FROM versions v WHERE v.path = versions.path"
    "  AND (v.id < ?1 OR +v.origin IS NOT NULL"
    # The guard may have kept someone else's file that history had yet to see.
    "  OR (versions.command IS NOT NULL AND +v.activity != versions.activity)))"
)


class Summary(NamedTuple):
    """Of the files that went and can come back."""

    files: int
    repositories: int
    first_path: str
    last_path: str
    newest: int  # deletion


class Deletions(Queries):
    def of_folder(self, path: str) -> list[Row]:
        """The versions that hold no folder, be it nothing or a link or file in its place."""
        return list(self._db.rows("path = ? AND type IS NOT 'folder'", path))

    def next_after(self, row: Row) -> Row | None:
        return self._db.first("path = ? AND id > ? AND type IS NULL ORDER BY id", row.path, row.id)

    def still_gone(self, folder: str = "") -> list[Row]:
        """The paths that are absent now, apart from those that were renamed."""
        where, args = under(folder)
        return list(self._db.rows(f"{_GONE} AND {where}", *args))

    def renamed_away(self) -> Iterator[Row]:
        return self._db.rows(f"until IS NULL AND type IS NULL AND NOT ({_GONE})")

    def inside(self, folder: Row) -> Iterator[Row]:
        """Given a folder's deletion: those of the paths in the folder that were absent by then."""
        where, args = under(folder.path)
        then = "type IS NULL AND +id < ?1 AND (until IS NULL OR until > ?1)"
        return self._db.rows(f"{then} AND {where}", folder.id, *args)

    def files_lost_with(self, folder: Row, seconds: float, limit: int) -> list[Row]:
        """Given a folder's deletion: the last versions of the files that went just before."""
        where, args = under(folder.path)
        went = f"type IS NULL AND +id < ? AND time > ? AND activity = ? AND {where}"
        files = f"id IN (SELECT parent FROM versions WHERE {went}) AND type != 'folder' LIMIT ?"
        since = folder.time - seconds
        return list(self._db.rows(files, folder.id, since, folder.activity, *args, limit))

    def any_moved_from(self, folder: str) -> bool:
        """Whether anything in the folder has ever been renamed."""
        where, args = under(folder)
        moved = "EXISTS (SELECT 1 FROM versions moved WHERE moved.origin = +versions.id)"
        return bool(self._db.value(f"SELECT 1 FROM versions WHERE {where} AND {moved}", *args))

    def folder_made_after(self, gone: Row, seconds: float, inode: int | None) -> Row | None:
        """A folder with that inode, which the author of this deletion made just after it."""
        where = "id > ? AND type = 'folder' AND inode = ? AND time < ? AND activity = ?"
        return self._db.first(where, gone.id, inode, gone.time + seconds, gone.activity)

    def since(self, moment: int) -> tuple[int | None, int, bool]:
        """The first and last deletion not by a restore, and whether a file moved or came back."""
        first, last, returned = self._db.run(
            "SELECT min(id) FILTER (WHERE lost), max(id) FILTER (WHERE lost),"
            " max(origin IS NOT NULL OR (parent IS NOT NULL AND revived)) FROM ("
            "  SELECT v.*, v.type IS NULL AND a.kind != 'restore' AS lost,"
            "  (SELECT type IS NULL FROM versions WHERE id = v.parent) AS revived"
            "  FROM versions v JOIN activities a ON a.id = v.activity"
            "  WHERE v.id > ? AND +v.activity != 0)",
            moment,
        ).fetchone()
        return first, last, bool(returned)

    def between(self, first: int, last: int) -> list[Row]:
        return list(self._db.rows(_OF_DELETION, first, last, first))

    def summary(self, first: int, last: int, start: int) -> Summary | None:
        """Of those `between` that are not before `start`. SQLite counts, as they may be many."""
        found = self._db.run(
            "SELECT count(*), sum(type = 'repository'), min(path), max(path), max(until)"
            f" FROM versions WHERE id IN (SELECT parent FROM versions WHERE {_OF_DELETION})"
            f" AND ({STORED} OR {SHELVED})",
            *(first, last, start),
        ).fetchone()
        return Summary(*found) if found[0] else None

    def add_mass(self, first: int, last: int, time: float) -> None:
        self._db.run("INSERT OR REPLACE INTO deletions VALUES (?, ?, ?, 0)", first, last, time)

    def find_mass(self, id: str) -> tuple[int, int]:
        first = number(id, "deletion")
        last = self._db.value("SELECT last FROM deletions WHERE id = ?", first)
        if last is None:
            raise Missing(f"There is no deletion {id!r}.")
        return first, last

    def undismissed(self) -> list[tuple[int, int]]:
        query = "SELECT id, last FROM deletions WHERE NOT dismissed ORDER BY id DESC LIMIT 20"
        return self._db.run(query).fetchall()

    def is_dismissed(self, first: int) -> bool:
        return bool(self._db.value("SELECT dismissed FROM deletions WHERE id = ?", first))

    def dismiss(self, id: str) -> None:
        self._db.run("UPDATE deletions SET dismissed = 1 WHERE id = ?", self.find_mass(id)[0])
