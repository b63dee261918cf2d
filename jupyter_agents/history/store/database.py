"""The tables, and the connection that all the store's queries share.

Versions are numbered in the order of recording, so a moment is just a number: the project as of
`n` is each path's version with `id <= n < until`. Unsaved typing has `until = id`.

In a query, a unary `+` keeps SQLite off an index that would be slower, and `activity != 0` lets
SQLite use the partial index on `activity`.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...core.database import connect
from .rows import Row
from .states import Stamp, State

MIGRATIONS = [
    """
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, parts BLOB, data BLOB);
    CREATE INDEX lists ON chunks (hash) WHERE parts IS NOT NULL;
    CREATE TABLE versions (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL, parent INTEGER, until INTEGER,
        time REAL NOT NULL, activity INTEGER NOT NULL, certainty TEXT, origin INTEGER,
        type TEXT, mode INTEGER NOT NULL, size INTEGER NOT NULL, hash BLOB, gap TEXT,
        signature INTEGER NOT NULL);
    CREATE INDEX versions_by_path ON versions (path);
    CREATE INDEX versions_by_activity ON versions (activity) WHERE activity != 0;
    CREATE INDEX versions_by_origin ON versions (origin) WHERE origin IS NOT NULL;
    CREATE INDEX gaps ON versions (gap) WHERE until IS NULL AND gap IS NOT NULL;
    CREATE TABLE activities (
        id INTEGER PRIMARY KEY, kind TEXT NOT NULL, time REAL NOT NULL,
        start INTEGER NOT NULL, finish INTEGER, label TEXT NOT NULL, username TEXT, name TEXT,
        session TEXT, turn TEXT UNIQUE, agent TEXT, cwd TEXT, action TEXT, target INTEGER);
    CREATE TABLE steps (restore INTEGER, path TEXT, step BLOB, PRIMARY KEY (restore, path));
    CREATE TABLE undone (restore INTEGER, activity INTEGER, path TEXT, part TEXT,
        PRIMARY KEY (restore, path, activity, part)) WITHOUT ROWID;
    CREATE TABLE kept (activity INTEGER, path TEXT, part TEXT,
        PRIMARY KEY (activity, path, part)) WITHOUT ROWID;
    CREATE TABLE deletions (id INTEGER PRIMARY KEY, last INTEGER, time REAL, dismissed INTEGER);
    """,
    """
    ALTER TABLE versions ADD COLUMN cost INTEGER;
    ALTER TABLE versions ADD COLUMN cause TEXT;
    ALTER TABLE versions ADD COLUMN note TEXT;
    ALTER TABLE versions ADD COLUMN mtime INTEGER;
    ALTER TABLE versions ADD COLUMN inode INTEGER;
    ALTER TABLE versions ADD COLUMN linked INTEGER;
    ALTER TABLE undone ADD COLUMN written TEXT;
    CREATE INDEX hard_links ON versions (inode) WHERE linked;
    CREATE TABLE joint_marks AS
        SELECT restore, path, part, activity FROM undone WHERE part GLOB '[0-9a-f]*-*'
        UNION ALL SELECT 0, path, part, activity FROM kept WHERE part GLOB '[0-9a-f]*-*';
    """,
    """
    ALTER TABLE versions ADD COLUMN command TEXT;
    ALTER TABLE activities ADD COLUMN guarded INTEGER;
    CREATE INDEX too_big ON versions (hash) WHERE gap IN ('large', 'budget', 'disk');
    CREATE TABLE uncovered (
        activity INTEGER, path TEXT, place TEXT NOT NULL, time REAL NOT NULL, shared INTEGER,
        before_type TEXT, before_mode INTEGER, before_size INTEGER, before_hash BLOB,
        after_type TEXT, after_mode INTEGER, after_size INTEGER, after_hash BLOB,
        was_gone INTEGER, PRIMARY KEY (activity, path)) WITHOUT ROWID;
    CREATE INDEX uncovered_by_path ON uncovered (path);
    CREATE INDEX uncovered_before ON uncovered (before_hash) WHERE before_hash IS NOT NULL;
    CREATE INDEX uncovered_after ON uncovered (after_hash) WHERE after_hash IS NOT NULL;
    CREATE TABLE shelf (
        key BLOB PRIMARY KEY, path TEXT NOT NULL, size INTEGER NOT NULL, mtime INTEGER NOT NULL,
        file TEXT, base BLOB, why TEXT NOT NULL, time REAL NOT NULL, names INTEGER NOT NULL)
        WITHOUT ROWID;
    CREATE INDEX shelf_by_base ON shelf (base) WHERE base IS NOT NULL;
    CREATE INDEX shelf_own ON shelf (time) WHERE why = 'own';
    CREATE TABLE journals (id INTEGER PRIMARY KEY, state BLOB);
    """,
    """
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, kernel TEXT NOT NULL, session TEXT, notebook TEXT NOT NULL,
        began REAL NOT NULL, ended REAL NOT NULL, record BLOB NOT NULL);
    CREATE INDEX runs_by_kernel ON runs (kernel, began);
    CREATE INDEX runs_by_notebook ON runs (notebook, began);
    CREATE INDEX runs_by_end ON runs (ended, began);
    """,
    "CREATE TABLE brought (version INTEGER PRIMARY KEY, session TEXT, record BLOB NOT NULL)",
    "ALTER TABLE activities ADD COLUMN scanned INTEGER",
]
FILE = "history.db"
CACHE = 8 << 20  # bytes

STORED = "hash IS NOT NULL AND (gap IS NULL OR gap = 'outside')"  # as `State.stored`
TOO_BIG = "gap IN ('large', 'budget', 'disk')"  # in these words, for the partial index
SHELVED = f"({TOO_BIG} AND EXISTS (SELECT 1 FROM shelf WHERE key = hash))"
ALIVE = "+id <= ? AND (until IS NULL OR until > ?) AND type IS NOT NULL"  # at a moment, given twice
UP_TO = "path = ? AND id <= ? AND until IS NOT id ORDER BY id DESC"  # a path's versions on disk
AT_ONCE = 500  # values in one query


def in_batches(values: Sequence[object]) -> Iterator[tuple[str, Sequence[object]]]:
    """As many as one query takes, each time with the list of marks that follows its `IN`."""
    for start in range(0, len(values), AT_ONCE):
        some = values[start : start + AT_ONCE]
        yield f"({','.join('?' * len(some))})", some


def under(path: str) -> tuple[str, tuple[str, ...]]:
    """A condition, with its arguments, for `path` and all that lies in it."""
    if not path:
        return "1", ()
    return "(path = ? OR (path > ? AND path < ?))", (path, path + "/", path + "0")


class Database:
    def __init__(self, folder: Path, origin: int = 0) -> None:
        self.origin = origin  # The ids of versions and activities begin after this.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.file = folder / FILE
        self.connect()

    def connect(self) -> None:
        self.connection = connect(self.file, MIGRATIONS)
        try:
            if not self.value("PRAGMA auto_vacuum"):  # With none, pruning would free no disk.
                self.connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
            self.connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                f"PRAGMA journal_size_limit = 1048576; PRAGMA cache_size = -{CACHE >> 10}"
            )
            self.roll_back()
        except BaseException:
            self.connection.close()
            raise

    def roll_back(self) -> None:
        self.connection.rollback()
        self.last: int = self.value("SELECT max(id) FROM versions") or self.origin

    def run(self, sql: str, *args: object) -> sqlite3.Cursor:
        return self.connection.execute(sql, args)

    def run_for_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self.connection.executemany(sql, rows)

    def value(self, sql: str, *args: object) -> Any:
        row = self.connection.execute(sql, args).fetchone()
        return row and row[0]

    def rows(self, where: str, *args: object) -> Iterator[Row]:
        for row in self.connection.execute(f"SELECT * FROM versions WHERE {where}", args):
            state = State(*row[8:13])
            stamp = None if row[17] is None else Stamp(row[17], row[18], bool(row[19]))
            cost = state.size if row[14] is None else row[14]
            yield Row(*row[:8], state, cost, *row[15:17], stamp, row[20])  # type: ignore[call-arg]

    def first(self, where: str, *args: object) -> Row | None:
        found = list(self.rows(f"{where} LIMIT 1", *args))
        return found[0] if found else None


class Queries:
    """One group of the store's named queries."""

    def __init__(self, db: Database) -> None:
        self._db = db
