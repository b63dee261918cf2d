"""Reading the project's files: never through a link, and never waiting on a pipe."""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from ...core import names
from ...core.paths import within
from ..store.blobs import AVERAGE_CHUNK, MAX_CHUNK, Blobs, compressor, digest
from ..store.states import ABSENT, Gap, Stamp, State
from .scan_helper import telltales

FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
FILE_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
BLOCK = 1 << 20
REREADS = 3
FINE_TICK, COARSE_TICK = 0.03, 2.0  # seconds for which a file system's clock may stand still
UNSURE = 0  # a signature that matches no file, which is therefore read again

SAMPLES = 32  # pieces that are compressed to tell what a file would take
LARGEST = 2**63 - 1  # that SQLite holds

# Why a file may not be stored, given its size and a way to learn what it would take in the store.
Admit = Callable[[int, Callable[[], int]], Gap | None]


class Capture(Struct, frozen=True, gc=False):
    state: State
    signature: int = UNSURE
    changed: float = 0  # when, by the file's own clock
    stamp: Stamp | None = None
    cost: int | None = None  # what it would take in the store, if it was refused for that


class Keeper(Protocol):
    """Takes contents, and returns their hash."""

    def put(self, data: bytes, repair: bool) -> bytes: ...

    def put_stream(self, blocks: Iterable[bytes], repair: bool) -> bytes: ...


def admit_all(*_: object) -> None:
    return None


def stamp(status: os.stat_result) -> Stamp:
    mtime = max(-LARGEST, min(status.st_mtime_ns, LARGEST))
    linked = status.st_nlink > 1 and stat.S_ISREG(status.st_mode)
    return Stamp(mtime, status.st_ino & LARGEST, linked)


def estimate(fd: int, size: int) -> int:
    """What the file would take in the store."""
    compress, step = compressor(), max(size // SAMPLES, AVERAGE_CHUNK)
    pieces = [os.pread(fd, AVERAGE_CHUNK, offset) for offset in range(0, size, step)]
    return size * sum(len(compress(piece)) for piece in pieces) // max(sum(map(len, pieces)), 1)


def signature(status: os.stat_result) -> int:
    return hash(telltales(status))


def trusted_signature(status: os.stat_result) -> int:
    """Call before reading. A file that changed within this tick can change again unseen."""
    tick = FINE_TICK if status.st_ctime_ns % 10_000_000 else COARSE_TICK
    now = time.time()
    if now - status.st_ctime < tick or abs(now - status.st_mtime) < tick:
        return UNSURE
    return signature(status)


def identity(status: os.stat_result) -> bytes:
    """Stands in for the hash of a file that is not stored. A rename or a chmod keeps it."""
    return digest(f"{status.st_ino} {status.st_size} {status.st_mtime_ns}".encode())


def locate(root: str, path: str) -> str:
    return f"{root}/{names.to_disk(path)}"


def real_path(root: str, path: str, through_last: bool) -> str:
    """What a write to `path` really changes, if links on the way lead elsewhere in the project."""
    folder, name = (path, "") if through_last else names.split(path)
    real = within(Path(root), locate(root, folder))
    return path if real is None else names.join(names.from_disk(real), name).rstrip("/")


@contextmanager
def open_folder(root: str, path: str) -> Iterator[int]:
    """A descriptor for a folder of the project, reached without following any link."""
    fd = os.open(root, FOLDER_FLAGS)
    try:
        for name in names.to_disk(path).split("/") if path else ():
            outer, fd = fd, os.open(name, FOLDER_FLAGS, dir_fd=fd)
            os.close(outer)
        yield fd
    finally:
        os.close(fd)


def blocks(fd: int, size: int) -> Iterator[bytes]:
    """At most `size` bytes, so that a growing file cannot keep us reading."""
    while size > 0 and (block := os.read(fd, min(size, BLOCK))):
        size -= len(block)
        yield block


def capture_file(
    location: str, blobs: Keeper, admit: Admit, repair: bool = False
) -> Capture | None:
    """Store a regular file. None if something else has just taken its place."""
    try:
        fd = os.open(location, FILE_FLAGS)
    except OSError:
        return _unreadable(location)
    try:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            return None
        trusted = trusted_signature(status)
        if status.st_size <= MAX_CHUNK:
            data, status, trusted = _steady_read(fd, status, trusted)
        size = status.st_size
        cost = cache(lambda: estimate(fd, size))
        if gap := admit(size, cost):
            return unstored(status, gap, None if gap == "large" else cost())
        if size > MAX_CHUNK:
            key = blobs.put_stream(blocks(fd, size), repair)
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
    """Authors are told apart by a file's time, so it must be the time of just these contents."""
    for _ in range(REREADS):
        data = b"".join(blocks(fd, min(status.st_size, MAX_CHUNK)))
        before, status = status, os.fstat(fd)
        if telltales(before) == telltales(status):
            break
        os.lseek(fd, 0, os.SEEK_SET)
        trusted = UNSURE
    return data, status, trusted


def capture_link(root: str, location: str, blobs: Blobs, repair: bool = False) -> Capture | None:
    try:
        status = os.lstat(location)
        trusted = trusted_signature(status)
        target = os.fsencode(os.readlink(location))
    except OSError as error:
        return Capture(ABSENT) if error.errno == errno.ENOENT else None
    leaves = not f"{os.path.realpath(location)}/".startswith(root.rstrip("/") + "/")
    state = State("link", 0, len(target), blobs.put(target, repair), "outside" if leaves else None)
    return Capture(state, trusted, status.st_ctime, stamp(status))


def unstored(status: os.stat_result, gap: Gap, cost: int | None = None) -> Capture:
    state = State("file", status.st_mode & 0o7777, status.st_size, identity(status), gap)
    # The cause of a failed read can pass without the file changing.
    trusted = UNSURE if gap == "unreadable" else signature(status)
    return Capture(state, trusted, status.st_ctime, stamp(status), cost)


def _unreadable(location: str) -> Capture | None:
    try:
        status = os.lstat(location)
    except OSError as error:
        return Capture(ABSENT if error.errno in NOT_THERE else State("file", gap="unreadable"))
    return unstored(status, "unreadable") if stat.S_ISREG(status.st_mode) else None
