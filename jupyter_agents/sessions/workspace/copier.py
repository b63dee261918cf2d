"""Copies batches of small files, in the server or as a program that `small_files.py` starts.

That program runs without site packages and must start at once, so this module imports little.
"""

import marshal
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress

from ...core import disk, names, sharing

Batch = tuple[str, list[str]]  # a folder, and names in it as on the disk
# A file's path, the bytes that it takes, and what history's `Copied` has of it.
Made = tuple[str, int, tuple[int, int, float, int, int]]


def copy(
    source: str, root: str, clones: bool, batches: Iterable[Batch], check: Callable[[], None]
) -> Iterator[Made]:
    """Into the folders under `root`, which are there. `check` is called often, and may raise."""
    for folder, listed in batches:
        check()
        with ExitStack() as opened, suppress(FileNotFoundError):
            theirs = opened.enter_context(disk.open_folder(source, folder))
            ours = opened.enter_context(disk.open_folder(root, folder))
            for name in listed:
                path = names.join(folder, names.from_disk(name))
                try:
                    made = copy_file(path, name, theirs, ours, clones)
                except (FileNotFoundError, PermissionError):  # gone, or not ours to read
                    continue
                if made:
                    yield made


def copy_file(
    path: str, name: str, theirs: int, ours: int, clones: bool, only_clone: bool = False
) -> Made | None:
    """From one open folder to another. None if it is no file any more, or had to be a clone."""
    fd = os.open(name, disk.FILE_FLAGS, dir_fd=theirs)
    try:
        if not stat.S_ISREG((status := os.fstat(fd)).st_mode):
            return None
        if not (cloned := clones and sharing.clone_file(fd, status, name, ours)):
            if only_clone:
                return None
            sharing.copy_file(fd, status, name, ours, clone=False)
        own = os.lstat(name, dir_fd=ours)
        # The original is looked at last, so that a write to it meanwhile shows in its signature.
        signatures = disk.signature(os.fstat(fd)), disk.signature(own)
    finally:
        os.close(fd)
    facts = *signatures, own.st_ctime, own.st_mtime_ns, own.st_ino
    return path, 0 if cloned else size(own), facts


def size(status: os.stat_result) -> int:
    """Holes take no room."""
    return min(status.st_size, status.st_blocks * 512)


def main() -> None:
    server, source, root, clones, batches = marshal.loads(sys.stdin.buffer.read())

    def check() -> None:
        if os.getppid() != server:
            sys.exit(1)

    sys.stdout.buffer.write(marshal.dumps([*copy(source, root, clones, batches, check)]))
