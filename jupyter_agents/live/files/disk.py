"""Reads and writes a file that another program may be reading or writing at the same moment.

The bytes are the truth throughout: times can be set back, and stand still within a tick.
"""

import ctypes
import errno
import fcntl
import os
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from msgspec import Struct

from ...core.disk import NO_ROOM, TEMPORARY, UNSURE, blocks, signature, trusted_signature
from ...core.records import new_id

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_COMPARED = 1 << 18  # bytes at a time, which stay in the processor's cache
_LATE_OPEN = 0.002  # for a program that had found the old file by name to finish opening it


class Seen(Struct, frozen=True):
    data: bytes
    signature: int = UNSURE
    writing: bool | None = False  # whether a program has it open to write; None if unknown


class Overtaken(Exception):
    """Someone else wrote the file first, and theirs is still there."""


def present_signature(location: str) -> int | None:
    try:
        return signature(os.stat(location))
    except OSError:
        return None


def read(location: str, likely: bytes | None = None) -> Seen:
    """A file that holds the `likely` bytes is only compared with them, and not copied."""
    fd = os.open(location, os.O_RDONLY | os.O_NONBLOCK)
    try:
        before = os.fstat(fd)
        if not stat.S_ISREG(before.st_mode):
            raise FileNotFoundError(errno.ENOENT, "It is not a file", location)
        trusted = trusted_signature(before)
        data = likely if likely is not None and _holds(fd, likely) else _contents(fd)
        writing = _has_writer(fd)
        if signature(os.fstat(fd)) != signature(before):
            return Seen(data, UNSURE, True)
        return Seen(data, trusted, writing)
    finally:
        os.close(fd)


def write(location: str, data: bytes, expected: bytes | None) -> None:
    """Put `data` there if the file still holds `expected`, or is absent when that is None."""
    location = os.path.realpath(location)
    if expected is None:
        try:
            with open(location, "xb") as file:
                file.write(data)
        except FileExistsError:
            raise Overtaken from None
        return
    with ExitStack() as stack:
        try:
            old = os.open(location, os.O_RDONLY | os.O_NONBLOCK)
        except FileNotFoundError:
            raise Overtaken from None
        stack.callback(os.close, old)
        if draft := stack.enter_context(_draft(location, data, old)):
            _swap_in(draft, location, old, data, expected)
        else:
            _write_in_place(location, data, expected)


def overwrite(location: str, data: bytes) -> None:
    """Put `data` into a file that exists, whatever it holds. A failure leaves it as it was."""
    location = os.path.realpath(location)
    with open(location, "rb") as old, _draft(location, data, old.fileno()) as draft:
        if draft:
            with suppress(OSError):  # The file is a mount of its own, as in a container.
                return os.replace(draft, location)
        return _write_in_place(location, data, None)


@contextmanager
def _draft(location: str, data: bytes, old: int) -> Iterator[str | None]:
    """A new file with `data` that can take the old one's place, or None if none can."""
    if not os.access(location, os.W_OK):
        raise PermissionError(errno.EACCES, "It is read-only", location)
    draft = os.path.join(os.path.dirname(location), f"{TEMPORARY}jupyter-agents-{new_id()}")
    # A program that keeps the file open, such as a logger, would be left with the old one.
    alone = os.fstat(old).st_nlink == 1 and not _has_writer(old)
    try:
        yield draft if alone and _prepare(draft, data, old) else None
    finally:
        with suppress(OSError):
            os.unlink(draft)


def _contents(fd: int) -> bytes:
    os.lseek(fd, 0, os.SEEK_SET)
    return b"".join(blocks(fd, os.fstat(fd).st_size))


def _holds(fd: int, data: bytes) -> bool:
    at = 0
    while (block := os.pread(fd, _COMPARED, at)) and data.startswith(block, at):
        at += len(block)
    return not block and at == len(data)


def _has_writer(fd: int) -> bool | None:
    """Linux refuses a read lease on a file that is open for writing."""
    if sys.platform != "linux":
        return None
    try:
        # A lease that is broken sends SIGIO, which would end the server. SIGURG is ignored.
        fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        # NFS refuses every lease with the same error, and has this attribute to tell it by.
        return True if error.errno == errno.EAGAIN and not _on_nfs(fd) else None
    return False


def _on_nfs(fd: int) -> bool:
    with suppress(OSError):
        return "system.nfs4_acl" in os.listxattr(fd)
    return False


def _prepare(draft: str, data: bytes, old: int) -> bool:
    """Whether a new file could be given the old one's owner, mode and access list."""
    if sys.platform != "linux":
        return False  # Python cannot read access lists there.
    status = os.fstat(old)
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            fd = file.fileno()
            os.fchown(fd, status.st_uid, status.st_gid)
            wanted, inherited = _attributes(old), _attributes(fd)
            for name in inherited.keys() - wanted.keys():
                os.removexattr(fd, name)
            for name, value in wanted.items() - inherited.items():
                os.setxattr(fd, name, value)
            file.write(data)
            file.flush()
            os.fchmod(fd, stat.S_IMODE(status.st_mode))
            os.fsync(fd)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise
        return False
    return True


def _attributes(fd: int) -> dict[str, bytes]:
    try:
        return {name: os.getxattr(fd, name) for name in os.listxattr(fd)}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}


def _swap_in(draft: str, location: str, old: int, data: bytes, expected: bytes) -> None:
    """A rename destroys what it replaces. An exchange lets us look at that, and put it back."""

    def untouched(name: str) -> bool:
        with suppress(FileNotFoundError):
            same = not _has_writer(old) and _holds(old, expected)
            return same and os.path.samestat(os.stat(name), os.fstat(old))
        return False

    if not untouched(location):
        raise Overtaken
    if not _exchange(draft, location):
        if not untouched(location):
            raise Overtaken
        try:
            os.replace(draft, location)
        except OSError:  # The file is a mount of its own, as in a container.
            _write_in_place(location, data, expected)
        return
    if untouched(draft):
        time.sleep(_LATE_OPEN)
        if untouched(draft):
            return
    with suppress(FileNotFoundError):
        if (now := read(location)).data == data and not now.writing:
            _exchange(draft, location)
    raise Overtaken


def _exchange(one: str, other: str) -> bool:
    """False where the C library or the file system cannot."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    names = (_AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other))
    return rename is not None and bool(rename(*names, _RENAME_EXCHANGE) == 0)


def _write_in_place(location: str, data: bytes, expected: bytes | None) -> None:
    """The file is never emptied first, and it grows before any of it is overwritten."""
    with open(location, "r+b", buffering=0) as file:
        fd = file.fileno()
        if expected is not None and not _holds(fd, expected):
            raise Overtaken
        size = os.fstat(fd).st_size if expected is None else len(expected)
        try:
            _write_at(fd, data[size:], size)
        except OSError:  # A full disk leaves the file as it was.
            os.ftruncate(fd, size)
            raise
        _write_at(fd, data[:size], 0)
        if len(data) < size:
            os.ftruncate(fd, len(data))
        os.fsync(fd)


def _write_at(fd: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(fd, data[done:], offset + done)
