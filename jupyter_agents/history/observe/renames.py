"""Recognizes a rename: contents that leave one path and turn up at another moments later."""

import os
import time
from contextlib import suppress

from ...core import disk, names
from ..store import Store
from ..store.rows import Row
from ..store.states import State
from . import captures
from .survey import Survey
from .tree import Tree

WINDOW = 5.0  # seconds
MOST_COMPARED = 50


class Renames:
    def __init__(self) -> None:
        self._departed: dict[tuple[bytes, int | None], dict[str, list[Row]]] = {}  # then by name
        self._latest = 0.0

    def follow(self, path: str, last: Row | None, state: State, by: int | None) -> int | None:
        """Call for each new version, deletions first. For a rename, returns the old version.

        `by` is the activity, where it is known to have made both ends of any rename of its own.
        """
        now, name = time.monotonic(), names.split(path)[1]
        if now - self._latest > WINDOW:
            self._departed.clear()
        if state.type is None and last and last.state.hash:
            self._departed.setdefault((last.state.hash, by), {}).setdefault(name, []).append(last)
            self._latest = now
        if not state.hash or not (by_name := self._departed.get((state.hash, by))):
            return None
        if name not in by_name:
            if not state.size:  # One empty file is like any other.
                return None
            name = next(reversed(by_name))
        sources = by_name[name]
        # Of files that are the same but for their folders, take the one whose path ends alike.
        alike = range(max(0, len(sources) - MOST_COMPARED), len(sources))
        source = sources.pop(max(alike, key=lambda i: _common_ending(path, sources[i].path)))
        if not sources:
            del by_name[name]
        return source.id if source.path != path and source.state.type == state.type else None


def displaced(root: str, store: Store, tree: Tree, survey: Survey) -> list[str]:
    """Paths whose file was moved on as another was moved in, as in a swap or a chain of renames.

    No path is left empty then, so the files are known by their inodes and times.
    """
    changed = [path for _, path in survey.files]
    known = [path for path in changed if tree.has(path)]
    if not known or len(changed) < 2:
        return []
    now = {}
    for path in changed:
        with suppress(OSError):
            stamp = captures.stamp(os.lstat(disk.locate(root, path)))
            now[path] = stamp.inode, stamp.mtime
    heads = store.versions.heads(known + survey.gone).values()
    was = {row.path: (row.stamp.inode, row.stamp.mtime) for row in heads if row.stamp}
    earlier, present = set(was.values()), set(now.values())
    return [
        path
        for path in known
        if was.get(path) != now.get(path) and was.get(path) in present and now.get(path) in earlier
    ]


def _common_ending(one: str, other: str) -> int:
    pairs = enumerate(zip(reversed(one), reversed(other), strict=False))
    return next((length for length, (a, b) in pairs if a != b), min(len(one), len(other)))
