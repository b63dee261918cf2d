"""Carries out a plan. Its steps are stored first, so one that is cut short can be finished."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec

from ...core import disk
from ...core.errors import Conflict
from ...core.records import Person
from ..observe import captures
from ..observe.captures import Capture
from ..observe.recorder import Recorder
from ..records import Outcome, RestoreKind
from ..store.ledger import Credit, Ledger, state_of
from ..store.states import ABSENT, State
from ..store.steps import Step, Undone
from . import writer
from .plan import NO_FACTS, Plan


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
        plan = Plan(recorder, order.without if order else ())
        if recorder.authorship.open:
            plan.warn("An agent is working in the project, and may change these files again.")
        yield plan


def carry_out(
    plan: Plan,
    order: Order,
    action: RestoreKind,
    label: str,
    since: int | None = None,
    target: int | None = None,
) -> Outcome:
    """`since` is the moment that the files go back to, and `target` the restore being undone."""
    ledger = plan.recorder.ledger
    plan.complete()
    if since is not None:
        plan.warn_of_moved_heads(since)
    if order.preview:
        return plan.outcome(None, plan.steps.values())
    plan.recorder.authorship.end_sittings()
    restore = ledger.begin("restore", order.person, label, action=action, target=target)
    if target is not None:
        _close(plan.recorder, target)  # Once undone, it is no longer there to be finished.
    return _write(plan, restore)


def finish(recorder: Recorder, id: str, preview: bool) -> Outcome:
    restore = recorder.ledger.find(id, "restore")
    if restore.finish is not None:
        raise Conflict("That restore is not waiting to be finished.")
    with planning(recorder) as plan:
        for step in _steps(recorder.ledger, restore.id):
            head = recorder.ledger.head(step.path)
            ours = head is not None and head.activity == restore.id
            if ours or any(state_of(head).same(state) for state in (step.current, step.target)):
                if step.current.type == "repository":
                    plan.mend(step.path, step.target, step.undoes, NO_FACTS)
                else:
                    plan.want(step.path, step.target, step.undoes, step.merged)
            else:
                plan.conflict(step.path, "It has been changed since the restore was cut short.")
        plan.complete()
        return plan.outcome(None, plan.steps.values()) if preview else _write(plan, restore.id)


def recover(recorder: Recorder) -> None:
    """Credit restores that were cut short with what they wrote, before a scan finds it."""
    ledger = recorder.ledger
    for restore in ledger.activities("kind = 'restore' AND finish IS NULL"):
        steps = _steps(ledger, restore.id)
        writer.clean_up(recorder.root, (step.path for step in steps))
        reached = {
            step.path: state
            for step in steps
            if state_of(ledger.head(step.path)).same(step.current)
            and (state := _progress(recorder, step)) is not None
        }
        if len(_record(recorder, restore.id, steps, reached)) == len(steps):
            _close(recorder, restore.id)
    _count_unfinished(recorder)
    ledger.db.commit()


def pending_states(ledger: Ledger) -> Iterator[State]:
    """What unfinished restores have yet to write, which pruning must keep."""
    for (packed,) in ledger.db.execute("SELECT step FROM steps").fetchall():
        yield msgspec.msgpack.decode(packed, type=Step).target


def _write(plan: Plan, restore: int) -> Outcome:
    recorder, ledger = plan.recorder, plan.recorder.ledger
    for step in [step for step in plan.steps.values() if step.store_first]:
        if stored := recorder.store_after_all(step.path, step.current):
            step.current = stored
        else:
            plan.fail(plan.steps.pop(step.path).path, writer.CHANGED)
    steps = list(plan.steps.values())
    ledger.db.executemany(
        "INSERT OR REPLACE INTO steps VALUES (?, ?, ?)",
        ((restore, step.path, msgspec.msgpack.encode(step)) for step in steps),
    )
    _mark(ledger, restore, plan.undoes)
    ledger.db.commit()
    written = writer.Writer(recorder, steps)
    written.run()
    done = _record(recorder, restore, steps, written.reached)
    _close(recorder, restore)
    ledger.db.commit()
    for path, reason in written.failures.items():
        plan.fail(path, reason)
    return plan.outcome(restore, done)


def _record(
    recorder: Recorder, restore: int, steps: list[Step], reached: dict[str, State]
) -> list[Step]:
    """Store what was written as the restore's own, even if someone has overwritten it since."""
    ledger = recorder.ledger
    gone = sorted((path for path, state in reached.items() if not state.type), reverse=True)
    for path in (*gone, *sorted(reached.keys() - gone)):
        if not state_of(head := ledger.head(path)).same(reached[path]):
            recorder.append(path, head, Capture(reached[path]), Credit(restore, "exact"))
    done = [s for s in steps if s.path in reached and reached[s.path].same(s.target)]
    for step in done:
        _mark(ledger, restore, step.undoes, step.path)
    ledger.db.executemany(
        "DELETE FROM steps WHERE restore = ? AND path = ?", ((restore, s.path) for s in done)
    )
    return done


def _progress(recorder: Recorder, step: Step) -> State | None:
    """What a killed restore left at this path; None if it is not the restore's doing."""
    try:
        status = os.lstat(disk.locate(recorder.root, step.path))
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
    found = recorder.capture(step.path, step.target)
    return step.target if found and found.state.same(step.target) else None


def _steps(ledger: Ledger, restore: int) -> list[Step]:
    rows = ledger.db.execute("SELECT step FROM steps WHERE restore = ?", (restore,))
    return [msgspec.msgpack.decode(packed, type=Step) for (packed,) in rows]


def _mark(ledger: Ledger, restore: int, undoes: Iterable[Undone], written: str = "") -> None:
    """`written` is the path that was written for them, which differs after a rename."""
    ledger.db.executemany(
        "INSERT OR IGNORE INTO undone VALUES (?, ?, ?, ?, ?)",
        ((restore, *row, None if written in ("", row[1]) else written) for row in undoes),
    )


def _close(recorder: Recorder, restore: int) -> None:
    ledger = recorder.ledger
    if ledger.activity(restore).finish is None:
        ledger.db.execute("DELETE FROM steps WHERE restore = ?", (restore,))
        ledger.finish(restore)
    _count_unfinished(recorder)


def _count_unfinished(recorder: Recorder) -> None:
    recorder.unfinished = recorder.ledger.value("SELECT count(DISTINCT restore) FROM steps")
