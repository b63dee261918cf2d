"""Keeps signals as they are without a tracer."""

import contextlib
import errno
import os
import signal
import struct
import time

from . import ptrace
from .processes import RepeatedWait, Thread, status
from .ptrace import ARGUMENTS_AT, NUMBER_AT, RESULT_AT, registers
from .syscalls import ARM, NUMBER


def _set(*numbers: int) -> int:
    return sum(1 << number - 1 for number in numbers)


_HARMLESS = _set(signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH)
_ENDING = _set(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_IN_MILLISECONDS = {NUMBER.get("epoll_wait"), NUMBER["epoll_pwait"]}
_EPOLL = {*_IN_MILLISECONDS, NUMBER["epoll_pwait2"]}


class _Signals:
    """A thread's signals, as sets of bits."""

    def __init__(self, thread: int) -> None:
        fields = status(thread)
        own, shared, blocked, ignored, self.caught = (
            int(fields.get(name, b"0"), 16)
            for name in (b"SigPnd", b"ShdPnd", b"SigBlk", b"SigIgn", b"SigCgt")
        )
        self.ignored = ignored | _HARMLESS & ~self.caught
        self.pending = (own | shared) & ~blocked & ~self.ignored


def let_out(thread: Thread) -> bool:
    """A held thread takes no signals. Skip its call if one waits that would end or suspend it."""
    signals = _Signals(thread.id)
    if signals.pending & signals.caught & _ENDING:
        ptrace.skip(thread.id, -errno.EINTR)
    elif signals.pending & ~signals.caught:
        ptrace.skip(thread.id, None)
    else:
        return False
    return True


def mend_wait(thread: Thread, number: int) -> None:
    """The kernel drops an ignored signal at once, except for a traced thread, which it wakes. Most
    calls then go on by themselves, but `epoll_wait` and a few more would fail with EINTR."""
    with contextlib.suppress(OSError):
        if not ptrace.load(thread.id) or not ptrace.was_interrupted(thread.id):
            return
        call, signals = registers[NUMBER_AT], _Signals(thread.id)
        if call == NUMBER["close"] or not signals.ignored & _set(number) or signals.pending:
            return
        first = _only_epoll(thread.id) if ARM and call in _EPOLL else None
        if ARM and first is None:
            return
        # The time that has passed is unknown, so the limit starts again, but not for ever.
        if thread.wait and time.monotonic() >= thread.wait.deadline:
            thread.wait = None
            ptrace.set_result(thread.id, 0 if call in _EPOLL else -errno.EAGAIN)
            return
        if thread.wait:
            thread.wait.edges = 0
        elif (limit := _limit(thread.id, call)) is not None:
            thread.wait = RepeatedWait(call, time.monotonic() + limit)
        ptrace.repeat(thread.id, first or 0)


def follow_wait(thread: Thread, wait: RepeatedWait) -> None:
    """At the start or the end of a call: forget a repeated wait once it is over."""
    wait.edges += 1
    same = ptrace.load(thread.id) and registers[NUMBER_AT] == wait.number
    if not same or wait.edges > 2 or (wait.edges == 2 and registers[RESULT_AT] != -errno.EINTR):
        thread.wait = None


def _limit(thread: int, call: int) -> float | None:
    if call in _IN_MILLISECONDS:
        milliseconds = registers[ARGUMENTS_AT[3]] & 0xFFFFFFFF
        return None if milliseconds >> 31 else milliseconds / 1000
    place = {NUMBER["epoll_pwait2"]: 3, NUMBER["rt_sigtimedwait"]: 2}.get(call)
    if place is None or not (address := registers[ARGUMENTS_AT[place]]):
        return None
    seconds, nanoseconds = struct.unpack("2q", ptrace.memory(thread, address, 16))
    return float(seconds + nanoseconds / 1e9)


def _only_epoll(thread: int) -> int | None:
    with os.scandir(f"/proc/{thread}/fd") as entries:
        found = [int(e.name) for e in entries if os.readlink(e) == "anon_inode:[eventpoll]"]
    return found[0] if len(found) == 1 else None
