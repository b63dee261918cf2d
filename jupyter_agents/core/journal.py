"""The guard's journal: what an agent's processes changed. The guard writes it, history reads it.

The guard runs without site packages, so this module imports only the standard library.

A runtime's journal is the files `RUNTIME.1`, `RUNTIME.2` and so on, with one JSON array a line. The
guard holds an exclusive `flock` on the file that it appends to, and history deletes the others once
it has read them.
"""

import json
import os
from json.encoder import encode_basestring_ascii as _quote
from typing import NamedTuple

FOLDER = "journals"  # in history's folder
_FLAGS = ("false", "true")


class Status(NamedTuple):
    """What one path holds, as far as `lstat` tells."""

    mode: int  # with the type's bits
    inode: int
    size: int
    mtime: int  # nanoseconds
    ctime: int
    links: int
    target: str | None = None  # of a symbolic link


class Begin(NamedTuple):
    """A process is about to change one path. This is in the journal before the call goes on.

    A rename is one of these for each end and, for a folder, for each end of everything in it.
    Nothing is `kept` where history has the contents, or this turn wrote them, or a person agreed.
    """

    number: int  # counts up within the runtime
    time: float
    turn: str | None  # None before the runtime's first turn
    command: str
    path: str  # absolute and real, as the server sees it
    before: Status | None  # None where there is nothing
    kept: str | None = None  # a file with the contents that `before` describes
    appends: bool = False  # The first `before.size` bytes stay as they are, so none was kept.
    own: bool = False  # The runtime made this file in the same turn.


class End(NamedTuple):
    """The call has returned, or the file that it opened has been closed."""

    number: int
    after: Status | None
    shared: bool = False  # A process of someone else's wrote the file meanwhile too.
    kept: str | None = None  # a file with the contents that `after` describes, if it is small


def status(path: str) -> Status | None:
    try:
        return status_from(path, os.lstat(path))
    except OSError:
        return None


def status_from(path: str, found: os.stat_result | None) -> Status | None:
    if found is None:
        return None
    try:
        target = os.readlink(path) if found.st_mode & 0o170000 == 0o120000 else None
    except OSError:
        return None
    times = found.st_mtime_ns, found.st_ctime_ns
    return Status(found.st_mode, found.st_ino, found.st_size, *times, found.st_nlink, target)


def encode(record: Begin | End) -> bytes:
    """A call waits for this, and `json.dumps` takes three times as long."""
    if isinstance(record, End):
        number, after, shared, kept = record
        return f"[{number},{_status(after)},{_FLAGS[shared]},{_text(kept)}]\n".encode()
    number, time, turn, command, path, before, kept, appends, own = record
    return (
        f"[{number},{time},{_text(turn)},{_quote(command)},{_quote(path)},"
        f"{_status(before)},{_text(kept)},{_FLAGS[appends]},{_FLAGS[own]}]\n"
    ).encode()


def _text(text: str | None) -> str:
    return "null" if text is None else _quote(text)


def _status(found: Status | None) -> str:
    if found is None:
        return "null"
    mode, inode, size, mtime, ctime, links, target = found
    return f"[{mode},{inode},{size},{mtime},{ctime},{links},{_text(target)}]"


def decode(line: bytes) -> Begin | End:
    """Raises `ValueError` or `TypeError` for a line that is neither."""
    fields = json.loads(line)
    kind, place = (End, 1) if len(fields) == len(End._fields) else (Begin, 5)
    fields[place] = fields[place] and Status(*fields[place])
    return kind(*fields)
