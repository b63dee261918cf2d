"""Builds a new store from every record that can still be read in a damaged one."""

import os
import shutil
import time
from contextlib import closing, suppress
from pathlib import Path

from ...core import sqlite_pages
from ...core.hashing import HASH_SIZE
from ...core.records import iso
from ...core.sqlite_pages import Value
from .database import FILE, Database
from .rows import FOUND

SET_ASIDE = "damaged.db"
_REPORT = "damaged.txt"
_WIDTHS = "SELECT t.name, count(*) FROM sqlite_master t, pragma_table_info(t.name) GROUP BY t.name"


def rebuild(folder: Path) -> None:
    """The damaged file is kept beside the new one. With nothing to salvage, nothing changes."""
    file, drafts = folder / FILE, folder / "salvage"
    shutil.rmtree(drafts, ignore_errors=True)
    try:
        db = Database(drafts)
        with closing(db.connection):
            widths = dict(db.run(_WIDTHS))
            for rowid, values in sqlite_pages.records(file):
                _insert(db, widths, rowid, values)
            if not (saved := db.value("SELECT count(*) FROM versions")):
                return
            lost = _fill_holes(db)
            db.connection.commit()
        (folder / _REPORT).write_text(
            f"History's store was found damaged on {iso(time.time())[:10]}. {saved:,} versions "
            f"were salvaged, and at least {lost:,} were lost; Check, under Disk, names any whose "
            f"contents are gone. Delete {folder / SET_ASIDE} when you have no more use for it.",
            encoding="utf-8",
        )
        forget(folder)
        os.link(file, folder / SET_ASIDE)  # At no moment is there no store.
        file.with_name(f"{FILE}-wal").unlink(missing_ok=True)
        os.replace(drafts / FILE, file)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def report(folder: Path) -> str | None:
    """The message about a salvage, for as long as the damaged file is kept."""
    with suppress(OSError):
        return (folder / _REPORT).read_text("utf-8") if (folder / SET_ASIDE).exists() else None
    return None


def forget(folder: Path) -> None:
    (folder / SET_ASIDE).unlink(missing_ok=True)


def _insert(db: Database, widths: dict[str, int], rowid: int | None, values: list[Value]) -> None:
    """A record's table is told from its shape. Those of indexes fit none, and are passed over."""
    match rowid, values:
        case int(), [None, bytes(), bytes() | None, bytes() | None]:
            table = "chunks"
        case int(), [None, str(), int() | None, _, _, int(), _, _, _, int(), int(), _, _, _, *_]:
            table = "versions"
        case int(), [None, str(), _, int(), _, str(), *_]:
            table = "activities"
        case int(), [None, int(), _, int()]:
            table = "deletions"
        case int(), [int(), str(), bytes()]:
            table = "steps"
        case int(), [None, str() | None, bytes()]:
            table = "brought"
        case int(), [None, bytes()]:
            table = "journals"
        case int(), [str(), str(), str() | None, str(), _, _, bytes(), *_]:
            table = "runs"
        case None, [int(), str(), str(), _, _, _, *_]:
            table = "uncovered"
        case None, [bytes(), str(), int(), int(), _, _, str(), *_]:
            table = "shelf"
        case None, [int() as restore, str() as path, int() as activity, str(), *_]:
            table, values = "undone", [restore, activity, path, *values[3:]]
        case None, [int(), str(), str()]:
            table = "kept"
        case _:
            return
    width = widths[table]
    row = [rowid if values[0] is None else values[0], *values[1:], *[None] * width][:width]
    db.run(f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * width)})", *row)


def _fill_holes(db: Database) -> int:
    """A version that is known to have been must not read as "there was no such file"."""
    missing = "NOT IN (SELECT id FROM versions)"
    holes = db.run(
        f"SELECT parent, path, time FROM versions WHERE parent {missing}"
        f" UNION ALL SELECT until, path, time FROM versions WHERE until {missing}"
    ).fetchall()
    db.run_for_each(
        "INSERT OR IGNORE INTO versions (id, path, time, activity, type, mode, size, hash, gap,"
        " signature) VALUES (?, ?, ?, 0, 'file', 420, 0, ?, 'lost', 0)",
        [(*hole, os.urandom(HASH_SIZE)) for hole in holes],
    )
    same_path = "FROM versions v WHERE v.path = versions.path AND v.until IS NOT v.id"
    db.run(
        f"UPDATE versions SET parent = (SELECT max(id) {same_path} AND v.id < versions.id),"
        f" until = (SELECT min(id) {same_path} AND v.id > versions.id) WHERE until IS NOT id"
    )
    # The ids of lost activities must not be given out again.
    db.run(
        "INSERT OR IGNORE INTO activities (id, kind, time, start, finish, label)"
        " SELECT activity, 'unknown', min(time), min(id) - 1, max(id), '' FROM versions"
        " GROUP BY activity"
    )
    last = db.value("SELECT max(id) FROM versions")
    moments = ", ".join(f"{name} = min({name}, ?1)" for name in ("start", "finish", "scanned"))
    db.run(f"UPDATE activities SET {moments}", last)
    # Without this, the next scan is a first one: what it finds may have been there all along.
    db.run("DELETE FROM activities WHERE id = ?", FOUND)
    return int(db.value("SELECT count(*) FROM versions WHERE gap = 'lost'"))
