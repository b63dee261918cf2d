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

# Every process of a runtime inherits this. It finds those whose parents have gone, on macOS, and
# anywhere when the supervisor itself was killed.
MARK = "JUPYTER_AGENTS_RUNTIME"
# Holds a command, as JSON, to run at the very end: a container is no process of ours to signal.
AFTERWARDS = "JUPYTER_AGENTS_AFTERWARDS"
GRACE = 1.5
KILLINGS = 50  # rounds, after which a process is taken to be stuck in the kernel
PR_SET_CHILD_SUBREAPER = 36


def members(mark: str, supervisor: int | None) -> set[int]:
    """The runtime's living processes, without its supervisor."""
    import psutil

    found: set[psutil.Process] = set()
    if supervisor is not None:
        with contextlib.suppress(psutil.Error):
            found.update(psutil.Process(supervisor).children(recursive=True))
    living = set()
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            ours = process in found or process.environ().get(MARK) == mark
            if ours and pid != supervisor and process.status() != psutil.STATUS_ZOMBIE:
                living.add(pid)
    return living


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


def _supervise(lifeline: int, command: list[str]) -> int:
    if sys.platform == "linux":
        # A process that daemonizes becomes our child, not init's.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(lifeline, False)
    afterwards = os.environ.pop(AFTERWARDS, None)
    done = threading.Event()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: done.set())
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda *_: None)  # A terminal's keys are meant for the agent.
    try:
        restored = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores them; the agent must not.
        agent = os.posix_spawnp(command[0], command, os.environ, setsigdef=restored)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    code = 0

    def reap() -> None:
        nonlocal code
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == agent:
                    code = os.waitstatus_to_exitcode(status)
                    done.set()

    def hold() -> None:
        os.read(lifeline, 1)
        done.set()

    reaper = threading.Thread(target=reap, daemon=True)
    reaper.start()
    threading.Thread(target=hold, daemon=True).start()
    done.wait()
    end_all(os.environ[MARK], os.getpid())
    reaper.join(1)
    if afterwards:
        _run_afterwards(afterwards)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    os._exit(_supervise(int(sys.argv[2]), sys.argv[3:]))
