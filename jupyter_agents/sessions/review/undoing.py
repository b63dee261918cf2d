"""Undo, redo and restore as sessions see them: noted in the transcript, and told to the agent."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from ...core import names
from ...core.errors import Conflict, Missing
from ...core.records import Person
from ...history import History
from ...history.records import Outcome
from ...live.kernels.variables.records import Variable
from ..briefing import notes, rejections
from ..manager import Sessions
from ..records import Redone, TurnRecord, Undone
from ..session import Session
from ..tasks import tree
from ..turns.changes import LISTED
from ..workspace.base import Workspace
from . import variables as kernels

Parts = Mapping[str, Sequence[str]]  # path -> ids of hunks or cells
TakeBack = Callable[[History], Awaitable[Outcome]]
_OF_A_TASK = notes.about_project("The next note is about a background task's changes.")


async def find_turn(session: Session, id: str) -> TurnRecord:
    for turn in await session.transcript.turns(id) if id.isalnum() else []:
        return turn
    raise Missing(f"This session has no turn {id[:80]!a}.")


async def find_turns(session: Session, ids: Sequence[str] | None) -> list[TurnRecord]:
    """In the order in which they ran. None is all of them."""
    if ids is not None and len(ids) == 1:
        return [await find_turn(session, ids[0])]
    turns = await session.transcript.turns_as_run()
    if ids is None:
        return turns
    wanted = set(ids)
    for id in wanted - {turn.id for turn in turns}:
        raise Missing(f"This session has no turn {id[:80]!a}.")
    return [turn for turn in turns if turn.id in wanted]


async def workspace_of(session: Session, ids: Sequence[str] | None) -> Workspace:
    """Where these turns made their changes. With None, where the session works now."""
    return (
        session.workspace if ids is None else session.workspace_of(await find_turns(session, ids))
    )


async def undoable(session: Session, ids: Sequence[str]) -> list[str]:
    """The turns among these that changed something. All must have ended."""
    turns = await find_turns(session, ids)
    if any(turn.state in ("queued", "running") for turn in turns):
        raise Conflict("That turn has not ended. Interrupt it, or wait for it.")
    here = session.workspace.number
    if session.record.attempt and not here and any(turn.copy and turn.changed for turn in turns):
        raise Conflict(
            "That turn worked on the attempt's copy, and Keep brought its changes into the "
            "project. Undo the Keep instead, under Compare or in History."
        )
    await session.late_changes.catch_up([turn.id for turn in turns if turn.copy == here])
    return [turn.id for turn in await find_turns(session, ids) if turn.changed]


async def undo(
    session: Session,
    ids: Sequence[str],
    person: Person,
    *,
    paths: Sequence[str] | None = None,
    parts: Parts | None = None,
    also: Sequence[str] = (),
    without: Sequence[str] = (),
    spare_kept: bool = False,
    variables: Sequence[Variable] | None = None,
    preview: bool = False,
) -> kernels.UndoOutcome:
    """Without `variables`, all of them go too, unless `paths` or `parts` narrow the undo."""
    turns = await undoable(session, ids)

    def take_back(history: History) -> Awaitable[Outcome]:
        return history.undo(
            turns,
            person,
            paths,
            preview,
            parts=parts,
            also=also,
            without=without,
            spare_kept=spare_kept,
        )

    if not turns or (variables and paths == [] and not parts):
        files = kernels.NOTHING
    elif preview:
        files = await (await workspace_of(session, turns)).restore(take_back)
    else:
        files = await announced(session, turns, person, take_back, parts)
    whole = paths is None and parts is None
    chosen = kernels.choice(variables if whole else variables or [])
    records = await find_turns(session, ids)
    return await kernels.undo(session, records, chosen, person, files, preview)


async def announced(
    session: Session,
    turns: Sequence[str],
    person: Person,
    take_back: TakeBack,
    parts: Parts | None = None,
) -> Outcome:
    """Do something that takes back changes of this session's turns, and say so."""
    workspace = await workspace_of(session, turns)
    history, outcome = workspace.history, await workspace.restore(take_back)
    if clashed := {entry.path for entry in outcome.conflicts}:
        # Whoever tries to undo what was kept no longer wants it kept.
        kept = (await history.marks(turns)).kept
        whole = [
            m.path for m in kept if m.path in clashed and (m.whole or m.path not in (parts or {}))
        ]
        some = {path: ids for path, ids in (parts or {}).items() if path in clashed}
        await history.keep(turns, whole, parts=some, kept=False, with_marks=False)
    await _announce(history, session, turns, outcome, person, parts=parts)
    return outcome


