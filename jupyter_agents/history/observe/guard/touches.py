"""A touch is what one turn's processes did to one path, from a call's start to its end."""

import os
import stat

from msgspec import Struct

from ....core import disk, journal, names
from ....core.hashing import digest
from ....core.journal import Status
from ...store.blobs import Blobs
from ...store.rows import Row
from ...store.states import ABSENT, Stamp, State, identity, storable_inode

# Tells what a path holds from whatever it held before or after, without reading the contents.
Look = tuple[int, ...] | None


class Touch(Struct, gc=False):
    """Touches are stored until versions account for them, so fields are only added."""

    path: str
    time: float
    activity: int | None  # None where history does not know the turn
    command: str
    before: Status | None
    appends: bool = False
    own: bool = False
    after: Status | None = None
    ended: float = 0  # when history heard of the end
    shared: bool = False
    place: str | None = None  # set once the path has turned out not to be covered
    part: bool = False  # The call was about a part of the path: in a `.git`, or a database's log.
    first_version: int = 0  # set once the versions have all that came before the touch
    latest: float = 0  # when the last of the calls began, if the touch stands for several
    open_calls: int = 1  # as when a file that is open is truncated, or opened again


def look(status: Status | None) -> Look:
    if status is None:
        return None
    if stat.S_ISDIR(status.mode):
        return (stat.S_IMODE(status.mode),)
    mode = stat.S_IMODE(status.mode) if stat.S_ISREG(status.mode) else 0
    return mode, status.size, storable_inode(status.inode), status.mtime


def look_of(state: State, stamp: Stamp | None) -> Look:
    if state.type in (None, "folder"):
        return (state.mode,) if state.type else None
    return (state.mode, state.size, stamp.inode, stamp.mtime) if stamp else ()


def look_of_row(row: Row | None) -> Look:
    return look_of(row.state, row.stamp) if row else None


def key(status: Status) -> bytes:
    return identity(status.inode, status.size, status.mtime)


def state_now(root: str, path: str) -> State:
    """A path holds nothing if a link has taken the place of one of its folders."""
    found = journal.status(location := disk.locate(root, path))
    return state(found) if found and disk.is_real_folder(os.path.dirname(location)) else ABSENT


def state(status: Status | None, blobs: Blobs | None = None) -> State:
    """As for a path that is not covered. With `blobs`, a link's target is stored."""
    if status is None:
        return ABSENT
    mode = stat.S_IMODE(status.mode)
    if stat.S_ISDIR(status.mode):
        return State("folder", mode)
    if status.target is not None:
        target = os.fsencode(names.to_disk(status.target))
        return State("link", 0, len(target), blobs.put(target) if blobs else digest(target))
    if stat.S_ISREG(status.mode):
        return State("file", mode, status.size, key(status), "excluded")
    return ABSENT  # A socket or a pipe holds nothing.
