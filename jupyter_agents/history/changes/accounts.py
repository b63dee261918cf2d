"""Many turns' changes and diffs at once, each turn by itself, for a page that tells of them all."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..observe.index import Index
from ..records import FileChange
from ..store.rows import Activity
from . import diffs, review, review_marks
from .combined import Combined
from .diffs import Pair
from .review_marks import Marked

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
        found.append(
            account := _of_turn(index, [known[turn]] if turn in known else [], undone, shows)
        )
        room -= sum(len(side) for pair in account.pairs.values() for side in pair.contents)
        if room < 0:
            break
    return found


def _of_turn(
    index: Index, own: list[Activity], undone: Marked, shows: Callable[[str], bool]
) -> Account:
    pairs: dict[str, Pair] = {}

    def compare(view: Combined) -> None:
        if len(pairs) < MOST_DIFFS and shows(view.path):
            pairs[view.path] = diffs.of_view(index.store, view)

    return Account(review.of_activities(index, own, undone, False, compare), pairs)
