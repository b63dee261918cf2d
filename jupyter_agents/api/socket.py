"""The WebSocket. Each subscription reads the transcript at its client's own pace."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Coroutine
from typing import Annotated, Any, Literal

import msgspec
from jupyter_server.auth.decorator import ws_authenticated
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from tornado import web
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from ..core.errors import Forbidden, Invalid, Refusal
from ..core.records import to_json
from ..core.schema import doc
from ..hub.roles import may
from ..live.people import person_of, socket_opened
from ..sessions.manager import Sessions
from ..sessions.session import Session
from ..sessions.views import session_view
from . import messages
from .base import RESOURCE, Seq, decoded
from .operation import Routed, documented
from .service import Service
from .visibility import Visibility

MAX_MESSAGE = 1 << 20
_MAX_UNSENT_NEWS = 1000
_BATCH = 1000
POLICY_VIOLATION, TRY_AGAIN_LATER = 1008, 1013


class Editing(msgspec.Struct):
    """A queued prompt waits while it is `open` in an editor here. Once `finished` it may run.

    If it is `left`, or this socket closes first, it is held. For editors only.
    """

    session: str
    turn: str
    state: Literal["open", "finished", "left"]


class ClientMessage(msgspec.Struct):
    """One of these fields, or `subscribe` with `after`."""

    subscribe: Annotated[
        str | None, doc("Send me this session's events that follow `after`, now and as they come")
    ] = None
    after: Seq = 0
    unsubscribe: str | None = None
    follow: Annotated[
        bool, doc("Send me the project's news as well: the messages that have a `type`", const=True)
    ] = False
    saved: Annotated[
        str | None, doc("This browser's open documents are saved, in answer to `save`")
    ] = None
    holds: Annotated[
        bool | None,
        doc(
            "Whether this browser has a document open that only it can save. "
            "While it has none, it is sent no `save`."
        ),
    ] = None
    editing: Editing | None = None


class SessionEvents(msgspec.Struct):
    session: str
    events: list[msgspec.Raw]


class MessageRefused(msgspec.Struct, omit_defaults=True):
    """A message was refused. `subscribe` names the session, where it was about one."""

    error: str
    subscribe: str | None = None


ServerMessage = (
    SessionEvents
    | MessageRefused
    | messages.SessionsChanged
    | messages.SessionDeleted
    | messages.FilesChanged
    | messages.HistoryChanged
    | messages.BackupChanged
    | messages.ManyDeleted
    | messages.VariablesRestored
    | messages.RecordsChanged
    | messages.PolicyChanged
    | messages.SchedulesChanged
    | messages.NotificationsChanged
    | messages.SaveRequest
)


class AuthorizedSocket(Routed, WebSocketMixin, WebSocketHandler, JupyterHandler):
    auth_resource = RESOURCE

    def open(self, *args: str, **kwargs: str) -> None:
        super().open(*args, **kwargs)
        self.set_nodelay(True)
        socket_opened(self)

    async def _admit(self) -> None:
        if not await self._may("read"):
            raise web.HTTPError(403, "You may not read agent sessions.")

    async def _may(self, action: str) -> bool:
        return await may(self, action)


class Socket(AuthorizedSocket, path="/ws"):
    def initialize(self, service: Service) -> None:
        self._service = service
        self._subscriptions: dict[str, asyncio.Task[None]] = {}
        self._following: asyncio.Task[None] | None = None
        self._edits: dict[str, Session] = {}  # by the queued turn that is open in an editor
        self._changed: set[str] = set()
        self._unsent: deque[messages.NewsItem] = deque()
        self._has_news = asyncio.Event()

    @property
    def max_message_size(self) -> int:
        return MAX_MESSAGE

    @documented(status=101, messages=(ClientMessage, ServerMessage))
    @ws_authenticated
    async def get(self) -> None:
        """The WebSocket.

        JSON text messages: the client sends `ClientMessage` and receives `ServerMessage`. An event
        is stored before it is sent, so a client that reconnects and subscribes after its last
        number gets no gap and no double.
        """
        await self._admit()
        self._visibility = await Visibility.of(self)
        await super().get()

    async def on_message(self, raw: str | bytes) -> None:
        if not await self._may("read"):
            self.close(POLICY_VIOLATION, "Access was withdrawn.")
            return
        message = ClientMessage()
        try:
            message = decoded(raw, ClientMessage, "message")
            await self._handle(message)
        except Refusal as refusal:
            about = message.subscribe[:80] if message.subscribe else None
            with contextlib.suppress(WebSocketClosedError):
                await self.write_message(to_json(MessageRefused(str(refusal), about)))

    def on_close(self) -> None:
        self._service.news.leave(self)
        while self._edits:
            turn, session = self._edits.popitem()
            session.queue.end_edit(turn, self, finished=False)
        for task in (*self._subscriptions.values(), self._following):
            if task:
                task.cancel()

    def session_changed(self, id: str) -> None:
        self._changed.add(id)
        self._has_news.set()

    def tell(self, message: messages.NewsItem) -> None:
        if len(self._unsent) >= _MAX_UNSENT_NEWS:
            self.close(TRY_AGAIN_LATER, "Too far behind. Connect again.")
            self.on_close()
            return
        self._unsent.append(self._visibility.news(message))
        self._has_news.set()

    async def _handle(self, message: ClientMessage) -> None:
        sessions = await self._service.sessions()
        if message.editing and not await self._may("execute"):
            raise Forbidden("You may not edit prompts.")
        if self.ws_connection is None:
            return  # The socket closed while we waited.
        if message.subscribe is not None:
            session = sessions.get(message.subscribe)
            self._unsubscribe(session.id)
            self._subscriptions[session.id] = self._start(self._send_events(session, message.after))
        elif message.unsubscribe is not None:
            self._unsubscribe(message.unsubscribe)
        elif message.saved is not None:
            self._service.news.saved(self, message.saved)
        elif message.holds is not None:
            self._service.news.holds(self, message.holds)
        elif message.editing:
            self._edit(sessions.get(message.editing.session), message.editing)
        elif message.follow:
            self._following = self._following or self._start(self._send_news(sessions))
        else:
            raise Invalid(
                "A message has `subscribe`, `unsubscribe`, `follow`, `saved`, `holds` or `editing`."
            )

    def _edit(self, session: Session, editing: Editing) -> None:
        turn = editing.turn
        if editing.state != "open":
            self._edits.pop(turn, None)
            session.queue.end_edit(turn, self, finished=editing.state == "finished")
        elif session.queue.begin_edit(turn, self, person_of(self.current_user)):
            self._edits[turn] = session

    def _unsubscribe(self, id: str) -> None:
        if task := self._subscriptions.pop(id, None):
            task.cancel()

    def _start(self, sending: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            error = None if task.cancelled() else task.exception()
            if error and not isinstance(error, WebSocketClosedError):
                self.log.error("Closing an agents WebSocket", exc_info=error)
                self.close(TRY_AGAIN_LATER)

        task = asyncio.create_task(sending)
        task.add_done_callback(ended)
        return task

    async def _send_events(self, session: Session, after: int) -> None:
        person = person_of(self.current_user)
        session.watchers[person] += 1
        session.changed()
        try:
            while True:
                await session.transcript.wait_past(after)
                events = await session.transcript.after(after, _BATCH)
                if not events:
                    return  # The session was deleted.
                after += len(events)
                shown = list(map(msgspec.Raw, self._visibility.changes.events(events)))
                await self.write_message(to_json(SessionEvents(session.id, shown)))
        finally:
            session.watchers[person] -= 1
            session.watchers = +session.watchers
            session.changed()

    async def _send_news(self, sessions: Sessions) -> None:
        self._service.news.follow(self, saves=await self._may("write"))
        self.tell(messages.HistoryChanged(sessions.services.history.status()))
        if backup := self._service.backup:
            self.tell(messages.BackupChanged(backup.status))
        views = [session_view(session) for session in sessions.all()]
        await self.write_message(to_json(messages.SessionsChanged(views, all=True)))
        while await self._has_news.wait():
            self._has_news.clear()
            changed, self._changed = {id: sessions.find(id) for id in self._changed}, set()
            for id in (id for id, session in changed.items() if session is None):
                self._unsubscribe(id)
                self._unsent.append(messages.SessionDeleted(id))
            if views := [session_view(session) for session in changed.values() if session]:
                await self.write_message(to_json(messages.SessionsChanged(views, all=False)))
            while self._unsent:
                await self.write_message(to_json(self._unsent.popleft()))
