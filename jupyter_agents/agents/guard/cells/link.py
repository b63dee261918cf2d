"""The server's end of the guard for one session's cells, which starts when a cell needs it."""

import asyncio
import contextlib
import json
import logging
import socket
import subprocess
import sys
from pathlib import Path

from ....core.records import new_id
from ..link import GuardLink, Listener
from ..setting import Setting

_HOST = Path(__file__).with_name("host.py")
_ENTER = _HOST.with_name("enter.py")

log = logging.getLogger(__name__)


class CellGuard:
    def __init__(self, folder: Path, setting: Setting, listener: Listener) -> None:
        """Kernels reach the guard at `address`, a socket in `folder`."""
        self.address, self.link = folder / new_id(), GuardLink(setting, listener)
        self._listener = listener
        self._running = self._resting = False
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.bind(str(self.address))
        self._socket.listen()

    def around(self, kernel: list[str]) -> list[str]:
        """The command that runs a whole kernel under this guard, or not at all."""
        return [sys.executable, "-I", "-S", str(_ENTER), str(self.address), *kernel]

    def rest(self, resting: bool = True) -> None:
        """With no more cells expected, its process ends as soon as none needs it."""
        self._resting = resting
        if resting and self._running:
            line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            with line, contextlib.suppress(OSError):
                line.setblocking(False)
                line.connect(str(self.address))
                for message in ([None, "the server"], ["rest"]):
                    line.send(json.dumps(message).encode(), socket.MSG_NOSIGNAL)

    async def serve(self) -> None:
        """A cancel ends the guard, and the processes that cells have left running under it."""
        try:
            while True:
                await self._wanted()
                if await self._run():
                    break
        except OSError:
            log.exception("The guard for cells could not start")
        finally:  # A kernel that finds nobody there goes on, and history infers what it wrote.
            self._socket.close()
            self.address.unlink(missing_ok=True)
            self.link.close()
        self.link.fault = "The server's log says why."
        self._listener.fault_changed()

    async def _wanted(self) -> None:
        loop, knocked = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._socket, knocked.set)
        try:
            await knocked.wait()
        finally:
            loop.remove_reader(self._socket)

    async def _run(self) -> int:
        line, setting = self.link.connect()
        listener = self._socket.fileno()
        with line:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-S", str(_HOST), str(listener), setting),
                stdin=subprocess.PIPE,
                pass_fds=(listener, line.fileno()),
                start_new_session=True,
                cwd="/",
                env={},
            )
        assert process.stdin
        try:
            self._running = True
            self.rest(self._resting)
            return await process.wait()
        finally:
            self._running = False
            process.stdin.close()
