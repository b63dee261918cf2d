"""Carries out a plan. Steps are stored first, so a restore that is cut short can be finished."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from ...core import disk
from ...core.errors import Conflict
from ...core.records import Person
from ..observe import captures
from ..observe.captures import Capture
from ..observe.guard import touches
from ..observe.index import Index
from ..observe.recorder import Recorder
from ..records import Outcome, RestoreKind
from ..store import Store
from ..store.rows import Credit, state_of
from ..store.states import ABSENT, State
from ..store.steps import Step
from ..store.uncovered import Uncovered
from . import notebook_trust, shelving, writer
from .plan import NO_FACTS, Plan

CUT_SHORT = "It has been changed since the restore was cut short."


class Order(msgspec.Struct, frozen=True):
    """Who asks for a restore, and how."""

    person: Person
    preview: bool = False
    without: list[str] = []  # paths and folders to leave as they are


@contextmanager
def planning(recorder: Recorder, order: Order | None = None) -> Iterator[Plan]:
    """A plan against the disk as it is now, all of which is recorded before anything is written."""
    with recorder.space.using_reserve():
        recorder.scan()
        index = recorder.index
        plan = Plan(index, order.without, order.preview) if order else Plan(index)
        if recorder.authorship.open:
            plan.warn("An agent is working in the project, and may change these files again.")
        yield plan


def carry_out(
    recorder: Recorder,
    plan: Plan,
    order: Order,
    action: RestoreKind,
    label: str,
    since: int | None = None,
    target: int | None = None,
) -> Outcome:
    """`since` is the moment that the files go back to, and `target` the restore being undone."""
    store = recorder.store
    plan.complete()
    if since is not None:
        plan.warn_of_moved_heads(since)
    if order.preview:
        return plan.outcome(None, plan.steps.values())
    notebook_trust.carry_over(plan, recorder.vouch)
    recorder.authorship.end_save_groups()
    restore = store.activities.begin("restore", order.person, label, action=action, target=target)
    if target is not None:
        _close(store, target)  # A restore that is undone can no longer be finished.
    return _write(plan, restore)


def finish(recorder: Recorder, id: str, preview: bool, without: list[str]) -> Outcome:
    restore = recorder.store.activities.find(id, "restore")
    if restore.finish is not None:
        raise Conflict("That restore is not waiting to be finished.")
    order = Order(Person(restore.username or "", restore.name or ""), preview, without)
    with planning(recorder, order) as plan:
        for step in recorder.store.steps.of(restore.id):
            if step.line:
                _finish_uncovered(plan, restore.id, step)
                continue
            head = recorder.store.versions.head(step.path)
            ours = head is not None and head.activity == restore.id
            if ours or any(state_of(head).same(state) for state in (step.current, step.target)):
                if step.current.type == "repository":
                    plan.mend(step.path, step.target, step.undoes, NO_FACTS)
                else:
                    plan.want(step.path, step.target, step.undoes, step.merged)
            else:
                plan.conflict(step.path, CUT_SHORT)
        plan.complete()
        return plan.outcome(None, plan.steps.values()) if preview else _write(plan, restore.id)


def _finish_uncovered(plan: Plan, restore: int, step: Step) -> None:
    assert step.line
    plan.uncovered.add(step.path)
    plan.lines.setdefault(step.line, []).extend(step.undoes)
    left = plan.index.store.uncovered.get(restore, step.path)
    known = (step.current, step.target, left.after if left else step.current)
    if any(map(plan.current(step.path).same, known)):
        plan.want_uncovered(step.path, step.target, step.line, NO_FACTS)
    else:
        plan.conflict(step.path, CUT_SHORT)


def credit_unfinished(index: Index) -> None:
    """Credit restores that were cut short with what they wrote, before a scan finds it."""
    store = index.store
    for restore in store.activities.unfinished("restore"):
        steps = store.steps.of(restore.id)
        writer.clean_up(index.root, (step.path for step in steps))
        reached = {
            step.path: state
            for step in steps
            if (step.line or state_of(store.versions.head(step.path)).same(step.current))
            and (state := _progress(index, step)) is not None
        }
        store.steps.remove(restore.id, done := _record(index, restore.id, steps, reached, {}))
        if len(done) == len(steps):
            _close(store, restore.id)
    store.steps.count_unfinished()
    store.commit()


def _write(plan: Plan, restore: int) -> Outcome:
    index, store = plan.index, plan.index.store
    store.shelf.wait_for_removals()  # What comes back may need their room.
    plan.drop(shelving.prepare(index, list(plan.steps.values())))
    steps = list(plan.steps.values())
    store.steps.add(restore, steps)
    store.marks.add_undone(restore, ((part, "") for part in plan.undoes))
    store.commit()
    written = writer.Writer(index, steps)
    written.run()
    done = _record(index, restore, steps, written.reached, written.seen)
    _close(store, restore)
    store.commit()
    for path, reason in written.failures.items():
        (plan.skip if path in written.damaged else plan.fail)(path, reason)
    return plan.outcome(restore, done)


def _record(
    index: Index,
    restore: int,
    steps: list[Step],
    reached: dict[str, State],
    seen: dict[str, Capture],
) -> list[Step]:
    """Store what was written as the restore's own, even if someone has overwritten it since."""
    store, index.restoring = index.store, restore
    credit = Credit(restore, "exact")
    unscanned = {step.path: step for step in steps if step.line}
    gone = sorted((path for path, state in reached.items() if not state.type), reverse=True)
    for path, head in store.versions.with_heads([*gone, *sorted(reached.keys() - gone)]):
        if (step := unscanned.get(path)) and step.line:
            begun = store.uncovered.get(restore, path)  # before a kill
            before = begun.before if begun else step.current
            store.uncovered.put(
                Uncovered(restore, path, step.line, time.time(), before, reached[path])
            )
        elif not state_of(head).same(reached[path]):
            index.append(path, head, seen.get(path) or Capture(reached[path]), credit)
    done = [s for s in steps if s.path in reached and reached[s.path].same(s.target)]
    open_lines = {unscanned[path].line for path in unscanned.keys() - {s.path for s in done}}
    marks = (
        (part, "" if step.line else step.path)
        for step in done
        if step.line not in open_lines
        for part in step.undoes
    )
    store.marks.add_undone(restore, marks)
    shelving.release(index, steps, done)
    return done


