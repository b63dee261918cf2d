"""Runs one agent, and ends all its processes when it exits or the server goes, even by SIGKILL.

This file is run as a script, with no site packages, so that it starts quickly and stays small:
`python -I -S supervisor.py PSUTIL_FOLDER LIFELINE_FD COMMAND...`
The server holds the other end of the lifeline pipe, which the kernel closes when the server dies.
"""

import contextlib
import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator

# Every process of a runtime inherits this. It finds those whose parents have gone, on macOS, and
# anywhere when the supervisor itself was killed.
MARK = "JUPYTER_AGENTS_RUNTIME"
# Holds a command, as JSON, to run at the very end: a container is no process of ours to signal.
AFTERWARDS = "JUPYTER_AGENTS_AFTERWARDS"
# Holds the guard's setting. Without it, the agent runs unguarded.
GUARD = "JUPYTER_AGENTS_GUARD"
GRACE = 1.5
KILLINGS = 50  # rounds, after which a process is taken to be stuck in the kernel
PR_SET_CHILD_SUBREAPER = 36

_Follow = Callable[[Callable[[int, int], None]], None]
_Process = tuple[int, int, bool, bool]  # its id, its parent's, whether it lives, and has the mark


def members(mark: str, supervisor: int | None) -> set[int]:
    """The runtime's living processes, without its supervisor."""
    children: dict[int | None, list[int]] = {}
    living, ours = set(), set()
    for pid, parent, lives, marked in (_from_proc if sys.platform == "linux" else _from_psutil)(
        mark
    ):
        children.setdefault(parent, []).append(pid)
        if lives and pid != supervisor:
            living.add(pid)
        if marked:
            ours.add(pid)
    descendants = children.pop(supervisor, [])
    for pid in descendants:
        descendants += children.pop(pid, [])
    return living & ours.union(descendants)


def _from_proc(mark: str) -> Iterator[_Process]:
    """Every process of the machine. This is much quicker than psutil, and than importing it."""
    variable = f"\0{MARK}={mark}\0".encode()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        if fields := _read(f"/proc/{pid}/stat").rpartition(b")")[2].split(None, 2):
            marked = variable in b"\0" + _read(f"/proc/{pid}/environ")
            yield int(pid), int(fields[1]), fields[0] not in b"ZX", marked


def _read(path: str) -> bytes:
    """Nothing, if the process has gone or is another user's."""
    try:
        with open(path, "rb", 0) as file:
            return file.read()
    except OSError:
        return b""


def _from_psutil(mark: str) -> Iterator[_Process]:
    import psutil

    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process, marked = psutil.Process(pid), False
            with contextlib.suppress(psutil.Error, OSError):
                marked = process.environ().get(MARK) == mark
            yield pid, process.ppid(), process.status() != psutil.STATUS_ZOMBIE, marked


def end_all(mark: str, supervisor: int | None) -> None:
    """Ask every process to end, then insist. It looks again each time, since they may fork."""
    asked: set[int] = set()
    started, killings = 0.0, 0
    while killings < KILLINGS and (living := members(mark, supervisor)):
        started = started or time.monotonic()  # On a busy machine the first look takes seconds.
        patient = not asked or time.monotonic() < started + GRACE
        killings += not patient
        for pid in living - asked if patient else living:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGTERM if patient else signal.SIGKILL)
        asked |= living
        time.sleep(0.03)


def _run_afterwards(command: str) -> None:
    import json
    import subprocess

    quiet = subprocess.DEVNULL
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(json.loads(command), stdin=quiet, stdout=quiet, stderr=quiet, timeout=20)


def _spawn(command: list[str]) -> int:
    restored = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores them; the agent must not.
    return os.posix_spawnp(command[0], command, os.environ, setsigdef=restored)


def _reap(exited: Callable[[int, int], None]) -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            exited(*os.wait())


def _start(command: list[str], guard: str | None) -> tuple[int, _Follow, Callable[[], None]]:
    """Returns the agent's id, what follows its processes to their end, and what to do then."""
    if not guard:
        return _spawn(command), _reap, lambda: None
    from jupyter_agents.agents.guard.keeper import Keeper
    from jupyter_agents.agents.guard.tracing.launch import Unavailable
    from jupyter_agents.agents.guard.tracing.tracer import Tracer

    keeper = Keeper(guard)
    tracer = Tracer(keeper, keeper.contained, keeper.shared)
    try:
        agent = tracer.start(command)
    except Unavailable as reason:
        if keeper.shared:
            raise OSError(0, f"This private copy needs the guard. {reason}") from None
        agent = _spawn(command)
        keeper.unguarded(str(reason))
        return agent, _reap, keeper.close
    keeper.start(tracer)
    return agent, tracer.run, keeper.close


def _supervise(lifeline: int, command: list[str]) -> int:
    if sys.platform == "linux":
        # A process that daemonizes becomes our child, not init's.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(lifeline, False)
    afterwards = os.environ.pop(AFTERWARDS, None)
    done, reaped = threading.Event(), threading.Event()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: done.set())
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)  # A terminal's keys are meant for the agent.
    try:
        agent, follow, close = _start(command, os.environ.pop(GUARD, None))
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    code = 0

    def exited(pid: int, status: int) -> None:
        nonlocal agent, code
        if pid == agent:
            agent, code = 0, os.waitstatus_to_exitcode(status)
            done.set()

    def hold() -> None:
        os.read(lifeline, 1)
        done.set()

    def end() -> None:
        try:
            done.wait()
            end_all(os.environ[MARK], os.getpid())
            reaped.wait(1)
            if afterwards:
                _run_afterwards(afterwards)
        finally:
            os._exit(code if code >= 0 else 128 - code)

    # The tracer needs this thread, and must go on while the processes are being ended.
    threading.Thread(target=hold, daemon=True).start()
    (ender := threading.Thread(target=end)).start()
    try:
        follow(exited)
        close()
    except Exception:
        sys.excepthook(*sys.exc_info())
        code = 1
    reaped.set()
    done.set()
    ender.join()
    return 1


if __name__ == "__main__":
    sys.path += [sys.argv[1], os.path.abspath(f"{__file__}/../../../..")]
    os._exit(_supervise(int(sys.argv[2]), sys.argv[3:]))
