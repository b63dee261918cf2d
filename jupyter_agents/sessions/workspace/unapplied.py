"""What a private copy alone holds, on its way into a backup and out of one. This blocks.

An unpacked session has only those changes, in a folder laid out like a copy. They go into the
next copy that is made for it, with the states that they began from, so applying it still merges.
"""

import os
import shutil
import stat
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...core import disk, names, sharing, stored
from ...core.errors import Unavailable
from ...core.removal import remove
from ...history import Copy, Difference, Manifest

FOLDER = "unpacked"  # beside the copy's own
_FORMAT = 1
_LIST = "changes"


class Unapplied(NamedTuple):
    copy: Copy
    shares: bool
    differences: dict[str, Difference]


class _List(msgspec.Struct):
    differences: dict[str, Difference]
    format: int = _FORMAT


def leave(folder: Path, differences: dict[str, Difference]) -> None:
    """Once the files and links are in the folder's root."""
    stored.write(folder / _LIST, msgspec.msgpack.encode(_List(differences)))


def is_waiting(folder: Path) -> bool:
    return (folder / _LIST).exists()


def waiting(folder: Path) -> Unapplied | None:
    try:
        found = stored.read(folder / _LIST, _List, _FORMAT)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        raise Unavailable(
            f"The list of changes in {folder} is damaged. Take what you need, then delete it."
        ) from None
    return Unapplied(Copy(folder), False, found.differences)


def forget(folder: Path) -> None:
    (folder / _LIST).unlink(missing_ok=True)
    remove(folder)


def put_back(work: Unapplied, copy: Copy, manifest: Manifest) -> None:
    """Into a new copy, in which nothing works yet. No link is followed."""
    changes = sorted(work.differences.items())
    for path, found in reversed(changes):
        with ExitStack() as modes, suppress(OSError):  # A folder stays while it holds more.
            if not found.now.type and _open_way(copy, path, modes, make=False):
                location = disk.locate(str(copy.root), path)
                (os.rmdir if _is_folder(location) else os.unlink)(location)
    for path, found in changes:
        manifest.base.pop(path, None)
        manifest.base |= {path: found.base} if found.base.type else {}
        if found.now.type:
            with ExitStack() as modes:
                _open_way(copy, path, modes, make=True)
                _make(work.copy, copy, path, found)


def _make(source: Copy, copy: Copy, path: str, found: Difference) -> None:
    location = disk.locate(str(copy.root), path)
    if found.now.type == "folder":
        _own_folder(copy, location, make=True)
        os.chmod(location, found.now.mode)
    else:
        remove(Path(location))
        shutil.copy2(disk.locate(str(source.root), path), location, follow_symlinks=False)


def _open_way(copy: Copy, path: str, modes: ExitStack, make: bool) -> bool:
    """Whether the folders around the path are now the copy's own, and writable for a while."""
    for folder in reversed([*names.ancestors(path)]):
        location = disk.locate(str(copy.root), folder)
        if not _own_folder(copy, location, make):
            return False
        if ~(mode := stat.S_IMODE(os.lstat(location).st_mode)) & stat.S_IRWXU:
            os.chmod(location, mode | stat.S_IRWXU)
            modes.callback(os.chmod, location, mode)
    return True


def _own_folder(copy: Copy, location: str, make: bool) -> bool:
    if sharing.is_shared(location, str(copy.folder)) and os.path.isdir(location):
        sharing.unshare(location)
    if make and not _is_folder(location):
        Path(location).unlink(missing_ok=True)
        os.mkdir(location)
    return _is_folder(location)


def _is_folder(location: str) -> bool:
    return os.path.isdir(location) and not os.path.islink(location)