async def undo_restore(sessions: Sessions, id: str, person: Person, take_back: TakeBack) -> Outcome:
    """Take back a restore, or some of it. If it was an undo or a redo, its sessions are told."""
    workspace = sessions.workspace_of(id)
    await workspace.history.get_restore(id)  # An unknown one must save no documents.
    return await restore(sessions, workspace, person, take_back, taken_back=id)


async def undo_whole_restore(
    sessions: Sessions,
    id: str,
    person: Person,
    without: Sequence[str],
    variables: Sequence[Variable] | None,
    preview: bool,
) -> kernels.UndoOutcome:
    """Its files, and the variables that went with them."""
    keeper, files = sessions.services.workspace.variables, kernels.NOTHING
    if kernels.has_files(id):
        files = await undo_restore(
            sessions, id, person, lambda history: history.undo_restore(id, person, preview, without)
        )
    elif id not in keeper.restores:
        raise Missing("That undo was of variables, and their kernel has been shut down.")
    chosen = kernels.choice(variables)
    return await kernels.take_back(keeper, sessions.all(), id, chosen, person, files, preview)


async def restore(
    sessions: Sessions,
    workspace: Workspace,
    person: Person,
    write: TakeBack,
    taken_back: str | None = None,
) -> Outcome:
    outcome = await workspace.restore(write)
    await tell_sessions(sessions, outcome, person, taken_back)
    return outcome


async def tell_sessions(
    sessions: Sessions, outcome: Outcome, person: Person, taken_back: str | None = None
) -> None:
    """Tell each session whose turns this restore has undone or redone."""
    if outcome.id is None:
        return
    history = sessions.workspace_of(outcome.id).history
    affected = set((await history.get_restore(outcome.id)).turns)
    for session in sessions.all() if affected else []:
        if turns := [turn.id for turn in await find_turns(session, None) if turn.id in affected]:
            await _announce(
                history,
                session,
                turns,
                outcome,
                person,
                taken_back=taken_back,
                in_all=not taken_back,
            )


async def _announce(
    history: History,
    session: Session,
    turns: Sequence[str],
    outcome: Outcome,
    person: Person,
    *,
    parts: Parts | None = None,
    taken_back: str | None = None,
    in_all: bool = False,
) -> None:
    """Each turn hears of its own files only. Taking back a redo counts as an undo.

    A restore to a checkpoint takes the place of the undos that it goes back past, so it answers for
    what stands undone `in_all`.
    """
    if outcome.id is None:
        return
    effects, told = await history.effects(None if in_all else outcome.id, turns), set[str]()
    redone = partly = False
    for turn in await find_turns(session, turns):
        effect, own = effects[turn.id], {change.path for change in (*turn.changes, *turn.outside)}
        moved = effect.paths
        conflicts = [entry for entry in outcome.conflicts if names.among(entry.path, own)]
        failed = [entry for entry in outcome.failed if names.among(entry.path, own)]
        # A file that was renamed since is applied under a name that the turn never knew.
        applied = [path for path in outcome.applied if path in moved] or sorted(moved)
        if not (applied or conflicts or failed):
            continue
        told.update(applied)
        lists = (applied[:LISTED], conflicts[:LISTED], failed[:LISTED])
        if taken_back and not effect.undone:
            redone = True
            session.transcript.append(Redone(taken_back, *lists, person), turn.id)
        else:
            chosen = {path: list(ids) for path, ids in (parts or {}).items() if path in own}
            event = Undone(outcome.id, *lists, person, chosen, list(turns) if chosen else [])
            session.transcript.append(event, turn.id)
            partly |= effect.partly
    if told and outcome.applied:
        did = "put back" if redone else "undid some of" if partly or parts else "undid"
        note = await rejections.note(
            history, turns, f"{person.name} {did}", sorted(told), parts or {}
        )
        notes.add(session.record.context, note)
        for parent in tree.ancestors(session):  # A parent was told of these changes.
            notes.add(parent.record.context, _OF_A_TASK, note)
            parent.save()
    session.save()
    await session.transcript.flush()
