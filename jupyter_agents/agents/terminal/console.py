"""What everyone sees of a terminal: one screen, its viewers, and who has control.

A console belongs to a session and outlives the programs that run in it.
"""

import asyncio
from collections.abc import Callable
from typing import Protocol

from ...core.errors import Conflict
from ...core.records import Person
from .messages import ConsoleState, NewScreen
from .screen import Screen

# A viewer with more than this still to draw is skipped, and later gets the screen as it is then.
# So nobody slows the program down, and Ctrl+C never waits behind old output.
BACKLOG = 128 << 10
NOT_RUNNING = "The program is not running. Restart the session to type in it."
LEAST_SIZE = 40, 10  # No window shrinks another person's screen below this.
_CATCH_UP_PAUSE = 0.1
# Undoes the modes that a program leaves on when it is killed.
_PLAIN = b"\x18\x1b7\x1b[r\x1b8\x1b[0m\x1b(B\x1b[4l\x1b>\x1b[?7;25h"
_PLAIN += b"\x1b[?1;1000;1002;1003;1004;1006;2004;2026;2027;2031;2048l"


class Program(Protocol):
    """What runs in the console."""

    def type(self, data: bytes, person: Person) -> None: ...

    def reply(self, data: bytes) -> None:
        """The screen's answer to one of its queries."""

    def resize(self, columns: int, rows: int) -> None: ...


class Secrets(Protocol):
    """Hides secrets from those who only watch, and in what is stored."""

    def text(self, text: str, columns: int) -> str: ...

    def passes(self, output: bytes, screen: Screen) -> bool:
        """Whether watchers may have this output, which the screen has just drawn."""

    def skip(self, output: bytes) -> None:
        """Output that no watcher gets."""

    def cover(self, columns: int) -> Callable[[bytes], bytes]:
        """What covers the secrets in a drawing of the screen as it is now, in any thread."""


class Viewer:
    """One window. `send` takes output as bytes, and anything else as a struct."""

    def __init__(
        self, person: Person, send: Callable[[bytes | NewScreen | ConsoleState], None]
    ) -> None:
        self.person, self.send = person, send
        self.size: tuple[int, int] | None = None  # that would fit this window
        self.most: tuple[int, int] | None = None  # that the window can show, if the screen must fit
        self.dark: bool | None = None
        self.undrawn = 0
        self.behind = True
        self.sees_secrets = False  # This person has control, and needs the screen as it is.
        self.covered = False  # The last snapshot that was sent had secrets covered.
        self.meanwhile: bytearray | None = None  # output since the snapshot that is on its way
        self.catching_up: asyncio.Task[None] | None = None


