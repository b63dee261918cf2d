"""The kernels' part of an undo or a redo: it follows the files' part, and shares its id."""

from collections.abc import Sequence
from typing import Annotated

from msgspec.structs import asdict

from ...core.records import Person, new_id
from ...core.schema import doc
from ...history.records import Outcome
from ...live.kernels.variables.keeper import Chosen, Keeper
from ...live.kernels.variables.records import Variable, VariableOutcome
from ...live.kernels.variables.stretches import Step
from ..briefing import notes
from ..records import TurnRecord, VariablesUndone
from ..session import Session
from ..tasks import tree

NOTHING = Outcome(None, [], [], [], [])
_ONLY_VARIABLES = "variables"  # begins the id of a restore of which history knows nothing
_SHUT_DOWN = "Its kernel has been shut down."
_NAMED = 40  # variables in a note


class UndoOutcome(Outcome, frozen=True, kw_only=True):
    variables: Annotated[list[VariableOutcome], doc("Of kernels. The other lists are of files.")]


def has_files(restore: str) -> bool:
    return not restore.startswith(_ONLY_VARIABLES)


def choice(variables: Sequence[Variable] | None) -> Chosen:
    """None is all of them."""
    return (lambda _: True) if variables is None else frozenset(variables).__contains__


async def undo(
    session: Session,
    turns: Sequence[TurnRecord],
    chosen: Chosen,
    person: Person,
    files: Outcome,
    preview: bool,
) -> UndoOutcome:
    outcomes, back = await session.variables.undo([turn.id for turn in turns], chosen, preview)
    known = {Variable(each.notebook, each.name) for each in outcomes}
    for change in (change for turn in turns for change in turn.variables):
        variable = Variable(change.notebook, change.name)
        if variable not in known and chosen(variable):
            known.add(variable)
            values = change.after, change.before, _SHUT_DOWN
            outcomes.append(VariableOutcome(change.notebook, change.name, "already", *values))
    unkept = dict.fromkeys(kernel for turn in turns for kernel in turn.unkept_kernels)
    warnings = [f"The variables of `{k.notebook}` stay as they are. {k.reason}" for k in unkept]
    outcome = _joined(session.variables, person, files, outcomes, back, warnings)
    await _announce(session, turns, outcome, back, person, undoing=True)
    return outcome


async def take_back(
    keeper: Keeper,
    sessions: Sequence[Session],
    restore: str,
    chosen: Chosen,
    person: Person,
    files: Outcome,
    preview: bool,
) -> UndoOutcome:
    outcomes, back = await keeper.take_back(restore, chosen, preview)
    outcome = _joined(keeper, person, files, outcomes, back, [])
    for session in sessions if back else []:
        turns = await session.transcript.turns()
        await _announce(session, turns, outcome, back, person, undoing=not back[0].undoes)
    return outcome


def _joined(
    keeper: Keeper,
    person: Person,
    files: Outcome,
    outcomes: list[VariableOutcome],
    back: list[Step],
    warnings: list[str],
) -> UndoOutcome:
    fields = asdict(files)
    if back:
        fields["id"] = files.id or _ONLY_VARIABLES + new_id()
        keeper.remember(fields["id"], person, back)
    fields["warnings"] = [*files.warnings, *warnings]
    fields["complete"] &= all(each.status in ("applied", "already") for each in outcomes)
    return UndoOutcome(**fields, variables=outcomes)


async def _announce(
    session: Session,
    turns: Sequence[TurnRecord],
    outcome: UndoOutcome,
    back: list[Step],
    by: Person,
    undoing: bool,
) -> None:
    """`back` would reverse what was done. A variable with nothing left to undo counts as undone."""
    if outcome.id is None:
        return
    moot = {(v.notebook, v.name) for v in outcome.variables if undoing and v.status == "already"}
    told: dict[Variable, Step] = {}
    for turn in turns:
        own = {
            Variable(step.notebook, step.name): step
            for step in back
            if any(stretch.turn == turn.id for stretch in step.stretches)
        }
        told |= own
        rest = [
            Variable(v.notebook, v.name) for v in turn.variables if (v.notebook, v.name) in moot
        ]
        if own or rest:
            event = VariablesUndone(outcome.id, [*own, *rest], undoing, by)
            session.transcript.append(event, turn.id)
    if told:
        _tell_agent(session, [*told.values()], f"{by.name} {'undid' if undoing else 'put back'}")
    await session.transcript.flush()


def _tell_agent(session: Session, back: list[Step], who_did: str) -> None:
    lines = [f"{who_did} your changes to these variables in the live kernels."]
    for step in back[:_NAMED]:
        now = f"is now {step.now.about}" if step.now else "no longer exists"
        lines.append(f"- `{step.name}` in {step.notebook} {now}")
    if (more := len(back) - _NAMED) > 0:
        lines.append(f"- and {more} more")
    for each in (session, *tree.ancestors(session)):
        notes.add(each.record.context, notes.about_project(*lines))
        each.save()
