"""What a terminal's processes are waiting for, as Linux tells it. Call this off the event loop."""

import contextlib
import os
import platform
import re
import stat
import struct
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

# The system calls that wait, by number: how each names its descriptors, and which of its
# arguments is a time limit, if any.
_READ, _SLEEP, _LOCK, _OTHER = ("read", None), ("sleep", 0), ("lock", 3), ("other", None)
_CALLS: dict[int, tuple[str, int | None]] = {
    "x86_64": {
        **dict.fromkeys([0, 19, 42, 45, 47], _READ),
        **dict.fromkeys([35, 230], _SLEEP),
        **dict.fromkeys([23, 270], ("select", 4)),
        **dict.fromkeys([232, 281], ("epoll-ms", 3)),
        7: ("poll-ms", 2),
        271: ("poll", 2),
        441: ("epoll", 3),
        202: _LOCK,
    },
    "aarch64": {
        **dict.fromkeys([63, 65, 203, 207, 212], _READ),
        **dict.fromkeys([101, 115], _SLEEP),
        72: ("select", 4),
        22: ("epoll-ms", 3),
        73: ("poll", 2),
        441: ("epoll", 3),
        98: _LOCK,
    },
}.get(platform.machine(), {})
_MOST = 1024  # descriptors of one wait
_OWN_TERMINAL = os.makedev(5, 0)  # /dev/tty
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
    waits.known = bool(seen and _CALLS)

    def is_terminal(number: int) -> bool:
        relayed = device is None and os.major(number) in _PSEUDO_TERMINALS
        return relayed or number in (device, _OWN_TERMINAL)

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
    number, *given = Path(f"/proc/{pid}/task/{thread}/syscall").read_text().split()
    if not number.isdigit():
        waits.others[pid, "running"] += 1
        return
    (kind, limit), arguments = _CALLS.get(int(number), _OTHER), [int(a, 16) for a in given]
    timed = kind == "sleep" or (limit is not None and _is_limit(kind, arguments[limit]))
    descriptors, listens = _descriptors(pid, kind, arguments), False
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


def _is_limit(kind: str, argument: int) -> bool:
    """The argument is milliseconds, where a negative number means no limit, or a pointer."""
    return not argument & 1 << 31 if kind.endswith("-ms") else argument != 0


def _descriptors(pid: int, kind: str, arguments: list[int]) -> list[int]:
    """The descriptors that a call waits to read."""
    first, second = arguments[:2]
    match kind.removesuffix("-ms"):
        case "read":
            return [first]
        case "select" if second:
            count = min(first, _MOST)
            bits = int.from_bytes(_memory(pid, second, (count + 7) // 8), "little")
            return [descriptor for descriptor in range(count) if bits >> descriptor & 1]
        case "poll" if second:
            entries = struct.iter_unpack("ihh", _memory(pid, first, 8 * min(second, _MOST)))
            return [
                descriptor for descriptor, events, _ in entries if descriptor >= 0 and events & 1
            ]
        case "epoll":
            listed = Path(f"/proc/{pid}/fdinfo/{first}").read_text()
            entries = iter(re.findall(r"tfd: +(\d+) events: +(\w+)", listed)[:_MOST])
            return [int(descriptor) for descriptor, events in entries if int(events, 16) & 1]
    return []


def _memory(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        return os.pread(memory.fileno(), size, address)
