"""Writes a runtime's journal, whose format `core.journal` gives."""

import contextlib
import ctypes
import fcntl
import os
from collections.abc import Callable

from ...core import journal

FILE_SIZE = 4 << 20
_AHEAD = 1 << 20  # bytes reserved past the end, so that an agent can still delete on a full disk
_FALLOC_FL_KEEP_SIZE = 1
_LIBC = ctypes.CDLL(None)


class JournalWriter:
    """`changed` hears why the journal cannot be written, and None once it can be again."""

    def __init__(self, history: str, changed: Callable[[str | None], None]) -> None:
        self.fault: str | None = None
        self._history, self._changed = history, changed
        self._runtime = os.urandom(8).hex()
        self._fd = -1
        self._files = self._size = self._reserve_at = 0
        self._owed = b""  # the ends that could not be written yet

    def begin(self, records: bytes) -> bool:
        """All of the records are written, or none."""
        return self._write(records)

    def end(self, records: bytes) -> None:
        self._owed += records
        self._write(b"")

    def works(self) -> bool:
        return self.fault is None or self._write(b"")

    def check(self) -> None:
        """Have a file that history can find, even if someone has deleted the state folder."""
        if self._fd >= 0 and not os.path.exists(self._name(self._files)):
            self._close()
        self._write(b"")

    def close(self) -> None:
        if self._fd >= 0:
            self._write(b"")
            self._close()

    def _write(self, records: bytes) -> bool:
        data, fault = self._owed + records, None
        try:
            if self._fd < 0:
                self._next_file()
            elif self._size >= FILE_SIZE:
                with contextlib.suppress(OSError):  # Then this file serves a little longer.
                    self._next_file()
            if self.fault:  # These few bytes may fit where the next will not.
                _try_writing(self._fd, self._size)
            written = 0
            while written < len(data):
                written += os.write(self._fd, data[written:])
            self._size, self._owed = self._size + written, b""
            if self.fault or self._size >= self._reserve_at:
                self._reserve_at = self._size + _AHEAD // 8
                _reserve(self._fd, self._size)
        except OSError as error:
            fault = error.strerror or str(error)
            with contextlib.suppress(OSError):
                os.ftruncate(self._fd, self._size)  # No half of a line may stay.
        if fault != self.fault:
            self.fault = fault
            self._changed(fault)
        return fault is None

    def _next_file(self) -> None:
        """History deletes a file that nobody has locked, so the lock comes before the name."""
        os.makedirs(f"{self._history}/{journal.FOLDER}", 0o700, exist_ok=True)
        draft = f"{self._history}/journal-{self._runtime}"
        fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not _reserve(fd, 0) and self._fd >= 0:
                _try_writing(fd, 0)  # The old file has room reserved, and this one may get none.
            os.rename(draft, self._name(self._files + 1))
        except OSError:
            os.close(fd)
            os.unlink(draft)
            raise
        self._close()
        self._fd, self._files, self._size, self._reserve_at = fd, self._files + 1, 0, 0

    def _name(self, number: int) -> str:
        return f"{self._history}/{journal.FOLDER}/{self._runtime}.{number}"

    def _close(self) -> None:
        if self._fd >= 0:
            with contextlib.suppress(OSError):
                os.ftruncate(self._fd, self._size)  # This gives back what was reserved.
            os.close(self._fd)
            self._fd = -1


def _try_writing(fd: int, size: int) -> None:
    """History reads only whole lines, so it takes no notice."""
    for _ in range(2):  # A write to a full disk first falls short, and only then fails.
        os.write(fd, b" " * 4096)
    os.ftruncate(fd, size)


def _reserve(fd: int, start: int) -> bool:
    stretch = ctypes.c_int64(start), ctypes.c_int64(_AHEAD)
    return not _LIBC.fallocate(fd, _FALLOC_FL_KEEP_SIZE, *stretch)
