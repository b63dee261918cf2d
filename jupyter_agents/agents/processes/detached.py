"""Processes that a command has left behind, as with `nohup … &`, of which no agent keeps track."""

import codecs
import contextlib
import os
import re
import shlex
import stat
from collections.abc import Collection
from typing import BinaryIO

import psutil

from .supervisor import GRACE

_READ = 64 << 10  # bytes of output at one look


class Detached:
    """Call its methods off the event loop."""

    def __init__(self, process: psutil.Process, command: str) -> None:
        self.process, self.command = process, command
        self._log = _log_of(process.pid)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    @property
    def alive(self) -> bool:
        return _alive(self.process)

    def read(self) -> str:
        """What is new in the file that its output goes to, or the end of that if it is much."""
        if not (log := self._log):
            return ""
        skipped = ""
        with contextlib.suppress(OSError):
            if (size := os.fstat(log.fileno()).st_size) - log.tell() > _READ:
                log.seek(size - _READ)
                log.readline(_READ)  # The end of a secret could not be masked.
                skipped = "\n…\n"
            return skipped + self._decoder.decode(log.read(_READ))
        return ""

    def end(self) -> None:
        """Ask it and its children to end, then insist."""
        with contextlib.suppress(psutil.Error):
            family = [self.process, *self.process.children(recursive=True)]
            for signal in (psutil.Process.terminate, psutil.Process.kill):
                for process in family:
                    with contextlib.suppress(psutil.Error):
                        signal(process)
                _, family = psutil.wait_procs(family, GRACE)

    def close(self) -> None:
        if self._log:
            self._log.close()


def find(
    pids: Collection[int], commands: Collection[str], followed: Collection[str], known: set[int]
) -> list[Detached]:
    """The topmost of these processes that one of the `commands` names.

    That leaves out what programs start for themselves, such as a language server. Whatever runs
    below a `known` process, or below a command that the agent has `followed`, is left out too.
    """
    processes: dict[int, tuple[psutil.Process, int, list[str]]] = {}
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            processes[pid] = process, process.ppid(), process.cmdline()
    found = []
    due = [pid for pid, (_, parent, _) in processes.items() if parent not in processes]
    for pid in due:
        process, _, words = processes[pid]
        ours, theirs = (max((fit(c, words) for c in cs), default=0) for cs in (commands, followed))
        if pid in known or theirs >= max(ours, 1):
            continue
        if ours:
            own = shlex.join([os.path.basename(words[0]), *words[1:]])
            given = max(commands, key=lambda command: fit(command, words))
            found.append(Detached(process, given if _runs_script(words) else own))
        else:
            due += [child for child, (_, parent, _) in processes.items() if parent == pid]
    return found


def fit(command: str, words: list[str]) -> int:
    """How well a command line fits a shell's `command`, or 0 if that would not start it.

    The first argument must fit: the program is often an interpreter, and later ones are expanded.
    """

    def named(word: str) -> bool:
        name = re.escape(os.path.basename(word) or word)
        return re.search(rf"(?<![\w.-]){name}(?![\w.-])", command) is not None

    if not words:
        return 0
    if _runs_script(words):
        bare = re.compile(r"""['"\\]""")  # Agents quote a command to hand it to a shell.
        script, given = bare.sub("", words[-1]), bare.sub("", command)
        return min(len(script), len(given)) if script in given or given in script else 0
    first = next((word for word in words[1:] if not word.startswith("-")), words[0])
    return sum(map(named, words)) if named(first) else 0


def _runs_script(words: list[str]) -> bool:
    return words[-2:-1] in (["-c"], ["-lc"]) or words[-3:-1] == ["-c", "-l"]


def _alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _log_of(pid: int) -> BinaryIO | None:
    """By the descriptor, on Linux: in a container, the file's name may mean another file."""
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.stat(output := f"/proc/{pid}/fd/1").st_mode):
            return open(output, "rb")
    return None
