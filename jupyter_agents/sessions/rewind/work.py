"""The part of a rewind that is an undo: of a branch's files, packages and variables."""

import asyncio
import contextlib
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...core.errors import Missing
from ...core.records import Person
from ...live.kernels.variables.records import Variable
from ..manager import Sessions
from ..records import TurnRecord
from ..review import undoing
from ..review import variables as kernels
from ..review.variables import UndoOutcome
from .branch import Branch

NOTHING = UndoOutcome(None, [], [], [], [], variables=[])
_STOPS_WITHIN = 10  # seconds, for a cell that has been interrupted
_ELSEWHERE = (
    "Some of these turns did not work where the session works now, as with a private copy. Their "
    "changes stay. To take those back, first undo the Apply or the Keep in History."
)


class Choice(Struct, frozen=True):
    """What a person has made of the preview."""

    person: Person
    preview: bool = False
    without: Sequence[str] = ()
    also: Sequence[str] = ()
    spare_kept: bool = False
    variables: Sequence[Variable] | None = None
    end_jobs: bool = False


async def stop(sessions: Sessions, branch: Branch, person: Person) -> None:
    """End the branch's tasks and jobs, so that nothing writes after the undo."""
    jobs = branch.session.jobs
    for task in branch.tasks:
        await sessions.tasks.stop(task, person)
    for job in branch.jobs:
        job.wakes = False
        with contextlib.suppress(Missing):
            await jobs.stop(job.tool.call, person)
    cells = [(jobs, job) for job in branch.jobs if job.kind == "cell"]
    cells += [(task.jobs, job) for task in branch.tasks for job in task.jobs.running.values()]
    with contextlib.suppress(TimeoutError):  # The undo then says that the kernel is busy.
        async with asyncio.timeout(_STOPS_WITHIN):
            while any(job.tool.call in owner.running for owner, job in cells):  # noqa: ASYNC110
                await asyncio.sleep(0.05)


async def take_back(
    sessions: Sessions, branch: Branch, choice: Choice, past_keep: bool
) -> UndoOutcome:
    """As one restore, with what its tasks did. With `past_keep`, the caller undoes a copy's."""
    session, person, workspace = branch.session, choice.person, branch.session.workspace
    turns: list[TurnRecord] = []
    changing: list[str] = []
    elsewhere = False
    for each in (session, *branch.tasks):
        all_turns = branch.turns if each is session else await each.transcript.turns()
        ended = [turn for turn in all_turns if turn.state not in ("queued", "running")]
        here = [turn for turn in ended if turn.copy == workspace.number]
        elsewhere |= any(turn.changed for turn in ended if turn.copy != workspace.number)
        changing += await undoing.undoable(each, [turn.id for turn in here])
        turns += here
    files = kernels.NOTHING
    if changing:
        files = await workspace.restore(
            lambda history: history.undo(
                changing,
                person,
                None,
                choice.preview,
                also=choice.also,
                without=choice.without,
                spare_kept=choice.spare_kept,
            )
        )
        await undoing.tell_sessions(sessions, files, person)
    chosen = kernels.choice(choice.variables)
    outcome = await kernels.undo(session, turns, chosen, person, files, choice.preview)
    if elsewhere and not past_keep:
        return replace(outcome, warnings=[*outcome.warnings, _ELSEWHERE], complete=False)
    return outcome


async def bring_back(sessions: Sessions, restore: str, choice: Choice) -> UndoOutcome:
    try:
        return await undoing.undo_whole_restore(
            sessions, restore, choice.person, choice.without, choice.variables, choice.preview
        )
    except Missing as gone:
        warning = f"What those turns changed cannot come back. {gone}"
        return replace(NOTHING, warnings=[warning], complete=False)


def combined(first: UndoOutcome, then: UndoOutcome, preview: bool) -> UndoOutcome:
    """Two restores as one outcome.

    A preview of the second is made before the first is written, so it sees conflicts with the
    very changes that the first takes back. Those are no conflicts.
    """
    actions = {action.path: action for action in first.actions}
    cleared = set(actions) if preview else set()
    conflicts = [entry for entry in then.conflicts if entry.path not in cleared]
    again = [actions[entry.path] for entry in then.conflicts if entry.path in cleared]
    for action in (*then.actions, *again):
        twice = action.path in actions and action.action != "merge"
        actions[action.path] = replace(action, action="replace") if twice else action
    variables = {(each.notebook, each.name): each for each in first.variables}
    for each in then.variables:
        earlier = variables.get(key := (each.notebook, each.name))
        if earlier and earlier.status == "applied":
            each = replace(each, before=earlier.before)
            if preview and each.status == "conflict":
                each = replace(each, status="applied", reason=None)
        variables[key] = each
    settled = len(conflicts) < len(then.conflicts) or any(
        each.status != variables[each.notebook, each.name].status for each in then.variables
    )
    troubled = conflicts or then.failed or any(v.status == "conflict" for v in variables.values())
    return UndoOutcome(
        first.id,
        list(dict.fromkeys([*first.applied, *then.applied])),
        [entry for entry in (*first.skipped, *then.skipped) if entry.path not in actions],
        [*first.conflicts, *conflicts],
        [*first.failed, *then.failed],
        list(dict.fromkeys([*first.warnings, *then.warnings])),
        list(actions.values()),
        first.complete and (then.complete or (settled and not troubled)),
        variables=list(variables.values()),
    )
