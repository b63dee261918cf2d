"""The kernel's news of files being opened and closed, by anyone. It raises SIGCHLD."""

import ctypes
import fcntl
import os
import signal
import struct

CLOSED_BY_WRITER, CLOSED_BY_READER, OPENED, OVERFLOW = 0x8, 0x10, 0x20, 0x4000
DELETED = 0x8000  # The watch has ended, since the file is no more.
_EVENT = struct.Struct("iI8x")  # A watch on a file reports no names.
_ROOM = 1 << 14


class Inotify:
    def __init__(self) -> None:
        """Raises OSError."""
        libc = ctypes.CDLL(None, use_errno=True)
        self._add, self._remove = libc.inotify_add_watch, libc.inotify_rm_watch
        self._fd = libc.inotify_init1(os.O_CLOEXEC)
        if self._fd < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        fcntl.fcntl(self._fd, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(self._fd, fcntl.F_SETSIG, signal.SIGCHLD)  # One waking then serves a stop too.
        fcntl.fcntl(self._fd, fcntl.F_SETFL, os.O_NONBLOCK | os.O_ASYNC)
        self._file = open(self._fd, "rb", 0)  # noqa: SIM115

    def watch(self, path: str) -> int | None:
        """None if the user has no watch left, or may not read the file."""
        events = OPENED | CLOSED_BY_WRITER | CLOSED_BY_READER
        watch: int = self._add(self._fd, os.fsencode(path), events)
        return watch if watch >= 0 else None

    def forget(self, watch: int) -> None:
        self._remove(self._fd, watch)

    def events(self) -> list[tuple[int, int]]:
        """Each watch with what happened. Two alike in a row may have been merged into one."""
        found: list[tuple[int, int]] = []
        while news := self._file.read(_ROOM):
            found += _EVENT.iter_unpack(news)
            if len(news) < _ROOM // 2:
                break
        return found
