"""Decides what people are told of, and gathers a burst into one message for each of them."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from ...core.background import Background
from ...core.errors import Unavailable
from ..manager import Sessions
from ..records import Unread
from ..session import Session
from ..store.schedules import Schedule
from ..tasks import tree
from .outbox import Outbox
from .wording import Item

GATHER = 2.5  # seconds from the first thing to tell until the message is sent
GRACE = 120.0  # seconds after which an open panel that nobody attends to counts for nothing
RETRIES = (30.0, 300.0, 1800.0)  # seconds until each further try of an address that was down


@dataclass(eq=False)
class _News:
    item: Item
    username: str  # for whom
    holds: Callable[[], bool]  # It has not been answered or seen.
    timer: asyncio.TimerHandle | None = None  # while it waits, because a panel is open


class Notifier:
    def __init__(self, sessions: Sessions, outbox: Outbox, since: str) -> None:
        """Endings from before `since` were the last server's to tell."""
        self._sessions, self._outbox, self._since = sessions, outbox, since
        self._personal = sessions.services.accounts.personal
        self._known: dict[str, dict[object, _News]] = {}  # by session
        self._gathering: dict[str | None, list[_News]] = {}  # by username
        self._sending = Background()
        self._closed = False
        sessions.observers.append(self._look)
        sessions.deletion_observers.append(self._forget)
        sessions.schedules.pause_observers.append(self._paused)
        for session in sessions.all():
            self._look(session)

    def close(self) -> None:
        self._closed = True
        self._sending.cancel()

    def _forget(self, session: str) -> None:
        self._known.pop(session, None)

    def _look(self, session: Session) -> None:
        """At the session and at its tasks, whose questions its panel shows."""
        for each in (session, *tree.descendants(session)):
            if each is session or each.requests.pending:
                self._look_at(each)

    def _look_at(self, session: Session) -> None:
        known, current = self._known.pop(session.id, {}), self._current(session)
        for key in known.keys() - current.keys():
            if timer := known[key].timer:
                timer.cancel()
        if not current:
            return
        self._known[session.id] = {key: known.get(key, news) for key, news in current.items()}
        watched = any(each.watchers for each in (session, *tree.ancestors(session)))
        for key, news in self._known[session.id].items():
            if key not in known and watched:
                news.timer = asyncio.get_running_loop().call_later(GRACE, self._tell, news)
            elif key not in known or (news.timer and not watched and news.item.state == "waiting"):
                self._tell(news)

    def _current(self, session: Session) -> dict[object, _News]:
        record = session.record
        if record.temporary:
            return {}
        asker, title = record.prompter or record.owner.username, record.title or record.agent_title
        found: dict[object, _News] = {}

        def waiting(request: str | None, words: str) -> None:
            def holds() -> bool:
                asked = [each.request for each in session.requests.pending]
                return request in asked if request else session.state == "waiting"

            details = session.transcript.mask(f"“{title}”: {words}")
            item = Item(session.id, record.agent_title, "waiting", details, request)
            found[request] = _News(item, asker, holds)

        def ended(unread: Unread) -> None:
            def holds() -> bool:
                return any(each.username == unread.username for each in record.unread)

            details = session.transcript.mask(f"“{unread.task or title}”")
            item = Item(session.id, unread.agent or record.agent_title, unread.state, details)
            found[unread.username, unread.time] = _News(item, unread.username or asker, holds)

        for request in session.requests.pending:
            waiting(request.request, request.title)
            if session.turn and session.turn.record.scheduled:
                session.requests.expect_answer(request.request)
        if session.driver and (words := session.terminal.attention) is not None:
            waiting(None, words)
        for unread in record.unread:
            if unread.time >= self._since:
                ended(unread)
        return found

    def _paused(self, schedule: Schedule) -> None:
        session = self._sessions.get(schedule.session)
        record, error = session.record, schedule.last and schedule.last.error
        details = session.transcript.mask(f"“{record.title}”: {error}")
        item = Item(session.id, record.agent_title, "paused", details)
        self._tell(_News(item, schedule.owner.username, lambda: True))

    def _tell(self, news: _News) -> None:
        if news.timer:
            news.timer.cancel()
            news.timer = None
        for username in () if self._closed else {None, news.username if self._personal else None}:
            if username not in self._gathering:
                self._gathering[username] = []
                self._sending.start(self._send(username))
            self._gathering[username].append(news)

    async def _send(self, username: str | None) -> None:
        loop, batch = asyncio.get_running_loop(), self._gathering[username]

        async def gathered() -> list[Item]:
            allowed = True
            with contextlib.suppress(Unavailable, TimeoutError):  # A Hub that is down bars nobody.
                async with asyncio.timeout_at(end):
                    allowed = username is None or await self._sessions.schedules.may_edit(username)
            await asyncio.sleep(end - loop.time())
            if self._gathering.get(username) is batch:
                del self._gathering[username]
            due = [news.item for news in batch if news.holds()]
            # Of several questions in a session, its panel shows the first.
            firsts = {(item.session, item.state, item.agent): item for item in reversed(due)}
            left = [item for item in firsts.values() if self._sessions.find(item.session)]
            return left[::-1] if allowed else []

        only: list[str] | None = None
        for wait in (*RETRIES, None):
            end = loop.time() + GATHER
            posted = await self._outbox.post(username, gathered, only)
            for item in (news.item for news in batch if posted.delivered):
                if item.request and (session := self._sessions.find(item.session)):
                    session.requests.expect_answer(item.request)
            if not (only := posted.again) or wait is None:
                return
            await asyncio.sleep(wait)
