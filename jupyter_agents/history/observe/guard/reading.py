"""Reads the guards' journals as they grow, and deletes the files that are done with."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ....core import journal


class Reader:
    def __init__(self, folder: Path, offsets: dict[str, int]) -> None:
        self._folder, self.offsets = folder, offsets
        self.finished: list[str] = []  # files that were read to the end, and will not grow
        self.running: dict[str, float] = {}  # runtimes, each with the time of its last record
        self.gone: dict[str, float] = {}

    def records(self) -> Iterator[tuple[str, journal.Begin | journal.End]]:
        """What is new, each with its runtime. Runtimes that ended meanwhile are then `gone`."""
        self.gone, self.running = {}, {}
        for runtime, _, name in self._files():
            with suppress(FileNotFoundError), open(self._folder / name, "rb") as file:
                written = _is_locked(file.fileno())
                file.seek(offset := self.offsets.get(name, 0))
                data = file.read()
                data = data[: data.rfind(b"\n") + 1]
                self.offsets[name] = offset + len(data)
                self.gone.pop(runtime, None)
                changed = os.fstat(file.fileno()).st_mtime
                (self.running if written else self.gone)[runtime] = changed
                if not written and name not in self.finished:
                    self.finished.append(name)
                for line in data.splitlines():
                    with suppress(ValueError, TypeError, LookupError):  # as after a power cut
                        yield runtime, journal.decode(line)
        if self.gone:  # A guard locks its next file before it lets go of the last.
            for runtime, _, name in self._files():
                if name not in self.finished:
                    self.running[runtime] = self.gone.pop(runtime, 0)

    def delete_finished(self) -> None:
        """Call once all that was read is safely stored."""
        while self.finished:
            (self._folder / (name := self.finished.pop())).unlink(missing_ok=True)
            self.offsets.pop(name, None)

    def _files(self) -> list[tuple[str, int, str]]:
        found = []
        with suppress(FileNotFoundError):
            for name in os.listdir(self._folder):
                runtime, _, number = name.rpartition(".")
                if runtime and number.isdecimal():
                    found.append((runtime, int(number), name))
        return sorted(found)


def _is_locked(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    return False
