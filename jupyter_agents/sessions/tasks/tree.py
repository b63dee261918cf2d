"""Which session works for which."""

from collections.abc import Iterator

from ...core.errors import Missing
from ..records import Task
from ..session import Session


def task_of(session: Session) -> Task:
    assert session.record.task
    return session.record.task


def unfinished(parent: Session) -> list[Session]:
    return [child for child in parent.children if child.at_a_task]


def in_the_way(parent: Session) -> Session | None:
    """The task that a new one would have to wait for or replace."""
    running = [child for child in parent.children if task_of(child).state == "running"]
    return running[0] if len(running) >= parent.task_limits.at_once else None


def descendants(parent: Session) -> Iterator[Session]:
    """All the session's tasks, ended ones too, and theirs."""
    for child in list(parent.children):
        yield child
        yield from descendants(child)


def ancestors(session: Session) -> Iterator[Session]:
    if parent := session.parent:
        yield parent
        yield from ancestors(parent)


def child(parent: Session, id: str) -> Session:
    for each in parent.children:
        if each.id == id:
            return each
    raise Missing(f"This session has no task {id[:80]!r}.")


def asker(session: Session, request: str) -> Session:
    """The session whose request this is: this one, or a task below it."""
    id = request.partition("-")[0]
    return next((each for each in descendants(session) if each.id == id), session)
