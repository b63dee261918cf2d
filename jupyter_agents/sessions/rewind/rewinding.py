"""Rewinds a session, and undoes a rewind.

Both are one move: leave the turns after some point, and go on from a bookmark. A rewind goes on
from the bookmark of a turn. Its undo goes on from the bookmark that the rewind left, and so is
itself a rewind of the turns since. An agent's own record of a conversation is never changed.
"""

import contextlib
import functools
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Annotated

from msgspec.structs import asdict, replace

from ...agents.events import Notice
from ...core.errors import Conflict, Missing
from ...core.records import Person, new_id, now
from ...core.schema import doc
from ...core.text import TITLE, counted, one_line
from ..briefing import earlier, notes, references
from ..jobs.jobs import Job
from ..manager import Sessions
from ..records import Reference, Rewind, TurnRecord
from ..review import undoing
from ..review.variables import UndoOutcome
from ..session import Session
from ..store import bookmarks
from ..store.bookmarks import Bookmark
from ..store.memory import put_note
from ..turns import queue
from ..turns.holds import Hold
from . import kept, news, work
from .branch import Branch, standing
from .work import Choice

_NO_RESTORE = "rewind"  # begins the id of a rewind that had nothing to undo
_moving: set[str] = set()  # sessions


class RewindOutcome(UndoOutcome, frozen=True, kw_only=True):
    turns: Annotated[list[str], doc("Those that the agent forgets")]
    turn: Annotated[str | None, doc("The turn of the `text` that was sent")] = None


async def rewind(
    sessions: Sessions,
    session: Session,
    id: str,
    choice: Choice,
    text: str | None = None,
    context: Sequence[Reference] | None = None,
) -> RewindOutcome:
    """Without a `context`, the text points at what the turn's prompt did."""
    with _alone(session, choice):
        start = await earlier.before(session.stored, id)
        turn = await undoing.find_turn(session, id)
        pointed = references.checked(turn.context if context is None else context)
        if text is not None:  # A prompt that would be refused must take nothing back.
            queue.checked(text)
            await session.gates.admit_prompt(choice.person)
        line = [None, *(each.id for each in await standing(session))]
        outcome = await _move(sessions, session, line[line.index(id) - 1], start, choice)
    if text is None or choice.preview:
        return outcome
    return replace(outcome, turn=(await session.queue.add(text, choice.person, pointed)).id)


def find(sessions: Sessions, restore: str) -> tuple[Session, Rewind] | None:
    every = ((session, each) for session in sessions.all() for each in session.record.rewinds)
    return next((found for found in every if found[1].id == restore), None)


async def undo(
    sessions: Sessions, session: Session, undone: Rewind, choice: Choice
) -> RewindOutcome:
    with _alone(session, choice):
        if undone.after in session.record.abandoned:
            raise Conflict("A later rewind went back further. Undo that one first.")
        start = await earlier.before_rewind(session.stored, undone)
        return await _move(sessions, session, undone.after, start, choice, undone)


@contextlib.contextmanager
def _alone(session: Session, choice: Choice) -> Iterator[None]:
    if session.id in _moving:
        raise Conflict("Someone is rewinding this session just now.")
    if choice.preview:
        yield
        return
    _moving.add(session.id)
    try:
        yield
    finally:
        _moving.discard(session.id)


async def _move(
    sessions: Sessions,
    session: Session,
    after: str | None,
    start: Bookmark,
    choice: Choice,
    undone: Rewind | None = None,
) -> RewindOutcome:
    if session.turn or session.at_a_task:
        raise Conflict("The agent is in the middle of a turn. Interrupt it, or wait for it.")
    branch, person = await Branch.after(session, after), choice.person
    bystanders = [job for job in branch.other_jobs if job.kind != "cell"]
    if choice.preview:
        outcome = await _take_back(
            sessions, branch, choice, undone, start, earlier.bookmark(session.stored)
        )
        warnings = _of_others(branch, person) + _warnings(sessions, branch, bystanders, undone)
        warnings += outcome.warnings
        return _with_turns(replace(outcome, warnings=warnings), branch)
    if bystanders and not choice.end_jobs:
        raise Conflict(f"{_ending(session, bystanders)} Wait for that, or agree with `end_jobs`.")

    session.queue.hold(Hold("stop", person))  # What is queued may build on what is abandoned.
    await work.stop(sessions, branch, person)
    # With the lock, a prompt that comes meanwhile waits for the new conversation.
    async with _schedules_following(sessions, branch), session.queue.lock:
        session.queue.hold(Hold("stop", person))
        await session.stop()
        branch = await Branch.after(session, after)  # A turn may have slipped in.
        left = earlier.bookmark(session.stored)
        left.memory = await branch.notes(sessions.services.memory)
        turns, tasks = [turn.id for turn in branch.turns], [task.id for task in branch.tasks]
        others = [r for r in session.record.rewinds if r != undone and r.turns]
        abandoned = {*turns, *tasks, *(id for r in others for id in (*r.turns, *r.tasks))}
        missed = await news.since(
            session.stored, start.seq, abandoned, undone.id if undone else None
        )
        named_by = await _title_of_first_prompt(session)

        outcome = await _take_back(sessions, branch, choice, undone, start, left)
        made = Rewind(outcome.id or _NO_RESTORE + new_id(), after, turns, tasks, person, now())
        notes.add(start.context, *missed, *news.of_leftovers(outcome, choice.without))
        latest = await _last_kept(session, after, undone)
        if any(turn.copy != session.workspace.number for turn in latest):
            notes.add(start.context, news.MOVED)
        await session.stop()  # Opening its panel may have started the agent again.
        _go_on_from(session, start, [*others, made])
        session.transcript.save(bookmarks.put(session.id, made.id, left))
        for note in start.memory:
            session.transcript.save(put_note(note))
        for job in branch.jobs:  # One that would not stop must not tell of its end.
            session.jobs.collected(job)
        did = "undid a rewind" if undone else f"rewound {counted(_count(branch), 'turn')}"
        session.transcript.append(Notice("info", f"{person.name} {did}."))
        session.save()
        if session.record.title == named_by:
            session.record.title = await _title_of_first_prompt(session)
            session.save()
    for note in left.memory:
        with contextlib.suppress(Missing):
            await sessions.services.memory.delete(note.id)
    await session.transcript.flush()
    return _with_turns(replace(outcome, id=made.id), branch)


