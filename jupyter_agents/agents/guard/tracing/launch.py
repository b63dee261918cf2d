"""Starts a program as a traced and filtered child."""

import contextlib
import os
import select
import signal
import sys
from typing import NoReturn

from . import ptrace, seccomp

_ELSEWHERE = "If Jupyter runs in a container, its seccomp and AppArmor profiles must allow that."


class Unavailable(Exception):
    """The guard cannot run here. The text is a sentence for a person."""


def launch(command: list[str], blocked: set[int]) -> tuple[int, bool]:
    """Returns the child, and whether it cannot gain privileges. It starts with `blocked` signals.

    Call this before any other thread is started.
    """
    (hear, tell), (wait, go) = os.pipe(), os.pipe()
    if (pid := os.fork()) == 0:
        os.close(go)
        _become(command, blocked, wait, tell)
    os.close(wait)
    os.close(tell)
    try:
        try:
            ptrace.seize(pid)
        except OSError as error:
            raise Unavailable(_why_no_tracing(error)) from None
        os.write(go, b".")
        said = _answer(pid, hear)
        if said not in ("free", "limited"):
            raise Unavailable(f"The system refuses to filter calls ({said}). {_ELSEWHERE}")
    except Unavailable:
        with contextlib.suppress(ProcessLookupError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            while os.WIFSTOPPED(os.waitpid(pid, 0)[1]):
                pass
        raise
    finally:
        os.close(hear)
        os.close(go)
    return pid, said == "limited"


def _answer(pid: int, hear: int) -> str:
    """A signal that cannot be blocked stops the child meanwhile, and it must be passed on."""
    while not select.select([hear], [], [], 0.2)[0]:
        if stop := os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG):
            ptrace.request(ptrace.CONTINUE, pid, 0, stop.si_status & 0x7F)
    return os.read(hear, 200).decode() or "it ended the process"


def _become(command: list[str], blocked: set[int], wait: int, tell: int) -> NoReturn:
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        if not os.read(wait, 1):
            os._exit(127)
        try:
            os.write(tell, b"limited" if seccomp.install() else b"free")
        except OSError as error:
            os.write(tell, str(error.strerror).encode())
            os._exit(127)
        for number in signal.valid_signals():  # Python ignores the last two; the agent must not.
            if callable(signal.getsignal(number)) or number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        os._exit(127)


def _why_no_tracing(error: OSError) -> str:
    with contextlib.suppress(OSError), open("/proc/self/status") as status:
        if "TracerPid:\t0\n" not in status.read():
            return "Jupyter is itself being traced, by a debugger or by another server's guard."
    with contextlib.suppress(OSError), open("/proc/sys/kernel/yama/ptrace_scope") as file:
        if (scope := int(file.read())) > 1:
            return f"The system forbids tracing: kernel.yama.ptrace_scope is {scope}, not 0 or 1."
    return f"The system refuses to trace processes ({error.strerror}). {_ELSEWHERE}"
