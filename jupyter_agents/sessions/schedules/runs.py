"""One run of a schedule: the turn that it becomes, and what became of that turn."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from ...agents.events import Notice
from ...core.records import Person, new_id
from ..records import Prompt, Scheduled, TurnRecord
from ..session import Session
from ..store.database import Write, put_turn
from ..store.schedules import Run, Schedule
from .views import when_of

_LATE = timedelta(minutes=2)
CUT_SHORT = "The server was shut down during this run."


def due_run(schedule: Schedule, now: datetime, started: datetime) -> tuple[TurnRecord, Run]:
    """`started` is when this server began to run schedules."""
    assert schedule.next
    due, off = schedule.next, schedule.next < started
    late = off or now - due > _LATE
    words = f"Scheduled for {when_of(schedule).local(due)} ({schedule.timezone})."
    if late:
        words += f" This run is late{', because the server was off' if off else ''}."
    return _new(schedule, schedule.owner, words, Run(new_id(), due, now, late))


def run_by_hand(schedule: Schedule, person: Person, now: datetime) -> tuple[TurnRecord, Run]:
    words = f"{person.name} chose to run this scheduled prompt now."
    return _new(schedule, person, words, Run(new_id(), now, now, late=False, by_hand=True))


def _new(schedule: Schedule, author: Person, words: str, run: Run) -> tuple[TurnRecord, Run]:
    scheduled = Scheduled(schedule.id, schedule.permissions, words)
    return TurnRecord(run.turn, author, schedule.text, scheduled=scheduled), run


async def fail_unrun(session: Session, turn: TurnRecord, error: str, also: Write) -> None:
    """A run that is refused is a failed turn, so people hear of it as of any other."""
    assert turn.scheduled
    failed = replace(session.transcript.masked(turn), state="failed")
    await session.stored.store.write(put_turn(session.id, failed), also)
    session.transcript.append(Prompt(turn.prompt, turn.author), turn.id)
    session.transcript.append(Notice("info", turn.scheduled.words), turn.id)
    session.record.prompter = turn.author.username
    session.stored.set_state(turn, "failed", error)


def in_hand(session: Session, run: Run) -> TurnRecord | None:
    """The run's turn, while this server has it queued or running."""
    turns = [*session.queue.turns, *([session.turn.record] if session.turn else [])]
    return next((turn for turn in turns if turn.id == run.turn), None)


async def as_it_stands(session: Session, run: Run, started: datetime) -> Run:
    stored = [turn] if (turn := in_hand(session, run)) else await session.transcript.turns(run.turn)
    if not stored:
        return replace(run, state="cancelled")
    turn = stored[0]
    # An orderly stop interrupts a turn as a person would, and gives no cause.
    stopped = CUT_SHORT if turn.state == "interrupted" and run.time < started else None
    changes = len(turn.changes) + len(turn.outside)
    return replace(run, state=turn.state, error=turn.error or stopped, changes=changes)
