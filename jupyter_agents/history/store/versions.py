"""Adds versions, and finds them by id or as the project had them at one moment."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import astuple

from ...core.errors import Missing
from .database import ALIVE, AT_ONCE, UP_TO, Queries, in_batches, under
from .rows import Activity, Credit, Row, number
from .states import Stamp, State

_INSERT = f"INSERT INTO versions VALUES ({','.join('?' * 21)})"


class Versions(Queries):
    def get(self, id: int | None) -> Row | None:
        return None if id is None else self._db.first("id = ?", id)

    def get_each(self, ids: Sequence[int]) -> dict[int, Row]:
        return {row.id: row for row in self._each("id IN", ids)}

    def find(self, id: str) -> Row:
        row = self.get(number(id, "version"))
        if row is None:
            raise Missing(f"There is no version {id!r}. It may have been pruned.")
        return row

    def moved(self, origin: int | None) -> Row | None:
        """The version that `origin` became by being renamed."""
        return self._db.first("origin = ?", origin)

    def head(self, path: str) -> Row | None:
        """The path's present version, which may be its deletion."""
        return self.at(path, self._db.last)

    def heads(self, paths: Sequence[str]) -> dict[str, Row]:
        return {row.path: row for row in self._each("+until IS NULL AND path IN", paths)}

    def with_heads(self, paths: Sequence[str]) -> Iterator[tuple[str, Row | None]]:
        """Heads are read a little ahead, so meanwhile add versions only of the path at hand."""
        for start in range(0, len(paths), AT_ONCE):
            heads = self.heads(some := paths[start : start + AT_ONCE])
            for path in some:
                yield path, heads.pop(path, None)

    def at(self, path: str, moment: int) -> Row | None:
        return self._db.first(UP_TO, path, moment)

    def all_at(self, moment: int, folder: str) -> Iterator[Row]:
        where, args = under(folder)
        return self._db.rows(f"{ALIVE} AND {where}", moment, moment, *args)

    def found_for(self, checkpoint: Activity) -> dict[str, Row]:
        """The checkpoint's versions that were recorded after its start, as its scan followed that.

        Each path counts as that scan found it, or as it was before anyone was seen to write it.
        """
        found, written = dict[str, Row](), set[str]()
        where = "id > ? AND id <= ? AND until IS NOT id ORDER BY id"
        for row in self._db.rows(where, checkpoint.start, checkpoint.whole_at):
            if row.witnessed or row.activity == checkpoint.id:
                written.add(row.path)
            elif row.path not in written:
                found[row.path] = row
        return found

    def unsaved_at(self, checkpoint: Activity) -> dict[str, Row]:
        """The typing that was handed in for this checkpoint, unless the file changed after that."""
        if checkpoint.kind not in ("turn", "checkpoint"):
            return {}
        previous = self._db.value(
            "SELECT max(start) FROM activities WHERE id < ? AND kind IN ('turn', 'checkpoint')",
            checkpoint.id,
        )
        rows = self._db.rows("id > ? AND id <= ? AND until = id", previous or 0, checkpoint.start)
        return {
            row.path: row
            for row in list(rows)
            if not (on_disk := self.at(row.path, checkpoint.start)) or on_disk.id < row.id
        }

    def since(self, moment: int) -> Iterator[Row]:
        return self._db.rows("id > ? AND until IS NOT id ORDER BY id", moment)

    def present(self) -> Iterable[Any]:
        """Of all that exists now: its path, signature and cost, and the fields of its `State`."""
        return self._db.run(
            "SELECT path, signature, ifnull(cost, size), type, mode, size, hash, gap FROM versions"
            " WHERE until IS NULL AND type IS NOT NULL"
        )

    def present_paths(self) -> Iterable[tuple[str, str]]:
        """The files, links and folders that are not excluded, each with its type."""
        return self._db.run(
            "SELECT path, type FROM versions WHERE until IS NULL AND path != ''"
            " AND type IN ('file', 'link', 'folder') AND ifnull(gap, '') != 'excluded'"
        )

    def unstamped(self) -> list[tuple[int, str, int]]:
        """The id, path and signature of each present file and link that has no `Stamp`."""
        return self._db.run(
            "SELECT id, path, signature FROM versions"
            " WHERE until IS NULL AND mtime IS NULL AND type IN ('file', 'link') AND gap IS NULL"
        ).fetchall()

    def hard_links(self, inode: int) -> set[str]:
        return {row.path for row in self._db.rows("linked AND inode = ?", inode)}

    def append(
        self,
        path: str,
        parent: Row | None,
        state: State,
        credit: Credit,
        signature: int = 0,
        origin: int | None = None,
        unsaved: bool = False,
        cost: int | None = None,
        note: str | None = None,
        stamp: Stamp | None = None,
    ) -> None:
        id = self._db.last = self._db.last + 1
        place = (id, path, parent and parent.id, id if unsaved else None, time.time())
        more = (
            cost,
            credit.cause,
            note,
            *(astuple(stamp) if stamp else (None,) * 3),
            credit.command,
        )
        self._db.run(_INSERT, *place, *credit[:2], origin, *astuple(state), signature, *more)
        if parent and not unsaved:
            self._db.run("UPDATE versions SET until = ? WHERE id = ?", id, parent.id)

    def restamp(self, id: int, signature: int, stamp: Stamp | None) -> None:
        """The same contents were seen again. A file stays linked when its other name goes."""
        self._db.run(
            "UPDATE versions SET signature = ?2, mtime = ?3, inode = ?4,"
            " linked = ?5 OR (linked AND inode = ?4) WHERE id = ?1"
            " AND (signature != ?2 OR mtime IS NOT ?3 OR ?5)",
            *(id, signature, *(astuple(stamp) if stamp else (None,) * 3)),
        )

    def _each(self, where: str, values: Sequence[object]) -> Iterator[Row]:
        """For a condition that ends in `IN`. One query serves many values."""
        for marks, some in in_batches(values):
            yield from self._db.rows(f"{where} {marks}", *some)
