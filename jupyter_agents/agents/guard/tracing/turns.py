"""Which processes go on to a new turn. A job stays with the turn that started it."""

import contextlib
import os
import stat
import struct

from .. import waiting
from .paths import identity
from .processes import Family, Process, read, written_by

_GROUP, _TERMINAL, _FOREGROUND = 2, 4, 5  # among the fields of /proc/PID/stat after the name


def begin(family: Family, turn: str) -> None:
    """What waits for the agent's or a person's next input will work for the new turn."""
    family.turn = turn
    processes = {process.pid: process for process in family.processes()}
    for process in processes.values():
        if process.resident:
            process.turn = turn
    waiters = []
    for process in processes.values():
        if process.turn != turn and (source := _input(process.pid)):
            with contextlib.suppress(OSError, ValueError, IndexError, struct.error):
                if _has_our_terminal(process.pid, source) or _waits_for(process.pid, source):
                    waiters.append((process, source))
    written = {pid: written_by(pid) for pid in processes} if waiters else {}

    def feeders(process: Process, source: os.stat_result) -> list[Process]:
        if stat.S_ISFIFO(source.st_mode):
            pipe = identity(source)
            return [p for p in processes.values() if p is not process and pipe in written[p.pid]]
        if stat.S_ISSOCK(source.st_mode):  # Its other end is with whoever handed it down.
            seen = set()  # The id of a parent that has gone may be a descendant's by now.
            while process.parent in processes and process.parent not in seen:
                seen.add(process.parent)
                process = processes[process.parent]
                if not (own := _input(process.pid)) or identity(own) != identity(source):
                    return [process]
        return []

    # In `job | tee log`, tee waits for input too, but for a job's.
    while moving := [w for w in waiters if all(p.turn == turn for p in feeders(*w))]:
        for process, _ in moving:
            process.turn = turn
        waiters = [waiter for waiter in waiters if waiter not in moving]


def _input(pid: int) -> os.stat_result | None:
    try:
        found = os.stat(f"/proc/{pid}/fd/0")
    except OSError:
        return None
    return None if stat.S_ISREG(found.st_mode) or found.st_rdev == os.makedev(1, 3) else found


def _has_our_terminal(pid: int, source: os.stat_result) -> bool:
    """The program that a person types into may already be busy with the turn's first key."""
    theirs, ours = (read(p, "stat").rpartition(b")")[2].split() for p in (pid, os.getpid()))
    on_ours = 0 != source.st_rdev == int(ours[_TERMINAL])
    return on_ours and theirs[_GROUP] == theirs[_FOREGROUND]


def _waits_for(pid: int, source: os.stat_result) -> bool:
    for thread in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            wait = waiting.of(pid, int(thread))
            for descriptor in wait.descriptors if wait else ():
                found = os.stat(f"/proc/{pid}/fd/{descriptor}")
                if identity(found) == identity(source) or found.st_rdev == waiting.OWN_TERMINAL:
                    return True
    return False
