"""Starts a stopped chat's agent ahead of a prompt, where that costs nothing but its process."""

import asyncio
import functools

from ..core import paths
from ..core.errors import Refusal
from ..core.records import Person
from .manager import Sessions
from .records import SessionRecord
from .services import Services
from .session import Session


async def warm(sessions: Sessions, session: Session, person: Person) -> None:
    """Looking at a session must not leave a failed launch in it. Sending says what is wrong."""
    if not _only_starts_a_process(sessions, session):
        return
    try:
        (await sessions.enforcer.today(person)).check()
        await asyncio.to_thread(_check_launch, sessions.services, session.record, person)
    except Refusal:
        return
    if _only_starts_a_process(sessions, session):
        session.account.asker = person
        session.wake()


def _only_starts_a_process(sessions: Sessions, session: Session) -> bool:
    record = session.record
    held = session.queue.turns or record.taken_over or record.archived
    would_copy = session.environment.disposable and (record.copy_put_away or not record.has_copy)
    does_more = held or would_copy or record.capabilities.terminal
    return session.state == "stopped" and not does_more and sessions.has_room


def _check_launch(services: Services, record: SessionRecord, person: Person) -> None:
    paths.folder(services.root, record.cwd)
    account = functools.partial(services.accounts.check, person)
    services.catalog.check(record.agent, account, record.environment)
