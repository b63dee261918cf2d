"""Undo: take back what turns or a restore did, and keep everything that has happened since."""

import os
from collections.abc import Sequence

from msgspec import Struct

from ...core import disk, names
from ...core.errors import Conflict, Invalid
from ..changes import places, review_marks, segments, shares, uncovered
from ..changes.combined import Combined
from ..changes.merge import Lacking, Merger
from ..changes.review_marks import SURE, WHOLE, Marked
from ..changes.segments import Segment
from ..observe.recorder import Recorder
from ..records import Outcome, RestoreKind
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import Activity
from ..store.states import ABSENT
from ..store.uncovered import Uncovered
from . import restores
from .plan import Plan
from .restores import Order
from .reverting import Job, Reverter
from .uncovered import moves, take_back

AMBIGUOUS = "It is ambiguous who changed it."
UNCHANGED = "There is no change of it to undo here."
ALREADY = "It has already been undone."


class Choice(Struct, frozen=True):
    paths: list[str] | None = None
    parts: dict[str, set[str]] | None = None
    also: list[str] = []
    spare_kept: bool = False  # to leave whatever has been marked as kept


def undo_turns(recorder: Recorder, turns: Sequence[str], choice: Choice, order: Order) -> Outcome:
    with restores.planning(recorder, order) as plan:
        activities = ended(recorder.store, turns)
        _plan(recorder, plan, activities, choice)
        for activity in activities:
            if activity.label:
                plan.warn("A turn ran without a checkpoint, so its changes are not certain.")
        all_of_it = choice.paths is None and choice.parts is None
        share = "" if all_of_it and not (choice.spare_kept or order.without) else "part of "
        label = f"Undid {share}{'a turn' if len(activities) == 1 else f'{len(activities)} turns'}"
        return restores.carry_out(recorder, plan, order, "undo", label, activities[0].whole_at)


def plan_undo(recorder: Recorder, plan: Plan, turns: Sequence[str]) -> None:
    """For a restore that goes on to put something else in their place."""
    _plan(recorder, plan, ended(recorder.store, turns), Choice())


def undo_restore(recorder: Recorder, id: str, order: Order) -> Outcome:
    store = recorder.store
    restore = store.activities.find(id, "restore")
    with restores.planning(recorder, order) as plan:
        changed = _plan(recorder, plan, [restore], Choice())
        # A restore also marks paths that it did not have to write.
        for path in store.marks.paths_undone_by(restore.id):
            if path not in changed and not plan.leaves(path):
                plan.undoes.append((restore.id, path, WHOLE))
        action = opposite(restore)
        label = "Redid what was undone" if action == "redo" else "Undid a restore"
        return restores.carry_out(recorder, plan, order, action, label, restore.start, restore.id)


def opposite(restore: Activity) -> RestoreKind:
    return "redo" if restore.action in ("undo", "resolve") else "undo"


def ended(store: Store, turns: Sequence[str]) -> list[Activity]:
    activities = store.activities.turns(turns)
    if not activities:
        raise Invalid("Name at least one turn.")
    if any(activity.finish is None for activity in activities):
        raise Conflict("That turn is still running. Stop it, or wait for it to end.")
    return activities