def _progress(index: Index, step: Step) -> State | None:
    """What a killed restore left at this path; None if what is there is not its doing."""
    if step.line:
        now = touches.state_now(index.root, step.path)
        # A folder comes or goes in several moves.
        midway = now.type in (None, "folder") and "folder" in (step.current.type, step.target.type)
        return now if now.same(step.target) or (midway and not now.same(step.current)) else None
    try:
        status = os.lstat(disk.locate(index.root, step.path))
    except OSError as error:
        swapped = "folder" in (step.current.type, step.target.type) and step.current.type
        removed = not step.target.type or (swapped and step.current.type != step.target.type)
        return ABSENT if removed and error.errno in disk.NOT_THERE else None
    if step.target.type == "repository":  # One that was being mended may be so only in part.
        whole = stat.S_ISDIR(status.st_mode) and step.current.type != "repository"
        return step.target if whole else None
    if stat.S_ISDIR(status.st_mode):
        involved = "folder" in (step.current.type, step.target.type)
        return State("folder", stat.S_IMODE(status.st_mode)) if involved else None
    if step.target.lacking:
        same = (captures.identity(status), stat.S_IMODE(status.st_mode))
        return step.target if same == (step.target.hash, step.target.mode) else None
    if not step.target.stored or status.st_size != step.target.size:
        return None
    found = index.capture(step.path, step.target)
    return step.target if found and found.state.same(step.target) else None


def _close(store: Store, restore: int) -> None:
    if store.activities.get(restore).finish is None:
        store.steps.remove_restore(restore)
        store.activities.finish(restore)
    store.steps.count_unfinished()
