"""Restore: put paths back as they were at a checkpoint, or one file as one of its versions."""

from ...core import disk, names
from ...core.errors import Invalid
from ..changes.review_marks import WHOLE
from ..observe import repository
from ..observe.recorder import Recorder
from ..records import Outcome
from ..store import Store
from ..store.blobs import Damaged
from ..store.marks import Part
from ..store.rows import FOUND, Row, state_of
from ..store.states import State
from . import deletions, git_mending, restores
from .plan import Facts, Plan
from .restores import Order


def to_checkpoint(recorder: Recorder, id: str, paths: list[str] | None, order: Order) -> Outcome:
    store = recorder.store
    checkpoint = store.activities.find(id, "checkpoint")
    moment, chosen = checkpoint.start, {""} if paths is None else set(paths)
    with restores.planning(recorder, order) as plan:
        checkpoint = store.activities.get(checkpoint.id)  # It may have waited for that scan.
        typed, found = store.versions.unsaved_at(checkpoint), store.versions.found_for(checkpoint)
        later: dict[str, Row] = {}  # the first version of each path since
        for row in store.versions.since(moment):
            if row.path not in found or row.id > found[row.path].id:
                later.setdefault(row.path, row)
        unseen = store.coverage.unseen_folders(moment) - found.keys()
        unseen |= {p for p, row in found.items() if row.state.type == "folder" and row.state.gap}
        for path in later.keys() | typed.keys():
            if not names.among(path, chosen):
                continue
            then = typed.get(path) or found.get(path) or store.versions.at(path, moment)
            target = state_of(then)
            if not target.type and recorder.index.tree.hides(path):
                continue
            found_later = path in later and later[path].activity == FOUND and not target.type
            if found_later or not unseen.isdisjoint(names.ancestors(path)):
                if plan.current(path).type not in (None, "folder"):
                    plan.skip(path, "History did not cover it then, so it may have existed.")
            elif target.type == plan.current(path).type == "repository":
                _mend(plan, path, target, found[path].id if path in found else moment)
            else:
                plan.want(path, target, _undoes(store, path, moment))
        for path in sorted(chosen - {""}):
            if store.versions.head(path) is None and path not in typed:
                plan.skip(path, "History has no record of it.")
        label = f"Restored {', '.join(sorted(chosen)[:3]) or 'the project'} to a checkpoint"
        return restores.carry_out(recorder, plan, order, "restore", label, checkpoint.whole_at)


def to_version(recorder: Recorder, id: str, paths: list[str] | None, order: Order) -> Outcome:
    row = recorder.store.versions.find(id)
    if paths is not None and (len(paths) != 1 or not paths[0]):
        raise Invalid("A version is restored to one path.")
    path = paths[0] if paths else row.path
    with restores.planning(recorder, order) as plan:
        _refuse_uncovered(plan, path)
        if row.state.type == plan.current(path).type == "repository":
            _mend(plan, path, row.state, row.id)
        else:
            undoes = _undoes(recorder.store, path, row.id)
            facts = Facts(known_as=row.path, as_copy=path != row.path)
            plan.want(path, row.state, undoes, facts=facts)
        ending = recorder.store.versions.get(row.until)
        if row.state.type == "folder" and ending and ending.state.type != "folder":
            inside = deletions.went_with(recorder.store, ending)
            deletions.bring_back(plan, inside, lambda inner: path + inner[len(row.path) :])
        return restores.carry_out(recorder, plan, order, "restore", f"Restored {path}")


def _mend(plan: Plan, path: str, then: State, moment: int) -> None:
    """A repository gets back what it has lost since, and keeps all that it has gained."""
    index, current = plan.index, plan.current(path)
    lost = index.store.past.git_lost_work_since(path, moment)
    try:
        if repository.replaced(index.store.blobs, then, current):
            plan.want(path, then)  # The plan then says why the old one cannot come back.
        elif lost and (lacking := current.lacking or then.lacking):
            plan.skip(path, f"What git has lost cannot come back. {lacking}")
        elif lost:
            location = disk.locate(index.root, path)
            mended, note = git_mending.mend(
                location, index.store.blobs, current, current, then, "checkpoint"
            )
            plan.mend(path, mended, _undoes(index.store, path, moment), Facts(note=note))
    except Damaged as error:
        plan.skip(path, str(error))


def _refuse_uncovered(plan: Plan, path: str) -> None:
    """What is written where history does not look could never be undone."""
    rules = plan.index.rules
    for place in (path, *names.ancestors(path)):
        if rules.excludes(place, names.split(place)[1], place != path):
            raise Invalid(f"{place} is excluded from history. Restore to another path.")


def _undoes(store: Store, path: str, moment: int) -> list[Part]:
    """Going back to before a turn or a restore undoes it, as far as this path goes."""
    return [(activity, path, WHOLE) for activity in store.activities.wrote_only_after(path, moment)]
