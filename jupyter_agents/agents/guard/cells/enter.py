"""Runs a whole kernel under the guard for cells: `python -I -S enter.py ADDRESS COMMAND...`

The kernel takes this process's place, so Jupyter signals and restarts it as it does any other. The
guard outlives a restart, and so do the kernel's snapshots.
"""

import ctypes
import json
import os
import signal
import socket
import sys

_SET_PTRACER = 0x59616D61


def _enter(address: str, command: list[str]) -> None:
    from jupyter_agents.agents.guard.tracing import seccomp

    def ask(line: socket.socket, question: str) -> object:
        line.send(json.dumps([question]).encode())
        return json.loads(line.recv(1 << 17))

    for last_try in (False, True):  # An idle guard may just be ending.
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
                line.connect(address)
                line.send(json.dumps([None, "a kernel"]).encode())
                tracer = int(str(ask(line, "who")))
                ctypes.CDLL(None).prctl(*map(ctypes.c_long, (_SET_PTRACER, tracer, 0, 0, 0)))
                if not ask(line, "trace"):
                    raise PermissionError("the system refuses to trace it")
            break
        except (OSError, ValueError):
            if last_try:
                raise
    seccomp.install()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them; another kernel must not.
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    sys.path.append(os.path.abspath(f"{__file__}/../../../../.."))
    try:
        _enter(sys.argv[1], sys.argv[2:])
    except (OSError, ValueError) as error:
        sys.exit(f"A private copy's kernel could not start under the guard: {error}")
