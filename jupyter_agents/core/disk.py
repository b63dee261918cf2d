"""Looking at the project's files: never through a link, and never waiting on a pipe.

A file's signature is a hash of its status. While that stays the same, so do the contents.
"""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

from . import names
from .paths import within

FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Folders on the way to one outside the project may be open to pass through, but not to read.
_PASSING_FLAGS = FOLDER_FLAGS | getattr(os, "O_PATH", 0)
FILE_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # a full disk, a quota, or `ulimit -f`
BLOCK = 1 << 20
TEMPORARY = ".~"  # starts the names of Jupyter's backups during a save, and of our own drafts
FINE_TICK, COARSE_TICK = 0.03, 2.0  # seconds for which a file system's clock may stand still
UNSURE = 0  # a signature that matches no file, which is therefore read again

# One of these differs whenever the file does: a program can set mtime back, but not ctime.
SIGNED = ("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
signed_fields = attrgetter(*SIGNED)


def signature(status: os.stat_result) -> int:
    return hash(signed_fields(status))


def trusted_signature(status: os.stat_result) -> int:
    """Call before reading. A file that changed within this tick can change again unseen."""
    tick = FINE_TICK if status.st_ctime_ns % 10_000_000 else COARSE_TICK
    now = time.time()
    if now - status.st_ctime < tick or abs(now - status.st_mtime) < tick:
        return UNSURE
    return signature(status)


def locate(root: str, path: str) -> str:
    """An absolute path is one outside the project, which only the guard can have named."""
    return names.to_disk(path) if path.startswith("/") else f"{root}/{names.to_disk(path)}"


def real_path(root: str, path: str, through_last: bool) -> str:
    """What a write to `path` really changes, if links on the way lead elsewhere in the project."""
    folder, name = (path, "") if through_last else names.split(path)
    real = within(Path(root), locate(root, folder))
    return path if real is None else names.join(names.from_disk(real), name).rstrip("/")


def is_real_folder(location: str) -> bool:
    """Whether a folder is there, with no link on the way to it."""
    return os.path.isdir(location) and os.path.realpath(location) == location


@contextmanager
def open_folder(root: str, path: str) -> Iterator[int]:
    """A descriptor for a folder of the project, reached without following any link."""
    outside = path.startswith("/")
    flags = _PASSING_FLAGS if outside else FOLDER_FLAGS
    fd = os.open("/" if outside else root, flags)
    try:
        for name in filter(None, names.to_disk(path).split("/")):
            if name == "..":
                raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), path)
            outer, fd = fd, os.open(name, flags, dir_fd=fd)
            os.close(outer)
        yield fd
    finally:
        os.close(fd)


def open_file(location: str) -> BinaryIO:
    # With an opener, `open` closes the descriptor if it refuses a folder.
    return open(location, "rb", opener=lambda path, _: os.open(path, FILE_FLAGS))


def blocks(fd: int, size: int) -> Iterator[bytes]:
    """At most `size` bytes, so that a growing file cannot keep us reading."""
    while size > 0 and (block := os.read(fd, min(size, BLOCK))):
        size -= len(block)
        yield block
