"""What SQL alone cannot do to bring a store of format 1 up to date."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ...core import disk
from ..changes import overlaps, segments, shares
from ..changes.merge import Lacking, Merger
from ..changes.overlaps import Piece
from ..observe import captures
from ..observe.index import Index
from ..store import Store
from ..store.blobs import Damaged


def migrate(index: Index) -> None:
    _complete_stamps(index)
    _divide_joint_marks(index.store)


def _complete_stamps(index: Index) -> None:
    """Format 1 kept no times or hard links. They are taken from files that have not changed."""
    for id, path, signature in index.store.versions.unstamped():
        with suppress(OSError):
            if disk.signature(status := os.lstat(disk.locate(index.root, path))) == signature:
                index.store.versions.restamp(id, signature, captures.stamp(status))


def _divide_joint_marks(store: Store) -> None:
    """Format 1 marked a part of several turns' combined diff under one id, in each of the turns.

    Marks are now those of each turn's own hunks and cells.
    """
    joint: dict[tuple[int, str, str], set[str]] = {}
    for restore, path, part, turns in store.marks.joint():
        joint.setdefault((restore, path, turns), set()).add(part)
    for (restore, path, turns), parts in joint.items():
        with suppress(Lacking, Damaged):
            own = [(activity, path, id) for activity, id in _pieces(store, path, turns, parts)]
            if restore:
                store.marks.add_undone(restore, ((part, "") for part in own))
            else:
                store.marks.add_kept(own)
    if joint:
        store.marks.clear_joint()
        store.commit()


def _pieces(store: Store, path: str, turns: str, parts: set[str]) -> Iterator[Piece]:
    merger = Merger(store.blobs, path)
    activities = [store.activities.get(int(id)) for id in turns.split(",")]
    if runs := segments.of_path(store, activities, path):
        each = {share.activity: share.sides(merger) for share in shares.of(runs, {})}
        for hunks, pieces in overlaps.groups(merger, segments.net(merger, runs), each, bool):
            if hunks and parts.issuperset(hunks):
                yield from pieces
