"""The edits of shared documents, kept so that a tab can rejoin its document after a restart.

The files are the truth, and a tab whose document is not here any more is asked to reload. So any
of this can be dropped: to keep to the budget, for a purge, and after any fault.
"""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from ...core import database
from ...core.errors import Unavailable

LEAST_SQUASHED = 1 << 20  # bytes that a document's edits may add before they become one
_ROW = 64  # what a row costs beside its data
_RETRY = 60.0
_MIGRATIONS = [
    """
    CREATE TABLE documents (
        name TEXT PRIMARY KEY, size INTEGER NOT NULL, squash_at INTEGER NOT NULL, used REAL NOT NULL
    );
    CREATE TABLE updates (
        document TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
        time REAL NOT NULL,
        data BLOB NOT NULL
    );
    CREATE INDEX updates_of_document ON updates (document)
    """
]

Updates = list[tuple[bytes, float]]
T = TypeVar("T")

log = logging.getLogger(__name__)


class Journal:
    """A document's name is `.TYPE:ID.y`, and `path_of` says where the file of that id is now."""

    def __init__(self, file: Path, budget: int, path_of: Callable[[str], str | None]) -> None:
        self._file, self._budget, self._path_of = file, budget, path_of
        self._thread = ThreadPoolExecutor(1, "journal")  # Only this thread uses the fields below.
        self._db: sqlite3.Connection | None = None
        self._open: set[str] = set()  # the documents of which no update is missing
        self._retry_at = 0.0

    async def begin(self, name: str) -> Updates:
        """What there is of a document that is being opened. Its updates are kept from now on."""

        def begin(db: sqlite3.Connection) -> Updates:
            self._open.add(name)
            return _updates(db, name)

        return await self._ask(begin) or []

    async def read(self, name: str) -> Updates:
        return await self._ask(lambda db: _updates(db, name)) or []

    def append(self, name: str, update: bytes) -> None:
        def append(db: sqlite3.Connection) -> None:
            if name in self._open:
                _append(db, name, update)
                self._keep_to_budget(db)

        self._submit(append)

    def end(self, name: str) -> None:
        def end(db: sqlite3.Connection) -> None:
            self._open.discard(name)
            self._keep_to_budget(db)

        self._submit(end)

    async def purge(self, paths: Sequence[str], real: Callable[[str], str]) -> None:
        """Erase the documents at or under these paths, and those that Jupyter has deleted, whose
        paths are no longer known. One that is open is not kept again until it is reopened.

        `real` says where a path that holds a link leads.
        """
        names = await self._ask(lambda db: db.execute("SELECT name FROM documents").fetchall())
        folders, purged = tuple(f"{path}/" for path in paths), []
        for (name,) in names or ():
            path = self._path_of(name.removesuffix(".y").rpartition(":")[2])
            places = () if path is None else (path, await asyncio.to_thread(real, path))
            if not places or any(f"{place}/".startswith(folders) for place in places):
                purged.append(name)

        def erase(db: sqlite3.Connection) -> None:
            self._open.difference_update(purged)
            _drop(db, purged)
            db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

        if purged:
            await self._ask(erase)

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._let_go, float("inf")))

    def _keep_to_budget(self, db: sqlite3.Connection) -> None:
        """The documents that have been closed longest go first. Open ones stay."""
        excess = db.execute("SELECT total(size) FROM documents").fetchone()[0] - self._budget
        if excess <= 0:
            return
        for name, size in db.execute("SELECT name, size FROM documents ORDER BY used").fetchall():
            if excess > 0 and name not in self._open:
                _drop(db, [name])
                excess -= size

    async def _ask(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        return await asyncio.wrap_future(self._submit(work))

    def _submit(self, work: Callable[[sqlite3.Connection], T]) -> Future[T | None]:
        return self._thread.submit(self._run, work)

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        if time.monotonic() < self._retry_at:
            return None
        try:
            self._db = self._db or self._connect()
            with self._db:
                return work(self._db)
        except Exception as error:
            log.warning("Tabs may have to be reloaded after a restart. %s: %s", self._file, error)
            self._let_go(time.monotonic() + _RETRY)
            # A journal that lacks an update would double text. Another server's is left alone.
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if not (busy or isinstance(error, Unavailable)):
                for ending in ("", "-wal"):
                    with contextlib.suppress(OSError):
                        Path(f"{self._file}{ending}").unlink()
            return None

    def _connect(self) -> sqlite3.Connection:
        db = database.connect(self._file, _MIGRATIONS)
        if not db.execute("PRAGMA auto_vacuum").fetchone()[0]:
            db.executescript("PRAGMA auto_vacuum = FULL; VACUUM")
        db.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            f"PRAGMA journal_size_limit = {LEAST_SQUASHED}"
        )
        return db

    def _let_go(self, until: float) -> None:
        self._retry_at = until
        self._open.clear()
        if self._db:
            self._db.close()
            self._db = None


def _updates(db: sqlite3.Connection, name: str) -> Updates:
    query = "SELECT data, time FROM updates WHERE document = ? ORDER BY rowid"
    return db.execute(query, (name,)).fetchall()


def _append(db: sqlite3.Connection, name: str, update: bytes) -> None:
    size, now = len(update) + _ROW, time.time()
    db.execute(
        "INSERT INTO documents VALUES (?, ?, ?, ?) ON CONFLICT (name) "
        "DO UPDATE SET size = size + excluded.size, used = excluded.used",
        (name, size, size + max(size, LEAST_SQUASHED), now),
    )
    db.execute("INSERT INTO updates VALUES (?, ?, ?)", (name, now, update))
    if db.execute("SELECT size > squash_at FROM documents WHERE name = ?", (name,)).fetchone()[0]:
        whole = _squashed(_updates(db, name))
        _drop(db, [name])
        _append(db, name, whole)


def _squashed(updates: Updates) -> bytes:
    """One update in place of all, without the text that has been deleted."""
    from pycrdt import Doc

    document: Doc[Any] = Doc()
    for update, _ in updates:
        document.apply_update(update)
    return document.get_update()


def _drop(db: sqlite3.Connection, names: Sequence[str]) -> None:
    db.executemany("DELETE FROM documents WHERE name = ?", ((name,) for name in names))
