"""Puts an agent's cell under the guard, and takes the kernel out again when the cell ends.

An audit hook asks the guard before each of Python's own calls that changes a file. A process that
the cell starts has itself traced before it runs anything. The kernel itself is never filtered.
`agents/guard/cells/` is the other end.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from typing import Any

from . import forking, reading
from .hooks import around_next_cell

# For each event: the kind of call, and which of its arguments are the path and that path's folder,
# and then the same for an old name.
_EVENTS: dict[str, tuple[Any, ...]] = {
    "open": ("open", 0, None),
    "os.truncate": ("truncate", 0, None),
    "os.remove": ("unlink", 0, 1),
    "os.rmdir": ("rmdir", 0, 1),
    "os.mkdir": ("mkdir", 0, 2),
    "os.chmod": ("chmod", 0, 2),
    "os.utime": ("times", 0, 3),
    "os.symlink": ("symlink", 1, 2),
    "os.rename": ("rename", 1, 3, 0, 2),
    "os.link": ("link", 1, 3, 0, 2),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_SET_NO_NEW_PRIVS, _SET_PTRACER = 38, 0x59616D61
_LONGEST = 1 << 17

_run: _Run | None = None
_hooked = False  # Python cannot remove either hook, so they stay, and do nothing between runs.


def around_run(client: str, address: str, turn: str, command: str) -> None:
    def begin() -> None:
        global _run, _hooked
        if not _hooked:
            _hooked = True
            sys.addaudithook(_audit)
            os.register_at_fork(after_in_child=_forked)
        reading.begin()
        _run = _Run(address, turn, command)

    def end() -> None:
        global _run
        run, _run = _run, None
        if run:
            run.end()

    around_next_cell(client, begin, end)


def around_traced_run(client: str, address: str, turn: str, command: str) -> None:
    """A private copy's kernel is traced all its life, so the guard only needs to know the turn."""

    def work_for(*whose: str | None) -> None:
        with contextlib.suppress(OSError, ValueError), _connect(address, [*whose]) as line:
            _ask(line, "work")

    around_next_cell(client, lambda: work_for(turn, command), lambda: work_for(None, "a kernel"))


class _Run:
    def __init__(self, address: str, turn: str, command: str) -> None:
        self._address, self._whose = address, [turn, command]
        # Threads that are running already do a person's work.
        self._others = set(threading.enumerate()) - {threading.current_thread()}
        self._lines: dict[int, socket.socket] = {}  # by thread
        self._plain = subprocess.Popen.__init__, os.system
        self._forking = _always_forking(subprocess.Popen.__init__), _system
        subprocess.Popen.__init__, os.system = self._forking  # type: ignore[method-assign]

    @property
    def at_work(self) -> bool:
        return threading.current_thread() not in self._others

    def end(self) -> None:
        if (subprocess.Popen.__init__, os.system) == self._forking:
            subprocess.Popen.__init__, os.system = self._plain  # type: ignore[method-assign]
        if line := self._lines.get(threading.get_ident()):
            with contextlib.suppress(OSError, ValueError):
                _ask(line, "done")  # Once this is answered, the journal has it all.
        for line in list(self._lines.values()):
            line.close()

    def judge(self, call: list[Any]) -> int:
        """An errno with which the call must fail, or 0. Without a guard, the call goes on."""
        thread = threading.get_ident()
        for _ in range(2):  # An idle guard may just be ending.
            try:
                line = self._lines.get(thread) or _connect(self._address, self._whose)
                self._lines[thread] = line
                return int(_ask(line, "call", *call))
            except BaseException as error:  # After an interrupt, the guard must not go on asking.
                if thread in self._lines:
                    self._lines.pop(thread).close()
                if not isinstance(error, (OSError, ValueError)):
                    raise
        return 0

    def be_traced(self) -> None:
        """In a new process."""
        import ctypes

        for line in self._lines.values():
            line.close()
        libc = ctypes.CDLL(None)
        with _connect(self._address, self._whose) as line:
            libc.prctl(*map(ctypes.c_long, (_SET_PTRACER, _ask(line, "who"), 0, 0, 0)))
            if not (told := _ask(line, "trace")):
                return
        numbers, steps = [ctypes.c_long(number) for number in told[0]], bytes.fromhex(told[1])
        code = ctypes.create_string_buffer(steps)
        program = struct.pack("HP", len(steps) // 8, ctypes.addressof(code))
        if libc.syscall(*numbers, program):  # All but root must give up gaining privileges.
            libc.prctl(*map(ctypes.c_long, (_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
            libc.syscall(*numbers, program)


def _connect(address: str, whose: list[Any]) -> socket.socket:
    line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    try:
        line.settimeout(None)
        line.connect(address)
        line.send(json.dumps(whose).encode(), socket.MSG_NOSIGNAL)
    except BaseException:
        line.close()
        raise
    return line


def _ask(line: socket.socket, *message: object) -> Any:
    line.send(json.dumps(message).encode(), socket.MSG_NOSIGNAL)
    return json.loads(line.recv(_LONGEST))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if (run := _run) is None or event not in _EVENTS:
        return
    kind, *places = _EVENTS[event]
    if kind == "open" and not isinstance(arguments[0], int) and run.at_work:
        reading.opened(arguments[0], bool(arguments[2] & _WRITING))
    if kind == "open" and (isinstance(arguments[0], int) or not arguments[2] & _WRITING):
        return
    if run.at_work:
        names = [_name(arguments, *places[at : at + 2]) for at in range(0, len(places), 2)]
        number = arguments[2] if kind == "open" else arguments[1] if kind == "truncate" else 0
        if error := run.judge([kind, number, *names]):
            raise OSError(error, os.strerror(error), names[-1][1])


def _name(arguments: tuple[Any, ...], path_at: int, folder_at: int | None) -> tuple[int, str]:
    """A descriptor, or -1 for the working folder, and the path from there."""
    if isinstance(path := arguments[path_at], int):
        return path, ""
    return -1 if folder_at is None else arguments[folder_at], os.fsdecode(path)


def _forked() -> None:
    global _run
    run, _run = _run, None
    if run and run.at_work and not forking.taking:
        for _ in range(2):
            with contextlib.suppress(OSError, ValueError):
                return run.be_traced()
    return None


def _always_forking(plain: Any) -> Any:
    """`Popen` runs Python's hooks in the new process only if it has a function to run there."""

    @functools.wraps(plain)
    def start(self: Any, *arguments: Any, **options: Any) -> None:
        if _run and _run.at_work and len(arguments) < 7 and not options.get("preexec_fn"):
            options["preexec_fn"] = int
        plain(self, *arguments, **options)

    return start


def _system(command: Any) -> int:
    return os.waitpid(os.spawnv(os.P_NOWAIT, "/bin/sh", ["sh", "-c", command]), 0)[1]
