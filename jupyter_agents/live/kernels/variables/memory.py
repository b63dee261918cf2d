"""How much memory there is, within any container's limit, and how much of it snapshots hold."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

# The limit's file, the usage's file, and the statistic for the cache that can be reclaimed.
_VERSION_2 = ("memory.max", "memory.current", "inactive_file")
_VERSION_1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
_LEAST_RESERVE, _MOST_RESERVE = 128 << 20, 2 << 30


class Room(NamedTuple):
    limit: int
    free: int

    @property
    def short(self) -> bool:
        return self.free < min(max(self.limit // 10, _LEAST_RESERVE), _MOST_RESERVE)


def room(system: Path = Path("/")) -> Room:
    """The least that the machine, and each control group that we are in, allows."""
    machine = psutil.virtual_memory()
    rooms = [Room(machine.total, machine.available)]
    for group, (limit_file, usage_file, cache) in _groups(system):
        with contextlib.suppress(OSError, ValueError, KeyError):  # "max" is no limit.
            if (limit := int((group / limit_file).read_text())) < machine.total:
                statistics = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                used = int((group / usage_file).read_text()) - int(statistics[cache])
                rooms.append(Room(limit, limit - used))
    return Room(min(each.limit for each in rooms), min(each.free for each in rooms))


def _groups(system: Path) -> Iterator[tuple[Path, tuple[str, str, str]]]:
    with contextlib.suppress(OSError):
        for row in (system / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = row.split(":", 2)
            if controllers in ("", "memory"):
                own = Path(path.lstrip("/"))
                for group in (own, *own.parents):
                    folder = system / "sys/fs/cgroup" / controllers / group
                    yield folder, _VERSION_1 if controllers else _VERSION_2


def held(snapshots: Iterable[int], kernels: Iterable[int]) -> int:
    """What ending these processes would free. A page that a kernel still shares costs nothing."""
    own = shares = 0
    for pid in snapshots:
        with contextlib.suppress(psutil.Error):
            use = psutil.Process(pid).memory_full_info()
            own += use.uss
            shares += getattr(use, "pss", 0)
    for pid in kernels:
        with contextlib.suppress(psutil.Error):
            use = psutil.Process(pid).memory_full_info()
            shares -= use.rss - getattr(use, "pss", 0)
    return max(own, shares)