def _plan(recorder: Recorder, plan: Plan, activities: list[Activity], choice: Choice) -> set[str]:
    """Returns the paths that the activities changed."""
    store = recorder.store
    changed = dict(sorted(segments.each(store, activities), key=lambda of: of[1][0].first))
    _require_project(recorder, changed)
    listed = {path for path, _ in segments.listed(recorder.index, changed.items())}
    undone, kept = review_marks.undone(store, activities), review_marks.kept(store, activities)
    parts = choice.parts or {}
    named = {*(choice.paths or ()), *choice.also}
    named |= _moved_from(store, changed, named)
    everything = choice.paths is None and choice.parts is None
    unscanned = uncovered.lines(store, activities)
    _adopt_early_folders(recorder, changed, unscanned)
    plan.moved_from |= moves(plan, unscanned, changed)
    for path, source in plan.moved_from.items() if named else ():
        if names.among(path, named) and not os.path.lexists(disk.locate(recorder.root, source)):
            named.add(source)
    _plan_uncovered(
        plan,
        activities,
        unscanned,
        {""} if everything else named,
        undone,
        kept if choice.spare_kept else {},
    )
    reverter = Reverter(plan, activities, changed, undone)
    for path, runs in changed.items():
        chosen = bool(named) and names.among(path, named)
        if not (everything or chosen or path in parts):
            continue
        if path in plan.uncovered or (
            runs[0].before.type is None and recorder.index.tree.hides(path)
        ):
            continue
        pending = [run for run in runs if not review_marks.covers(undone, run)]
        taken = [run for run in pending if run.sure or chosen or path in parts]
        if path in listed and not pending:
            plan.skip(path, ALREADY, already=True)
        elif len(taken) < len(pending) and any(run.shared for run in pending):
            plan.conflict(path, segments.cause(pending) or AMBIGUOUS)
            continue
        elif path in listed and len(taken) < len(pending):
            cause = segments.cause(pending)
            plan.skip(path, f"{AMBIGUOUS} {cause}" if cause else AMBIGUOUS, ambiguous=True)
        wanted = None
        if taken and path in parts and not chosen:
            wanted = Combined(store, runs, undone).to_undo(parts[path])
        mark = SURE if len(taken) < len(pending) else WHOLE
        for share in shares.of(taken, undone):
            if wanted is None or share.activity in wanted:
                job = Job(share, wanted[share.activity] if wanted else None, mark, chosen)
                if _weigh_kept(store, job, kept, choice.spare_kept):
                    reverter.add(job)
    reverter.plan_all()
    touched = changed.keys() | {line.path for line in unscanned}
    known = touched | names.folders_of(touched) | {""}
    for path in sorted((named | parts.keys()) - known):
        plan.skip(path, UNCHANGED)
    return touched


def _plan_uncovered(
    plan: Plan,
    activities: list[Activity],
    lines: list[uncovered.Line],
    chosen: set[str],
    undone: Marked,
    spared: Marked,
) -> None:
    store, pending = plan.index.store, []
    for line in lines:
        if not names.among(line.path, chosen) or (line.activity, line.path) in spared:
            continue
        if not uncovered.undone_by(store, undone, line):
            pending.append(line)
        elif line.listed:
            plan.skip(line.path, ALREADY, already=True)
    take_back(plan, pending, by_turn=activities[0].kind == "turn")


def _adopt_early_folders(
    recorder: Recorder, changed: dict[str, list[Segment]], lines: list[uncovered.Line]
) -> None:
    """An environment's first folders are recorded before anything shows it to be one."""
    tree = recorder.index.tree
    for path, runs in changed.items() if lines else ():
        made = runs[0].before.type is None and runs[0].after.type == "folder"
        if made and (path in tree.opaque or tree.hides(path)):
            own = [line for line in lines if line.activity == runs[0].activity]
            row = Uncovered(runs[0].activity, path, path, 0, ABSENT, runs[0].after)
            if around := [line for line in own if names.among(path, {line.path})]:
                around[0].rows.append(row)
            elif any(names.among(line.path, {path}) for line in own):
                lines.append(uncovered.Line(row.activity, path, [row], listed=False))


def _require_project(recorder: Recorder, changed: dict[str, list[Segment]]) -> None:
    """Refuse while the project's folder is away, unless its deletion is what is being undone."""
    if recorder.root_away:
        last = recorder.store.authored.latest()
        if not (last and any(run.last.id == last.id for run in changed.get(last.path, ()))):
            raise Conflict(
                f"The project's folder {recorder.root} is not there. Put it back, or bring it "
                "back from History, and then try again."
            )


def _weigh_kept(store: Store, job: Job, kept: Marked, spare: bool) -> bool:
    """Note whether the job takes back what was kept, or narrow it. False if nothing is left."""
    share = job.share
    path = share.runs[0].last.path
    marked = kept.get((share.activity, path), {}).keys() - share.undone
    if not (marked and spare):
        job.kept = bool(marked if job.wanted is None else marked & {WHOLE, *job.wanted})
        return True
    if WHOLE in marked:
        return False
    try:
        merger = Merger(store.blobs, path)
        job.wanted = (job.wanted or merger.parts(*share.sides(merger))) - marked - share.undone
    except (Lacking, Damaged):
        return False
    return bool(job.wanted)


def _moved_from(store: Store, changed: dict[str, list[Segment]], named: set[str]) -> set[str]:
    """Choosing where a file was moved to means moving it back, not just removing it."""
    chosen = (runs[0] for path, runs in changed.items() if named and names.among(path, named))
    sources = {row.path for run in chosen if (row := places.moved_from(store, run))}
    return {path for path in sources if path in changed and not changed[path][-1].after.type}
