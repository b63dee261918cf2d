"""Finds later turns and restores that rest on a change, although a merge would not notice.

A merge sees only contents. Where later work wrote the same lines and they happen to read as before,
taking the change back would take that work back too, with no mark to say so.
"""

from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cache

from ...content import lines, notebooks
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import Activity
from ..store.states import State
from . import review_marks, segments, shares
from .merge import Clash, Lacking, Merger
from .shares import Pair, Share


class LaterWork:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._touched: dict[tuple[int, ...], set[int] | None] = {}  # by a share's versions

    def rests_on(
        self, merger: Merger, share: Share, change: Pair, apart_from: Container[int]
    ) -> bool:
        """Whether work that still stands has changed the lines that `change` would take back."""
        after, target = change
        if not after.type == target.type == "file" or after.content == target.content:
            return False
        own = cache(lambda: _lines_touched(merger, target, after))
        for later in _standing(self._store, share, apart_from):
            with suppress(Lacking, Damaged):
                if (key := tuple(run.last.id for run in later.runs)) not in self._touched:
                    self._touched[key] = _lines_touched(merger, *later.sides(merger))
                theirs, ours = self._touched[key], own()
                # Merging each pair of changes would take minutes in a file with hundreds.
                unrelated = theirs is not None and ours is not None and theirs.isdisjoint(ours)
                if not unrelated and _rewrites(merger, later, change):
                    return True
        return False


def _lines_touched(merger: Merger, before: State, after: State) -> set[int] | None:
    """The hashes of the lines that went or came. None where there are no lines to compare."""
    match merger.divide(before, after):
        case ("cells", old, new):
            compared = notebooks.compare(merger.notebook(old).cells, merger.notebook(new).cells)
            cells = (c for d in compared if d.status != "unchanged" for c in (d.before, d.after))
            return {hash(line) for c in cells if c for line in notebooks.source(c).split("\n")}
        case ("lines", old, new):
            was, now = lines.split(old), lines.split(new)
            edited = (
                was[e.start : e.end] + now[e.new_start : e.new_end] for e in lines.edits(was, now)
            )
            return {hash(line.rstrip(b"\r\n")) for some in edited for line in some}
    return None


def _rewrites(merger: Merger, later: Share, change: Pair) -> bool:
    before, left = later.sides(merger)[0], later.standing(merger)
    if not before.type == left.type == "file":
        return False
    try:
        without = merger.revert(before, *change)
    except Clash:
        return False
    try:
        again = merger.revert(merger.revert(left, before, without), without, before)
    except Clash:
        return True
    return not merger.reads_alike(again, left)


def _standing(store: Store, share: Share, apart_from: Container[int]) -> Iterator[Share]:
    last = share.runs[-1].last
    if last.until is None:
        return
    activities = [
        each
        for each in store.activities.wrote_after(last)
        if each.id not in apart_from and not _cancels_out(store, each, share)
    ]
    activities = _without_round_trips(store, activities, share)
    undone = review_marks.undone(store, activities) if activities else {}
    runs = segments.of_path(store, activities, last.path)
    pending = [
        r for r in runs if r.sure and r.last.id > last.id and not review_marks.covers(undone, r)
    ]
    yield from shares.of(pending, undone)


def _without_round_trips(store: Store, later: list[Activity], share: Share) -> list[Activity]:
    """Leave out the restores that redid a turn and undid it again, as going to and fro between two
    rewinds does. That turn stood undone at the share's time, and does so now."""
    path = share.runs[0].last.path
    turns = {each.id: _turn_behind(store, each, path) for each in later if each.kind == "restore"}
    back_again = {
        turn.id
        for each in later
        if each.action == "redo" and each.target and each.target < share.activity
        if (turn := turns[each.id])
        if review_marks.WHOLE in review_marks.undone(store, [turn]).get((turn.id, path), ())
    }
    return [each for each in later if not ((turn := turns.get(each.id)) and turn.id in back_again)]


def _turn_behind(store: Store, restore: Activity, path: str) -> Activity | None:
    """The first turn whose change of this path the restore undid or redid."""
    activity = restore
    while activity.kind == "restore":
        if (first := store.marks.first_undone_by(activity.id, path)) is None:
            return None
        activity = store.activities.get(first)
    return activity


def _cancels_out(store: Store, activity: Activity, share: Share) -> bool:
    """A restore of only the share itself, or of later work, shows in the marks of those."""
    if activity.kind != "restore":
        return False
    while activity.kind == "restore" and activity.id > share.activity:
        first = store.marks.first_undone_by(activity.id, share.runs[0].last.path)
        if first is None:
            return True  # The restore is a person's own work, which the merge looks after.
        activity = store.activities.get(first)
    return activity.id >= share.activity or store.activities.get(share.activity).kind == "turn"