@contextlib.asynccontextmanager
async def _schedules_following(sessions: Sessions, branch: Branch) -> AsyncIterator[None]:
    """The branch's schedules pause first, so that none falls due in the middle of the move."""
    session, follow = branch.session, sessions.schedules.follow_rewinds
    await follow(session, {*session.record.abandoned, *(turn.id for turn in branch.turns)})
    try:
        yield
    finally:
        await follow(session, session.record.abandoned)


async def _take_back(
    sessions: Sessions,
    branch: Branch,
    choice: Choice,
    undone: Rewind | None,
    start: Bookmark,
    left: Bookmark,
) -> UndoOutcome:
    """`left` is told of a Keep that goes back too, and `start` may tell of one that returns."""
    attempt = branch.session.record.attempt
    left.keep = await kept.keep_in(sessions, branch)
    steps = [await work.take_back(sessions, branch, choice, past_keep=bool(left.keep))]
    if left.keep:
        steps += await kept.take_back(sessions, branch, choice)
        left.unkeeping = [step.id for step in steps[1:] if step.id]
    if undone:
        own = [] if undone.id.startswith(_NO_RESTORE) else [undone.id]
        for restore in (*reversed(start.unkeeping), *own):
            steps.append(await work.bring_back(sessions, restore, choice))
    if attempt and (left.keep or start.keep) and not choice.preview:
        attempt.restore = start.keep  # With none, the choice among the attempts is not reopened.
    return functools.reduce(lambda first, then: work.combined(first, then, choice.preview), steps)


def _go_on_from(session: Session, start: Bookmark, rewinds: list[Rewind]) -> None:
    record = session.record
    start.context.handed_back |= record.context.handed_back
    record.context, record.rewinds = start.context, rewinds
    record.context.forgotten = sorted(record.abandoned)
    if record.defined and start.instructions:  # The next launch then tells of any newer ones.
        record.defined = replace(record.defined, instructions=start.instructions)
    if record.usage:
        record.usage.context_used = None


async def _last_kept(
    session: Session, after: str | None, undone: Rewind | None
) -> list[TurnRecord]:
    """The turn that the agent will take for its latest, if there is one."""
    last = undone.turns[-1] if undone and undone.turns else after
    return await session.transcript.turns(last) if last else []


async def _title_of_first_prompt(session: Session) -> str | None:
    """What the session is called unless a person has named it."""
    prompts = (turn.prompt for turn in await standing(session) if turn.origin == "prompt")
    return next((one_line(prompt, TITLE) for prompt in prompts), None)


def _with_turns(outcome: UndoOutcome, branch: Branch) -> RewindOutcome:
    return RewindOutcome(**asdict(outcome), turns=[turn.id for turn in branch.turns])


def _count(branch: Branch) -> int:
    return sum(not turn.joined for turn in branch.turns)


def _of_others(branch: Branch, person: Person) -> list[str]:
    others = {
        turn.author.username: turn.author.name
        for turn in branch.turns
        if turn.origin == "prompt" and turn.author.username not in (None, "", person.username)
    }
    count = sum(t.origin == "prompt" and t.author.username in others for t in branch.turns)
    names = ", ".join(others.values())
    return [f"This takes back {counted(count, 'prompt')} from {names}."] if others else []


def _warnings(
    sessions: Sessions, branch: Branch, bystanders: list[Job], undone: Rewind | None
) -> list[str]:
    session, said = branch.session, []
    if undone:
        instead = f", and forget {counted(_count(branch), 'later turn')}" if branch.turns else ""
        said.append(f"The agent will know the rewound turns again{instead}.")
    if branch.jobs:
        said.append(f"These turns' jobs will be stopped first: {_titles(session, branch.jobs)}.")
    for task in (task for task in branch.tasks if task.at_a_task):
        said.append(f"The task “{task.record.title}” will be cancelled, and its changes undone.")
    for schedule in sessions.schedules.made_in([turn.id for turn in branch.turns]):
        title = one_line(session.transcript.mask(schedule.text), TITLE)
        said.append(f"The schedule “{title}” will be paused.")
    if bystanders:
        said.append(_ending(session, bystanders))
    if session.queue.turns:
        said.append("The queued prompts will be held until someone resumes them.")
    return said


def _ending(session: Session, jobs: list[Job]) -> str:
    return (
        "The agent must restart, which ends what earlier turns have left running: "
        f"{_titles(session, jobs)}."
    )


def _titles(session: Session, jobs: list[Job]) -> str:
    titles = (one_line(session.transcript.mask(job.tool.title), 100) for job in jobs)
    return ", ".join("`{}`".format(title.replace("`", "'")) for title in titles)
