"""A session's terminal: made on first use, and stored as text, so that it outlives the server."""

import asyncio
import importlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.background import Background
from ...core.errors import Conflict
from ..store.database import put_screen
from ..stored import StoredSession
from ..transcript.terminal_masking import TerminalMask
from .secrets import Secrets

if TYPE_CHECKING:
    from ...agents.terminal.console import Console

COLUMNS, ROWS = 100, 30  # until someone's window says otherwise
MAX_STORED = 2 << 20  # characters
_STORE_EVERY = 2.0


class Terminal:
    def __init__(
        self,
        stored: StoredSession,
        secrets: Secrets,
        background: Background,
        starting: Callable[[], bool],
    ) -> None:
        self.console: Console | None = None
        self._stored, self._secrets = stored, secrets
        self._background, self._starting = background, starting
        self._mask = TerminalMask(lambda: stored.transcript.mask)
        self._opening = asyncio.Lock()
        self._storing = asyncio.Lock()
        self._shown_when_stored = 0
        self._first_look: tuple[int, int, bool] = (COLUMNS, ROWS, False)

    @property
    def attention(self) -> str | None:
        return self.console.attention if self.console else None

    def start_as(self, columns: int | None, rows: int | None, dark: bool) -> None:
        """Programs look at the size and the colours as they start, before any window is open."""
        self._first_look = (columns or COLUMNS, rows or ROWS, dark)

    async def get(self) -> "Console":
        if not self._stored.record.capabilities.terminal:
            raise Conflict("This session is a chat, so it has no terminal. Send it a prompt.")
        return await self.open()

    async def open(self) -> "Console":
        async with self._opening:
            if self.console is None:
                self.console = await self._restore()
                self._background.start(self._keep_storing())
            return self.console

    async def for_typing(self) -> "Console":
        """The console, once a program that is on its way can take keys."""
        console = self.console if self.console and self.console.program else await self.get()
        while console.program is None and self._starting():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        self._stored.last_active = time.monotonic()
        return console

    async def text(self) -> str:
        """The screen and its scrollback, masked."""
        await self._secrets.refresh()
        screen = (await self.open()).screen
        snapshot, columns = screen.snapshot(), screen.size[0]
        return await asyncio.to_thread(
            lambda: self._mask.text(snapshot.text(), columns)[-MAX_STORED:]
        )

    async def rows(self) -> list[str]:
        """The visible rows, masked."""
        screen = (await self.get()).screen
        await self._secrets.refresh()
        return self._mask.rows(screen)

    async def store(self) -> None:
        async with self._storing:
            if (console := self.console) and console.shown != self._shown_when_stored:
                shown, stored = console.shown, self._stored
                stored.last_active = time.monotonic()
                text = await self.text()
                stored.transcript.save(put_screen(stored.record.id, *console.screen.size, text))
                self._shown_when_stored = shown

    async def _keep_storing(self) -> None:
        while True:
            await asyncio.sleep(_STORE_EVERY)
            if not self._stored.store.fault:  # Screens would pile up in memory.
                await self.store()

    async def _restore(self) -> "Console":
        await self._secrets.refresh()
        screen = await self._stored.store.screen(self._stored.record.id)

        def restore() -> "Console":  # Loading the emulator takes a moment.
            module = importlib.import_module("...agents.terminal.console", __package__)
            columns, rows, text = screen or (*self._first_look[:2], "")
            console: Console = module.Console(columns, rows, self._stored.changed, self._mask)
            console.screen.set_dark(self._first_look[2])
            console.show(text.replace("\n", "\r\n").encode())
            return console

        console = await asyncio.to_thread(restore)
        self._shown_when_stored = console.shown
        return console
