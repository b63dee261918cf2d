"""The queries that packing needs, besides the rows that `packed.py` lists."""

import sqlite3

from msgspec import Struct

from .database import STORED, TOO_BIG, Queries
from .states import Gap


class Inventory(Struct):
    """What history knows of, for saying what a pack will hold."""

    present: list[tuple[str, int, Gap | None]]  # files, links and repositories, with their sizes
    earlier: dict[str, int]  # how many earlier versions of each path are stored
    unseen: list[tuple[str, Gap]]  # folders that history does not look into
    peoples_runs: int


class Transfers(Queries):
    @property
    def connection(self) -> sqlite3.Connection:
        return self._db.connection

    def inventory(self) -> Inventory:
        now = "FROM versions WHERE until IS NULL AND type"
        earlier = f"FROM versions WHERE until NOT NULL AND {STORED} GROUP BY path"
        return Inventory(
            self._db.run(f"SELECT path, size, gap {now} != 'folder'").fetchall(),
            dict(self._db.run(f"SELECT path, count(*) {earlier}")),
            self._db.run(f"SELECT path, gap {now} = 'folder' AND gap NOT NULL").fetchall(),
            self._db.value("SELECT count(*) FROM runs WHERE session IS NULL"),
        )

    def large_and_gone(self, since: float) -> dict[bytes, tuple[str, str | None]]:
        whole = "SELECT file FROM shelf WHERE key = v.hash AND base IS NULL"
        deleted = (
            "SELECT 1 FROM versions WHERE id = v.until"
            " AND (type IS NULL AND time > ? OR gap = 'unreadable' AND +until IS NULL)"
        )
        moved = f"SELECT 1 FROM versions WHERE hash = v.hash AND {TOO_BIG} AND +until IS NULL"
        rows = self._db.run(
            f"SELECT hash, path, ({whole}) AS file FROM versions v INDEXED BY too_big"
            f" WHERE {TOO_BIG} AND type = 'file' AND until NOT NULL"
            f" AND (file NOT NULL OR EXISTS ({deleted})) AND NOT EXISTS ({moved})",
            since,
        )
        return {key: (path, file) for key, path, file in rows}

    def rename_large(self, old: bytes, new: bytes) -> None:
        self._db.run(f"UPDATE versions SET hash = ? WHERE hash = ? AND {TOO_BIG}", new, old)
