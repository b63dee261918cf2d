"""One activity's share of a file's changes, and what taking back all or some of it means.

Marks are only ever stored for a share's own hunks and cells, so every view reads the same ones.
"""

from collections.abc import Sequence

from msgspec import Struct

from ...core.errors import Invalid
from ..store.states import State
from . import review_marks, segments
from .merge import Merger
from .review_marks import WHOLE, Marked
from .segments import Segment

Pair = tuple[State, State]  # a change to take back: what it left, and what it found


class Share(Struct, gc=False):
    runs: list[Segment]
    undone: set[str]  # the ids of the hunks or cells that stand undone

    @property
    def activity(self) -> int:
        return self.runs[0].activity

    def sides(self, merger: Merger) -> tuple[State, State]:
        return segments.net(merger, self.runs)

    def standing(self, merger: Merger) -> State:
        """What the activity left, less the parts that have been undone."""
        before, after = self.sides(merger)
        return merger.take_back(before, after, self.undone)

    def reversal(
        self, merger: Merger, wanted: set[str] | None, mark: str = WHOLE
    ) -> tuple[list[Pair], list[str]]:
        """What to take back for the `wanted` parts, or for all, and the marks that this earns."""
        if wanted is None and not self.undone:
            return [(run.after, run.before) for run in reversed(self.runs)], [mark]
        before, after = self.sides(merger)
        every = merger.parts(before, after)
        if wanted is not None and not wanted <= every | self.undone:
            raise no_such_part(self.runs[0].last.path)
        # From what earlier partial undos left, so that an untouched file needs no merge.
        base, already = self.standing(merger), self.undone & every
        if wanted is None or (wanted and every <= wanted | already):
            return [(base, before)], [
                *sorted(every - already),
                review_marks.conditional_mark(mark, already),
            ]
        target = merger.take_back(before, after, already | wanted)
        return [(base, target)], sorted(wanted - already)


def of(runs: Sequence[Segment], undone: Marked) -> list[Share]:
    """Oldest first."""
    grouped: dict[int, list[Segment]] = {}
    for run in runs:
        grouped.setdefault(run.activity, []).append(run)
    return [Share(own, review_marks.ids(undone, own)) for own in grouped.values()]


def no_such_part(path: str) -> Invalid:
    return Invalid(f"{path} has no such hunk or cell. Load its diff again.")
