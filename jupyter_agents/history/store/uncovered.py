"""What turns and restores did where history does not scan: one row for each activity and path.

Only the guard sees there. A file's contents are on the shelf, under the hash that its state has.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from .database import Queries, in_batches
from .states import State


class Uncovered(Struct):
    activity: int
    path: str  # absolute outside the project
    place: str  # the environment or excluded folder that holds the path, or else the path
    time: float  # of the latest change
    before: State
    after: State
    shared: bool = False  # Someone else wrote the file too.
    was_gone: bool = False  # The path was deleted on the way, whatever it holds now.


class UncoveredChanges(Queries):
    def get(self, activity: int, path: str) -> Uncovered | None:
        return next(iter(self._where("activity = ? AND path = ?", activity, path)), None)

    def of(self, activity: int) -> list[Uncovered]:
        return self._where("activity = ? ORDER BY path", activity)

    def latest(self, path: str) -> Uncovered | None:
        return next(iter(self._where("path = ? ORDER BY time DESC LIMIT 1", path)), None)

    def put(self, row: Uncovered) -> None:
        if row.before.same(row.after):
            delete = "DELETE FROM uncovered WHERE activity = ? AND path = ?"
            self._db.run(delete, row.activity, row.path)
            return
        states = (*astuple(row.before)[:4], *astuple(row.after)[:4])
        self._db.run(
            f"INSERT OR REPLACE INTO uncovered VALUES ({','.join('?' * 14)})",
            *(row.activity, row.path, row.place, row.time, row.shared, *states, row.was_gone),
        )

    def needed(self, keys: Sequence[bytes]) -> Iterator[bytes]:
        """Those of these files that an undo would put back where history does not scan."""
        for marks, some in in_batches(keys):
            query = f"SELECT before_hash FROM uncovered WHERE before_hash IN {marks}"
            yield from (key for (key,) in self._db.run(query, *some))

    def link_hashes(self) -> Iterable[bytes]:
        """A link's target is in the database, like a covered one's. A redo needs the later one."""
        query = (
            "SELECT before_hash FROM uncovered WHERE before_type = 'link'"
            " UNION SELECT after_hash FROM uncovered WHERE after_type = 'link'"
        )
        return (key for (key,) in self._db.run(query))

    def _where(self, where: str, *args: object) -> list[Uncovered]:
        return [
            Uncovered(*row[:4], _state(row[5:9]), _state(row[9:13]), bool(row[4]), bool(row[13]))  # type: ignore[call-arg]
            for row in self._db.run(f"SELECT * FROM uncovered WHERE {where}", *args)
        ]


def _state(fields: tuple) -> State:  # type: ignore[type-arg]
    return State(*fields, gap="excluded" if fields[0] == "file" else None)  # type: ignore[misc]
