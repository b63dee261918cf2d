"""Whether the guard can run on this machine. Any system can import this module."""

import functools
import os
import subprocess
import sys
import tempfile

from .syscalls import MACHINES

_TRIAL = """\
import sys
sys.path.append(sys.argv[1])
from jupyter_agents.agents.guard.tracing.trial import main
main(sys.argv[2])
"""


@functools.cache
def obstacle() -> str | None:
    """A sentence that says why it cannot. The first call starts a process, and waits for it."""
    if reason := wrong_system():
        return reason
    packages = os.path.abspath(f"{__file__}/../../../../..")
    command = [sys.executable, "-I", "-S", "-c", _TRIAL, packages]
    try:
        with tempfile.NamedTemporaryFile() as file:
            command.append(os.path.realpath(file.name))
            done = subprocess.run(command, input="", capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"A trial of the guard failed: {error}"
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        return f"A trial of the guard failed: {said}"
    return done.stdout.strip() or None


def wrong_system() -> str | None:
    if sys.platform != "linux":
        return "The guard needs Linux."
    if os.uname().machine not in MACHINES or sys.maxsize < 2**32:
        return "The guard needs 64-bit Python on an x86-64 or arm64 processor."
    return None
