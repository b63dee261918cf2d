"""The server's side of snapshots: reaching their processes, and ending them in time.

A snapshot holds a line to the server and ends when that closes, so none outlives the server. The
server never loads a pickle: values go from a snapshot straight to the kernel.
"""

import asyncio
import contextlib
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ....core.records import new_id
from ..inside_folder import InsideFolder
from ..manager import Kernel
from . import memory

MOST = 20  # snapshots of one kernel
_LOOK = 0.1  # seconds between looks at the free memory
_WEIGH = 3.0  # and at what snapshots hold, which takes longer
_ARRIVAL = 30.0
_NO_ROOM = "The snapshot gave way, as memory was running out."
_OVER = "The snapshot gave way, as snapshots held more than `JupyterAgents.snapshot_memory` allows."
_TOO_MANY = f"Only a kernel's last {MOST} snapshots are kept."
_EXPIRED = "The snapshot was let go, `JupyterAgents.snapshot_lifetime` after the kernel's restart."
_KILLED = "The snapshot's process was ended."
UNREACHED = "No snapshot could be taken. That needs an IPython kernel on the server's own machine."


@dataclass(frozen=True)
class Allowance:
    share: float = 0.5  # of the memory limit; 0 means no snapshots
    lifetime: float = 1800  # seconds for which a snapshot outlives its kernel's process


class Value(Struct, frozen=True):
    """What a snapshot says of one variable."""

    about: str
    digest: str
    limit: str | None = None  # why it could not come back
    place: int | None = None  # its address, if it could be changed in place
    imported: bool = False
    file: bool = False  # a file object, whose contents are on the disk
    shares: tuple[str, ...] = ()  # earlier variables with which it has an object in common


Survey = dict[str, Value]


class Gone(Exception):
    """The snapshot is not there, and the message says why."""


class Snapshot:
    def __init__(self, kernel: Kernel, folder: Path) -> None:
        self.name, self.kernel, self.life = new_id(), kernel, kernel.life
        self.address = folder / self.name
        self.time = time.time()  # before the code that takes it was sent
        self.pid: int | None = None
        self.cells: int | None = None  # how many the kernel had run
        self.gone: str | None = None
        self.orphaned: float | None = None  # when its kernel's process was found to have ended
        self._line: asyncio.StreamWriter | None = None
        self._heard = asyncio.Event()
        self._whole: asyncio.Task[Survey] | None = None

    async def arrived(self) -> bool:
        """Whether the kernel took it. Ask once the kernel has had its chance."""
        if self.address.exists():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._heard.wait(), _ARRIVAL)
        if self.pid is None:
            self.end(UNREACHED)
        return self.pid is not None

    async def survey(self) -> Survey:
        """Of all its variables. This reads all their memory, once."""
        self._whole = self._whole or asyncio.create_task(self.survey_of(None))
        return await asyncio.shield(self._whole)

    async def survey_of(self, names: list[str] | None) -> Survey:
        try:
            reader, writer = await asyncio.open_unix_connection(self.address)
            with contextlib.closing(writer):
                writer.write(json.dumps({"survey": names}).encode() + b"\n")
                return msgspec.convert(json.loads(await reader.read()), Survey)
        except (OSError, ValueError):
            raise Gone(self.gone or _KILLED) from None

    def greet(self, hello: dict[str, Any], line: asyncio.StreamWriter) -> None:
        self._line, self.pid, self.cells = line, hello.get("pid"), hello.get("cells")
        if self.pid is None:
            self.end(f"No snapshot could be taken: {hello.get('error')}.")
        self._heard.set()

    def end(self, reason: str = "The snapshot is no longer kept.") -> None:
        self.gone = self.gone or reason
        if self._line:
            self._line.close()
        self.address.unlink(missing_ok=True)
        self._heard.set()


class Snapshots:
    def __init__(self, allowance: Allowance, inside: InsideFolder) -> None:
        self.allowance, self._inside, self.code = allowance, inside, inside.code
        self._all: dict[str, Snapshot] = {}  # oldest first
        self._folder: Path | None = None
        self._server: asyncio.Server | None = None
        self._watching: asyncio.Task[None] | None = None
        self._opening = asyncio.Lock()

    async def open(self) -> None:
        """Call before `expect` and `code`."""
        async with self._opening:
            if (folder := await self._inside.open()) != self._folder:
                self.close()
                self._server = await asyncio.start_unix_server(self._hold, folder / "server")
                self._folder = folder

    def close(self) -> None:
        for snapshot in self._all.values():
            snapshot.end()
        if self._server:
            self._server.close()

    def expect(self, kernel: Kernel) -> Snapshot:
        """A snapshot that the kernel is about to be asked for."""
        assert self._folder
        snapshot = Snapshot(kernel, self._folder)
        self._all[snapshot.name] = snapshot
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        return snapshot

    async def take(self, kernel: Kernel, patience: float) -> Snapshot:
        """Raises TimeoutError if the kernel stays busy."""
        await self.open()
        snapshot = self.expect(kernel)
        try:
            await kernel.call(self.code("forking", "take", snapshot.name), patience)
        finally:
            await snapshot.arrived()
        return snapshot

    async def _hold(self, reader: asyncio.StreamReader, line: asyncio.StreamWriter) -> None:
        with contextlib.closing(line), contextlib.suppress(OSError, ValueError, KeyError):
            hello = json.loads(await reader.readline())
            if not (snapshot := self._all[hello["name"]]).gone:
                snapshot.greet(hello, line)
                await reader.read()
                snapshot.end(_KILLED)

    async def _watch(self) -> None:
        weighed = time.monotonic()
        while self._all:
            await asyncio.sleep(_LOOK)
            self._retire()
            if not (alive := [each for each in self._all.values() if each.pid]):
                continue
            room = await asyncio.to_thread(memory.room)
            if room.short:  # Snapshots share pages, so ending one alone may free nothing.
                for snapshot in alive[: (len(alive) + 1) // 2]:
                    snapshot.end(_NO_ROOM)
            elif time.monotonic() > weighed + _WEIGH:
                if await self._held(alive) > self.allowance.share * room.limit:
                    alive[0].end(_OVER)
                else:
                    weighed = time.monotonic()

    async def _held(self, alive: list[Snapshot]) -> int:
        kernels = {each.kernel.pid for each in alive if not each.orphaned}
        pids = [each.pid for each in alive if each.pid]
        return await asyncio.to_thread(memory.held, pids, list(filter(None, kernels)))

    def _retire(self) -> None:
        counts: dict[str, int] = {}
        for snapshot in reversed(self._all.values()):
            kernel = snapshot.kernel
            counts[kernel.id] = counts.get(kernel.id, 0) + bool(snapshot.pid and not snapshot.gone)
            if not kernel.exists:
                snapshot.end("The kernel was shut down.")
            elif counts[kernel.id] > MOST:
                snapshot.end(_TOO_MANY)
            elif kernel.life is not snapshot.life:
                snapshot.orphaned = snapshot.orphaned or time.monotonic()
                if time.monotonic() > snapshot.orphaned + self.allowance.lifetime:
                    snapshot.end(_EXPIRED)
        self._all = {name: each for name, each in self._all.items() if not each.gone}