class Console:
    def __init__(
        self, columns: int, rows: int, changed: Callable[[], None], secrets: Secrets
    ) -> None:
        """`changed` is called when `control` or `attention` changes."""
        self.secrets = secrets
        self.screen = Screen(columns, rows, self._reply, self.ring)
        self.screen.set_dark(False)
        self.program: Program | None = None
        self.control: Person | None = None
        self.attention: str | None = None  # why the program called; empty for a plain bell
        self.shown = 0  # bytes so far
        self._changed = changed
        self._viewers: list[Viewer] = []
        self._controller: Viewer | None = None  # None when control is held through a route
        self._wanted = columns, rows  # by whoever has control, or had it last
        self._held = False
        self._exit: int | None = None
        self._editing = False

    # The program's side

    def attach(self, program: Program) -> None:
        """A new program starts below whatever the last one left."""
        if self.shown:
            self.show(b"\x18\x1b[?1049l" if self.screen.alternate else b"")
            used = len("\n".join(self.screen.lines()).rstrip().split("\n"))
            self.show(_PLAIN + b"\x1b[%dH\r\n" % used)
        self.program, self._exit = program, None
        self._tell_all()

    def detach(self, program: Program, code: int | None) -> None:
        if self.program is program:
            self.show(_PLAIN)
            self.program, self._exit, self._held = None, code, False
            self.clear_attention()
            self._tell_all()

    def show(self, data: bytes) -> None:
        self.shown += len(data)
        following = [v for v in self._viewers if not v.behind or v.meanwhile is not None]
        watchers = [viewer for viewer in following if not viewer.sees_secrets]
        for viewer in following:
            if viewer.sees_secrets:
                self._pass_on(viewer, data)
        self.screen.feed(data)
        if not watchers:
            self.secrets.skip(data)
        elif self.secrets.passes(data, self.screen):
            for viewer in watchers:
                self._pass_on(viewer, data)
        else:
            for viewer in watchers:
                self._redraw(viewer)

    def ring(self, reason: str) -> None:
        """A bell in the middle of a line, as after Tab, is for the person who is typing it."""
        if reason or (self.attention is None and not self._editing):
            known, self.attention = self.attention, reason
            if known != reason:
                self._changed()

    def clear_attention(self) -> None:
        """Someone has attended to the program's call."""
        self._editing = False
        if self.attention is not None:
            self.attention = None
            self._changed()

    def hold(self, held: bool) -> None:
        """Whether keys are waiting for a checkpoint."""
        if held != self._held:
            self._held = held
            self._tell_all()

    # People's side

    def join(self, viewer: Viewer) -> None:
        self._viewers.append(viewer)
        viewer.sees_secrets = self._has_control(viewer)
        self._catch_up(viewer)

    def leave(self, viewer: Viewer) -> None:
        self._viewers.remove(viewer)
        if viewer.catching_up:
            viewer.catching_up.cancel()
        if viewer is self._controller:
            self.take(None)
        if viewer.most:
            self._fit_all()

    def drawn(self, viewer: Viewer, count: int) -> None:
        viewer.undrawn = max(viewer.undrawn - count, 0)
        self._catch_up(viewer)

    def take(self, person: Person | None, viewer: Viewer | None = None) -> None:
        if (person, viewer) != (self.control, self._controller):
            self.control, self._controller = person, viewer
            for each in self._viewers:
                each.sees_secrets = self._has_control(each)
                if each.sees_secrets and each.covered:
                    self._redraw(each)
            self._tell_all()
            self._changed()
        if viewer:
            self.fit(viewer)

    def fit(self, viewer: Viewer) -> None:
        """The size and the colours follow whoever has control."""
        if viewer is self._controller:
            if viewer.dark is not None:
                self.screen.set_dark(viewer.dark)
            self._wanted = viewer.size or self._wanted
        self._fit_all()

    def _fit_all(self) -> None:
        """A screen that is too large for another window shrinks, so that all can read it whole."""
        columns, rows = self._wanted
        for viewer in self._viewers:
            if viewer.most and viewer is not self._controller:
                columns = min(columns, max(viewer.most[0], LEAST_SIZE[0]))
                rows = min(rows, max(viewer.most[1], LEAST_SIZE[1]))
        self.resize(columns, rows)

    def resize(self, columns: int, rows: int) -> None:
        if (columns, rows) == self.screen.size:
            return
        self.screen.resize(columns, rows)
        if self.program:
            self.program.resize(columns, rows)
        for viewer in self._viewers:  # Emulators reflow differently, so ours is sent again.
            self._redraw(viewer)

    def type(self, data: bytes, person: Person, viewer: Viewer | None = None) -> None:
        """Without a viewer this takes control. A window has to take it from others first."""
        if self.program is None:
            raise Conflict(NOT_RUNNING)
        if viewer and self.control and self.control.username != person.username:
            raise Conflict(f"{self.control.name} has control. Take it to type.")
        if viewer is not self._controller or person != self.control:
            self.take(person, viewer)
        self.program.type(data, person)
        if not data.startswith((b"\x1b[I", b"\x1b[O", b"\x1b[<")):  # not focus or the mouse
            self.clear_attention()
            self._editing = not data.endswith((b"\r", b"\n"))
            if self._editing:
                asyncio.get_running_loop().call_later(0.5, setattr, self, "_editing", False)

    def _reply(self, data: bytes) -> None:
        if self.program:
            self.program.reply(data)

    def _has_control(self, viewer: Viewer) -> bool:
        return self.control is not None and self.control.username == viewer.person.username

    def _pass_on(self, viewer: Viewer, data: bytes) -> None:
        if viewer.meanwhile is not None:
            viewer.meanwhile += data
            if len(viewer.meanwhile) > BACKLOG:
                viewer.meanwhile = None
        elif viewer.undrawn > BACKLOG:
            viewer.behind = True
        else:
            self._draw(viewer, data)

    def _redraw(self, viewer: Viewer) -> None:
        viewer.behind, viewer.meanwhile = True, None
        self._catch_up(viewer)

    def _draw(self, viewer: Viewer, data: bytes) -> None:
        if data:
            viewer.undrawn += len(data)
            viewer.send(data)

    def _tell_all(self) -> None:
        for viewer in self._viewers:
            self._tell(viewer)

    def _tell(self, viewer: Viewer) -> None:
        viewer.send(
            ConsoleState(
                control=self.control,
                mine=viewer is self._controller,
                held=self._held,
                exit=None if viewer.behind else self._exit,  # The last output comes first.
            )
        )

    def _catch_up(self, viewer: Viewer) -> None:
        if viewer.behind and viewer.undrawn <= BACKLOG // 2 and not viewer.catching_up:
            viewer.catching_up = asyncio.create_task(self._send_snapshot(viewer))

    async def _send_snapshot(self, viewer: Viewer) -> None:
        columns, rows = self.screen.size
        snapshot, viewer.meanwhile = self.screen.snapshot(), bytearray()
        cover = bytes if viewer.sees_secrets else self.secrets.cover(columns)
        exact, drawing = await asyncio.to_thread(
            lambda: (drawn := snapshot.drawing(), cover(drawn))
        )
        viewer.covered = drawing != exact and not viewer.sees_secrets
        drawing = drawing if viewer.covered else exact
        meanwhile: bytearray | None = viewer.meanwhile  # None when it is out of date already
        viewer.behind, viewer.meanwhile = meanwhile is None, None
        viewer.send(NewScreen(columns, rows))
        self._draw(viewer, drawing + (meanwhile or b""))
        self._tell(viewer)
        await asyncio.sleep(_CATCH_UP_PAUSE)
        viewer.catching_up = None
        self._catch_up(viewer)
