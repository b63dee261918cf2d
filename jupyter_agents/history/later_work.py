"""Finds later turns and restores that rest on a change, although a merge would not notice.

A merge sees only contents. Where later work wrote the same lines and they happen to read as before,
taking the change back would take that work back too, with no mark to say so.
"""

from collections.abc import Container, Iterator
from contextlib import suppress

from . import marks, segments, shares
from .blobs import Damaged
from .ledger import Activity, Ledger
from .merge import Clash, Lacking, Merger
from .shares import Pair, Share


def rests_on(
    ledger: Ledger, merger: Merger, share: Share, change: Pair, apart_from: Container[int]
) -> bool:
    """Whether work that still stands has changed the lines that `change` would take back."""
    after, target = change
    if not after.type == target.type == "file" or after.content == target.content:
        return False
    for later in _standing(ledger, share, apart_from):
        with suppress(Lacking, Damaged):
            before, left = later.sides(merger)[0], later.standing(merger)
            if before.type == left.type == "file":
                try:
                    without = merger.revert(before, after, target)
                except Clash:
                    continue
                try:
                    again = merger.revert(merger.revert(left, before, without), without, before)
                except Clash:
                    return True
                if not merger.reads_alike(again, left):
                    return True
    return False


def _standing(ledger: Ledger, share: Share, apart_from: Container[int]) -> Iterator[Share]:
    last = share.runs[-1].last
    if last.until is None:
        return
    since = "id IN (SELECT activity FROM versions WHERE path = ? AND id > ?)"
    found = ledger.activities(f"{since} AND kind IN ('turn', 'restore')", last.path, last.id)
    activities = [
        each
        for each in found
        if each.id not in apart_from and not _cancels_out(ledger, each, share)
    ]
    undone = marks.undone(ledger, activities) if activities else {}
    runs = segments.by_path(ledger, activities, last.path).get(last.path, [])
    pending = [r for r in runs if r.sure and r.last.id > last.id and not marks.covers(undone, r)]
    yield from shares.of(pending, undone)


def _cancels_out(ledger: Ledger, activity: Activity, share: Share) -> bool:
    """A restore of only the share itself, or of later work, shows in the marks of those."""
    if activity.kind != "restore":
        return False
    query = "SELECT min(activity) FROM undone WHERE restore = ? AND path = ?"
    while activity.kind == "restore" and activity.id > share.activity:
        first = ledger.value(query, activity.id, share.runs[0].last.path)
        if first is None:
            return True  # It is a person's own work, which the merge looks after.
        activity = ledger.activity(first)
    return activity.id >= share.activity or ledger.activity(share.activity).kind == "turn"
