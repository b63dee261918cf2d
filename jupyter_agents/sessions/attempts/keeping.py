"""Ends attempts: one is kept and goes on in the project, and the others are put away."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Literal
from weakref import WeakValueDictionary

from msgspec import Struct
from msgspec.structs import replace

from ...agents import environments
from ...agents.events import Notice
from ...core.errors import Conflict, Missing
from ...core.records import Person
from ...history.records import Outcome
from ...live import mounts
from ..briefing import notes
from ..manager import Sessions
from ..records import TurnRecord
from ..review import undoing
from ..session import Session
from .rivals import Rivals, attempt_of

_OTHER_KERNELS = (
    "The project's kernels have none of the variables that you made in your copy. Run the cells "
    "that you need again."
)
_LEFT_OUT = "Your changes to these files were not brought into the project."
_UNDONE = "The changes from your copy have been taken back out of the project."
_NAMED = 8  # variables

_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


class Choice(Struct, frozen=True):
    """What a person has made of the preview."""

    person: Person
    preview: bool = False
    without: Sequence[str] = ()
    overwrite: Sequence[str] = ()


def _alone(rivals: Rivals) -> asyncio.Lock:
    return _locks.setdefault(rivals.id, asyncio.Lock())


async def keep(sessions: Sessions, rivals: Rivals, session: Session, choice: Choice) -> Outcome:
    """Keeping the same one again brings what was left out before."""
    async with _alone(rivals):
        attempt, kept = attempt_of(session), rivals.kept
        if kept and kept is not session and attempt_of(kept).restore:
            raise Conflict(
                f"Attempt {attempt_of(kept).number} has been kept. Undo that first, or take "
                "single files from this one."
            )
        if kept is session:
            return await _apply(sessions, session, choice)
        if session.turn or session.queue.unheld:
            raise Conflict("That attempt is in the middle of a turn. Interrupt it, or wait for it.")
        if choice.preview:
            outcome = await _apply(sessions, session, choice, attempt.replaces)
            warnings = await _warnings(sessions, rivals, session)
            return replace(outcome, warnings=[*warnings, *outcome.warnings])
        await sessions.tasks.stop(session, choice.person)  # Its jobs must write no more.
        outcome = await _apply(sessions, session, choice, attempt.replaces)
        if kept:
            await _reopen(rivals, kept)
        attempt.restore = outcome.id if outcome.applied else None
        warnings = [*await _of_variables(sessions, session), *outcome.warnings]
        if not environments.is_disposable(session.record.runs_in):
            told = [_OTHER_KERNELS, *warnings]
            notes.add(session.record.context, notes.about_project(" ".join(told)))
            left = [each.path for each in (*outcome.conflicts, *outcome.failed, *outcome.skipped)]
            notes.add(session.record.context, *notes.listing(_LEFT_OUT, [*left, *choice.without]))
        await _settle(sessions, rivals, session, choice.person)
        return replace(outcome, warnings=warnings)


async def put_away(sessions: Sessions, rivals: Rivals, person: Person) -> None:
    """All but the one that was kept."""
    async with _alone(rivals):
        await _put_away_others(sessions, rivals, person)


async def follow_undo(sessions: Sessions, person: Person) -> None:
    """After a restore was taken back: undoing a Keep opens the choice again, and a redo ends it."""
    for rivals in Rivals.all(sessions):
        async with _alone(rivals):
            for session in rivals.sessions:
                attempt = attempt_of(session)
                if attempt.restore is None:
                    continue
                with contextlib.suppress(Missing):  # A restore that history has pruned stands.
                    undone = (await sessions.services.history.get_restore(attempt.restore)).undone
                    if attempt.kept and undone:
                        await _reopen(rivals, session)
                    elif not (undone or rivals.kept):
                        await _settle(sessions, rivals, session, person)


async def _apply(
    sessions: Sessions, session: Session, choice: Choice, replaces: Sequence[str] = ()
) -> Outcome:
    attempt = attempt_of(session)
    if origin := sessions.find(attempt.session or ""):
        replaces = await undoing.undoable(origin, replaces) if replaces else []
    # A file that was taken from it may have been replaced since.
    again: Literal["lost"] | None = None if attempt.kept else "lost"
    outcome = await session.copy.apply(
        choice.person, choice.overwrite, None, choice.preview, choice.without, replaces, again
    )
    await undoing.tell_sessions(sessions, outcome, choice.person)
    return outcome


async def _settle(sessions: Sessions, rivals: Rivals, session: Session, person: Person) -> None:
    attempt = attempt_of(session)
    attempt.kept, attempt.usage, session.record.archived = True, session.record.usage, False
    said = f"{person.name} kept attempt {attempt.number}, by {session.record.agent_title}."
    for told in filter(None, [session, sessions.find(attempt.session or "")]):
        told.transcript.append(Notice("info", said))
        told.save()
    if session.record.private and not environments.is_disposable(session.record.runs_in):
        await session.leave_copy()
    await _put_away_others(sessions, rivals, person)
    await session.transcript.flush()


async def _put_away_others(sessions: Sessions, rivals: Rivals, person: Person) -> None:
    async def put(session: Session) -> None:
        await sessions.tasks.stop(session, person)
        with contextlib.suppress(Conflict):  # Someone has just prompted it, so it stays out.
            await session.put_away_copy()
            session.record.archived, session.record.unread = True, []
        session.save()

    await asyncio.gather(*(put(each) for each in rivals.sessions if each.record.on_trial))


async def _reopen(rivals: Rivals, kept: Session) -> None:
    """A session that has worked in the project since stays there."""
    attempt_of(kept).kept = False
    turns = await kept.transcript.turns()
    left = kept.record.has_copy and not kept.record.in_copy
    if left and all(turn.copy for turn in turns if turn.state != "cancelled"):
        await kept.return_to_copy()
    elif not kept.record.in_copy:
        notes.add(kept.record.context, notes.about_project(_UNDONE))
    for session in rivals.sessions:
        if session.copy.active:
            session.record.archived, session.record.copy_put_away = False, None
        session.save()


async def _warnings(sessions: Sessions, rivals: Rivals, session: Session) -> list[str]:
    said, attempt = [], attempt_of(session)
    for each in rivals.sessions:
        if each.record.on_trial and (each.turn or each.jobs.running):
            whose = "This attempt" if each is session else f"Attempt {attempt_of(each).number}"
            said.append(f"{whose} still has work running, which will be stopped.")
    if attempt.replaces:
        said.append(
            "It takes the place of the turn that it was started from, and of those after it. "
            "Their changes to files are taken back in the same step."
        )
    return said + await _of_variables(sessions, session)


async def _of_variables(sessions: Sessions, session: Session) -> list[str]:
    """Keep brings files only: a value may hold a path of the copy, which is about to go."""
    said, attempt = [], attempt_of(session)
    if own := await _variables(session, [t for t in await session.transcript.turns() if t.copy]):
        said.append(
            f"Keep brings files, not variables. The attempt changed {own}. Run its cells again to "
            "have the same in the project's kernels."
        )
    if origin := sessions.find(attempt.session or ""):
        turns = [turn for turn in await origin.transcript.turns() if turn.id in attempt.replaces]
        if theirs := await _variables(origin, turns):
            said.append(
                f"The turns that it replaces changed {theirs}. Keep does not take that back in the "
                "project's kernels, but Undo on those turns does."
            )
    return said


async def _variables(session: Session, turns: Sequence[TurnRecord]) -> str:
    """Those that these turns changed, and that nobody has undone."""
    changed: dict[str, set[str]] = {}
    for turn in turns:
        undone = {
            (each["notebook"], each["name"]): event["undone"]
            for event in await session.transcript.events_of(turn.id, "variables_undo")
            for each in event["variables"]
        }
        for each in turn.variables:
            if not undone.get((each.notebook, each.name)):
                changed.setdefault(each.notebook, set()).add(f"`{each.name}`")
        for kernel in turn.unkept_kernels:
            changed.setdefault(kernel.notebook, set())
    return "; ".join(
        f"{', '.join(sorted(some)[:_NAMED]) or 'variables'}{' and more' * (len(some) > _NAMED)} "
        f"in {mounts.inside(notebook)}"
        for notebook, some in changed.items()
    )
