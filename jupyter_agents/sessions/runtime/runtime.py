"""A session's agent as a process: whether there should be one, its launch, and its end."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from ...agents.drivers.base import AgentError, Command, Driver, Finished
from ...core.background import Background
from ..stored import StoredSession
from .browser import Browser
from .launcher import Launcher
from .terminal import Terminal

log = logging.getLogger(__name__)


class Runtime:
    """There is one for each session, with at most one driver at a time."""

    def __init__(
        self,
        stored: StoredSession,
        launcher: Launcher,
        terminal: Terminal,
        browser: Browser,
        background: Background,
        *,
        prompt_is_due: Callable[[], bool],
        withdraw_requests: Callable[[], None],
    ) -> None:
        self.wanted = False  # whether there should be a driver
        self.driver: Driver | None = None
        self.commands: list[Command] = []  # the latest driver's own list, which it keeps fresh
        self.launcher, self._terminal, self._browser = launcher, terminal, browser
        self._stored, self._background = stored, background
        self._prompt_is_due, self._withdraw_requests = prompt_is_due, withdraw_requests
        self._launching: asyncio.Task[None] | None = None
        self._cleaning_up: asyncio.Task[None] | None = None  # after a process that has exited
        self._stopping = asyncio.Lock()
        self._borrowed = contextlib.ExitStack()  # a credential, and the token for our tools

    @property
    def may_work(self) -> bool:
        return self.wanted and not self._stopping.locked()

    async def launch(
        self, failed: Callable[[str], Awaitable[None]], turn_over: Callable[[], Awaitable[None]]
    ) -> None:
        """`stop` cancels the launch, and `failed` too. An exit is dealt with after `turn_over`."""

        async def launch() -> None:
            try:
                driver = self.driver = await self.launcher.launch(self._borrowed)
            except AgentError as error:
                await failed(str(error))
                return
            self.commands, record = driver.commands, self._stored.record
            record.driver = driver.launch.definition.driver
            record.models, record.capabilities = driver.models, driver.capabilities
            record.context.recap |= driver.launch.conversation is None
            self._background.start(self._clean_up_on_exit(driver, turn_over))
            self._stored.save(news=False)  # Someone may have opened the session only to read.

        self._launching = asyncio.create_task(launch())
        await asyncio.wait([self._launching])

    async def stop(self, end_turn: Callable[[], Awaitable[None]]) -> None:
        """A prompt that comes meanwhile makes the runtime `wanted` again."""
        async with self._stopping:
            self.wanted = False
            if self._launching:
                self._launching.cancel()
                await asyncio.wait([self._launching])
            await end_turn()
            await self.end()

    async def end(self, error: str | None = None) -> None:
        """End the agent's processes, and give back what they borrowed."""
        if driver := self.driver:
            self.driver = None
            self._borrowed.close()
            if error:
                self.fail(error)
            elif not self._prompt_is_due():
                self.wanted = False
            try:
                await driver.stop()
            except Exception:  # The turn must end all the same, or nothing could stop it.
                log.exception("%s did not stop cleanly", driver.title)
            if self.driver is None:
                self._withdraw_requests()
            self._stored.writer.end_runtime()
            await self._terminal.store()
            await self._browser.close()
        self._stored.changed()

    def fail(self, error: str) -> None:
        """The session shows the error, unless a prompt is waiting, which gets a new driver."""
        if not self._prompt_is_due():
            self.wanted, self._stored.record.error = False, self._stored.transcript.mask(error)
        self._stored.save()

    async def finish_cleaning_up(self) -> None:
        if self._cleaning_up and not self._cleaning_up.done():
            await asyncio.wait([self._cleaning_up])

    async def _clean_up_on_exit(
        self, driver: Driver, turn_over: Callable[[], Awaitable[None]]
    ) -> None:
        exited = await driver.exit()
        self._cleaning_up = asyncio.current_task()
        await turn_over()
        if self.driver is driver:
            await self.end(None if isinstance(exited, Finished) else str(exited))
