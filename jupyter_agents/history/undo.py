"""Undo: take back what turns or a restore did, and keep everything that has happened since."""

from collections.abc import Sequence

from msgspec import Struct

from ..core.errors import Conflict, Invalid
from ..core.records import Person
from . import marks, names, restores, segments
from .blobs import Damaged
from .ledger import Activity, Ledger
from .marks import SURE, WHOLE
from .merge import Clash, Lacking, Merger
from .plan import Plan, Undone
from .recorder import Recorder
from .records import Outcome
from .segments import Segment
from .states import State

AMBIGUOUS = "It is ambiguous who changed it, as something else may have been at work too."
UNCHANGED = "There is no change of it to undo here."
ALREADY = "It has already been undone."


class Choice(Struct, frozen=True):
    paths: list[str] | None = None
    parts: dict[str, set[str]] | None = None
    also: list[str] = []


def undo_turns(
    recorder: Recorder, turns: Sequence[str], person: Person, choice: Choice, preview: bool
) -> Outcome:
    with restores.planning(recorder) as plan:
        activities = ended(recorder.ledger, turns)
        _plan(plan, activities, choice)
        for activity in activities:
            if activity.label:
                plan.warn("A turn ran without a checkpoint, so its changes are not certain.")
        share = "" if choice.paths is None and choice.parts is None else "part of "
        label = f"Undid {share}{'a turn' if len(activities) == 1 else f'{len(activities)} turns'}"
        return restores.carry_out(plan, person, "undo", label, preview, activities[0].start)


def undo_restore(recorder: Recorder, id: str, person: Person, preview: bool) -> Outcome:
    ledger = recorder.ledger
    restore = ledger.find(id, "restore")
    with restores.planning(recorder) as plan:
        changed = _plan(plan, [restore], Choice())
        marked = ledger.db.execute("SELECT path FROM undone WHERE restore = ?", (restore.id,))
        plan.undoes += [(restore.id, path, WHOLE) for (path,) in marked if path not in changed]
        if restore.action in ("undo", "resolve"):
            return restores.carry_out(
                plan, person, "redo", "Redid what was undone", preview, restore.start, restore.id
            )
        return restores.carry_out(
            plan, person, "undo", "Undid a restore", preview, restore.start, restore.id
        )


def ended(ledger: Ledger, turns: Sequence[str]) -> list[Activity]:
    activities = ledger.turns(turns)
    if not activities:
        raise Invalid("Name at least one turn.")
    if any(activity.finish is None for activity in activities):
        raise Conflict("That turn is still running. Stop it, or wait for it to end.")
    return activities


def present_path(ledger: Ledger, runs: Sequence[Segment]) -> str:
    """Where the edited file is now: someone may have renamed it since."""
    path, newest = runs[-1].last.path, runs[-1].last.id
    if not (runs[0].before.type and runs[-1].after.type):
        return path
    while (head := ledger.head(path)) and not head.state.type and head.id > newest:
        moved = ledger.first("origin = ?", head.parent)
        if moved is None:
            break
        path, newest = moved.path, moved.id
    return path if head and head.state.type else runs[-1].last.path


def _plan(plan: Plan, activities: list[Activity], choice: Choice) -> dict[str, list[Segment]]:
    recorder = plan.recorder
    changed = segments.by_path(recorder.ledger, activities)
    listed = segments.listed(recorder, changed)
    undone = marks.undone(recorder.ledger, activities)
    parts = choice.parts or {}
    named = {*(choice.paths or ()), *choice.also}
    named |= _moved_from(recorder.ledger, changed, named)
    everything = choice.paths is None and choice.parts is None
    for path, runs in changed.items():
        chosen = names.among(path, named)
        pending = [run for run in runs if not marks.covers(undone, run)]
        if runs[0].before.type is None and runs[-1].after.type == "folder":
            plan.if_emptied[path] = _undoes(runs, [WHOLE])
        if not (everything or chosen or path in parts):
            continue
        if runs[0].before.type is None and recorder.tree.hides(path):
            continue
        taken = [run for run in pending if run.sure or chosen or path in parts]
        doubtful = len(taken) < len(pending)
        if path in listed and (doubtful or not pending):
            plan.skip(path, AMBIGUOUS if doubtful else ALREADY, ambiguous=doubtful)
        if not taken:
            continue
        source = None if chosen else recorder.ledger.row(taken[0].origin)
        leaving = changed.get(source.path, ()) if source else ()
        if source and not all(marks.covers(undone, run) for run in leaving):
            plan.moved_from[path] = source.path
        try:
            wanted = None if chosen else parts.get(path)
            _take_back(plan, taken, marks.ids(undone, taken), wanted, SURE if doubtful else WHOLE)
        except Clash as clash:
            if not doubtful:
                plan.conflict(path, str(clash))
        except (Lacking, Damaged) as error:
            plan.skip(path, str(error))
    known = changed.keys() | names.folders_of(changed) | {""}
    for path in sorted((named | parts.keys()) - known):
        plan.skip(path, UNCHANGED)
    return changed


def _moved_from(ledger: Ledger, changed: dict[str, list[Segment]], named: set[str]) -> set[str]:
    """Choosing where a file was moved to means moving it back, not just removing it."""
    chosen = (runs[0] for path, runs in changed.items() if named and names.among(path, named))
    sources = {row.path for run in chosen if (row := ledger.row(run.origin))}
    return {path for path in sources if path in changed and not changed[path][-1].after.type}


def _take_back(
    plan: Plan, runs: list[Segment], already: set[str], wanted: set[str] | None, mark: str
) -> None:
    path = present_path(plan.recorder.ledger, runs)
    if path in plan.steps:
        raise Clash(f"It has been renamed to {path} since.")
    merger = Merger(plan.recorder.blobs, path)
    state, new_marks = plan.current(path), [mark]
    if state.type == "repository" or runs[0].before.type == "repository":
        state = runs[0].before  # A unit: it comes back whole, or not at all.
    elif already or wanted is not None:
        state, new_marks = _take_parts(merger, state, runs, already, wanted, mark)
    else:
        for run in reversed(runs):
            state = merger.revert(state, run.after, run.before)
    plan.want(path, state, _undoes(runs, new_marks), merged=merger.keep(state))


def _take_parts(
    merger: Merger,
    current: State,
    runs: list[Segment],
    already: set[str],
    wanted: set[str] | None,
    mark: str,
) -> tuple[State, list[str]]:
    """Start from what earlier partial undos left, so that an untouched file needs no merge."""
    before, after = segments.net(merger, runs)
    every = merger.parts(before, after)
    if wanted is not None and not wanted <= every | already:
        raise Invalid(f"{runs[0].last.path} has no such hunk or cell. Load its diff again.")
    base = merger.take_back(before, after, already & every)
    if wanted is None or (wanted and every <= wanted | already):
        done = [*sorted(every - already), marks.provided(mark, already & every)]
        return merger.revert(current, base, before), done
    target = merger.take_back(before, after, (already | wanted) & every)
    return merger.revert(current, base, target), sorted(wanted - already)


def _undoes(runs: Sequence[Segment], parts: Sequence[str]) -> list[Undone]:
    return [(run.activity, run.last.path, part) for run in runs for part in parts]
