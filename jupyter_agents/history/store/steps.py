"""One path's part in a restore. Steps are stored until they are done, so fields are only added."""

from collections.abc import Iterable

from msgspec import Struct, msgpack

from .database import Queries
from .marks import Part
from .states import Stamp, State


class Step(Struct, gc=False):
    path: str
    current: State
    target: State
    undoes: list[Part] = []  # what the step takes back
    merged: bool = False
    source: str | None = None  # the path to move the file from, when we have no copy
    stamp: Stamp | None = None  # of the target, when it was last on the disk
    twin: str | None = None  # another name of the target, to link to
    in_place: bool = False  # The file has names that we cannot see, so it is not replaced.
    line: str | None = None  # for a path that is not covered: what it is listed and marked under
    to_shelf: bool = False  # What is there is not in the database, and is kept whole.
    from_shelf: bool = False  # The target is not in the database.
    shelved: str | None = None  # the kept file that becomes the target, or its end
    rewrite: bool = False  # The file stays, and is cut down or has `shelved` written at its end.
    as_copy: bool = False  # The kept file is copied, since its own path may still need it.


class Steps(Queries):
    unfinished = 0  # restores that still had steps at the last `count_unfinished`

    def add(self, restore: int, steps: Iterable[Step]) -> None:
        rows = ((restore, step.path, msgpack.encode(step)) for step in steps)
        self._db.run_for_each("INSERT OR REPLACE INTO steps VALUES (?, ?, ?)", rows)

    def of(self, restore: int) -> list[Step]:
        return _decoded(self._db.run("SELECT step FROM steps WHERE restore = ?", restore))

    def of_every_restore(self) -> list[Step]:
        return _decoded(self._db.run("SELECT step FROM steps"))

    def remove(self, restore: int, steps: Iterable[Step]) -> None:
        rows = ((restore, step.path) for step in steps)
        self._db.run_for_each("DELETE FROM steps WHERE restore = ? AND path = ?", rows)

    def remove_restore(self, restore: int) -> None:
        self._db.run("DELETE FROM steps WHERE restore = ?", restore)

    def remove_paths(self, paths: Iterable[str]) -> None:
        self._db.run_for_each("DELETE FROM steps WHERE path = ?", ((path,) for path in paths))

    def count_unfinished(self) -> None:
        self.unfinished = self._db.value("SELECT count(DISTINCT restore) FROM steps")


def _decoded(rows: Iterable[tuple[bytes]]) -> list[Step]:
    return [msgpack.decode(packed, type=Step) for (packed,) in rows]
