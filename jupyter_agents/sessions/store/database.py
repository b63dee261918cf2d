"""`sessions.db`: sessions, turns and transcripts. One thread does all its work, in order."""

import asyncio
import contextlib
import itertools
import logging
import sqlite3
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec
from msgspec.structs import astuple, replace

from ...core import database
from ...core.errors import Unavailable
from ...core.records import to_json
from ...history.records import Change
from ..records import SessionRecord, TurnRecord
from . import schema
from .damaged_records import EVENTS, DamagedRecords

T = TypeVar("T")
# A statement with its values, or whatever takes more than one.
Write = tuple[str, Sequence[Any]] | Callable[[sqlite3.Connection], None]

_RECORD = "CAST(record AS BLOB)"  # A record that has become text may not even be UTF-8.
PAGE_BYTES = 4 << 20
_CHANGES_AT_ONCE = 1000
_RETRY = 1.0
_GATHER = 0.004  # After a commit, let a stream's next pieces gather into one event.

log = logging.getLogger(__name__)


class Batcher(Protocol):
    """Something with writes to make in the background."""

    session: str

    async def prepare(self) -> None:
        """Comes right before `take`."""

    def take(self) -> tuple[list[Write], Callable[[], None]]:
        """The writes so far, and what to call once they are stored."""


class _StoredChange(Change, frozen=True, omit_defaults=True):
    """Half as long, which counts in a turn with very many."""


def put_session(record: SessionRecord) -> Write:
    return "INSERT OR REPLACE INTO sessions VALUES (?, ?)", (record.id, to_json(record))


def put_turn(session: str, turn: TurnRecord) -> Write:
    """The changes are encoded on the store's thread. If they are very many, SQLite's two copies
    of a value would count, so their row is sized first and then filled a piece at a time."""
    id, state, changes = turn.id, turn.state, tuple(turn.changes)
    rest = to_json(replace(turn, changes=msgspec.UNSET))

    def put(db: sqlite3.Connection, record: str, value: bytes | int) -> None:
        values = id, session, state, value
        update = f"UPDATE turns SET state = ?3, record = {record} WHERE id = ?1"
        if not db.execute(update, values).rowcount:
            db.execute(f"INSERT INTO turns VALUES (NULL, ?1, ?2, ?3, {record})", values)

    def write_whole(db: sqlite3.Connection) -> None:
        put(db, "?4", b"".join(_pieces(changes, rest)))

    def write_in_pieces(db: sqlite3.Connection) -> None:
        put(db, "zeroblob(?4)", sum(map(len, _pieces(changes, rest))))
        (row,) = db.execute("SELECT position FROM turns WHERE id = ?", (id,)).fetchone()
        with db.blobopen("turns", "record", row) as record:
            for piece in _pieces(changes, rest):
                record.write(piece)

    return write_in_pieces if len(changes) > _CHANGES_AT_ONCE else write_whole


def _pieces(changes: Sequence[Change], rest: bytes) -> Iterator[bytes]:
    """A turn's JSON. `rest` is that of its other fields."""
    yield b'{"changes":['
    for start in range(0, len(changes), _CHANGES_AT_ONCE):
        some = changes[start : start + _CHANGES_AT_ONCE]
        listed = to_json([_StoredChange(*astuple(change)) for change in some])
        yield (b"," if start else b"") + listed[1:-1]
    yield b"]," + rest[1:]


def put_event(session: str, seq: int, turn: str | None, kind: str, event: bytes) -> Write:
    sql = "INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?)"
    return sql, (session, seq, turn, kind, event)


def put_output(session: str, call: str, output: bytes) -> Write:
    call = call.encode(errors="replace").decode()  # as its events will name it
    return "INSERT OR REPLACE INTO outputs VALUES (?, ?, ?)", (session, call, output)


def put_screen(session: str, columns: int, rows: int, text: str) -> Write:
    return "INSERT OR REPLACE INTO screens VALUES (?, ?, ?, ?)", (session, columns, rows, text)


