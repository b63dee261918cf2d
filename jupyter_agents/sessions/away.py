"""What a person has missed: what ran, changed or failed unseen, and what waits for them."""

from typing import Annotated

from msgspec import Struct

from ..core.records import Person
from ..core.schema import doc
from ..core.text import one_line
from .manager import Sessions
from .records import TurnRecord, Unread
from .schedules.views import why_paused
from .session import Session
from .tasks import tree

_NAMED = 5
_LONGEST_QUESTION = 200


class Changed(Struct):
    """Where to review what was changed: in the session itself, or in one of its tasks."""

    session: str
    turn: Annotated[str | None, doc("Null if more than one turn changed files")]


class Missed(Struct):
    """In one session, with its tasks."""

    session: str
    title: str
    agent_title: str
    latest: Annotated[str, doc("Differs whenever there is something new to tell")]
    ran: Annotated[int, doc("Turns and tasks that ended")] = 0
    failed: Annotated[int, doc("Those of them that failed or were cut short")] = 0
    error: Annotated[str | None, doc("That of the last one that did")] = None
    files: Annotated[int, doc("How many they changed")] = 0
    paths: Annotated[list[str], doc("The first five")] = []
    reviews: list[Changed] = []
    waiting: Annotated[list[str], doc("The questions that await the caller, in a line each")] = []
    paused: Annotated[str | None, doc("Why one of its schedules has stopped by itself")] = None


async def summary(sessions: Sessions, person: Person) -> list[Missed]:
    """What waits comes first, then what failed."""
    found = [await _missed(session, person) for session in sessions.all()]
    missed = {each.session: each for each in found if each.ran or each.waiting}
    for schedule in sessions.schedules.all():
        if schedule.paused == "failures" and schedule.session in missed:
            missed[schedule.session].paused = why_paused(schedule)
    return sorted(missed.values(), key=lambda each: (not each.waiting, not each.failed))


async def _missed(session: Session, person: Person) -> Missed:
    record, mask = session.record, session.transcript.mask
    unread = [each for each in record.unread if each.username in (None, person.username)]
    asked = [] if session.at_a_task or record.temporary else _questions(session, person)
    latest = " ".join([*(each.time for each in unread), *(id for id, _ in asked)])
    missed = Missed(session.id, record.title or record.agent_title, record.agent_title, latest)
    missed.waiting = [one_line(mask(words), _LONGEST_QUESTION) for _, words in asked]
    if unread:
        await _add_endings(missed, session, unread)
    return missed


def _questions(session: Session, person: Person) -> list[tuple[str, str]]:
    def is_for_person(asker: Session) -> bool:
        turn = asker.turn.record if asker.turn else None
        everyones = turn and turn.scheduled and not asker.account.personal
        return bool(everyones) or person.username == (
            asker.record.prompter or asker.record.owner.username
        )

    return [
        (request.request, f"{request.title} {request.command or ''}")
        for asker in (session, *tree.descendants(session))
        if is_for_person(asker)
        for request in asker.requests.pending
    ]


async def _add_endings(missed: Missed, session: Session, unread: list[Unread]) -> None:
    await session.transcript.flush()
    first = min(each.first or session.transcript.next_seq for each in unread)
    changed: dict[str, list[TurnRecord]] = {}
    for event in await session.stored.store.endings(session.id, first):
        state, error = event["state"], event.get("error")
        if state in ("queued", "waiting", "running", "cancelled"):
            continue
        is_task = event["type"] == "task"
        owner = next((c for c in session.children if c.id == event.get("task")), session)
        ids = event["changed"] if is_task else [event["turn"]]
        turns = [turn for id in ids for turn in await owner.transcript.turns(id)]
        changed.setdefault(owner.id, []).extend(turn for turn in turns if turn.changed)
        # A turn that only takes in a result belongs to the task or the job that it is from.
        if is_task or error or any(not (turn.joined or turn.origin == "task") for turn in turns):
            missed.ran += 1
            missed.failed += state != "completed"
            missed.error = error or missed.error
    if not missed.ran:  # An orderly stop is marked later than its event.
        missed.ran, missed.failed = 1, int(unread[-1].state != "completed")
    every = (c for turns in changed.values() for t in turns for c in t.changes + t.outside)
    paths = list(dict.fromkeys(change.path for change in every))
    missed.files, missed.paths = len(paths), paths[:_NAMED]
    missed.reviews = [
        Changed(id, turns[0].id if len(turns) == 1 else None)
        for id, turns in changed.items()
        if turns
    ]
