"""The traced processes and their threads, and the turn that each belongs to."""

import contextlib
import os
import stat

from ..calls import Call
from . import commands
from .paths import View, identity


class Process:
    """One process, for as long as it runs one program."""

    __slots__ = ("_command", "hidden", "inside", "limited", "parent", "pid", "resident", "turn")

    def __init__(
        self, pid: int, turn: str | None, inside: bool, parent: int, command: str | None = None
    ) -> None:
        self.pid, self.turn, self.parent = pid, turn, parent
        self.resident = turn is None  # The agent, or a server of its: it works for every turn.
        self.inside = inside  # Not a container's engine, whose own files are of no interest.
        self.limited: str | None = None  # The program's name, if it lacks something under the guard
        self.hidden = False  # Its memory could not be read.
        self._command = command

    def command(self) -> str:
        if self._command is None:
            words = read(self.pid, "cmdline").rstrip(b"\0").decode(errors="replace").split("\0")
            self._command = commands.describe(words, self.resident) or self.name()
        return self._command

    def work_for(self, turn: str | None, command: str) -> None:
        self.turn, self._command = turn, command

    def name(self) -> str:
        return read(self.pid, "comm").decode(errors="replace").strip()


class Thread:
    __slots__ = ("call", "id", "process", "traces", "view", "wait")

    def __init__(self, id: int, process: Process) -> None:
        self.id, self.process = id, process
        self.view: View | None = None
        self.call: Call | None = None  # that is held, or under way
        self.traces = False  # It is trying to trace a process.
        self.wait: RepeatedWait | None = None


class RepeatedWait:
    """A wait with a time limit, which the tracer has had a thread begin again."""

    def __init__(self, number: int, deadline: float) -> None:
        self.number, self.deadline = number, deadline
        self.edges = 0  # starts and ends of calls, since the latest repeat


def read(pid: int, name: str) -> bytes:
    """A file of /proc, or nothing if the process has gone."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", 0) as file:
            return file.read()
    except OSError:
        return b""


def status(thread: int) -> dict[bytes, bytes]:
    return dict(line.partition(b":")[::2] for line in read(thread, "status").split(b"\n"))


class Family:
    def __init__(self, agent: int, inside: bool) -> None:
        self.turn: str | None = None
        self.threads = {agent: Thread(agent, Process(agent, None, inside, os.getpid()))}
        self._inside = inside
        self._early: set[int] = set()  # threads that were heard of before their parents told

    def processes(self) -> list[Process]:
        return [thread.process for id, thread in self.threads.items() if id == thread.process.pid]

    def born(self, id: int, parent: Process, is_thread: bool) -> None:
        if id in self._early:
            self._early.remove(id)
        elif id:
            child = parent if is_thread else Process(id, parent.turn, parent.inside, parent.pid)
            self.threads[id] = Thread(id, child)

    def meet(self, id: int) -> Thread:
        """A new thread can stop before the one that made it does, which may even be killed."""
        fields = status(id)
        pid = int(fields.get(b"Tgid", id))
        known = self.threads.get(pid if pid != id else int(fields.get(b"PPid", 0)))
        parent = known.process if known else Process(0, self.turn, self._inside, 0)
        self._early.discard(id)
        self.born(id, parent, pid != id and known is not None)
        self._early.add(id)
        return self.threads[id]

    def runs_anew(self, old: Process) -> Thread:
        """After an exec."""
        pid = old.pid
        process = Process(pid, old.turn, old.inside, old.parent)
        process.resident = old.resident
        if not process.inside:
            with contextlib.suppress(OSError):
                process.inside = identity(os.stat(f"/proc/{pid}/root")) != identity(os.stat("/"))
        self.threads[pid] = thread = Thread(pid, process)
        return thread

    def holders(self, file: tuple[int, int], mapped: bool = False) -> list[Process]:
        """The processes that have a file open for writing or, if asked, mapped for writing."""
        found = []
        for process in self.processes():
            if file in written_by(process.pid) or (mapped and _maps(process.pid, file[1])):
                found.append(process)
        return found


def written_by(pid: int) -> set[tuple[int, int]]:
    """What the process has open for writing."""
    files = set()
    with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
        for entry in entries:
            try:
                if entry.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                    files.add(identity(entry.stat()))
            except OSError:
                continue
    return files


def _maps(pid: int, inode: int) -> bool:
    wanted = b"%d" % inode
    rows = (line.split(maxsplit=5) for line in read(pid, "maps").splitlines() if wanted in line)
    return any(row[4] == wanted and row[1].endswith(b"s") and b"w" in row[1] for row in rows)
