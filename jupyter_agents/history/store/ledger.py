"""The index: every version of every path, and the activities that made them.

Versions are numbered in the order of recording, so a checkpoint is just a number: the project
as of `n` is each path's version with `id <= n < until`.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from ...core.database import connect, write_out
from ...core.errors import Missing
from ...core.records import Person
from ..records import Author, Certainty, RestoreKind, TurnRef
from .states import ABSENT, Stamp, State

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
]
FILE = "history.db"

STORED = "hash IS NOT NULL AND (gap IS NULL OR gap = 'outside')"  # as `State.stored`
_INSERT = f"INSERT INTO versions VALUES ({','.join('?' * 20)})"
AT_ONCE = 500  # values in one query
FOUND = 0  # the activity of versions that nobody made: history merely came to see them
Kind = Literal["found", "turn", "save", "restore", "checkpoint", "unknown"]


class Credit(NamedTuple):
    activity: int
    certainty: Certainty | None
    cause: str | None = None  # why we are not sure


NOBODY = Credit(FOUND, None)


class Row(Struct, frozen=True, gc=False):
    """A version. `until` is the one that replaced it; unsaved typing replaces only itself."""

    id: int
    path: str
    parent: int | None
    until: int | None
    time: float
    activity: int
    certainty: Certainty | None
    origin: int | None  # the version that was renamed to this one
    state: State
    cost: int  # the bytes that it takes in the store, or would
    cause: str | None
    note: str | None  # what a repository lost with this version
    stamp: Stamp | None

    @property
    def unsaved(self) -> bool:
        return self.until == self.id


class Activity(Struct, frozen=True):
    """`start` and `finish` are the newest versions at those moments; no finish yet means open."""

    id: int
    kind: Kind
    time: float
    start: int
    finish: int | None
    label: str  # for a turn: why it has no checkpoint, if it has none
    username: str | None
    name: str | None
    session: str | None
    turn: str | None
    agent: str | None
    cwd: str | None
    action: RestoreKind | None
    target: int | None  # the restore that this one takes back

    def author(self, certainty: Certainty | None = "exact") -> Author:
        if self.kind in ("found", "unknown"):
            return Author("unknown")
        return Author(
            "agent" if self.kind == "turn" else "person",
            certainty,
            self.session,
            self.turn,
            self.agent,
            self.username,
            self.name,
            str(self.id) if self.kind == "restore" else None,
        )


def state_of(row: Row | None) -> State:
    return row.state if row else ABSENT


def under(path: str) -> tuple[str, tuple[str, ...]]:
    """A condition, with its arguments, for `path` and all that lies in it."""
    if not path:
        return "1", ()
    return "(path = ? OR (path > ? AND path < ?))", (path, path + "/", path + "0")


def number(id: str, what: str) -> int:
    if not (id.isascii() and id.isdigit() and len(id) < 19):
        raise Missing(f"There is no {what} {id[:40]!a}.")
    return int(id)


class Ledger:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.file = folder / FILE
        self._connect()

    def write_out_again(self) -> None:
        write_out(self.db, self.file)
        self._connect()

    def _connect(self) -> None:
        self.db = connect(self.file, MIGRATIONS)
        try:
            if not self.value("PRAGMA auto_vacuum"):  # Without it, pruning would free no disk.
                self.db.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
            self.db.executescript(
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 1048576; PRAGMA cache_size = -8192"
            )
            self.reload()
        except BaseException:
            self.db.close()
            raise

    def reload(self) -> None:
        """Drop whatever was not committed."""
        self.db.rollback()
        self.last: int = self.value("SELECT max(id) FROM versions") or 0

    @contextmanager
    def synced_later(self) -> Iterator[None]:
        """What is committed in here outlives a power cut only once a later commit does."""
        self.db.executescript("PRAGMA synchronous = NORMAL")
        try:
            yield
            self.db.commit()
        finally:
            self.db.rollback()  # The level cannot change inside a transaction.
            self.db.execute("PRAGMA synchronous = FULL")

    def expect_bulk(self, bulk: bool) -> None:
        """A rollback journal is as safe, and writes new pages once where the log does twice."""
        self.db.executescript(f"PRAGMA journal_mode = {'TRUNCATE' if bulk else 'WAL'}")

    def value(self, sql: str, *args: object) -> Any:
        row = self.db.execute(sql, args).fetchone()
        return row and row[0]

    def bytes(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    # Versions

    def rows(self, where: str, *args: object) -> Iterator[Row]:
        for row in self.db.execute(f"SELECT * FROM versions WHERE {where}", args):
            state, stamp = (
                State(*row[8:13]),
                None if row[17] is None else Stamp(row[17], row[18], bool(row[19])),
            )
            cost = state.size if row[14] is None else row[14]
            yield Row(*row[:8], state, cost, *row[15:17], stamp)  # type: ignore[call-arg]

    def first(self, where: str, *args: object) -> Row | None:
        found = list(self.rows(f"{where} LIMIT 1", *args))
        return found[0] if found else None

    def row(self, id: int | None) -> Row | None:
        return None if id is None else self.first("id = ?", id)

    def each(self, where: str, values: Sequence[object]) -> Iterator[Row]:
        """For a condition that ends in `IN`. One query serves many values."""
        for start in range(0, len(values), AT_ONCE):
            some = values[start : start + AT_ONCE]
            yield from self.rows(f"{where} ({','.join('?' * len(some))})", *some)

    def version(self, id: str) -> Row:
        row = self.row(number(id, "version"))
        if row is None:
            raise Missing(f"There is no version {id!r}. It may have been pruned.")
        return row

    def head(self, path: str) -> Row | None:
        return self.at(path, self.last)

    def at(self, path: str, moment: int) -> Row | None:
        return self.first("path = ? AND id <= ? AND until IS NOT id ORDER BY id DESC", path, moment)

    def all_at(self, moment: int, where: str, *args: object) -> Iterator[Row]:
        """What existed at that moment."""
        alive = "+id <= ? AND (until IS NULL OR until > ?) AND type IS NOT NULL"
        return self.rows(f"{alive} AND {where}", moment, moment, *args)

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
    ) -> int:
        id = self.last = self.last + 1
        place = (id, path, parent and parent.id, id if unsaved else None, time.time())
        more = (cost, credit.cause, note, *(astuple(stamp) if stamp else (None,) * 3))
        self.db.execute(_INSERT, (*place, *credit[:2], origin, *astuple(state), signature, *more))
        if parent and not unsaved:
            self.db.execute("UPDATE versions SET until = ? WHERE id = ?", (id, parent.id))
        return id

    def restamp(self, id: int, signature: int, stamp: Stamp | None) -> None:
        """The same contents were seen again. A file stays linked when its other name goes."""
        self.db.execute(
            "UPDATE versions SET signature = ?2, mtime = ?3, inode = ?4,"
            " linked = ?5 OR (linked AND inode = ?4) WHERE id = ?1"
            " AND (signature != ?2 OR mtime IS NOT ?3 OR ?5)",
            (id, signature, *(astuple(stamp) if stamp else (None,) * 3)),
        )

    def fill(self, id: int, state: State, cost: int | None) -> None:
        """The contents of a version that had none have been stored after all."""
        self.db.execute(
            "UPDATE versions SET size = ?, hash = ?, cost = ?, gap = NULL WHERE id = ?",
            (state.size, state.hash, cost, id),
        )

    # Activities

    def activities(self, where: str, *args: object) -> list[Activity]:
        found = self.db.execute(f"SELECT * FROM activities WHERE {where}", args)
        return [Activity(*row) for row in found]

    def activity(self, id: int) -> Activity:
        found = self.activities("id = ?", id)
        return found[0] if found else _NO_ACTIVITY

    def find(self, id: str, what: Literal["restore", "checkpoint"]) -> Activity:
        """Any activity's start serves as a checkpoint, unless history could not make one then."""
        found = self.activity(number(id, what))
        unprotected = found.kind == "turn" and found.label
        if found.id == FOUND or unprotected or (what == "restore" and found.kind != what):
            raise Missing(f"There is no {what} {id!r}.")
        return found

    def turns(self, ids: Sequence[str]) -> list[Activity]:
        """Oldest first. Turns that never began are left out, unless that leaves none."""
        usable = {id for id in ids if id.isprintable()}
        found = [turn for id in usable for turn in self.activities("turn = ?", id)]
        if ids and not found:
            raise Missing(f"History has no record of the turn {ids[0][:40]!a}.")
        return sorted(found, key=lambda turn: turn.id)

    def begin(
        self,
        kind: Kind,
        who: Person | TurnRef | None,
        label: str = "",
        start: int | None = None,
        action: RestoreKind | None = None,
        target: int | None = None,
    ) -> int:
        start = self.last if start is None else start
        finish = None if kind in ("turn", "restore") else start
        person = who.prompted_by if isinstance(who, TurnRef) else who
        names = (person.username, person.name) if person else (None, None)
        turn = astuple(who)[:4] if isinstance(who, TurnRef) else (None,) * 4
        cursor = self.db.execute(
            "INSERT INTO activities VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (kind, time.time(), start, finish, label, *names, *turn, action, target),
        )
        return cursor.lastrowid or 0

    def finish(self, activity: int) -> None:
        self.db.execute("UPDATE activities SET finish = ? WHERE id = ?", (self.last, activity))

    @property
    def indexed(self) -> bool:
        """Whether a whole scan has ever been recorded."""
        return bool(self.activities("id = ?", FOUND))

    def mark_indexed(self) -> None:
        self.db.execute(
            "INSERT INTO activities (id, kind, time, start, finish, label)"
            " VALUES (?, 'found', ?, ?, ?, '')",
            (FOUND, time.time(), self.last, self.last),
        )


_NO_ACTIVITY = Activity(FOUND, "found", 0, 0, 0, "", None, None, None, None, None, None, None, None)
