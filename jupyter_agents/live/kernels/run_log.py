"""The cells that each kernel has run since it last started, whoever sent them, and their times."""

import asyncio
import logging
import time
from dataclasses import dataclass, field
from typing import Any, Protocol

from ...core.background import Background
from .busy import BusyWatch
from .recording import RunRecorder, time_of
from .senders import OURS, Senders

UNRECORDED = f"{OURS}unrecorded-"  # begins the id of a client whose code is no cell
MOST = 2000  # runs of one kernel
_LOOK = 0.25  # seconds between looks for kernels that have started or ended
_RETRY = 10  # milliseconds between tries to reach a starting kernel. ZMQ's 100 can miss a cell.

log = logging.getLogger(__name__)


@dataclass(eq=False)
class CellRun:
    code: str
    began: float
    seconds: float | None = None  # once it has ended
    heard: float = field(default_factory=time.time)  # by the calendar's clock, as snapshots go
    # Undos and redos since: the time of each, and the time whose value it gave each variable.
    restores: tuple[tuple[float, dict[str, float]], ...] = ()


Runs = dict[int, CellRun]  # by execution count, in order


class Listener(Protocol):
    def wants(self, kernel: str) -> bool:
        """Whether to hear all that the kernel publishes, and not only that a cell begins."""

    def hear(self, kernel: str, life: object, message: dict[str, Any]) -> None: ...


class RunLog:
    """It only listens, so a kernel cannot tell that it is there."""

    def __init__(self, manager: Any, busy_watch: BusyWatch) -> None:
        self.listener: Listener | None = None
        self.recorder: RunRecorder | None = None
        self._manager, self._busy_watch = manager, busy_watch
        self._known: dict[str, tuple[object, Runs, asyncio.Task[None]]] = {}
        self._listening: Background | None = None

    def of(self, kernel: str) -> Runs:
        return dict(self._known[kernel][1]) if kernel in self._known else {}

    def note_restore(self, kernel: str, times: dict[str, float]) -> None:
        if last := next(reversed(self.of(kernel).values()), None):
            last.restores += ((time.time(), times),)

    async def follow(self) -> None:
        listening = self._listening = Background()
        try:
            while True:
                self.look()
                await asyncio.sleep(_LOOK)
        finally:
            self._listening = None
            listening.cancel()

    def look(self) -> None:
        """Call it when a client connects, whose first cell may come before the next look."""
        kernels = {id: self._manager.get_kernel(id) for id in self._manager.list_kernel_ids()}
        for id, (life, _, task) in list(self._known.items()):
            if id not in kernels or kernels[id].ready is not life:
                task.cancel()
                del self._known[id]
        for id, kernel in kernels.items():
            new = id not in self._known and kernel.ready.done() and kernel.has_kernel
            if new and self._listening:
                runs: Runs = {}
                task = self._listening.start(self._listen(id, kernel, runs))
                self._known[id] = kernel.ready, runs, task

    async def _listen(self, id: str, kernel: Any, runs: Runs) -> None:
        client, life, listener = kernel.client(), kernel.ready, self.listener
        client.context.reconnect_ivl = _RETRY
        client.start_channels(shell=False, stdin=False, hb=False, control=False)
        running: dict[str, CellRun] = {}  # by the request's id
        senders = Senders(id, self._busy_watch, self.recorder)
        try:
            socket = client.iopub_channel.socket
            while True:
                _, parts = client.session.feed_identities(await socket.recv_multipart())
                ends = running and (b'"status"' in parts[1] or b'"error"' in parts[1])
                ours = ends or b'"execute_input"' in parts[1]
                if ours or (listener and listener.wants(id)):
                    message = client.session.deserialize(parts)
                    _hear(message, runs, running)
                    senders.hear(message)
                    if listener:
                        listener.hear(id, life, message)
                await asyncio.sleep(0)  # A flood of outputs must not hold the event loop.
        except Exception:
            log.debug("Stopped following a kernel's runs", exc_info=True)
        finally:
            senders.close()
            client.stop_channels()


def _hear(message: dict[str, Any], runs: Runs, running: dict[str, CellRun]) -> None:
    request, content = message["parent_header"], message["content"]
    if message["msg_type"] == "execute_input":
        if not str(request.get("session")).startswith(UNRECORDED):
            run = CellRun(str(content["code"]), time_of(message))
            runs[content["execution_count"]] = running[request.get("msg_id")] = run
            if len(runs) > MOST:
                del runs[next(iter(runs))]
    elif content.get("execution_state") == "idle" and request.get("msg_id") in running:
        run = running.pop(request["msg_id"])
        run.seconds = max(time_of(message) - run.began, 0)
