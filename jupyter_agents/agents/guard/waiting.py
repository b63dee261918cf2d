"""What one thread is waiting for, as Linux tells it."""

import os
import re
import struct
from typing import NamedTuple

# The system calls that wait, by number: how each names its descriptors, and which of its
# arguments is a time limit, if any.
_READ, _SLEEP, _LOCK, _OTHER = ("read", None), ("sleep", 0), ("lock", 3), ("other", None)
CALLS: dict[int, tuple[str, int | None]] = {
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
}.get(os.uname().machine, {})
_MOST = 1024  # descriptors of one wait
OWN_TERMINAL = os.makedev(5, 0)  # /dev/tty


class Wait(NamedTuple):
    kind: str
    timed: bool
    descriptors: list[int]  # that it waits to read


def of(pid: int, thread: int) -> Wait | None:
    """None while it runs. Raises OSError, ValueError or struct.error if it cannot be seen."""
    with open(f"/proc/{pid}/task/{thread}/syscall") as file:
        number, *given = file.read().split()
    if not number.isdigit():
        return None
    (kind, limit), arguments = CALLS.get(int(number), _OTHER), [int(a, 16) for a in given]
    timed = kind == "sleep" or (limit is not None and _is_limit(kind, arguments[limit]))
    return Wait(kind, timed, _descriptors(pid, kind, arguments))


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
            with open(f"/proc/{pid}/fdinfo/{first}") as file:
                listed = file.read()
            entries = iter(re.findall(r"tfd: +(\d+) events: +(\w+)", listed)[:_MOST])
            return [int(descriptor) for descriptor, events in entries if int(events, 16) & 1]
    return []


def _memory(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        return os.pread(memory.fileno(), size, address)
