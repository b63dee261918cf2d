"""What one turn, or several, did to a file, as one diff whose parts lead to each turn's own."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from ...core.errors import Conflict
from ..records import Mark
from ..store import Store
from ..store.blobs import Damaged
from ..store.states import State
from . import overlaps, review_marks, segments, shares
from .merge import Clash, Lacking, Merger
from .overlaps import Groups, Piece
from .review_marks import WHOLE, Marked
from .segments import Segment
from .shares import Share


class Combined:
    """A part is a hunk or cell of the combined diff, and a piece is one of a single turn.

    A turn that was undone whole is left out, and so is what was undone before a later turn.
    """

    def __init__(self, store: Store, runs: Sequence[Segment], undone: Marked) -> None:
        self.path, self._store, self._undone = runs[0].last.path, store, undone
        every = shares.of(runs, undone)
        if len(every) == 1:
            self._shares, self._last, self.runs = every, every[0].activity, every[0].runs
            return
        in_part = [share for share in every if share.undone or not self._gone(share)]
        self._last = (in_part or every)[-1].activity
        self._shares = [
            s for s in in_part if self._recently_undone(s) or not self._gone(s)
        ] or every
        self.runs = [run for share in self._shares for run in share.runs]

    @cached_property
    def merger(self) -> Merger:
        return Merger(self._store.blobs, self.path)

    @property
    def sides(self) -> tuple[State, State]:
        if len(self.runs) == 1:
            return self.runs[0].before, self.runs[0].after
        if len(self._shares) == 1:
            return segments.net(self.merger, self.runs)
        return self._composed[:2]

    @property
    def joined(self) -> dict[str, str]:
        """The part that each hunk belongs to. Hunks that can only go together are one part."""
        groups = self._groups if len(self._shares) > 1 else {}
        return {hunk: part for part, (hunks, _) in groups.items() for hunk in hunks}

    def pieces(self, parts: set[str]) -> dict[int, set[str]]:
        """These parts of the diff, as each activity's own."""
        if len(self._shares) == 1:
            return {self._shares[0].activity: parts}
        if not parts <= self._groups.keys():
            raise shares.no_such_part(self.path)
        chosen = {piece for part in parts for piece in self._groups[part][1]}
        others = (piece for _, some in self._groups.values() for piece in some - chosen)
        if parts and all(self._is_marked(self._undone, piece) for piece in others):
            # With the last part go the changes that cancel out, and so show nowhere.
            return {s.activity: self.merger.parts(*s.sides(self.merger)) for s in self._shares}
        found: dict[int, set[str]] = {}
        for activity, id in chosen:
            found.setdefault(activity, set()).add(id)
        return found

    def to_undo(self, parts: set[str]) -> dict[int, set[str]]:
        """As `pieces`, having made sure that undoing those does just what the diff shows."""
        found, merger = self.pieces(parts), self.merger
        if len(self._shares) > 1:
            before, after, shown = self._composed
            gone = {h for hunks, some in self._groups.values() if some <= shown for h in hunks}
            chosen = {hunk for part in parts for hunk in self._groups[part][0]}
            state = merger.take_back(before, after, gone)
            for share in reversed(self._shares):
                if share.activity in found and not self._gone(share):
                    for change in share.reversal(merger, found[share.activity])[0]:
                        state = merger.force(state, *change)
            if not merger.reads_alike(state, merger.take_back(before, after, gone | chosen)):
                raise Conflict(
                    f"That part of {self.path} cannot be told apart from its neighbours here. "
                    "Reject it in the review of its own turn."
                )
        return found

    def mark(self, table: Marked) -> Mark | None:
        """What is marked in `table`, which is either of undone parts or of kept ones."""
        if len(self._shares) == 1:
            return review_marks.mark(table, self.runs)
        judged = [review_marks.covers(table, run) for run in self.runs]
        gone = [review_marks.covers(self._undone, run) for run in self.runs]
        if not any((run.activity, self.path) in table for run in self.runs):
            return None
        by = {
            part: max(self._marked_by(table, piece) for piece in pieces)
            for part, (_, pieces) in self._groups.items()
            if any(self._is_marked(table, piece) for piece in pieces)
            and all(
                self._is_marked(table, piece) or self._is_marked(self._undone, piece)
                for piece in pieces
            )
        }
        if any(judged) and all(map(max, judged, gone)):
            whole = max(self._marked_by(table, (run.activity, WHOLE)) for run in self.runs)
            return Mark(self.path, True, [], review_marks.restore_ids(by | {WHOLE: whole}))
        return Mark(self.path, False, sorted(by), review_marks.restore_ids(by)) if by else None

    def _gone(self, share: Share) -> bool:
        return all(review_marks.covers(self._undone, run) for run in share.runs)

    def _recently_undone(self, share: Share) -> set[str]:
        return {
            id
            for id in share.undone
            if self._marked_by(self._undone, (share.activity, id)) > self._last
        }

    def _marked_by(self, table: Marked, piece: Piece) -> int:
        marked = table.get((piece[0], self.path), {})
        return marked.get(piece[1]) or marked.get(WHOLE) or 0

    def _is_marked(self, table: Marked, piece: Piece) -> bool:
        marked = table.get((piece[0], self.path), {})
        return piece[1] in marked or WHOLE in marked

    @cached_property
    def _groups(self) -> dict[str, tuple[list[str], set[Piece]]]:
        """The hunks and the pieces of each part."""
        found = self._grouped(*self._composed)
        return {hunks[0]: (hunks, pieces) for hunks, pieces in found if hunks and pieces}

    @cached_property
    def _composed(self) -> tuple[State, State, set[Piece]]:
        """Both sides, and the undone pieces that the later one is shown with.

        They come from the file as the turns and their undos left it, so they agree with the disk.
        """
        merger = self.merger
        shown = {(s.activity, id) for s in self._shares for id in self._recently_undone(s)}
        with suppress(Lacking, Damaged):
            before = after = left = self._as_left()
            for share in reversed(self._shares):
                if self._gone(share):
                    continue
                changes, _ = share.reversal(merger, None)
                for change in changes:
                    before = merger.force(before, *change)
            while shown:
                after = self._put_back(left, shown)
                # A part is either rejected or open, so one that would be both shows what stands.
                groups = self._grouped(before, after, shown)
                if not (mixed := {p for _, some in groups if some - shown for p in some & shown}):
                    break
                shown, after = shown - mixed, left
            if not (before.same(after) and all(map(self._gone, self._shares))):
                return before, after, shown
        return *segments.net(merger, self.runs), shown

    def _as_left(self) -> State:
        last = self.runs[-1].last
        return (self._store.past.last_restored_after(last) or last).state

    def _put_back(self, state: State, shown: set[Piece]) -> State:
        """`state` with these undone pieces again, so that they can be shown as rejected."""
        merger = self.merger
        for share in self._shares:
            if ids := {id for activity, id in shown if activity == share.activity}:
                before, after = share.sides(merger)
                fuller = merger.take_back(before, after, share.undone - ids)
                with suppress(Clash):
                    state = merger.revert(
                        state, before if self._gone(share) else share.standing(merger), fuller
                    )
                    continue
                shown -= {(share.activity, id) for id in ids}
        return state

    def _grouped(self, before: State, after: State, shown: set[Piece]) -> Groups:
        sides = {share.activity: share.sides(self.merger) for share in self._shares}
        with suppress(Lacking, Damaged):
            return overlaps.groups(
                self.merger,
                (before, after),
                sides,
                lambda piece: piece in shown or not self._is_marked(self._undone, piece),
            )
        return []
