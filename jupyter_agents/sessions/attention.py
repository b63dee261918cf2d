"""Remembers for each person that something they asked for has ended, until they have seen it."""

from ..core.records import Person, now
from .records import Ending, TurnRecord, Unread
from .session import Session
from .store.database import put_session

_MOST = 20  # With a token and no cookie, every request comes from a new person.


def observe(session: Session) -> None:
    session.stored.turn_observers.append(lambda turn: _turn_changed(session, turn))


def _turn_changed(session: Session, turn: TurnRecord) -> None:
    record = session.record
    if turn.state == "running" and turn.author.username:
        record.prompter = turn.author.username
    if turn.state in ("queued", "running", "cancelled") or turn.joined or turn.origin == "launch":
        return
    # A task's parent tells of its end, and whoever interrupts a turn knows of it.
    told = session.at_a_task or (turn.origin == "task" and not turn.error)
    if not (told or record.temporary) and (turn.state == "completed" or turn.error):
        person = turn.author if turn.author.username else record.owner
        (mark_run if turn.scheduled else mark)(session, person, turn.state)


def mark(session: Session, person: Person, state: Ending, task: Session | None = None) -> None:
    """Call this before the ending's event is appended."""
    _mark(session, person.username, state, task)


def mark_run(session: Session, owner: Person, state: Ending) -> None:
    """With no Hub a schedule is the server's, so its runs are news to anyone."""
    _mark(session, owner.username if session.account.personal else None, state, None)


def _mark(session: Session, username: str | None, state: Ending, task: Session | None) -> None:
    record = session.record
    username = username if record.opened or session.watchers else None
    others = [unread for unread in record.unread if unread.username != username]
    earlier = next((each.first for each in record.unread if each.username == username), None)
    latest = Unread(username, state, now(), first=earlier or session.transcript.next_seq)
    if task:
        latest.task, latest.agent = task.record.title, task.record.agent_title
    record.unread = [*others, latest][-_MOST:]


def seen(session: Session, person: Person) -> None:
    record = session.record
    left = [unread for unread in record.unread if unread.username not in (None, person.username)]
    if left != record.unread or not record.opened:
        record.unread, record.opened = left, True
        session.transcript.save(put_session(record))  # Looking is not activity.
        session.changed()
