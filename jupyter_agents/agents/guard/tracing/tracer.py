"""Follows every process of a runtime, and asks a watcher about each call that changes a file."""

import collections
import contextlib
import errno
import os
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable

from ..calls import AGAIN, ANEW, GO, HOLD, IGNORE, PRETEND, Call, Watcher
from . import ptrace, signals, turns
from .decoding import asks_another_program, decode
from .inotify import Inotify
from .launch import Unavailable, launch
from .open_files import OpenFiles
from .paths import View, look
from .processes import Family, Process, Thread
from .ptrace import ARGUMENTS_AT, NUMBER_AT, RESULT_AT, registers
from .syscalls import NEW_VIEW, NUMBER, SHAPES

_WAKING = (int(signal.SIGCHLD),)
_BLOCKED = (*_WAKING, signal.SIGIO)  # A lease's holder gets SIGIO, and would die of it.
_ALL = os.WNOHANG | 0x40000000  # threads too
_PEEK = _ALL | os.WEXITED | os.WNOWAIT
_TICK = 0.1  # seconds between looks at held threads, and at files that have no watch
_NAMING = ("rename", "unlink", "link")
_OUR_FAULT = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class Tracer:
    """Call `start`, then `run`, from the main thread, before any other thread is started.

    With `contained`, the command is a container's engine, and only the container is reported.
    A call through a link whose target starts with `shared` is reported as a call on that link.
    """

    def __init__(
        self, watcher: Watcher, contained: bool = False, shared: str | None = None
    ) -> None:
        self._watcher, self._contained, self._shared = watcher, contained, shared
        self.reports_unseen = False
        self._work: collections.deque[Callable[[], object]] = collections.deque()
        self._held: dict[Call, Thread] = {}
        self._ignored: set[Call] = set()  # followed to their ends only for the sake of open files
        self._next_tick = 0.0
        self._thread = threading.get_ident()

    def start(self, command: list[str]) -> int:
        """Returns the process's id. After `Unavailable`, nothing has run."""
        try:
            news = Inotify()
        except OSError as error:
            raise Unavailable(
                f"The system refuses to watch files ({error.strerror}). "
                "An administrator can raise fs.inotify.max_user_instances."
            ) from None
        blocked = {int(number) for number in signal.pthread_sigmask(signal.SIG_BLOCK, _BLOCKED)}
        try:
            agent, self._limited = launch(command, blocked)
        except Unavailable:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
            raise
        self._family = Family(agent, not self._contained)
        self._files = OpenFiles(self._family, news, self._before, self._after)
        return agent

    def set_turn(self, turn: str) -> None:
        self.soon(lambda: turns.begin(self._family, turn))
        self.soon(lambda: self._files.begin_turn(turn))

    def release(self, call: Call, verdict: int) -> None:
        self.soon(lambda: self._release(call, verdict))

    def soon(self, work: Callable[[], object]) -> None:
        self._work.append(work)
        signal.pthread_kill(self._thread, signal.SIGCHLD)

    def run(self, exited: Callable[[int, int], None]) -> None:
        """Until no process is left. `exited` gets the id and the status of each that ends."""
        files, threads, work = self._files, self._family.threads, self._work
        while True:
            stops, any_left = self._collect()
            due = len(work)
            if files.files:
                files.settle(unwatched_too=due > 0)
            for id, status in stops:
                if status & 0xFF == 0x7F:
                    self._stopped(threads.get(id) or self._family.meet(id), status >> 8)
                else:
                    self._exited(id, status)
                    exited(id, status)
            for _ in range(due):
                self._safely(work.popleft())
            if not any_left:
                files.end_all()
                return
            if self._held or files.unwatched:
                self._tick()
                signal.sigtimedwait(_WAKING, _TICK)
            else:
                signal.sigwaitinfo(_WAKING)

    def _collect(self) -> tuple[list[tuple[int, int]], bool]:
        """Every stop and exit that waits, so that a busy process cannot crowd out the others."""
        found: list[tuple[int, int]] = []
        try:
            while True:
                id = -1
                if self._files.files:
                    # A parent learns of an exit once we take it. By then the files must be settled.
                    if (next := os.waitid(os.P_ALL, 0, _PEEK)) is None:
                        return found, True
                    if next.si_code != os.CLD_TRAPPED:
                        self._files.settle(unwatched_too=True)
                    id = next.si_pid
                stop = os.waitpid(id, _ALL)
                if stop[0]:
                    found.append(stop)
                elif id == -1:
                    return found, True
        except ChildProcessError:
            return found, False

    def _stopped(self, thread: Thread, code: int) -> None:
        event, number = code >> 8, code & 0xFF
        if event == ptrace.SECCOMP:
            self._calling(thread)
        elif number == ptrace.CALL_EDGE:
            if thread.call or thread.traces:
                loaded = ptrace.load(thread.id)
                self._returned(thread, registers[RESULT_AT] if loaded else -errno.ESRCH)
            elif thread.wait:
                signals.follow_wait(thread, thread.wait)
            self._resume(thread)
        elif not event:
            signals.mend_wait(thread, number)
            self._resume(thread, number)
        elif event == ptrace.STOP and number != signal.SIGTRAP:
            thread.wait = None
            ptrace.request(ptrace.LISTEN, thread.id, 0, 0)  # Suspended, until a SIGCONT.
        elif event == ptrace.STOP:  # It is new, or a SIGCONT has woken it.
            signals.mend_wait(thread, signal.SIGCONT)
            self._resume(thread)
        elif event == ptrace.EXEC:
            self._resume(self._executed(thread))
        else:
            child = ptrace.message(thread.id)
            is_thread = event == ptrace.CLONE and look(f"/proc/{thread.id}/task/{child}")
            self._family.born(child, thread.process, bool(is_thread))
            self._resume(thread)

    def _resume(self, thread: Thread, number: int = 0) -> None:
        followed = thread.call or thread.wait or thread.traces
        how = ptrace.TO_NEXT_CALL_EDGE if followed else ptrace.CONTINUE
        ptrace.request(how, thread.id, 0, number)

    def _calling(self, thread: Thread) -> None:
        thread.wait, process, unseen = None, thread.process, False
        number = registers[NUMBER_AT] & 0xFFFFFFFF if ptrace.load(thread.id) else -1
        if process.inside and number in SHAPES:
            try:
                call = decode(thread, number, self._shared)
            except OSError as error:  # The call will fail likewise, or is out of sight.
                call, unseen = None, error.errno == errno.EPERM or thread.view is None
                if error.errno in _OUR_FAULT:
                    ptrace.skip(thread.id, -error.errno)
                elif unseen and isinstance(error, PermissionError) and not process.hidden:
                    process.hidden = True
                    self._safely(self._watcher.cannot_see, process.name())
            if call and not (call.kind in ("chmod", "times") and self._files.covers(call)):
                thread.call = call
                self._ask(thread, call)
                return
        elif number in NEW_VIEW:
            for other in self._family.threads.values():
                other.view = None
        elif process.inside and number == NUMBER["ptrace"]:
            asked = registers[ARGUMENTS_AT[0]]
            thread.traces = asked in (ptrace.TRACE_ME, ptrace.ATTACH, ptrace.SEIZE)
        elif self.reports_unseen and number == NUMBER["connect"]:
            # The agent itself must reach its model.
            unseen = process.inside and not process.resident and asks_another_program(thread)
        if unseen and self.reports_unseen:
            thread.call = Call("unseen", "", process.turn, process)
            self._ask(thread, thread.call)
            return
        self._resume(thread)

    def _ask(self, thread: Thread, call: Call) -> None:
        if self._files.files and call.kind in ("rename", "unlink"):
            self._files.pause(call)
            if self._files.pauses_for(call):
                call.found = look(call.path)
        self._obey(thread, call, self._before(call))

    def _obey(self, thread: Thread, call: Call, verdict: int) -> None:
        if verdict == HOLD:
            self._held[call] = thread
            return
        if verdict == GO:
            if call.kind == "open":
                self._files.opening(call)
        elif verdict != IGNORE:
            ptrace.skip(thread.id, 0 if verdict == PRETEND else -verdict)
            self._drop(thread, call)
        elif self._files.pauses_for(call):
            self._ignored.add(call)
        else:
            thread.call = None
            if call.kind == "open":
                self._files.ignoring(call)
        self._resume(thread)

    def _returned(self, thread: Thread, result: int) -> None:
        if thread.traces and result == -errno.EPERM:
            self._safely(self._watcher.cannot_run, thread.process.name())
        thread.traces = False
        if not (call := thread.call):
            return
        if call in self._held:
            del self._held[call]
            self._safely(self._watcher.withdrawn, call)
        elif call in self._ignored:
            self._ignored.remove(call)
        elif call.kind == "open":
            descriptor = f"/proc/{thread.id}/fd/{result}" if result >= 0 else None
            self._files.opened(call, descriptor)
            if call.turn != thread.process.turn:  # A turn began while the call was under way.
                self._files.begin_turn(thread.process.turn)
        else:
            call.found = look(call.path)
            self._after(call, False)
        self._drop(thread, call, made=result == 0)

    def _drop(self, thread: Thread, call: Call, made: bool = False) -> None:
        thread.call = None
        if call.kind in _NAMING and (made or self._files.pauses_for(call)):
            self._files.resume(call, thread.process)

    def _release(self, call: Call, verdict: int) -> None:
        call.found = look(call.path)
        if not (thread := self._held.pop(call, None)):
            if verdict == GO:
                self._after(call, False)
            return
        if verdict == AGAIN:
            self._ask(thread, call)
        elif verdict == ANEW:
            self._drop(thread, call)
            self._calling(thread)
        else:
            self._obey(thread, call, verdict)

    def _tick(self) -> None:
        if (now := time.monotonic()) >= self._next_tick:
            self._next_tick = now + _TICK / 2
            self._files.settle(unwatched_too=True)
            for thread in list(self._held.values()):
                if signals.let_out(thread):
                    self._returned(thread, -errno.EINTR)
                    self._resume(thread)

    def _executed(self, leader: Thread) -> Thread:
        """The thread that called exec has taken the first thread's id, and the others are gone."""
        self._returned(leader, -errno.ESRCH)
        if (former := ptrace.message(leader.id)) != leader.id:
            self._family.threads.pop(former, None)
        thread = self._family.runs_anew(leader.process)
        process = thread.process
        if not ptrace.load(thread.id) or (self._limited and _wants_privileges(process)):
            process.limited = process.name()
        return thread

    def _exited(self, id: int, status: int) -> None:
        if thread := self._family.threads.pop(id, None):
            self._returned(thread, -errno.ESRCH)
            # Many such programs do their usual work without the privileges.
            if status and id == thread.process.pid and thread.process.limited:
                self._safely(self._watcher.cannot_run, thread.process.limited)

    def _before(self, call: Call) -> int:
        try:
            return self._watcher.before(call)
        except Exception:
            sys.excepthook(*sys.exc_info())
            return errno.EIO

    def _after(self, call: Call, shared: bool) -> None:
        self._safely(self._watcher.after, call, shared)

    def _safely(self, work: Callable[..., object], *arguments: object) -> None:
        """A fault of the watcher's must not end the agent."""
        try:
            work(*arguments)
        except Exception:
            sys.excepthook(*sys.exc_info())


def _wants_privileges(process: Process) -> bool:
    """Whether the program would have gained some, were it not for the guard."""
    program = f"/proc/{process.pid}/exe"
    try:
        found = os.stat(program)
    except OSError as error:
        return isinstance(error, PermissionError)  # Some systems' sudo may not even be read.
    with contextlib.suppress(OSError):
        other_user = found.st_mode & stat.S_ISUID and found.st_uid != os.geteuid()
        other_group = found.st_mode & stat.S_ISGID and found.st_gid != os.getegid()
        if other_user or other_group or os.getxattr(program, "security.capability"):
            return View(process.pid, process.pid).native  # A sandbox would forbid it as well.
    return False
