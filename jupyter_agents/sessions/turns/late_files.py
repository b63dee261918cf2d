"""Brings back what a job, such as a training run, puts in the outbox after its turn has ended."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ...agents.drivers.base import Driver
from ...core.background import Background
from ..files.exchange import SessionFiles
from ..files.storage import File
from ..runtime.runtime import Runtime

_FIRST_LOOK, _SLOWEST_LOOK = 0.25, 10.0  # seconds between looks at whether jobs have ended


@dataclass
class LateFiles:
    files: SessionFiles
    runtime: Runtime
    background: Background
    in_turn: Callable[[], bool]
    collected: Callable[[list[File]], Awaitable[None]]
    _followed: Driver | None = None  # whose jobs are waited for
    _latest_turn: str = ""

    async def turn_ends(self, turn: str, ran_commands: bool) -> None:
        driver, self._latest_turn = self.runtime.driver, turn
        if driver and driver is not self._followed and ran_commands and await driver.jobs():
            self._followed = driver
            self.background.start(self._collect_after_jobs(driver))

    async def _collect_after_jobs(self, driver: Driver) -> None:
        pause = _FIRST_LOOK
        while (self.runtime.driver is driver and await driver.jobs()) or self.in_turn():
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, _SLOWEST_LOOK)
        if self._followed is driver:
            self._followed = None
        if files := await self.files.collect(self._latest_turn):
            await self.collected(files)
