"""Outputs that code may still change after their cell has ended, through a display's handle.

A browser follows those of the cells that it ran. These are the ones that agents' cells made, and
the change may come from an agent's later cell, from a person's, or from a thread.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any

from .outputs import Outputs, display_of

Save = Callable[[str | None], Awaitable[None]]  # gets the turn whose code made the change, if any

MOST_CELLS = 200  # in one kernel; the displays of older ones no longer change
_PAUSE = 0.5  # seconds between saves, and between checks that the kernel is still there

log = logging.getLogger(__name__)


class Displays:
    """The displays of one kernel, until it is restarted."""

    def __init__(self, kernel: Any, alive: Callable[[], bool]) -> None:
        self.alive = alive
        self._kernel = kernel
        self._cells: dict[Outputs, Save] = {}
        self._latest: dict[str, datetime] = {}
        self._unsaved: dict[Save, str | None] = {}
        self._saving = asyncio.Lock()
        self._listening: asyncio.Task[None] | None = None

    def follow(self, outputs: Outputs, save: Save) -> None:
        """`save` puts `outputs` into their notebook again."""
        self._cells[outputs] = save
        if len(self._cells) > MOST_CELLS:
            del self._cells[next(iter(self._cells))]
            self._latest = {id: at for id, at in self._latest.items() if self._showing(id)}
        self._listening = self._listening or asyncio.create_task(self._listen())

    def hear(self, message: dict[str, Any], turn: str | None) -> None:
        """A message may be heard twice: by the run that caused it, and by our own listening."""
        id, sent = display_of(message["content"]), message["header"].get("date")
        if id is None or not (showing := self._showing(id)):
            return
        newest = not isinstance(sent, datetime) or sent >= (self._latest.get(id) or sent)
        for outputs in showing:
            if newest:
                self._latest[id] = sent
                outputs.update(id, message["content"])
            save = self._cells[outputs]
            self._unsaved[save] = turn or self._unsaved.get(save)

    async def save(self) -> None:
        async with self._saving:
            unsaved, self._unsaved = self._unsaved, {}
            for save, turn in unsaved.items():
                await save(turn)

    async def close(self) -> None:
        if self._listening:
            self._listening.cancel()
            await asyncio.wait([self._listening])
        await self.save()

    def _showing(self, id: str) -> list[Outputs]:
        return [outputs for outputs in self._cells if outputs.shows(id)]

    async def _listen(self) -> None:
        client = self._kernel.client()
        client.start_channels(shell=False, stdin=False, hb=False, control=False)
        loop, pause = asyncio.get_running_loop(), _PAUSE
        try:
            while self.alive():
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._receive(client)
                began = loop.time()
                await asyncio.shield(self.save())
                pause = max(_PAUSE, 10 * (loop.time() - began))
        except Exception:
            log.exception("Stopped following a kernel's displays")
        finally:
            client.stop_channels()
            self._cells, self._listening = {}, None

    async def _receive(self, client: Any) -> None:
        socket = client.iopub_channel.socket
        while True:
            await socket.poll()  # Unlike a receive, this can be cancelled without loss.
            _, parts = client.session.feed_identities(await socket.recv_multipart())
            if b"display_data" in parts[1]:  # the header; other messages are not worth decoding
                self.hear(client.session.deserialize(parts), None)
            await asyncio.sleep(0)
