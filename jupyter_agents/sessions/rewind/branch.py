"""The end of a conversation that a rewind would abandon: its turns, tasks, jobs and notes."""

from dataclasses import dataclass
from typing import Self

from ..briefing import earlier
from ..jobs.jobs import Job
from ..records import TurnRecord
from ..session import Session
from ..store.memory import Memory, Note
from ..tasks import tree


async def standing(session: Session) -> list[TurnRecord]:
    """The turns that the agent knows of, in order, without the prompts that only steered one."""
    abandoned = session.record.abandoned
    return [
        turn
        for turn in await session.transcript.turns_as_run()
        if turn.state not in ("queued", "cancelled") and not (turn.joined or turn.id in abandoned)
    ]


@dataclass(frozen=True)
class Branch:
    session: Session
    turns: list[TurnRecord]  # the steering prompts too
    since: str | None  # when the first turn began
    tasks: list[Session]  # that the agent delegated, and all theirs. A person's own tasks stay.
    jobs: list[Job]  # of these turns
    other_jobs: list[Job]  # of the turns that stay

    @classmethod
    async def after(cls, session: Session, last_kept: str | None) -> Self:
        line = [turn.id for turn in await standing(session)]
        ids = line[line.index(last_kept) + 1 :] if last_kept else line
        transcript, abandoned = session.transcript, session.record.abandoned
        turns = [t for t in await transcript.turns_as_run() if (t.joined or t.id) in ids]
        since = (await earlier.start_of(session.stored, ids[0])).time if ids else None
        tasks = [
            task
            for child in session.children
            if since and child.record.created >= since and tree.task_of(child).delegated
            if child.id not in abandoned
            for task in (child, *tree.descendants(child))
        ]
        calls: set[str] = set()
        for id in ids if session.jobs.running else []:
            calls |= {event["call"] for event in await transcript.events_of(id, "tool")}
        running = session.jobs.running.items()
        own = [job for call, job in running if call in calls]
        return cls(session, turns, since, tasks, own, [j for _, j in running if j not in own])

    async def notes(self, memory: Memory) -> list[Note]:
        """What the agent and its tasks put into the project's memory, unless a person edited it."""
        found = await memory.among([], [self.session.id, *(task.id for task in self.tasks)])
        return [
            note
            for note in found
            if self.since and note.time >= self.since and note.kind != "person"
            if not note.edited_by
        ]
