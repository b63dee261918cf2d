"""Finds versions by who made them, and changes who is credited with them."""

from collections.abc import Iterable, Iterator

from ..records import Certainty
from .database import Queries, under
from .rows import Activity, Credit, Row
from .states import State

_OF_SESSION = "activity != 0 AND activity IN (SELECT id FROM activities WHERE session = ?)"
_UNCERTAIN = "activity != 0 AND certainty != 'exact' AND command IS NULL AND id <= ?"


class Authored(Queries):
    def by(self, activity: Activity) -> Iterator[Row]:
        for where, args in self._whose(activity, None):
            yield from self._db.rows(where, *args)

    def ids_by(self, activity: Activity, path: str | None) -> Iterator[tuple[str, int]]:
        """Of the same versions, or those of one path, only the path and the id."""
        for where, args in self._whose(activity, path):
            yield from self._db.run(f"SELECT path, id FROM versions WHERE {where}", *args)

    def with_gaps(self, activity: Activity) -> set[str]:
        """The paths where one of those versions, or the one before it, is not stored."""
        gap = "ifnull(gap, (SELECT gap FROM versions p WHERE p.id = versions.parent)) IS NOT NULL"
        return {
            path
            for where, args in self._whose(activity, None)
            for (path,) in self._db.run(f"SELECT path FROM versions WHERE {where} AND {gap}", *args)
        }

    def _whose(
        self, activity: Activity, path: str | None
    ) -> Iterator[tuple[str, tuple[object, ...]]]:
        """A version whose author only timing tells belongs to every turn that was open then."""
        only, args = ("AND path = ?", (path,)) if path is not None else ("", ())
        yield f"{'+' if only else ''}activity = ? AND activity != 0 {only}", (activity.id, *args)
        if activity.kind == "turn" and not activity.guarded:
            doubtful = "+activity != ? AND certainty = 'ambiguous' AND command IS NULL"
            where = f"id > ? AND id <= ? AND {doubtful} {only}"
            yield where, (*activity.span(self._db.last), activity.id, *args)

    def late(self, activity: Activity) -> Iterable[tuple[str, int]]:
        """The paths that a turn's jobs wrote after its end, each with its last such version."""
        query = "SELECT path, max(id) FROM versions WHERE activity = ? AND activity != 0 AND id > ?"
        return self._db.run(f"{query} GROUP BY path", activity.id, activity.finish)

    def latest(self) -> Row | None:
        """The newest version that anyone made."""
        return self._db.first("+activity != 0 ORDER BY id DESC")

    def by_anyone_since(self, moment: int) -> Iterable[tuple[int, Certainty | None, str]]:
        """Each version's activity, certainty and path."""
        where = "id > ? AND +activity != 0 AND until IS NOT id"
        return self._db.run(f"SELECT activity, certainty, path FROM versions WHERE {where}", moment)

    def by_people_since(self, moment: int) -> Iterator[Row]:
        """Saves in Jupyter, and changes made outside it."""
        saves = "+activity IN (SELECT id FROM activities WHERE kind IN ('save', 'unknown'))"
        return self._db.rows(f"id > ? AND until IS NOT id AND {saves} ORDER BY id", moment)

    def files_by_session(self, session: str, limit: int) -> list[Row]:
        """Newest first."""
        where = f"{_OF_SESSION} AND type = 'file' AND certainty != 'ambiguous'"
        return list(self._db.rows(f"{where} ORDER BY id DESC LIMIT ?", session, limit))

    def session_wrote(self, session: str, path: str) -> bool:
        where = f"path = ? AND +{_OF_SESSION} AND certainty != 'ambiguous'"
        return bool(self._db.first(where, path, session))

    def wrote_any(self, activity: int) -> bool:
        return bool(self._db.first("activity = ? AND activity != 0", activity))

    def activity_wrote(self, activity: int, path: str, state: State) -> bool:
        where = "path = ? AND +activity = ? AND type = ? AND hash IS ?"
        return bool(self._db.first(where, path, activity, *state.content))

    def paths(self, activity: int) -> list[str]:
        """The paths that an activity wrote; folders only if it wrote nothing else."""
        rows = self._db.run(
            "SELECT v.path, max(ifnull(v.type, p.type) != 'folder') FROM versions v"
            " LEFT JOIN versions p ON p.id = v.parent"
            " WHERE v.activity = ? AND v.activity != 0 GROUP BY v.path ORDER BY v.path",
            activity,
        ).fetchall()
        places = self._db.run("SELECT DISTINCT place FROM uncovered WHERE activity = ?", activity)
        rows += [(place, True) for (place,) in places]
        return [path for path, is_file in rows if is_file] or [path for path, _ in rows]

    def weakest_certainty(self, activity: int) -> Certainty:
        query = (
            "SELECT certainty FROM versions WHERE activity = ? AND activity != 0"
            " ORDER BY certainty = 'exact', certainty LIMIT 1"
        )
        return self._db.value(query, activity) or "exact"

    def uncertain_between(self, path: str, since: int, until: int) -> list[Row]:
        """The versions at or under `path` whose author is not known exactly."""
        where, args = under(path)
        return list(self._db.rows(f"{where} AND {_UNCERTAIN} AND id > ?", *args, until, since))

    def uncertain_heads(self, path: str, after_time: float, until: int) -> list[Row]:
        where, args = under(path)
        where += f" AND {_UNCERTAIN} AND until IS NULL AND time > ?"
        return list(self._db.rows(where, *args, until, after_time))

    def credit(self, rows: Iterable[Row], credit: Credit) -> None:
        update = "UPDATE versions SET activity = ?, certainty = ?, cause = ? WHERE id = ?"
        self._db.run_for_each(update, [(*credit[:3], row.id) for row in rows])
