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

Key = tuple[bytes, int | None]  # of the contents, and who moved them


class Renames:
    """Most files that go never turn up again, so until one does, only its id is held."""

    def __init__(self, store: Store) -> None:
        self._store, self._latest = store, 0.0
        self._last_gone: dict[int, int] = {}  # by Python's hash of the contents' key
        self._gone_before: dict[int, int] = {}  # for such a version: the one before, if any
        self._departed: dict[Key, dict[str, list[Row]]] = {}  # then by name

    def follow(self, path: str, last: Row | None, state: State, by: int | None) -> int | None:
        """Call for each new version, deletions first. For a rename, returns the old version.

        `by` is the activity, where it is known to have made both ends of any rename of its own.
        """
        now = time.monotonic()
        if now - self._latest > WINDOW:
            self._last_gone, self._gone_before, self._departed = {}, {}, {}
        if state.type is None and last and last.state.hash:
            if before := self._last_gone.get(short := hash((last.state.hash, by))):
                self._gone_before[last.id] = before
            self._last_gone[short], self._latest = last.id, now
        if not state.hash or not (by_name := self._departed_with((state.hash, by))):
            return None
        name = names.split(path)[1]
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

    def _departed_with(self, key: Key) -> dict[str, list[Row]] | None:
        if id := self._last_gone.pop(hash(key), None):
            ids = [id]
            while id := self._gone_before.pop(id, None):
                ids.append(id)
            rows = self._store.versions.get_each(ids)
            for row in filter(None, map(rows.get, reversed(ids))):
                if row.state.hash == key[0]:
                    by_name = self._departed.setdefault(key, {})
                    by_name.setdefault(names.split(row.path)[1], []).append(row)
        return self._departed.get(key)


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
