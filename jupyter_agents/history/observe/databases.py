"""A SQLite database and its side files as one version: the database as its last commit left it.

Recorded apart, the files would not fit together, and closing the database would change them all.
"""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from stat import S_ISREG

from msgspec.structs import replace

from ...core import disk
from ...core.hashing import digest
from ..store.blobs import Blobs
from . import captures
from .captures import Admit, Capture

MAGIC = b"SQLite format 3\0"
LOGS = ("-wal", "-journal")
SIDES = (*LOGS, "-shm")  # The last is an index of the log, which SQLite makes again.
ATTEMPTS = 5
_HEADER = 32  # bytes of a log, which change whenever the log starts over
# Ends a journal that names another file, which SQLite would go on to delete.
_NAMES_ANOTHER = bytes.fromhex("d9d505f920a163d7")


def owner(name: str) -> str | None:
    """The database that a file of this name would belong to."""
    return name.rpartition("-")[0] or None if name.endswith(SIDES) else None


def is_database(location: str) -> bool:
    return _start(location).startswith(MAGIC)


def writes_ahead(fd: int) -> bool:
    """Whether the open file is a database whose latest rows may be only in its log."""
    header = os.pread(fd, _HEADER, 0)
    return header.startswith(MAGIC) and header[18:19] == b"\2"


def logs(location: str) -> dict[str, os.stat_result]:
    """The status of each log, by its ending. Empty unless `location` is a database."""
    found = {}
    for ending in LOGS:
        with suppress(OSError):
            if S_ISREG((status := os.lstat(location + ending)).st_mode) and status.st_size:
                found[ending] = status
    return found if found and is_database(location) else {}


def signature(location: str) -> int:
    """Of the database and its logs together."""
    try:
        statuses = [os.lstat(location), *logs(location).values()]
    except OSError:
        return disk.UNSURE
    each = tuple(map(disk.trusted_signature, statuses))
    if len(each) == 1:
        return each[0]  # With no log, the database is recorded as a plain file.
    return disk.UNSURE if disk.UNSURE in each else hash(each)


def capture(
    location: str, blobs: Blobs, admit: Admit, scratch: Path, repair: bool = False
) -> Capture | None:
    """None if the database kept changing. SQLite only opens a copy, never the original."""
    trusted, sides = signature(location), logs(location)
    try:
        status = os.lstat(location)
        changed = max(each.st_ctime for each in (status, *sides.values()))
        size = status.st_size + sum(side.st_size for side in sides.values())
        gap = admit(status.st_size, lambda: size)
        found = None if gap else _capture_copy(location, blobs, scratch, repair)
    except FileNotFoundError:
        return None
    except (OSError, sqlite3.Error):
        gap, trusted = "unreadable", disk.UNSURE
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if gap:
        key = digest(b"".join(map(captures.identity, (status, *sides.values()))))
        found = captures.unstored(status, gap, size)
        found = replace(found, state=replace(found.state, hash=key))
    if found is None:
        return None
    state = replace(found.state, mode=status.st_mode & 0o7777)
    return replace(
        found, state=state, signature=trusted, changed=changed, stamp=captures.stamp(status)
    )


def _capture_copy(location: str, blobs: Blobs, scratch: Path, repair: bool) -> Capture | None:
    copy = f"{scratch}/database"
    for _ in range(ATTEMPTS):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        before = _progress(location)
        for ending in ("", *logs(location)):
            with (
                suppress(FileNotFoundError),
                disk.open_file(location + ending) as original,
                open(copy + ending, "wb") as file,
            ):
                shutil.copyfileobj(original, file)
        # A log that only grew meanwhile is sound: SQLite passes over a commit that is cut short.
        if _progress(location) == before and not _names_another(f"{copy}-journal"):
            with closing(sqlite3.connect(copy)) as db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            return captures.capture_file(copy, blobs, captures.admit_all, repair)
    return None


def _progress(location: str) -> tuple[int, list[bytes]]:
    return disk.signature(os.lstat(location)), [_start(location + ending) for ending in LOGS]


def _names_another(journal: str) -> bool:
    with suppress(OSError), open(journal, "rb") as file:
        file.seek(-len(_NAMES_ANOTHER), os.SEEK_END)
        return file.read() == _NAMES_ANOTHER
    return False


def _start(location: str) -> bytes:
    with suppress(OSError), disk.open_file(location) as file:
        return file.read(_HEADER) or b""
    return b""
