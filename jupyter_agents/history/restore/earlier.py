"""Takes a new private copy back to how its source was before a turn."""

import os
from contextlib import suppress

from ...core import disk, names
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import state_of
from ..store.states import State
from .copies import States


def write(store: Store, turn: str, root: str) -> States:
    """Returns what was written or removed. A file whose earlier contents are not stored stays as
    it is, and so does a repository. Nothing works in the copy yet."""
    (activity,) = store.activities.turns([turn])
    versions, found = store.versions, store.versions.found_for(activity)
    changed = {row.path for row in versions.since(activity.start)}
    changed -= {path for path, row in found.items() if row.until is None}
    then = {p: state_of(found.get(p) or versions.at(p, activity.start)) for p in sorted(changed)}
    then = {
        p: state for p, state in then.items() if not state.lacking and state.type != "repository"
    }
    written = {path: state for path, state in then.items() if not state.type}
    for path in reversed(then):
        if _is_own(root, path) and os.path.lexists(location := disk.locate(root, path)):
            with suppress(OSError):  # A folder stays while it holds something else.
                if not disk.is_real_folder(location):
                    os.unlink(location)
                elif then[path].type != "folder":
                    os.rmdir(location)
    for path, state in then.items():
        if _is_own(root, path) and not os.path.lexists(location := disk.locate(root, path)):
            with suppress(Damaged):
                _make(store, location, state)
                written[path] = state
    return written


def _is_own(root: str, path: str) -> bool:
    """Whether the path's folder is the copy's, and not one that it shares."""
    return disk.is_real_folder(disk.locate(root, names.split(path)[0]).rstrip("/"))


def _make(store: Store, location: str, state: State) -> None:
    if state.type == "folder":
        os.mkdir(location, state.mode | 0o700)
    elif state.type == "link" and state.hash:
        os.symlink(store.blobs.get(state.hash), location)
    elif state.type == "file" and state.hash:
        if not store.blobs.intact(state.hash):
            raise Damaged
        with open(location, "xb") as file:
            file.writelines(store.blobs.pieces(state.hash))
        os.chmod(location, state.mode)
