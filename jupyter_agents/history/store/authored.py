"""Finds versions by who made them, and changes who is credited with them."""

from collections.abc import Iterable, Iterator

from ..records import Certainty
from .database import Queries, under
from .rows import Activity, Credit, Row
from .states import State

_OF_SESSION = "activity != 0 AND activity IN (SELECT id FROM activities WHERE session = ?)"
_UNCERTAIN = "activity != 0 AND certainty != 'exact' AND id <= ?"


class Authored(Queries):
    def by(self, activity: Activity, path: str | None) -> Iterator[Row]:
        """An ambiguous version belongs to every turn that was open at the time."""
        only, args = ("AND path = ?", (path,)) if path is not None else ("", ())
        if activity.kind != "turn":
            return self._db.rows(f"activity = ? AND activity != 0 {only}", activity.id, *args)
        where = "id > ? AND id <= ? AND (activity = ? OR certainty = 'ambiguous')"
        return self._db.rows(f"{where} {only}", *activity.span(self._db.last), activity.id, *args)

    def by_anyone_since(self, moment: int) -> Iterator[Row]:
        return self._db.rows("id > ? AND +activity != 0 AND until IS NOT id", moment)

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
        self._db.run_for_each(update, [(*credit, row.id) for row in rows])
