"""The life of a snapshot's process. It answers each request from a further fork, so that no
object's own code can change, hang or crash the snapshot."""

from __future__ import annotations

import contextlib
import faulthandler
import io
import json
import mmap
import os
import resource
import selectors
import signal
import socket
from collections.abc import Callable, Iterator
from typing import Any

from . import describing, pickling

_STALLED = 8.0  # seconds in which a worker has used no processor time
_MAP_FIXED = 0x10
_BROKE = "It does not work in a copy of the kernel's process."


def serve(line: socket.socket, listener: socket.socket) -> None:
    _step_aside()
    try:
        while True:
            _wait(line, listener.fileno())
            connection, _ = listener.accept()
            connection.settimeout(None)
            with contextlib.suppress(OSError, ValueError), connection:
                request = json.loads(connection.makefile("rb").readline())
                if "send" in request:
                    _send(line, connection, request["send"], request["holders"])
                else:
                    connection.sendall(json.dumps(_survey(line, request["survey"])).encode())
    finally:
        os.killpg(0, signal.SIGKILL)  # This group is the snapshot and its worker.


def _step_aside() -> None:
    """Hold nothing of the kernel's but its memory, and be the first to go when that runs out."""
    os.chdir("/")
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.set_wakeup_fd(-1)
    signal.setitimer(signal.ITIMER_REAL, 0)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    with contextlib.suppress(OSError, ImportError):
        _blank_shared_maps()


def _blank_shared_maps() -> None:
    """A shared map holds its file and that file's lock, and does not keep its old contents."""
    import ctypes

    remap = ctypes.CDLL(None).mmap
    remap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    with open("/proc/self/maps", "rb") as maps:
        rows = [row.split() for row in maps]
    for span, mode, *_, name in rows:
        if mode.endswith(b"s") and not name.endswith(b"gconv-modules.cache"):  # the C library's
            start, end = (int(address, 16) for address in span.split(b"-"))
            remap(start, end - start, 0, mmap.MAP_PRIVATE | mmap.MAP_ANON | _MAP_FIXED, -1, 0)


def _wait(line: socket.socket, number: int, seconds: float | None = None) -> bool:
    """Whether `number` can be read in time. The snapshot ends when the server drops the line."""
    with selectors.PollSelector() as selector:
        selector.register(line, selectors.EVENT_READ)
        selector.register(number, selectors.EVENT_READ)
        ready = [key.fd for key, _ in selector.select(seconds)]
    if line.fileno() in ready:
        raise SystemExit
    return bool(ready)


def _work(line: socket.socket, job: Callable[[int], None], patience: float | None) -> bytes:
    """What the job wrote to its pipe before it ended, crashed or stalled."""
    ours, theirs = os.pipe()
    if not (worker := os.fork()):
        try:
            job(theirs)
        finally:
            os._exit(0)
    os.close(theirs)
    written = bytearray()
    while _wait(line, ours, patience) and (piece := os.read(ours, 1 << 16)):
        written += piece
    os.close(ours)
    os.kill(worker, signal.SIGKILL)
    os.waitpid(worker, 0)
    return bytes(written)


def _send(
    line: socket.socket, connection: socket.socket, names: list[str], holders: list[str]
) -> None:
    def job(pipe: int) -> None:
        with connection.makefile("wb") as file:
            pickling.dump(file, names, holders)

    _work(line, job, None)


def _survey(line: socket.socket, names: list[str] | None) -> dict[str, Any]:
    """A variable that ends its worker is noted as such, and a new worker takes the rest."""
    values = describing.variables()
    left = [name for name in (values if names is None else names) if name in values]
    found: dict[str, Any] = {}

    def job(pipe: int) -> None:
        # The worker's pulse: a byte goes to the pipe whenever it has used some processor time.
        pulse, beat = signal.SIGPROF, 0.02
        signal.signal(pulse, lambda *_: None)
        signal.siginterrupt(pulse, False)
        os.set_blocking(pipe, False)
        signal.set_wakeup_fd(pipe, warn_on_full_buffer=False)
        signal.setitimer(signal.ITIMER_PROF, beat, beat)
        for entry in _entries(values, left):
            data = json.dumps(entry).encode() + b"\n"
            while data:
                with contextlib.suppress(BlockingIOError):
                    data = data[os.write(pipe, data) :]

    while left:
        written = _work(line, job, _STALLED).replace(bytes([signal.SIGPROF]), b"")
        for row in written.split(b"\n")[:-1]:
            found[left.pop(0)] = json.loads(row)
        if left:
            # Each of a library's objects would stall in turn, if one has lost its threads.
            kind = type(values[left[0]])
            alike = kind.__module__.partition(".")[0] not in ("builtins", "numpy", "pandas")
            for name in [n for n in left if n == left[0] or (alike and type(values[n]) is kind)]:
                left.remove(name)
                place = id(values[name])
                found[name] = {"about": kind.__name__, "digest": str(place), "limit": _BROKE}
    return found


def _entries(values: dict[str, Any], names: list[str]) -> Iterator[dict[str, Any]]:
    owners: dict[int, tuple[str, object]] = {}  # Holding each object keeps its id from reuse.
    sums: dict[int, tuple[object, int]] = {}
    for name in names:
        value = values[name]
        seen = pickling.examine(value, sums)
        shares = {owners.setdefault(id(part), (name, part))[0] for part in seen.parts}
        yield {
            "about": describing.describe(value),
            "digest": seen.digest,
            "limit": seen.limit,
            "place": id(value) if pickling.is_changeable(value) else None,
            "imported": pickling.is_imported(value),
            "file": issubclass(type(value), io.IOBase),
            "shares": sorted(shares - {name}),
        }
