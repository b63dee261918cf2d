"""The stored marks of a review: parts of an activity's changes that were undone, or kept."""

from collections.abc import Iterable

from .database import Queries

Part = tuple[int, str, str]  # an activity, a path, and a hunk's or cell's id or "" for the whole

# The query leaps from path to path: a restore marks every earlier one that it goes back past.
_MARKED = """
    WITH RECURSIVE marked (path) AS (
        SELECT min(path) FROM undone WHERE restore = ?1
        UNION ALL
        SELECT (SELECT min(path) FROM undone WHERE restore = ?1 AND path > m.path)
        FROM marked m WHERE path IS NOT NULL
    )
    SELECT path FROM marked WHERE path IS NOT NULL
"""


class Marks(Queries):
    def add_undone(self, restore: int, marks: Iterable[tuple[Part, str]]) -> None:
        """Each part comes with any path that was written for it, which differs after a rename."""
        self._db.run_for_each(
            "INSERT OR IGNORE INTO undone VALUES (?, ?, ?, ?, ?)",
            ((restore, *part, None if path in ("", part[1]) else path) for part, path in marks),
        )

    def restores_after(self, activity: int) -> list[int]:
        """The newest first."""
        query = "SELECT id FROM activities WHERE id > ? AND kind = 'restore' ORDER BY id DESC"
        return [id for (id,) in self._db.run(query, activity)]

    def paths_marked_by(self, restore: int) -> list[str]:
        return [path for (path,) in self._db.run(_MARKED, restore)]

    def undone_by(
        self, restore: int, path: str | None = None
    ) -> list[tuple[str, int, str, str | None]]:
        """Each mark's path, activity and part, and the path that was written if that is another."""
        query = "SELECT path, activity, part, written FROM undone WHERE restore = ?"
        if path is None:
            return self._db.run(query, restore).fetchall()
        return self._db.run(f"{query} AND path = ?", restore, path).fetchall()

    def first_undone_by(self, restore: int, path: str) -> int | None:
        query = "SELECT min(activity) FROM undone WHERE restore = ? AND path = ?"
        activity: int | None = self._db.value(query, restore, path)
        return activity

    def paths_undone_by(self, restore: int) -> set[str]:
        """Under the names that the files had at the restore."""
        found = self._db.run("SELECT path, written FROM undone WHERE restore = ?", restore)
        return {written or path for path, written in found}

    def add_kept(self, parts: Iterable[Part]) -> None:
        self._db.run_for_each("INSERT OR IGNORE INTO kept VALUES (?, ?, ?)", parts)

    def clear_kept(self, parts: Iterable[Part]) -> None:
        """Clearing the whole file clears each of its parts."""
        delete = "DELETE FROM kept WHERE activity = ?1 AND path = ?2 AND ?3 IN (part, '')"
        self._db.run_for_each(delete, parts)

    def kept(self, activity: int) -> Iterable[tuple[str, str]]:
        return self._db.run("SELECT path, part FROM kept WHERE activity = ?", activity)

    def is_kept_whole(self, activity: int, path: str) -> bool:
        query = "SELECT 1 FROM kept WHERE activity = ? AND path = ? AND part = ''"
        return bool(self._db.value(query, activity, path))

    def joint(self) -> Iterable[tuple[int, str, str, str]]:
        """Format 1's marks of several turns: restore (0 if kept), path, part, activities."""
        return self._db.run(
            "SELECT restore, path, part, group_concat(activity) FROM"
            " (SELECT * FROM joint_marks ORDER BY activity)"
            " GROUP BY restore, path, part HAVING count(*) > 1"
        )

    def clear_joint(self) -> None:
        self._db.run("DELETE FROM joint_marks")
