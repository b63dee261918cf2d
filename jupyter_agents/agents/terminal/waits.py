"""What a terminal's processes are waiting for, as Linux tells it. Call this off the event loop."""

import contextlib
import os
import stat
import struct
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..guard import waiting

_PSEUDO_TERMINALS = range(136, 144)


@dataclass
class Waits:
    """One look at the processes. Where the system does not tell, only `processes` is known."""

    processes: set[int] = field(default_factory=set)
    known: bool = False  # Every thread could be seen.
    listeners: set[int] = field(default_factory=set)  # processes that wait for keys
    only_keys: bool = False  # Some process's main thread waits for keys and nothing else.
    timed: bool = False  # Some process waits for keys with a time limit.
    # What else threads are doing, by process: running, or waiting for a timer or anything else.
    others: Counter[tuple[int, str]] = field(default_factory=Counter)
    connections: set[int] = field(default_factory=set)  # TCP sockets that are waited on


def look(processes: Iterable[int], device: int | None) -> Waits:
    """`device` is the terminal. With None, it is one that a container's engine relays."""
    waits = Waits(set(processes))
    seen = [pid for pid in waits.processes if device is not None or _is_contained(pid)]
    waits.known = bool(seen and waiting.CALLS)

    def is_terminal(number: int) -> bool:
        relayed = device is None and os.major(number) in _PSEUDO_TERMINALS
        return relayed or number in (device, waiting.OWN_TERMINAL)

    for pid in seen:
        try:
            for thread in os.listdir(f"/proc/{pid}/task"):
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    _look_at(waits, pid, int(thread), is_terminal)
        except (OSError, ValueError, struct.error):
            waits.known = False
    return waits


def _is_contained(pid: int) -> bool:
    try:
        return os.readlink(f"/proc/{pid}/ns/pid") != os.readlink("/proc/self/ns/pid")
    except OSError:
        return False


def _look_at(waits: Waits, pid: int, thread: int, is_terminal: Callable[[int], bool]) -> None:
    if (wait := waiting.of(pid, thread)) is None:
        waits.others[pid, "running"] += 1
        return
    (kind, timed, descriptors), listens = wait, False
    for descriptor in descriptors:
        status = os.stat(link := f"/proc/{pid}/fd/{descriptor}")
        listens |= stat.S_ISCHR(status.st_mode) and is_terminal(status.st_rdev)
        if stat.S_ISSOCK(status.st_mode) and b"TCP" in os.getxattr(link, "system.sockprotoname"):
            waits.connections.add(status.st_ino)
    if listens:
        waits.listeners.add(pid)
        waits.only_keys |= thread == pid and len(descriptors) == 1
        waits.timed |= timed
    if timed:
        waits.others[pid, "main timer" if thread == pid else "timer"] += 1
    elif not listens and kind != "lock":  # An idle thread of a pool waits on a lock.
        waits.others[pid, "waiting"] += 1
