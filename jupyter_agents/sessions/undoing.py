"""Undo and redo as sessions see them: noted in the transcript, and told to the agent."""

from collections.abc import Mapping, Sequence

from ..core.errors import Conflict, Missing
from ..core.records import Person
from ..history.records import Outcome
from .manager import Sessions
from .records import Redone, TurnRecord, Undone
from .session import Session
from .turn import LISTED

_NAMED = 40  # paths in a note to the agent


async def find_turn(session: Session, id: str) -> TurnRecord:
    await session.services.store.flush()
    for turn in await session.services.store.turns(session.id, id=id):
        return turn
    raise Missing(f"This session has no turn {id[:80]!r}.")


async def undoable(session: Session, ids: Sequence[str]) -> list[str]:
    """Those of these turns that changed something. All of them must have ended."""
    turns = [await find_turn(session, id) for id in ids]
    if any(turn.state in ("queued", "running") for turn in turns):
        raise Conflict("That turn has not ended. Interrupt it, or wait for it.")
    return [turn.id for turn in turns if turn.changes]


async def undo(
    session: Session,
    ids: Sequence[str],
    person: Person,
    *,
    paths: Sequence[str] | None = None,
    parts: Mapping[str, Sequence[str]] | None = None,
    also: Sequence[str] = (),
    preview: bool = False,
) -> Outcome:
    turns = await undoable(session, ids)
    if not turns:
        return Outcome(None, [], [], [], [])
    await session.services.save_documents()
    outcome = await session.services.history.undo(
        turns, person, paths, preview, parts=parts, also=also
    )
    await announce(session, turns, outcome, person, partly=bool(parts))
    return outcome


async def undo_restore(sessions: Sessions, id: str, person: Person, preview: bool) -> Outcome:
    """Take back a restore. When that was an undo or a redo, its sessions are told."""
    history = sessions.services.history
    restore = await history.get_restore(id)
    await sessions.services.save_documents()
    outcome = await history.undo_restore(id, person, preview)
    redone = id if restore.kind in ("undo", "resolve") else None
    for session in sessions.all() if restore.turns else []:
        own = {turn.id for turn in await sessions.services.store.turns(session.id)}
        if turns := [turn for turn in restore.turns if turn in own]:
            await announce(session, turns, outcome, person, redone=redone)
    return outcome


async def announce(
    session: Session,
    turns: Sequence[str],
    outcome: Outcome,
    person: Person,
    *,
    partly: bool = False,
    redone: str | None = None,
) -> None:
    if outcome.id is None or not (outcome.applied or outcome.conflicts or outcome.failed):
        return
    lists = (outcome.applied[:LISTED], outcome.conflicts[:LISTED], outcome.failed[:LISTED])
    for turn in turns:
        event = Redone(redone, *lists, person) if redone else Undone(outcome.id, *lists, person)
        session.transcript.append(event, turn)
    if outcome.applied:
        what = "put back" if redone else "undid some of" if partly else "undid"
        files = "".join(f"\n- {path}" for path in outcome.applied[:_NAMED])
        if (more := len(outcome.applied) - _NAMED) > 0:
            files += f"\n- and {more} more"
        session.record.context.notes.append(
            f"<project-note>\n{person.name} {what} your changes to these files. "
            f"Read them again before you edit them.{files}\n</project-note>"
        )
    session.save()
    await session.services.store.flush()
