"""Many turns' changes and diffs at once, each turn by itself, for a page that tells of them all."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..observe.index import Index
from ..records import FileChange
from . import diffs, review, review_marks
from .diffs import Pair

MOST_DIFFS = 200  # of one turn
_ROOM = 32 << 20  # bytes of contents, after which the caller has to ask again


class Account(NamedTuple):
    changes: list[FileChange]  # with no counts of lines
    pairs: dict[str, Pair]


def of_each(index: Index, turns: Sequence[str], shows: Callable[[str], bool]) -> list[Account]:
    """For the first of these turns, as many as there is room for. Only what it `shows` has a pair.

    The marks are read once, since those of each turn take all later restores to work out.
    """
    store = index.store
    known = {turn: activity for turn in turns if (activity := store.activities.turn(turn))}
    undone = review_marks.undone(store, list(known.values())) if known else {}
    found, room = [], _ROOM
    for turn in turns:
        own = [known[turn]] if turn in known else []
        listed = review.with_views(index, own, undone, counting=False)
        views = [view for change, view in listed if view and shows(change.path)][:MOST_DIFFS]
        pairs = {view.path: diffs.of_view(view) for view in views}
        found.append(Account([change for change, _ in listed], pairs))
        room -= sum(len(side) for pair in pairs.values() for side in pair.contents)
        if room < 0:
            break
    return found
