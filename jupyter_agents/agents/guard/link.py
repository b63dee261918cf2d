"""The server's end of its line to one runtime's guard. `channel.py` is the other end."""

import asyncio
import contextlib
import itertools
import json
import socket
from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple, Protocol

from ...core.errors import Refusal
from ...core.journal import Status
from .setting import Setting

PATIENCE = 5.0  # seconds for which a turn waits for a guard that is busy
_LONGEST = 1 << 17
_REFUSALS = 3

# For this file; for this command; a person refused; or there is nobody to ask.
Consent = Literal["file", "command", "refused", "unasked"]
# Has history record these absolute paths, and says whether that is still needed for others.
RecordAhead = Callable[[list[str]], Awaitable[bool]]


class Loss(NamedTuple):
    """A call would destroy a file of which there can be no copy."""

    path: str
    size: int
    action: Literal["delete", "overwrite", "move"]
    cause: Literal["secret", "large", "room", "unreadable", "journal"]
    command: str
    turn: str | None


class Listener(Protocol):
    async def history_has(self, path: str, status: Status) -> bool: ...

    async def consent(self, loss: Loss) -> Consent:
        """This is cancelled when the call no longer waits."""

    def fault_changed(self) -> None: ...

    def cannot_run(self, program: str) -> None: ...

    def cannot_see(self, program: str) -> None: ...


class GuardLink:
    """A driver may start its program more than once. The link is to the latest guard."""

    def __init__(self, setting: Setting, listener: Listener) -> None:
        self.fault: str | None = None  # why the guard does not see or record everything now
        self.setting, self._listener = setting, listener
        self._turn: str | None = None
        self._record_ahead: RecordAhead | None = None
        self._socket: socket.socket | None = None
        self._numbers = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[None]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._refusals: list[str] = []

    def take_refusals(self) -> list[str]:
        """Why the fence around a private copy has lately refused a turn's calls."""
        refusals, self._refusals = self._refusals, []
        return refusals

    def connect(self) -> tuple[socket.socket, str]:
        """The end to hand to a new supervisor, and the value of its variable."""
        self.close()
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.setblocking(False)
        asyncio.get_running_loop().add_reader(self._socket, self._read, self._socket)
        told = [theirs.fileno(), self._turn, bool(self._record_ahead), self.setting]
        return theirs, json.dumps(told)

    async def begin_turn(self, turn: str, record_ahead: RecordAhead | None = None) -> None:
        """Once this returns, whatever the agent itself changes or starts belongs to the turn.

        With `record_ahead`, the turn's checkpoint is not whole yet, and changes wait for that.
        """
        self._turn, self._record_ahead = turn, record_ahead
        await self._order("turn", turn, "", bool(record_ahead))

    async def flush(self) -> None:
        """Once this returns, the journal has the end of every file that has been closed."""
        await self._order("flush")

    async def unshare(self, link: str) -> None:
        """Have a private copy's link to shared data replaced, as for a write of the agent's."""
        await self._order("unshare", self._turn, link)

    def close(self) -> None:
        if self._socket:
            asyncio.get_running_loop().remove_reader(self._socket)
            self._socket.close()
            self._socket = None
        for task in self._answering.values():
            task.cancel()
        for done in self._awaited.values():
            done.cancel()
        self._answering = {}

    async def _order(self, name: str, *arguments: object) -> None:
        if self._send(name, number := next(self._numbers), *arguments):
            done = self._awaited[number] = asyncio.get_running_loop().create_future()
            try:
                await asyncio.wait([done], timeout=PATIENCE)
            finally:
                del self._awaited[number]

    def _send(self, *message: object) -> bool:
        with contextlib.suppress(OSError):
            return bool(self._socket and self._socket.send(json.dumps(message).encode()))
        return False

    def _read(self, source: socket.socket) -> None:
        try:
            packet = source.recv(_LONGEST)
        except BlockingIOError:
            return
        except OSError:
            packet = b""
        if packet:
            self._heard(json.loads(packet))
        else:
            self.close()

    def _heard(self, message: list[Any]) -> None:
        match message:
            case ["done", number]:
                if (done := self._awaited.get(number)) and not done.done():
                    done.set_result(None)
            case ["has", number, path, status]:
                self._answer(number, self._listener.history_has(path, Status(*status)))
            case ["record", number, paths]:
                self._answer(number, self._record(paths))
            case ["consent", number, *loss]:
                self._answer(number, self._listener.consent(Loss(*loss)))
            case ["withdraw", number]:
                if task := self._answering.pop(number, None):
                    task.cancel()
            case ["fault", fault]:
                self.fault = fault
                self._listener.fault_changed()
            case ["cannot_run", program]:
                self._listener.cannot_run(program)
            case ["cannot_see", program]:
                self._listener.cannot_see(program)
            case ["fenced", explanation]:
                self._refusals = [*self._refusals, explanation][-_REFUSALS:]

    async def _record(self, paths: list[str]) -> bool | None:
        with contextlib.suppress(Refusal):
            return await self._record_ahead(paths) if self._record_ahead else False
        return None

    def _answer(self, number: int, work: Awaitable[object]) -> None:
        """Whatever becomes of the work, a call that still waits for it gets a reply."""

        def reply(task: asyncio.Task[Any]) -> None:
            if self._answering.get(number) is task:
                del self._answering[number]
                failed = task.cancelled() or task.exception()
                self._send("reply", number, None if failed else task.result())
            if not task.cancelled():
                task.result()  # The loop logs a failure.

        task: asyncio.Task[Any] = asyncio.ensure_future(work)
        self._answering[number] = task
        task.add_done_callback(reply)
