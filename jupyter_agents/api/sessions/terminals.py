"""Routes for a session's terminal, and the WebSocket through which a window shows it."""

import contextlib
import time
from typing import TYPE_CHECKING, Annotated, Literal

from jupyter_server.auth.decorator import ws_authenticated
from msgspec import Meta, Struct, to_builtins
from tornado.websocket import WebSocketClosedError

from ...agents.terminal.messages import ConsoleState, NewScreen
from ...core.errors import Forbidden, Invalid, Refusal, TooLarge
from ...core.records import to_json
from ...core.schema import doc
from ...live.people import person_of
from ...sessions.session import Session
from ...sessions.transcript import titles
from ...sessions.views import SessionView, turn_view
from ..base import Handler, Refused, decoded, route
from ..operation import TEXT, documented
from ..service import Service
from ..socket import POLICY_VIOLATION, AuthorizedSocket
from .lifecycle import Look, stored_view

if TYPE_CHECKING:
    from ...agents.terminal.console import Console, Viewer

MAX_INPUT = 1 << 20
_ACCESS_HOLDS = 1.0  # seconds for which a window's right to read is not asked for again


class Keys(Struct):
    data: Annotated[str, doc("At most 1 MiB. Enter is `\\r`.")]


class WindowMessage(Struct):
    """At least one of these fields."""

    window: Look | None = None
    most: Annotated[
        Look | None,
        doc(
            "The largest screen that the window can show, or no size while it is out of view. The "
            "screen shrinks to fit the windows of those who may type."
        ),
    ] = None
    control: Literal["take", "if-free"] | None = None
    drawn: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        doc(
            "Bytes of output drawn since the last such message. A window that is 128 KiB behind "
            "skips to a new `screen`."
        ),
    ] = None
    seen: Annotated[bool, doc("The call for attention has been seen", const=True)] = False


class WindowRefused(Refused, tag="refused"):
    pass


TerminalMessage = NewScreen | ConsoleState | WindowRefused


class ScreenRows(Struct):
    lines: list[str]
    columns: int
    rows: int


def _checked(keys: bytes) -> bytes:
    if len(keys) > MAX_INPUT:
        raise TooLarge("At most 1 MiB can be typed at once.")
    return keys


class Input(Handler, path="/sessions/{session}/input"):
    @route("execute")
    async def post(self, session: Session, body: Keys) -> SessionView:
        """Type into the terminal, taking control of it. 409 for a chat, or when the program is not
        running.

        The keys are not stored. An Enter between turns waits for a checkpoint and starts one.
        """
        keys = _checked(body.data.encode())
        console = await session.terminal.for_typing()
        session.account.check_typing(self.person)
        console.type(keys, self.person)
        return await stored_view(session)


class Screen(Handler, path="/sessions/{session}/screen"):
    @route("read")
    async def get(self, session: Session) -> ScreenRows:
        """The terminal's visible rows, also after the program has gone. 409 for a chat."""
        lines = await session.terminal.rows()
        columns, rows = (await session.terminal.get()).screen.size
        return ScreenRows(lines, columns, rows)


class Text(Handler, path="/sessions/{session}/text"):
    @route("read", TEXT)
    async def get(self, session: Session) -> None:
        """The terminal's scrollback and screen, after the output of turns that it no longer shows.
        409 for a chat."""
        await session.terminal.get()
        last = await session.terminal.text()
        parts = []
        turns = await session.transcript.turns()
        for turn in turns:
            if (output := (await turn_view(session, turn)).reply) not in last:
                parts.append(f"──── {turn.author.name}'s turn ────\n{output}\n\n")
        heading = "──── The terminal as it stands ────\n" if parts else ""
        ran = [f"{each}\n\n" for each in dict.fromkeys(map(titles.ran_with, turns)) if each]
        text = "".join([*ran, *parts, heading, last, "\n"])
        self.finish(text, set_content_type="text/plain; charset=utf-8")


class Window(AuthorizedSocket, path="/sessions/{session}/terminal"):
    def initialize(self, service: Service) -> None:
        self._service = service
        self._joined: tuple[Console, Viewer] | None = None
        self._may_read_until = 0.0

    @property
    def max_message_size(self) -> int:
        return 2 * MAX_INPUT

    @documented(status=101, messages=(WindowMessage, TerminalMessage))
    @ws_authenticated
    async def get(self, id: str) -> None:
        """A WebSocket that is a window on the terminal.

        Binary messages are output from the server, and keys from the client. Text messages are
        JSON: the client sends `WindowMessage` and receives `TerminalMessage`. The server answers
        the program's queries, so a window must not. Keys take control unless someone else has it.
        """
        await self._admit()
        try:
            self._session: Session = (await self._service.sessions()).get(id)
            self._console = await self._session.terminal.get()
        except Refusal as refusal:
            self.set_status(refusal.status)
            await self.finish(to_builtins(Refused(str(refusal))))
            return
        await super().get()

    def open(self, *args: str, **kwargs: str) -> None:
        from ...agents.terminal.console import Viewer

        super().open()
        self._joined = (self._console, Viewer(person_of(self.current_user), self._send))
        self._console.join(self._joined[1])

    def on_close(self) -> None:
        if self._joined:
            (console, viewer), self._joined = self._joined, None
            console.leave(viewer)

    async def on_message(self, raw: str | bytes) -> None:
        if time.monotonic() > self._may_read_until:
            if not await self._may("read"):
                self.close(POLICY_VIOLATION, "Access was withdrawn.")
                self.on_close()
                return
            self._may_read_until = time.monotonic() + _ACCESS_HOLDS
        try:
            if isinstance(raw, bytes):
                await self._require_control_rights()
                await self._session.terminal.for_typing()
                if self._joined:
                    self._session.account.check_typing(self._joined[1].person)
                    self._console.type(_checked(raw), self._joined[1].person, self._joined[1])
            else:
                await self._handle(_decode(raw))
        except Refusal as refusal:
            self._send(WindowRefused(str(refusal)))

    async def _handle(self, message: WindowMessage) -> None:
        if message.control == "take":
            await self._require_control_rights()
        may = bool(message.control or message.seen or message.most) and await self._may("execute")
        if self._joined is None:
            return
        console, viewer = self._joined
        if message.drawn is not None:
            console.drawn(viewer, message.drawn)
        if most := message.most:
            viewer.most = (most.columns, most.rows) if may and most.columns and most.rows else None
        if window := message.window:
            viewer.dark = window.dark
            if window.columns and window.rows:
                viewer.size = (window.columns, window.rows)
        if may and message.control and (message.control == "take" or console.control is None):
            console.take(viewer.person, viewer)
        elif window or most:
            console.fit(viewer)
        if may and message.seen:
            console.clear_attention()

    async def _require_control_rights(self) -> None:
        if not await self._may("execute"):
            raise Forbidden("You may watch this terminal, but not type in it.")

    def _send(self, message: bytes | TerminalMessage) -> None:
        with contextlib.suppress(WebSocketClosedError):
            data = message if isinstance(message, bytes) else to_json(message)
            sent = self.write_message(data, binary=data is message)
            sent.add_done_callback(lambda sent: sent.cancelled() or sent.exception())


def _decode(raw: str) -> WindowMessage:
    message = decoded(raw, WindowMessage, "message")
    if message == WindowMessage():
        raise Invalid(
            "A message has `window`, `most`, `control`, `drawn` or `seen`. Keys are binary."
        )
    return message
