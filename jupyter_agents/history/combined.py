"""What one turn, or several, did to a file, as one diff whose parts lead to each turn's own."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from . import marks, overlaps, segments, shares
from .blobs import Damaged
from .marks import WHOLE, Parts
from .merge import Clash, Lacking, Merger
from .overlaps import Groups, Piece
from .recorder import Recorder
from .records import Mark
from .segments import Segment
from .shares import Share
from .states import State


class Combined:
    """A turn that was undone whole is left out, and so is what was undone before a later turn."""

    def __init__(self, recorder: Recorder, runs: Sequence[Segment], undone: Parts) -> None:
        self.path, self._ledger, self._undone = runs[0].last.path, recorder.ledger, undone
        self.merger = Merger(recorder.blobs, self.path)
        self._all = shares.of(runs, undone)
        self._shares = [share for share in self._all if not self._left_out(share)] or self._all
        self.runs = [run for share in self._shares for run in share.runs]

    @property
    def sides(self) -> tuple[State, State]:
        if len(self._shares) > 1 and any(self._marks(share) for share in self._all):
            before, after, _ = self._composed
            return before, after
        return segments.net(self.merger, self.runs)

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
        if parts and all(self._is(self._undone, piece) for piece in others):
            # With the last part go the changes that cancel out, and so show nowhere.
            return {s.activity: self.merger.parts(*s.sides(self.merger)) for s in self._shares}
        found: dict[int, set[str]] = {}
        for activity, id in chosen:
            found.setdefault(activity, set()).add(id)
        return found

    def mark(self, table: Parts) -> Mark | None:
        """What is marked in `table`, which is either of undone parts or of kept ones."""
        if len(self._shares) == 1:
            return marks.mark(table, self.runs)
        judged = [marks.covers(table, run) for run in self.runs]
        gone = [marks.covers(self._undone, run) for run in self.runs]
        if not any((run.activity, self.path) in table for run in self.runs):
            return None
        by = {
            part: max(self._by(table, piece) for piece in pieces)
            for part, (_, pieces) in self._groups.items()
            if any(self._is(table, piece) for piece in pieces)
            and all(self._is(table, piece) or self._is(self._undone, piece) for piece in pieces)
        }
        if any(judged) and all(map(max, judged, gone)):
            whole = max(self._by(table, (run.activity, WHOLE)) for run in self.runs)
            return Mark(self.path, True, [], marks.restores(by | {WHOLE: whole}))
        return Mark(self.path, False, sorted(by), marks.restores(by)) if by else None

    def _marks(self, share: Share) -> dict[str, int]:
        return self._undone.get((share.activity, self.path), {})

    def _left_out(self, share: Share) -> bool:
        whole = all(marks.covers(self._undone, run) for run in share.runs)
        return whole and not self._recently_undone(share)

    def _recently_undone(self, share: Share) -> set[str]:
        last = self._all[-1].activity
        return {id for id in share.undone if self._marks(share)[id] > last}

    def _by(self, table: Parts, piece: Piece) -> int:
        marked = table.get((piece[0], self.path), {})
        return marked.get(piece[1]) or marked.get(WHOLE) or 0

    def _is(self, table: Parts, piece: Piece) -> bool:
        marked = table.get((piece[0], self.path), {})
        return piece[1] in marked or WHOLE in marked

    @cached_property
    def _groups(self) -> Groups:
        if any(self._marks(share) for share in self._all):
            return self._composed[2]
        return self._grouped(*self.sides, set())

    @cached_property
    def _composed(self) -> tuple[State, State, Groups]:
        """From the file as the turns and their undos left it, so that it agrees with the disk."""
        merger, net = self.merger, segments.net(self.merger, self.runs)
        if all(marks.covers(self._undone, run) and not share.undone
               for share in self._shares for run in share.runs):  # fmt: skip
            return *net, {}
        try:
            before = left = self._as_left()
            for share in reversed(self._shares):
                if not all(marks.covers(self._undone, run) for run in share.runs):
                    before = merger.force(before, share.standing(merger), share.sides(merger)[0])
            shown = {(s.activity, id) for s in self._shares for id in self._recently_undone(s)}
            while True:
                after = self._put_back(left, shown)
                groups = self._grouped(before, after, shown)
                # A part is either rejected or open, so one that would be both shows what stands.
                mixed = {p for _, some in groups.values() if some - shown for p in some & shown}
                if not mixed:
                    return (*net, {}) if before.same(after) and shown else (before, after, groups)
                shown -= mixed
        except (Lacking, Damaged):
            return *net, {}

    def _as_left(self) -> State:
        last = self._all[-1].runs[-1].last
        related = {share.activity for share in self._all}
        for restore, activity in self._ledger.db.execute(
            "SELECT restore, activity FROM activities a CROSS JOIN undone ON restore = a.id"
            " WHERE a.id > ? AND path = ? ORDER BY restore",
            (self._all[0].activity, self.path),
        ):
            related |= {restore} if activity in related else set()
        later = self._ledger.rows("path = ? AND id > ? ORDER BY id DESC", self.path, last.id)
        return next((row for row in later if row.activity in related), last).state

    def _put_back(self, state: State, shown: set[Piece]) -> State:
        """With these undone pieces in it again, so that they can be shown as rejected."""
        merger = self.merger
        for share in self._shares:
            if ids := {id for activity, id in shown if activity == share.activity}:
                before, after = share.sides(merger)
                fuller = merger.take_back(before, after, share.undone - ids)
                whole = all(marks.covers(self._undone, run) for run in share.runs)
                with suppress(Clash):
                    state = merger.revert(
                        state, before if whole else share.standing(merger), fuller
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
                lambda piece: piece in shown or not self._is(self._undone, piece),
            )
        return {}
