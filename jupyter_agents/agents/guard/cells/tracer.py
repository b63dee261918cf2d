"""A tracer that also hears of kernels' own calls, and takes up the processes that cells start.

`live/kernels/inside/guarding.py` is the other end. Each thread of a kernel has a line of its own.
"""

import contextlib
import json
import os
import socket
import stat
import struct
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ..calls import AGAIN, GO, HOLD, IGNORE, Call, Kind, Watcher
from ..channel import LONGEST
from ..tracing import ptrace, seccomp
from ..tracing.inotify import Inotify
from ..tracing.paths import CWD, View, look
from ..tracing.processes import Process, Thread
from ..tracing.tracer import Tracer
from .told_calls import ToldCalls

_LOOK = 0.02  # seconds between looks at calls that may have ended
_IDLE = 60.0
_EXCLUSIVE = os.O_CREAT | os.O_EXCL
_Name = tuple[int, str]


class _Line:
    """One thread of a kernel, or a process that it has just started."""

    def __init__(self, connection: socket.socket, turn: str | None, command: str) -> None:
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        self.pid: int = struct.unpack("3i", credentials)[0]
        self.turn, self._connection, self._command = turn, connection, command
        self.view = View(self.pid, self.pid)

    def command(self) -> str:
        return self._command

    def answer(self, reply: object) -> None:
        with contextlib.suppress(OSError):
            self._connection.send(json.dumps(reply).encode(), socket.MSG_NOSIGNAL)


class CellTracer(Tracer):
    def __init__(self, watcher: Watcher, shared: str | None) -> None:
        super().__init__(watcher, shared=shared)
        self._told = ToldCalls(Inotify(), self._after)
        self._waiting: dict[Call, _Line] = {}
        self._lines, self._used = 0, time.monotonic()
        self._patience = _IDLE
        self._pending = threading.Event()

    def listen(self, listener: socket.socket, idle: Callable[[], object]) -> None:
        """`idle` is called once no cell or process has needed the guard for a while."""

        def accept() -> None:
            while True:
                threading.Thread(target=self._hear, args=[listener.accept()[0]]).start()

        def look_again() -> None:
            if self._told.pending:
                self._told.settle()
                return
            self._pending.clear()
            unused = not self._lines and len(self._family.threads) == 1
            if unused and time.monotonic() >= self._used + self._patience:
                idle()

        def tick() -> None:
            while True:
                self._pending.wait(_IDLE)
                time.sleep(_LOOK)
                self.soon(look_again)

        for work in (accept, tick):
            threading.Thread(target=work, daemon=True).start()

    def _hear(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError, ValueError):
            line = _Line(connection, *json.loads(connection.recv(LONGEST)))
            self.soon(partial(self._heard, line, "hello"))
            try:
                while packet := connection.recv(LONGEST):
                    self.soon(partial(self._heard, line, *json.loads(packet)))
            finally:
                self.soon(partial(self._heard, line, "gone"))

    def _heard(self, line: _Line, name: str, *arguments: Any) -> None:
        self._used = time.monotonic()
        self._told.moved_on(line)
        match name:
            case "hello":
                self._lines += 1
            case "call":
                call = None
                with contextlib.suppress(OSError, ValueError):  # The call will fail likewise.
                    call = _decode(line, *arguments)
                self._decide(line, call, self._before(call) if call else IGNORE)
            case "who":
                line.answer(os.getpid())
            case "trace":
                line.answer(self._take_up(line))
            case "work":
                line.answer(self._set_to_work(line))
            case "done":
                self._told.end_those_of(line)
                line.answer(None)
            case "rest":
                self._patience = 0
            case "gone":
                self._lines -= 1
                self._pending.set()
                self._told.end_those_of(line)
                for call in [call for call, asker in self._waiting.items() if asker is line]:
                    del self._waiting[call]
                    self._watcher.withdrawn(call)

    def _take_up(self, line: _Line) -> object:
        """Gives the filter that the process must install, or None if it cannot be traced."""
        try:
            ptrace.seize(line.pid)
        except OSError:
            self._safely(self._watcher.cannot_see, line.command())
            return None
        process = Process(line.pid, line.turn, True, 0, line.command())
        self._family.threads[line.pid] = Thread(line.pid, process)
        return seccomp.CALL, seccomp.program().hex()

    def _set_to_work(self, line: _Line) -> bool:
        """A kernel that is traced as a whole works for the line's turn from now on, or for none."""
        if not (thread := self._family.threads.get(line.pid)):
            return False
        thread.process.work_for(line.turn, line.command())
        self._files.begin_turn(line.turn)
        return True

    def _decide(self, line: _Line, call: Call | None, verdict: int) -> None:
        if call and verdict == HOLD:
            self._waiting[call] = line
            return
        if call and verdict == GO:
            self._told.add(call, line)
            self._pending.set()
        line.answer(max(verdict, 0))

    def _before(self, call: Call) -> int:
        """The journal must have the ends of a kernel's earlier calls first."""
        self._told.settle()
        if call.kind in ("rename", "unlink"):
            self._told.end_opens_before(call)
        return super()._before(call)

    def _release(self, call: Call, verdict: int) -> None:
        if line := self._waiting.pop(call, None):
            call.found = look(call.path)
            self._decide(line, call, self._before(call) if verdict == AGAIN else verdict)
        else:
            super()._release(call, verdict)


def _decode(line: _Line, kind: Kind, number: int, new: _Name, old: _Name | None = None) -> Any:
    """None if the call changes no file. `number` is an open's flags, or a truncate's size."""

    def find(name: _Name, follow: bool) -> tuple[str, os.stat_result | None] | None:
        return line.view.find(CWD if name[0] < 0 else name[0], name[1], follow)

    follow, flags = kind in ("truncate", "chmod", "times"), number if kind == "open" else 0
    if kind == "open":
        follow = not flags & os.O_NOFOLLOW and flags & _EXCLUSIVE != _EXCLUSIVE
    if flags & (os.O_PATH | os.O_DIRECTORY) or not (place := find(new, follow)):
        return None
    path, found = place
    if found and kind in ("open", "truncate") and not stat.S_ISREG(found.st_mode):
        return None
    source = find(old, False) if old else None
    size = number if kind == "truncate" else 0
    call = Call(kind, path, line.turn, line, source[0] if source else None, flags, size)
    call.found = found
    return call
