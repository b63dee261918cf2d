"""Gets a file's contents onto a shelf by the cheapest means that is safe."""

import contextlib
import os

from ...core import journal
from ...core.journal import Status
from ...core.shelves import Shelves, reserve_of
from .tracing import leases

QUICK = 8 << 20  # Up to this size, a copy is made while every call waits.
_WORTH_SHARING = 64 << 10  # Below this size, a second copy costs no more than a link to the first.
_SPARES = 16


class NoCopy(Exception):
    """Its argument is a `Loss.cause`."""


class Copies:
    """Methods that may be slow are for any thread, and the others for the tracer's alone."""

    def __init__(self, history: str, largest: int) -> None:
        self.shelves = Shelves(history)
        self._largest = largest
        self._spares: dict[int, tuple[Status, str]] = {}  # by inode: copies that no journal names

    def link(self, path: str) -> str | None:
        with contextlib.suppress(OSError):
            return self.shelves.link(path)
        return None

    def link_is_a_copy(self, path: str, status: Status) -> bool:
        """Whether nothing can change the file once this name of it has gone."""
        if status.links > 1 and status.links > 1 + len(self.shelves.names_of(path)):
            return False
        with contextlib.suppress(OSError):
            return not leases.in_use(path, (os.lstat(path).st_dev, status.inode))
        return True

    def has_plenty_of_room(self, path: str, size: int) -> bool:
        return self._room(path, reserves=4) > 2 * size

    def quick(self, path: str) -> str | None:
        with contextlib.suppress(OSError):
            return self.shelves.copy(path)
        return None

    def slow(self, path: str, size: int) -> str:
        """A clone, or else a copy on a disk that has room, best the file's own."""
        with contextlib.suppress(OSError):
            return self.shelves.clone(path)
        return self._copy(path, size, [os.path.dirname(path), self.shelves.home])

    def detach(self, path: str, names: list[str]) -> None:
        """These names on a shelf are links to the file. Make them a copy. This is slow."""
        status = os.stat(path)
        try:
            copy = self.shelves.clone(path)
        except OSError:
            copy = self._copy(path, status.st_size, [os.path.dirname(path)])
        try:
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
            os.chmod(copy, status.st_mode & 0o777)
            for name in filter(os.path.exists, names):  # History may have let one go.
                os.replace(self.shelves.link(copy), name)
        finally:
            self.shelves.remove(copy)

    def _copy(self, path: str, size: int, disks: list[str]) -> str:
        if not os.access(path, os.R_OK):
            raise NoCopy("unreadable")
        if size > self._largest:
            raise NoCopy("large")
        for disk in disks:
            if size <= _WORTH_SHARING or self._room(disk) >= size:
                with contextlib.suppress(OSError):
                    at_home = disk == self.shelves.home
                    return self.shelves.copy(path, None if at_home else self.shelves.beside(path))
        raise NoCopy("room")

    def _room(self, path: str, reserves: int = 1) -> int:
        try:
            disk = os.statvfs(path)
        except OSError:
            return 0
        reserve = reserve_of(disk.f_blocks * disk.f_frsize)
        return disk.f_bavail * disk.f_frsize - reserves * reserve

    # Programs open a database for writing each time that they read it. One copy serves them all.

    def add_spare(self, status: Status, copy: str) -> None:
        self.drop_spare(status.inode)
        if len(self._spares) >= _SPARES:
            self.drop_spare(next(iter(self._spares)))
        self._spares[status.inode] = status, copy

    def share(self, status: Status, kept: str) -> None:
        """History owns `kept`, and lets it go if the file turns out not to change."""
        if status.size > _WORTH_SHARING and (spare := self.link(kept)):
            self.add_spare(status, spare)

    def take_spare(self, status: Status) -> str | None:
        if (spare := self._spares.get(status.inode)) and spare[0] == status:
            del self._spares[status.inode]
            return spare[1] if journal.status(spare[1]) else None
        return None

    def drop_spare(self, inode: int) -> None:
        if spare := self._spares.pop(inode, None):
            self.shelves.remove(spare[1])

    def drop_spares(self) -> None:
        for inode in list(self._spares):
            self.drop_spare(inode)