class SessionStore:
    def __init__(self) -> None:
        self.fault: str | None = None  # why background writes are being held back
        self.damaged = DamagedRecords()
        self._thread = ThreadPoolExecutor(1, "jupyter-agents-sessions")
        self._db: sqlite3.Connection | None = None
        self._waiting: dict[Batcher, None] = {}
        self._writer: asyncio.Task[None] | None = None
        self._flushes: list[asyncio.Future[None]] = []
        self._erased: set[str] = set()  # sessions, which a late write would bring back

    async def open(self, path: Path) -> None:
        """Also for a store that is open, and whose file has been deleted."""

        def connect() -> None:
            if self._db:
                database.write_out(self._db, path)
            self._db = database.connect(path, schema.MIGRATIONS)
            self._db.execute("PRAGMA secure_delete = ON")

        await self._run(connect)

    async def close(self) -> None:
        await self.flush()
        if self._writer:
            self._writer.cancel()
        if self._db:
            with contextlib.suppress(Unavailable):
                await self._run(self._db.close)
        self._thread.shutdown(wait=False)

    async def write(self, *writes: Write) -> None:
        """Store these now, to survive a power cut, or refuse and store none."""
        await self._run(lambda: self._commit(writes, "FULL"))

    def write_soon(self, batcher: Batcher) -> None:
        """Store the batcher's writes in the background, retrying while the disk refuses."""
        self._waiting[batcher] = None
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())

    async def flush(self) -> None:
        """Wait for the background writes so far, unless the disk is refusing them."""
        if self._writer and not self._writer.done() and not self.fault:
            self._flushes.append(flushed := asyncio.get_running_loop().create_future())
            await flushed

    async def erase(self, session: str) -> None:
        deletions = [f"DELETE FROM {t} WHERE session = ?" for t in schema.PER_SESSION]
        deletions.append("DELETE FROM sessions WHERE id = ?")

        def erase() -> None:
            forgetting = [(schema.FORGET_PASSAGES, ()), (schema.FORGET_NOTES, ())]
            self._commit([*((sql, (session,)) for sql in deletions), *forgetting], "FULL")
            self._erased.add(session)

        await self._run(erase)
        await self.forget_log()

    async def forget_log(self) -> None:
        with contextlib.suppress(
            Unavailable
        ):  # The deletion stands, even if the disk has just filled.
            await self._rows(
                "PRAGMA wal_checkpoint(TRUNCATE)"
            )  # The log still held the deleted text.

    async def use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """For a module with tables of its own. Other work waits meanwhile, so keep it short."""

        def run() -> T:
            assert self._db
            return work(self._db)

        return await self._run(run)

    async def sessions(self) -> list[tuple[SessionRecord, int]]:
        """Each with the number of its last event."""
        last = "SELECT coalesce(max(seq), 0) FROM events WHERE session = sessions.id"
        sessions = []
        for id, stored, seq in await self._rows(f"SELECT id, {_RECORD}, ({last}) FROM sessions"):
            if record := self.damaged.decode(SessionRecord, f"Session {id}", stored):
                sessions.append((record, seq))
            else:
                self.damaged.sessions.add(id)
        return sessions

    async def turns(
        self, session: str, *, id: str | None = None, open: bool = False
    ) -> list[TurnRecord]:
        where = "session = ?" + (" AND state IN ('queued', 'running')" if open else "")
        where, values = (f"{where} AND id = ?", [session, id]) if id else (where, [session])
        order = "+position" if open else "position"  # The `+` leaves SQLite the index of states.
        return await self._run(lambda: [*self._turns(session, f"{where} ORDER BY {order}", values)])

    async def turns_after(
        self, session: str, id: str | None, limit: int | None
    ) -> list[TurnRecord] | None:
        """Those that follow this one and are not hidden. None if there is no such turn."""

        def read() -> list[TurnRecord] | None:
            sql = "SELECT position FROM turns WHERE session = ? AND id = ?"
            if not (start := (-1,) if id is None else self._query(sql, session, id).fetchone()):
                return None
            where = "session = ? AND position > ? ORDER BY position"
            with contextlib.closing(self._turns(session, where, [session, *start])) as turns:
                return list(itertools.islice((turn for turn in turns if not turn.hidden), limit))

        return await self._run(read)

    def _turns(self, session: str, where: str, values: list[Any]) -> Generator[TurnRecord]:
        sql = f"SELECT id, {_RECORD} FROM turns WHERE {where}"
        with contextlib.closing(self._query(sql, *values)) as rows:
            for turn, stored in rows:
                if record := self.damaged.decode(TurnRecord, f"Turn {turn} of {session}", stored):
                    yield record

    async def last_moves(self, session: str) -> dict[str, int]:
        """For each turn, the number of the event that gave it its present state."""
        last = "SELECT max(seq) FROM events WHERE turn = turns.id AND type = 'turn'"
        sql = f"SELECT id, coalesce(({last}), 0) FROM turns WHERE session = ?"
        return dict(await self._rows(sql, session))

    async def events_of(self, turn: str, *kinds: str) -> list[dict[str, Any]]:
        return (await self.events_of_each([turn], *kinds))[0]

    async def events_of_each(self, turns: Sequence[str], *kinds: str) -> list[list[dict[str, Any]]]:
        marks = ", ".join("?" * len(kinds))
        sql = f"{EVENTS} WHERE turn = ? AND type IN ({marks}) ORDER BY seq"

        def read(turn: str) -> list[dict[str, Any]]:
            events = map(msgspec.json.decode, self.events(sql, turn, *kinds))
            return [event for event in events if event["type"] in kinds]

        return await self._run(lambda: list(map(read, turns)))

    async def starts(self, session: str) -> dict[str, str]:
        """When each of the session's turns began to run."""
        sql = f"{EVENTS} WHERE turn IN (SELECT id FROM turns WHERE session = ?) AND type = 'turn'"

        def read() -> dict[str, str]:
            events = map(msgspec.json.decode, self.events(sql, session))
            return {e["turn"]: e["time"] for e in events if e.get("state") == "running"}

        return await self._run(read)

    async def endings(self, session: str, first: int) -> list[dict[str, Any]]:
        """The new states of its turns and tasks, from this event on."""
        sql = f"{EVENTS} WHERE session = ? AND seq >= ? AND type IN ('turn', 'task') ORDER BY seq"

        def read() -> list[dict[str, Any]]:
            events = map(msgspec.json.decode, self.events(sql, session, first))
            return [event for event in events if event["type"] != "notice"]

        return await self._run(read)

    def events(self, sql: str, *values: Any) -> Iterator[bytes]:
        """On the store's thread: the events that a query beginning with `EVENTS` finds, encoded."""
        return itertools.starmap(self.damaged.event, self._query(sql, *values))

    async def page(self, session: str, seq: int, limit: int, backward: bool) -> list[bytes]:
        """The events next to `seq`, nearest first, already encoded."""
        side = "seq < ? ORDER BY seq DESC" if backward else "seq > ? ORDER BY seq"

        def read() -> list[bytes]:
            events, size = [], 0
            sql = f"{EVENTS} WHERE session = ? AND {side} LIMIT ?"
            for event in self.events(sql, session, seq, limit):
                events.append(event)
                if (size := size + len(event)) > PAGE_BYTES:
                    break
            return events

        return await self._run(read)

    async def output(self, session: str, call: str) -> bytes | None:
        sql = "SELECT output FROM outputs WHERE session = ? AND call = ?"
        return next((row[0] for row in await self._rows(sql, session, call)), None)

    async def screen(self, session: str) -> tuple[int, int, str] | None:
        sql = "SELECT columns, rows, text FROM screens WHERE session = ?"
        return next(iter(await self._rows(sql, session)), None)

    async def _write_waiting(self) -> None:
        writes: list[tuple[str, Write]] = []
        stored: list[Callable[[], None]] = []

        def commit() -> None:
            self._commit([write for of, write in writes if of not in self._erased], "NORMAL")

        while self._waiting or writes or self._flushes:
            batchers, self._waiting = self._waiting, {}
            flushes, self._flushes = self._flushes, []
            for batcher in batchers:
                await batcher.prepare()
                more, callback = batcher.take()
                writes += [(batcher.session, write) for write in more]
                stored.append(callback)
            try:
                await self._run(commit)
            except Unavailable as error:
                if not self.fault:
                    log.error("%s", error)
                self.fault = str(error)
                flushes, self._flushes = flushes + self._flushes, []
            else:
                for callback in stored:
                    callback()
                self.fault, writes, stored = None, [], []
            for flushed in flushes:
                if not flushed.done():
                    flushed.set_result(None)
            await asyncio.sleep(_RETRY if self.fault else _GATHER)

    def _commit(self, writes: Sequence[Write], synchronous: str) -> None:
        assert self._db
        self._db.execute(f"PRAGMA synchronous = {synchronous}")
        with self._db:
            for write in writes:
                if callable(write):
                    write(self._db)
                else:
                    self._db.execute(*write)

    def _query(self, sql: str, *values: Any) -> sqlite3.Cursor:
        assert self._db
        return self._db.execute(sql, values)

    async def _rows(self, sql: str, *values: Any) -> list[Any]:
        return await self._run(lambda: self._query(sql, *values).fetchall())

    async def _run(self, work: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except sqlite3.Error as error:
            raise Unavailable(
                f"The store of sessions cannot be used: {error}. "
                "If the disk or your quota is full, free some space."
            ) from error
