"""Which versions belong to a turn or a restore, as unbroken runs for each path."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ...core import names
from ..observe.recorder import Recorder
from ..records import Certainty
from ..store.blobs import Damaged
from ..store.ledger import Activity, Ledger, Row, state_of, under
from ..store.states import BY_DESIGN, Stamp, State
from .merge import Clash, Lacking, Merger

_STRENGTH: list[Certainty | None] = ["ambiguous", "inferred", "exact"]


class Segment(Struct):
    """One activity's versions of a path, with nobody else's between them."""

    activity: int
    span: tuple[int, int]  # the activity's start and finish
    certainty: Certainty
    parent: Row | None
    last: Row
    moved: bool  # One of its versions came from another path.
    cause: str | None  # why it is not certain

    @property
    def before(self) -> State:
        return state_of(self.parent)

    @property
    def stamp_before(self) -> Stamp | None:
        return self.parent.stamp if self.parent else None

    @property
    def after(self) -> State:
        return self.last.state

    @property
    def sure(self) -> bool:
        return self.certainty != "ambiguous"


def weakest(certainties: Iterable[Certainty]) -> Certainty:
    return min(certainties, key=_STRENGTH.index)


def cause(runs: Sequence[Segment]) -> str | None:
    """Why the least certain of these is not certain."""
    return min(runs, key=lambda run: _STRENGTH.index(run.certainty)).cause


def by_path(
    ledger: Ledger, activities: Sequence[Activity], path: str | None = None
) -> dict[str, list[Segment]]:
    """Oldest first. An ambiguous version belongs to every turn that was open at the time."""
    only, args = ("AND path = ?", (path,)) if path is not None else ("", ())
    owned: dict[int, tuple[Row, int]] = {}
    spans = {a.id: (a.start, ledger.last if a.finish is None else a.finish) for a in activities}
    for activity in activities:
        if activity.kind == "turn":
            where = "id > ? AND id <= ? AND (activity = ? OR certainty = 'ambiguous')"
            rows = ledger.rows(f"{where} {only}", *spans[activity.id], activity.id, *args)
        else:
            rows = ledger.rows(f"activity = ? AND activity != 0 {only}", activity.id, *args)
        owned |= {row.id: (row, activity.id) for row in rows}
    wanted = [row.parent for row, _ in owned.values() if row.parent]
    parents: dict[int | None, Row] = {row.id: row for row in ledger.each("id IN", wanted)}
    found: dict[str, list[Segment]] = {}
    for _, (row, owner) in sorted(owned.items()):
        certainty, runs = row.certainty or "ambiguous", found.setdefault(row.path, [])
        run = runs[-1] if runs and runs[-1].last.id == row.parent else None
        if run and run.activity == owner and run.sure == (certainty != "ambiguous"):
            run.last, run.certainty = row, weakest([run.certainty, certainty])
            run.moved, run.cause = run.moved or bool(row.origin), row.cause or run.cause
        else:
            parent = parents.get(row.parent)
            runs.append(
                Segment(owner, spans[owner], certainty, parent, row, bool(row.origin), row.cause)
            )
    for runs in found.values():
        runs[:] = [run for run in runs if not _idle(run)]
    return {path: runs for path, runs in found.items() if runs}


def _idle(run: Segment) -> bool:
    """It came and went, or was changed and changed back."""
    return run.before.same(run.after)


def listed(recorder: Recorder, changed: dict[str, list[Segment]]) -> dict[str, list[Segment]]:
    """What a person wants listed: not the folders that merely came or went with their files."""
    shown = {path: runs for path, runs in sorted(changed.items()) if covered(recorder, runs)}
    holders = names.folders_of(shown)

    def implied(path: str, runs: list[Segment]) -> bool:
        if {runs[0].before.type, runs[-1].after.type} != {"folder", None}:
            return False
        if path in holders:
            return True
        where, args = under(path)
        moment = runs[0].span[0] if runs[0].before.type else runs[-1].span[1]
        return any(row.path != path for row in recorder.ledger.all_at(moment, where, *args))

    return {path: runs for path, runs in shown.items() if not implied(path, runs)}


def covered(recorder: Recorder, runs: Sequence[Segment]) -> bool:
    """False for an environment or the like, and for what was seen of one as it was being made."""
    before, after = runs[0].before, runs[-1].after
    if before.type is None and recorder.tree.hides(runs[0].last.path):
        return False
    present = [state for state in (before, after) if state.type]
    return not (present and all(state.gap in BY_DESIGN for state in present))


def net(merger: Merger, runs: Sequence[Segment]) -> tuple[State, State]:
    """Before and after, with other people's edits in between counted on both sides."""
    if len(runs) == 1:
        return runs[0].before, runs[0].after
    state = after = runs[-1].after
    try:
        for run in reversed(runs):
            state = merger.revert(state, run.after, run.before)
    except (Clash, Lacking, Damaged):
        state = runs[0].before
    return state, after
