"""Opens a versioned SQLite file that one process owns."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from .errors import Newer


def connect(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Open `path` and bring it up to date.

    `migrations[n]` is the SQL that takes format n to n + 1, so a released list only grows.
    Exclusive locking keeps the write-ahead log's index in memory, which makes it safe on NFS.
    """
    db = sqlite3.connect(path, check_same_thread=False)
    try:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            raise Newer(path)
        db.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(migrations[version:], version + 1):
            db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
    except BaseException:
        db.close()
        raise
    return db


def write_out(db: sqlite3.Connection, path: Path) -> None:
    """Put an open database whose file was deleted back at `path`, and close it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    draft.unlink(missing_ok=True)
    db.commit()
    with closing(sqlite3.connect(draft)) as copy:
        db.backup(copy)
    db.close()
    path.with_name(f"{path.name}-wal").unlink(missing_ok=True)
    draft.rename(path)
