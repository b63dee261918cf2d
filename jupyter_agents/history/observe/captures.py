"""Reads a file or link of the project into the store, and says what was found."""

import errno
import os
import stat
from collections.abc import Callable, Iterable
from functools import cache
from typing import Protocol

from msgspec import Struct

from ...core import disk
from ..store import states
from ..store.blobs import AVERAGE_CHUNK, MAX_CHUNK, Blobs, compressor
from ..store.states import ABSENT, Gap, Stamp, State

REREADS = 3
SAMPLES = 32  # pieces that are compressed to tell what a file would take
LARGEST = 2**63 - 1  # that SQLite holds

# Why a file may not be stored, given its size and a way to learn what it would take in the store.
Admit = Callable[[int, Callable[[], int]], Gap | None]


class Capture(Struct, frozen=True, gc=False):
    state: State
    signature: int = disk.UNSURE
    changed: float = 0  # when, by the file's own clock
    stamp: Stamp | None = None
    cost: int | None = None  # what the file would take in the store, if it was refused for that


class ContentSink(Protocol):
    """Takes contents, and returns their hash."""

    def put(self, data: bytes, repair: bool) -> bytes: ...

    def put_stream(self, blocks: Iterable[bytes], repair: bool) -> bytes: ...


def admit_all(*_: object) -> None:
    return None


def stamp(status: os.stat_result) -> Stamp:
    mtime = max(-LARGEST, min(status.st_mtime_ns, LARGEST))
    linked = status.st_nlink > 1 and stat.S_ISREG(status.st_mode)
    return Stamp(mtime, states.storable_inode(status.st_ino), linked)


def estimate(fd: int, size: int) -> int:
    """What the file would take in the store."""
    compress, step = compressor(), max(size // SAMPLES, AVERAGE_CHUNK)
    pieces = [os.pread(fd, AVERAGE_CHUNK, offset) for offset in range(0, size, step)]
    return size * sum(len(compress(piece)) for piece in pieces) // max(sum(map(len, pieces)), 1)


def identity(status: os.stat_result) -> bytes:
    return states.identity(status.st_ino, status.st_size, status.st_mtime_ns)


def capture_file(
    location: str, blobs: ContentSink, admit: Admit, repair: bool = False
) -> Capture | None:
    """Store a regular file. None if something else has just taken its place."""
    try:
        fd = os.open(location, disk.FILE_FLAGS)
    except OSError:
        return _unreadable(location)
    try:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            return None
        trusted = disk.trusted_signature(status)
        if status.st_size <= MAX_CHUNK:
            data, status, trusted = _steady_read(fd, status, trusted)
        size = status.st_size
        cost = cache(lambda: estimate(fd, size))
        if gap := admit(size, cost):
            return unstored(status, gap, None if gap == "large" else cost())
        if size > MAX_CHUNK:
            key = blobs.put_stream(disk.blocks(fd, size), repair)
            size, status = os.lseek(fd, 0, os.SEEK_CUR), os.fstat(fd)
        else:
            key, size = blobs.put(data, repair), len(data)
        state = State("file", status.st_mode & 0o7777, size, key)
        return Capture(state, trusted, status.st_ctime, stamp(status))
    except OSError:
        return _unreadable(location)
    finally:
        os.close(fd)


def _steady_read(
    fd: int, status: os.stat_result, trusted: int
) -> tuple[bytes, os.stat_result, int]:
    """Authors are told apart by a file's time, so the status must be that of these contents."""
    for _ in range(REREADS):
        data = b"".join(disk.blocks(fd, min(status.st_size, MAX_CHUNK)))
        before, status = status, os.fstat(fd)
        if disk.signed_fields(before) == disk.signed_fields(status):
            break
        os.lseek(fd, 0, os.SEEK_SET)
        trusted = disk.UNSURE
    return data, status, trusted


def capture_link(root: str, location: str, blobs: Blobs, repair: bool = False) -> Capture | None:
    try:
        status = os.lstat(location)
        trusted = disk.trusted_signature(status)
        target = os.fsencode(os.readlink(location))
    except OSError as error:
        return Capture(ABSENT) if error.errno == errno.ENOENT else None
    leaves = not f"{os.path.realpath(location)}/".startswith(root.rstrip("/") + "/")
    state = State("link", 0, len(target), blobs.put(target, repair), "outside" if leaves else None)
    return Capture(state, trusted, status.st_ctime, stamp(status))


def unstored(status: os.stat_result, gap: Gap, cost: int | None = None) -> Capture:
    state = State("file", status.st_mode & 0o7777, status.st_size, identity(status), gap)
    # The cause of a failed read can pass without the file changing.
    trusted = disk.UNSURE if gap == "unreadable" else disk.signature(status)
    return Capture(state, trusted, status.st_ctime, stamp(status), cost)


def _unreadable(location: str) -> Capture | None:
    try:
        status = os.lstat(location)
    except OSError as error:
        return Capture(ABSENT if error.errno in disk.NOT_THERE else State("file", gap="unreadable"))
    return unstored(status, "unreadable") if stat.S_ISREG(status.st_mode) else None
