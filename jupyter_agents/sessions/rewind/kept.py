"""Going back past the Keep of an attempt, whose turns changed a copy and not the project."""

import contextlib

from msgspec.structs import replace

from ...core.errors import Missing
from ..manager import Sessions
from ..records import TurnRecord
from ..review import undoing
from ..review.variables import UndoOutcome
from . import work
from .branch import Branch, standing


async def keep_in(sessions: Sessions, branch: Branch) -> str | None:
    """The Keep's restore, if it stands and all that it brought is the branch's work."""
    session, attempt = branch.session, branch.session.record.attempt
    if not (attempt and attempt.kept and attempt.restore) or session.workspace.number:
        return None
    brought = {turn.id for turn in await standing(session) if turn.copy and turn.changed}
    if brought and brought <= {turn.id for turn in branch.turns}:
        with contextlib.suppress(Missing):  # History has pruned it.
            if not (await sessions.services.history.get_restore(attempt.restore)).undone:
                return attempt.restore
    return None


async def take_back(sessions: Sessions, branch: Branch, choice: work.Choice) -> list[UndoOutcome]:
    """Undoing the Keep brings back the turns that it replaced, which the attempt began without."""
    attempt = branch.session.record.attempt
    assert attempt and attempt.restore
    steps = [await work.bring_back(sessions, attempt.restore, choice)]
    if not (attempt.replaces and (origin := sessions.find(attempt.session or ""))):
        return steps
    if not choice.preview:
        ids, person = attempt.replaces, choice.person
        steps.append(await undoing.undo(origin, ids, person, without=choice.without, variables=[]))
    # What only the replaced turns changed comes back and goes again, so it ends as it was.
    passing = _paths(await undoing.find_turns(origin, attempt.replaces)) - _paths(branch.turns)
    return [
        replace(
            step,
            applied=[path for path in step.applied if path not in passing],
            actions=[action for action in step.actions if action.path not in passing],
        )
        for step in steps
    ]


def _paths(turns: list[TurnRecord]) -> set[str]:
    return {change.path for turn in turns for change in turn.changes}
