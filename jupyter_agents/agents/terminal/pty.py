"""A program on a pseudo-terminal, under the supervisor, read and written without waiting."""

import asyncio
import contextlib
import ctypes
import os
import signal
import termios
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pexpect
import psutil

from ...core.upstream import Upstream
from ..guard.link import GuardLink
from ..processes import supervisor
from ..processes.tree import ProcessTree

_PEXPECT = Upstream("pexpect", "4.9.0")
_PIECE = 64 << 10
# Seconds of output to handle before the event loop has its turn again. A request needs several
# such turns, and a byte's cost to the emulator varies tenfold with what it says.
_SLICE = 0.002


class _Spawn(pexpect.spawn):  # type: ignore[type-arg]
    """pexpect closes every descriptor, and the supervisor needs its lines to us."""

    def __init__(self, tree: ProcessTree, cwd: Path, columns: int, rows: int) -> None:
        self._descriptors = tree.descriptors
        program, *arguments = tree.command
        super().__init__(
            program,
            arguments,
            cwd=str(cwd),
            env=tree.env,
            dimensions=(rows, columns),
            preexec_fn=self._pass_on,
        )

    def _pass_on(self) -> None:
        for fd in self._descriptors:
            os.set_inheritable(fd, True)

    def _spawnpty(self, args: Any, **options: Any) -> Any:
        return super()._spawnpty(args, pass_fds=self._descriptors, **options)  # type: ignore[misc]


class Pty:
    def __init__(self, tree: ProcessTree, child: _Spawn, show: Callable[[bytes], None]) -> None:
        self.tree = tree
        self._child, self._show = child, show
        self._fd: int = child.child_fd
        self.pid: int = child.pid or 0
        self._unwritten = bytearray()
        self._open = True
        ptsname = ctypes.CDLL(None).ptsname
        ptsname.restype = ctypes.c_char_p
        self._name: bytes = ptsname(self._fd) or b""  # of the program's end
        self._enough = _PIECE  # bytes that fill a slice
        self._loop = asyncio.get_running_loop()
        os.set_inheritable(self._fd, False)
        os.set_blocking(self._fd, False)
        self._loop.add_reader(self._fd, self._read)
        # Ends, with the exit code, once every process has gone and all output has been shown.
        self.exited = asyncio.create_task(self._watch())

    @classmethod
    async def start(
        cls,
        command: list[str],
        cwd: Path,
        env: dict[str, str],
        size: tuple[int, int],
        show: Callable[[bytes], None],
        guard: GuardLink | None = None,
    ) -> "Pty":
        _PEXPECT.require(pexpect.spawn, "_spawnpty")
        tree = ProcessTree(command, env, guard)
        spawning = asyncio.create_task(asyncio.to_thread(_Spawn, tree, cwd, *size))
        try:
            child = await asyncio.shield(spawning)
        except BaseException:
            spawning.add_done_callback(lambda _: tree.release())
            raise
        tree.started(child.pid or 0)
        return cls(tree, child, show)

    @property
    def unwritten(self) -> int:
        return len(self._unwritten)

    @property
    def by_line(self) -> bool:
        """Whether the kernel gathers input into lines. A full-screen program takes each key."""
        return self._open and bool(termios.tcgetattr(self._fd)[3] & termios.ICANON)

    @property
    def hides_keys(self) -> bool:
        """Whether a line is being read as a password is."""
        return self.by_line and not termios.tcgetattr(self._fd)[3] & termios.ECHO

    @property
    def device(self) -> int:
        """The number of the program's end, or 0 once that has gone."""
        try:
            return os.stat(self._name).st_rdev
        except OSError:
            return 0

    @property
    def busy(self) -> bool:
        """Whether a program that takes lines is doing something other than waiting for one."""
        return self.by_line and not self._is_read()

    def _is_read(self) -> bool:
        """Whether a process is blocked reading the terminal. Linux refuses a second reader then,
        even one that asks for nothing; elsewhere this is always false."""
        try:
            with open(os.open(self._name, os.O_NONBLOCK | os.O_NOCTTY), "rb", 0) as other_end:
                os.read(other_end.fileno(), 0)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def processes(self) -> set[int]:
        """Call this off the event loop."""
        return supervisor.members(self.tree.env[supervisor.MARK], self.pid)

    def runs_a_job(self) -> bool:
        """Whether the program is a shell that has handed the terminal to a command."""
        with contextlib.suppress(OSError, psutil.Error):
            if self._open and (group := os.tcgetpgrp(self._fd)) != self.pid:
                parent = psutil.Process(psutil.Process(group).ppid())
                return parent.pid != self.pid and parent.name() != "bwrap"
        return False

    def write(self, data: bytes) -> None:
        if self._open and data:
            waiting = bool(self._unwritten)
            self._unwritten += data
            if not waiting and not self._write():
                self._loop.add_writer(self._fd, self._write_rest)

    def resize(self, columns: int, rows: int) -> None:
        if self._open:
            self._child.setwinsize(rows, columns)

    def resume(self) -> None:
        """A program that suspends itself has no shell here to bring it back."""
        if self._open:
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGCONT)
                if (group := os.tcgetpgrp(self._fd)) > 0:  # In a sandbox it has its own.
                    os.killpg(group, signal.SIGCONT)

    async def close(self) -> None:
        """Hang up as a closing terminal would, since interactive shells ignore SIGTERM."""
        self.resume()
        if self._open:
            with contextlib.suppress(OSError):
                if (group := os.tcgetpgrp(self._fd)) > 0 and group != self.pid:
                    os.killpg(group, signal.SIGHUP)
        self.tree.release()
        await asyncio.shield(self.exited)

    def _write(self) -> bool:
        try:
            del self._unwritten[: os.write(self._fd, self._unwritten[:_PIECE])]
        except BlockingIOError:
            pass
        except OSError:
            self._unwritten.clear()
        return not self._unwritten

    def _write_rest(self) -> None:
        if self._write():
            self._loop.remove_writer(self._fd)

    def _read(self) -> bool:
        """Show what there is. A flood is gathered into fewer pieces, and an echo goes at once."""
        output, began = b"", time.perf_counter()
        try:
            while piece := os.read(self._fd, _PIECE):
                output += piece
                if len(output) < 256 or len(output) >= self._enough:
                    break
            else:
                self._loop.remove_reader(self._fd)
        except BlockingIOError:
            pass
        except OSError:  # How Linux says that the other end has closed.
            self._loop.remove_reader(self._fd)
        if output:
            self._show(output)
            self._enough = min(int(len(output) * _SLICE / (time.perf_counter() - began)), _PIECE)
        return bool(output)

    async def _watch(self) -> int:
        ended = asyncio.Event()

        def wait() -> None:
            with contextlib.suppress(pexpect.ExceptionPexpect):
                self._child.wait()
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(ended.set)

        # The wait may take days, which is too long for a thread of the pool.
        threading.Thread(target=wait, daemon=True).start()
        await ended.wait()
        await self.tree.sweep()
        while self._read():  # noqa: ASYNC110
            await asyncio.sleep(0)
        self._open = False
        self._loop.remove_reader(self._fd)
        self._loop.remove_writer(self._fd)
        self._child.ptyproc.delayafterclose = 0  # type: ignore[attr-defined]
        await asyncio.to_thread(self._child.close)
        child = self._child
        return -(child.signalstatus or 0) if child.exitstatus is None else child.exitstatus
