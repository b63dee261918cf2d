"""The links by which a private copy shares the project's data, and making such data its own.

A shared link leads to `FOLDER/project/PATH`, where `FOLDER/project` leads to the project. That
tells it from any link that an agent makes. The guard runs without site packages, so this module
imports only the standard library.
"""

import contextlib
import errno
import fcntl
import os
import stat
import sys

PROJECT = "project"  # the link in a copy's folder
ROOT = "root"  # the folder in it that stands for the project
_FICLONE = 0x40049409
_DRAFT = ".~unshared-"  # History takes this for litter.
_BLOCK = 8 << 20


def target(folder: str, path: str) -> str:
    """What a link says that shares this path of the project with the copy in `folder`."""
    return f"{folder}/{PROJECT}/{path}"


def shared_path(link: str, folder: str) -> str | None:
    """The project's path that the link shares, if it is a shared link."""
    with contextlib.suppress(OSError):
        if (text := os.readlink(link)).startswith(start := target(folder, "")):
            return text.removeprefix(start)
    return None


def is_shared(link: str, folder: str) -> bool:
    return shared_path(link, folder) is not None


def shared_on_the_way(path: str, folder: str) -> str | None:
    """The outermost shared link in an absolute path of the copy, which may be the path itself."""
    place = f"{folder}/{ROOT}"
    if not path.startswith(f"{place}/"):
        return None
    for name in path[len(place) + 1 :].split("/"):
        if is_shared(place := f"{place}/{name}", folder):
            return place
    return None


def unshare_on_the_way(path: str, folder: str, anew: bool = False) -> None:
    """Make the path the copy's own, so that a write to it does not reach the project. A file
    that is to be written `anew` can do without its original."""
    while link := shared_on_the_way(path, folder):
        unshare(link, empty=anew and link == path and not os.path.exists(link))


def unshare(link: str, empty: bool = False) -> None:
    """Replace a shared link by a copy of its file, or by a folder of links to its entries.

    With `empty`, the file is about to be written anew, so its contents are left out.
    This raises OSError, and then leaves the link as it was.
    """
    source, draft = os.readlink(link), f"{os.path.dirname(link)}/{_DRAFT}{os.urandom(8).hex()}"
    if os.path.isdir(source):
        _unshare_folder(link, source, draft)
        return
    if empty and not os.path.exists(source):  # The project has lost the file meanwhile.
        os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
        os.replace(draft, link)
        return
    try:
        with open(source, "rb") as original:
            status = os.fstat(original.fileno())
            if empty:
                with open(draft, "xb") as file:
                    _finish(file.fileno(), status)
            else:
                copy_file(original.fileno(), status, draft)
        os.replace(draft, link)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def _unshare_folder(link: str, source: str, draft: str) -> None:
    os.mkdir(draft)
    try:
        for name in os.listdir(source):
            os.symlink(f"{source}/{name}", f"{draft}/{name}")
        os.chmod(draft, stat.S_IMODE(os.stat(source).st_mode) | stat.S_IRWXU)
        os.unlink(link)  # A rename cannot put a folder in a link's place.
    except BaseException:
        for name in os.listdir(draft):
            os.unlink(f"{draft}/{name}")
        os.rmdir(draft)
        raise
    os.rename(draft, link)


def copy_file(
    source: int, status: os.stat_result, name: str, folder: int | None = None, clone: bool = True
) -> None:
    """Make a new file with the open file's contents, holes, mode and time."""
    if clone and clone_file(source, status, name, folder):
        return
    fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    try:
        if status.st_blocks * 512 < status.st_size:
            _copy_between_holes(source, fd, status.st_size)
        else:
            _copy_range(source, fd, 0, status.st_size)
        _finish(fd, status)
    finally:
        os.close(fd)


def clone_file(source: int, status: os.stat_result, name: str, folder: int | None = None) -> bool:
    """As `copy_file`, sharing the blocks. False where the file system cannot."""
    if sys.platform == "darwin":
        import ctypes  # It is slow to import, and the copier's processes must start at once.

        here = -2 if folder is None else folder  # AT_FDCWD
        return not ctypes.CDLL(None).fclonefileat(source, here, os.fsencode(name), 0)
    fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    try:
        fcntl.ioctl(fd, _FICLONE, source)
        _finish(fd, status)
    except OSError:
        os.unlink(name, dir_fd=folder)
        return False
    finally:
        os.close(fd)
    return True


def _finish(fd: int, status: os.stat_result) -> None:
    os.fchmod(fd, stat.S_IMODE(status.st_mode))
    os.utime(fd, ns=(status.st_atime_ns, status.st_mtime_ns))


def _copy_between_holes(source: int, fd: int, size: int) -> None:
    end = 0
    while end < size:
        try:
            start = os.lseek(source, end, os.SEEK_DATA)
            stop = min(os.lseek(source, start, os.SEEK_HOLE), size)
        except OSError as error:
            if error.errno == errno.ENXIO:  # The rest is a hole.
                break
            start, stop = end, size  # This file system does not say where its holes are.
        _copy_range(source, fd, start, end := stop)
    os.ftruncate(fd, size)


def _copy_range(source: int, fd: int, start: int, end: int) -> None:
    while start < end and (block := os.pread(source, min(end - start, _BLOCK), start)):
        start += os.pwrite(fd, block, start)
