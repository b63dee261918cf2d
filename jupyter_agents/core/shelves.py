"""Where files are kept whole, outside history's database: a shelf on each file system.

A hard link or a clone costs no copy, but only within one file system. The guard runs without site
packages, so this module imports only the standard library.
"""

import contextlib
import ctypes
import errno
import fcntl
import itertools
import os
import sys
import time

FOLDER = "kept"  # in history's folder
ELSEWHERE = ".~jupyter-agents-kept"  # starts the name of the shelf on any other file system
MOST_KEPT_FREE = 5 << 30  # 5% of a cluster's shared disk may never be free
_FICLONE = 0x40049409
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def reserve_of(total: int) -> int:
    """The bytes that we leave free on a disk of this size."""
    return min(total // 20, MOST_KEPT_FREE)


def is_short(file: str, needed: int = 0) -> bool:
    """Whether the file's disk lacks this many bytes, besides the reserve."""
    try:
        disk = os.statvfs(file)
    except OSError:
        return False
    return disk.f_bavail * disk.f_frsize < reserve_of(disk.f_blocks * disk.f_frsize) + needed


class Shelves:
    def __init__(self, history: str) -> None:
        self.home = f"{history}/{FOLDER}"
        # A store's folder has a name of its own, and a private copy's lies in one that has.
        owner = os.path.basename(os.path.dirname(history).removesuffix("/copy"))
        self._name = f"{ELSEWHERE}-{os.getuid()}-{owner}"
        self._by_device: dict[int, str] = {}
        self._prefix, self._count = os.urandom(4).hex(), itertools.count(1)

    def link(self, path: str, device: int = 0) -> str:
        """Give the file a second name on a shelf, and return that. Each of these raises OSError."""
        for last_try in (False, True):
            kept = self._place(self._by_device.get(device, self.home))
            try:
                os.link(path, kept, follow_symlinks=False)
                break
            except OSError as error:
                if last_try or error.errno not in (errno.ENOENT, errno.EXDEV):
                    self.remove(kept)
                    raise
                self._by_device[device] = self.beside(path)
        return kept

    def clone(self, path: str, shelf: str | None = None) -> str:
        """A copy that shares its blocks, as APFS, XFS and Btrfs can make."""
        kept = self._place(shelf or self.beside(path))
        try:
            if sys.platform == "darwin":
                if ctypes.CDLL(None).clonefile(os.fsencode(path), os.fsencode(kept), 1):
                    raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP))
            else:
                with open(path, "rb") as source, open(kept, "xb") as target:
                    fcntl.ioctl(target, _FICLONE, source.fileno())
        except OSError:
            self.remove(kept)
            raise
        return kept

    def copy(self, path: str, shelf: str | None = None, start: int = 0) -> str:
        """Copy the file, from the offset `start` on, to history's own shelf or another."""
        kept = self._place(shelf or self.home)
        source = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            try:
                target = os.open(kept, _NEW, 0o600)
            except FileNotFoundError:
                os.makedirs(shelf or self.home, 0o700, exist_ok=True)
                target = os.open(kept, _NEW, 0o600)
            try:
                end = os.fstat(source).st_size  # The file may be growing.
                while start < end and (block := os.pread(source, min(end - start, 1 << 20), start)):
                    start += os.write(target, block)
            finally:
                os.close(target)
        except OSError:
            self.remove(kept)
            raise
        finally:
            os.close(source)
        return kept

    def names_of(self, path: str) -> list[str]:
        """The hard links to this file that are on a shelf, whoever put them there."""
        found: list[str] = []
        with contextlib.suppress(OSError):
            file = os.lstat(path)
            around = _up_to_mount(os.path.dirname(path))
            for shelf in (self.home, *(os.path.join(folder, self._name) for folder in around)):
                with contextlib.suppress(OSError), os.scandir(shelf) as entries:
                    alike = (entry for entry in entries if entry.inode() == file.st_ino)
                    found += [each.path for each in alike if os.path.samestat(each.stat(), file)]
        return found

    def remove(self, kept: str) -> None:
        """A shelf among people's files goes with its last file."""
        with contextlib.suppress(OSError):
            os.unlink(kept)
        if (shelf := os.path.dirname(kept)) != self.home:
            with contextlib.suppress(OSError), os.scandir(shelf) as entries:
                if all(entry.name == ".gitignore" for entry in entries):
                    with contextlib.suppress(FileNotFoundError):
                        os.unlink(f"{shelf}/.gitignore")
                    os.rmdir(shelf)

    def beside(self, path: str) -> str:
        """The shelf on the mount of `path`: history's own, or one as far up as we may write."""
        os.makedirs(self.home, 0o700, exist_ok=True)
        folders = _up_to_mount(os.path.dirname(path))
        if folders[-1] == _up_to_mount(os.path.realpath(self.home))[-1]:
            return self.home
        for folder in reversed(folders):
            with contextlib.suppress(OSError):
                with contextlib.suppress(FileExistsError):
                    os.mkdir(shelf := os.path.join(folder, self._name), 0o700)
                found = os.lstat(shelf)
                if (found.st_uid, found.st_mode & 0o170077) == (os.geteuid(), 0o040000):
                    _hide_from_git(shelf)
                    return shelf
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)

    def _place(self, shelf: str) -> str:
        return f"{shelf}/{int(time.time())}-{self._prefix}-{next(self._count)}"


def _hide_from_git(shelf: str) -> None:
    """A full disk has no room for this, and its shelf is needed all the same."""
    with contextlib.suppress(OSError), open(f"{shelf}/.gitignore", "a") as ignore:
        ignore.write("" if ignore.tell() else "*\n")


def _up_to_mount(folder: str) -> list[str]:
    """The folder and those around it on the same mount, innermost first."""
    found, mount = [folder], _mount(folder)
    while (outer := os.path.dirname(found[-1])) != found[-1] and _mount(outer) == mount:
        found.append(outer)
    return found


def _mount(folder: str) -> tuple[int, str]:
    """A hard link cannot leave its mount, even for another mount of the same device."""
    device, id = os.stat(folder).st_dev, ""
    if sys.platform == "linux":
        fd = os.open(folder, os.O_PATH)
        try:
            with open(f"/proc/self/fdinfo/{fd}") as info:
                id = next((line for line in info if line.startswith("mnt_id")), "")
        finally:
            os.close(fd)
    return device, id
