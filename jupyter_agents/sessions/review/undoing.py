"""Undo, redo and restore as sessions see them: noted in the transcript, and told to the agent."""

import functools
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence

from ...core.errors import Conflict, Missing
from ...core.records import Person
from ...history import History
from ...history.records import Outcome
from ..briefing import rejections
from ..briefing.quoting import project_note
from ..manager import Sessions
from ..records import Redone, TurnRecord, Undone
from ..session import Session
from ..turns.turn import LISTED

Parts = Mapping[str, Sequence[str]]  # path -> ids of hunks or cells
Standing = dict[str, set[tuple[str, str]]]  # turn -> the paths and parts that stand undone
WHOLE = ""
_OF_A_TASK = project_note("The next note is about a background task's changes.")


async def find_turn(session: Session, id: str) -> TurnRecord:
    for turn in await session.transcript.turns(id) if id.isalnum() else []:
        return turn
    raise Missing(f"This session has no turn {id[:80]!a}.")


async def find_turns(session: Session, ids: Sequence[str] | None) -> list[TurnRecord]:
    """In the order in which they ran, which Send now can change. None is all of them."""
    if ids is not None and len(ids) == 1:
        return [await find_turn(session, ids[0])]
    turns = await session.transcript.turns()
    moves = await session.services.store.last_moves(session.id)
    turns.sort(key=lambda turn: (turn.state == "queued", moves.get(turn.id) or math.inf))
    if ids is None:
        return turns
    wanted = set(ids)
    for id in wanted - {turn.id for turn in turns}:
        raise Missing(f"This session has no turn {id[:80]!a}.")
    return [turn for turn in turns if turn.id in wanted]


async def undoable(session: Session, ids: Sequence[str]) -> list[str]:
    """Those of these turns that changed something. All of them must have ended."""
    turns = await find_turns(session, ids)
    if any(turn.state in ("queued", "running") for turn in turns):
        raise Conflict("That turn has not ended. Interrupt it, or wait for it.")
    return [turn.id for turn in turns if turn.changes]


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
    preview: bool = False,
) -> Outcome:
    history, turns = session.services.history, await undoable(session, ids)
    if not turns:
        return Outcome(None, [], [], [], [])
    await session.services.save_documents()
    take_back = functools.partial(
        history.undo,
        turns,
        person,
        paths,
        parts=parts,
        also=also,
        without=without,
        spare_kept=spare_kept,
    )
    if preview:
        return await take_back(preview=True)
    return await announced(session, turns, person, take_back, parts)


async def announced(
    session: Session,
    turns: Sequence[str],
    person: Person,
    take_back: Callable[[], Awaitable[Outcome]],
    parts: Parts | None = None,
) -> Outcome:
    """Do something that takes back changes of this session's turns, and say so."""
    before = await _standing(session.services.history, turns)
    outcome = await take_back()
    if clashed := {entry.path for entry in outcome.conflicts}:
        # Whoever tries to undo what was kept no longer wants it kept.
        kept = (await session.services.history.marks(turns)).kept
        whole = [
            m.path for m in kept if m.path in clashed and (m.whole or m.path not in (parts or {}))
        ]
        some = {path: ids for path, ids in (parts or {}).items() if path in clashed}
        await session.services.history.keep(turns, whole, parts=some, kept=False)
    await _announce(session, turns, before, outcome, person, parts=parts)
    return outcome


async def undo_restore(
    sessions: Sessions, id: str, person: Person, take_back: Callable[[], Awaitable[Outcome]]
) -> Outcome:
    """Take back a restore, or some of it. If it was an undo or a redo, its sessions are told."""
    history = sessions.services.history
    restore = await history.get_restore(id)
    await sessions.services.save_documents()
    before = await _standing(history, restore.turns)
    outcome = await take_back()
    await tell_sessions(sessions, outcome, person, before, taken_back=id)
    return outcome


async def tell_sessions(
    sessions: Sessions,
    outcome: Outcome,
    person: Person,
    before: Standing | None = None,
    taken_back: str | None = None,
) -> None:
    """Tell each session whose turns this restore has undone or redone."""
    if outcome.id is None:
        return
    affected = set((await sessions.services.history.get_restore(outcome.id)).turns)
    for session in sessions.all() if affected else []:
        if turns := [turn.id for turn in await find_turns(session, None) if turn.id in affected]:
            await _announce(session, turns, before or {}, outcome, person, taken_back=taken_back)


async def _standing(history: History, turns: Sequence[str]) -> Standing:
    return {
        turn: {
            (mark.path, part)
            for mark in marks
            for part in ([WHOLE] if mark.whole else mark.parts or ["some"])
        }
        for turn, marks in (await history.undone_of_each(turns)).items()
    }


async def _announce(
    session: Session,
    turns: Sequence[str],
    before: Standing,
    outcome: Outcome,
    person: Person,
    *,
    parts: Parts | None = None,
    taken_back: str | None = None,
) -> None:
    """Each turn hears of its own files only.

    Whether it was undone or redone is read from its marks, since taking back a redo is an undo.
    """
    if outcome.id is None:
        return
    history = session.services.history
    after, redone, told = await _standing(history, turns), False, set[str]()
    partly = False
    for turn in await find_turns(session, turns):
        was, now = before.get(turn.id, set()), after[turn.id]
        own = {change.path for change in turn.changes}
        moved = {path for path, _ in was ^ now}
        conflicts = [entry for entry in outcome.conflicts if entry.path in own]
        failed = [entry for entry in outcome.failed if entry.path in own]
        # A file that was renamed since is applied under a name that the turn never knew.
        applied = [path for path in outcome.applied if path in moved] or sorted(moved)
        if not (applied or conflicts or failed):
            continue
        told.update(applied)
        lists = (applied[:LISTED], conflicts[:LISTED], failed[:LISTED])
        gained = {(path, part) for path, part in now - was if (path, WHOLE) not in was}
        if taken_back and not gained:
            redone = True
            session.transcript.append(Redone(taken_back, *lists, person), turn.id)
        else:
            chosen = {path: list(ids) for path, ids in (parts or {}).items() if path in own}
            event = Undone(outcome.id, *lists, person, chosen, list(turns) if chosen else [])
            session.transcript.append(event, turn.id)
            partly |= any(part != WHOLE and path in moved for path, part in now)
    if told and outcome.applied:
        did = "put back" if redone else "undid some of" if partly or parts else "undid"
        note = await rejections.note(
            history, turns, f"{person.name} {did}", sorted(told), parts or {}
        )
        session.record.context.notes.append(note)
        for parent in session.tasks.tree.above(session):  # Its agent was told of these changes.
            parent.record.context.notes += [_OF_A_TASK, note]
            parent.save()
    session.save()
    await session.services.store.flush()
