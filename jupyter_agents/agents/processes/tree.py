"""All the processes of one runtime, under their supervisor."""

import asyncio
import contextlib
import os
import shlex
import signal
import socket
import sys
import time
from pathlib import Path
from typing import BinaryIO

import psutil
from msgspec import Struct

from ...core.records import new_id
from ..guard.link import GuardLink
from . import supervisor

_SHELLS = ("sh", "bash", "zsh", "dash", "fish")
_DIES_WITHIN = 5  # seconds


class Job(Struct):
    pid: int
    command: str


class ProcessTree:
    """Start `command` with `env`, pass it the `descriptors`, then call `started`."""

    def __init__(
        self, command: list[str], env: dict[str, str], guard: GuardLink | None = None
    ) -> None:
        self._mark = new_id()
        self._program = command[0]
        self._pid: int | None = None
        self._own: set[int] | None = None
        self._narrowing: asyncio.Task[None] | None = None
        lifeline, held = os.pipe()
        self._held = open(held, "wb")  # noqa: SIM115
        self._passed: list[BinaryIO | socket.socket] = [open(lifeline, "rb")]  # noqa: SIM115
        packages = str(Path(psutil.__file__).parent.parent)
        script = [sys.executable, "-I", "-S", supervisor.__file__]
        self.command = [*script, packages, str(lifeline), *command]
        self.env = {**env, supervisor.MARK: self._mark}
        if guard:
            line, self.env[supervisor.GUARD] = guard.connect()
            self._passed.append(line)
        self.descriptors = [end.fileno() for end in self._passed]

    def started(self, pid: int) -> None:
        self._pid = pid
        for end in self._passed:
            end.close()

    def release(self) -> None:
        """Have the supervisor end every process, and then itself."""
        if self._narrowing:
            self._narrowing.cancel()
        for end in (*self._passed, self._held):
            end.close()

    async def sweep(self) -> None:
        """Once the supervisor has gone: end what it left, as it does when it is killed."""
        self.release()
        self._pid = None
        await asyncio.to_thread(supervisor.end_all, self._mark, None)

    async def settle(self) -> None:
        """Before the first prompt: what runs now is the agent itself and its MCP servers."""
        if self._own is None:
            # Telling ours from the machine's others is slow, so the prompt does not wait for it.
            # `_narrow` must still run before the others' ids can be reused by jobs.
            self._own = own = set(await asyncio.to_thread(psutil.pids))
            self._narrowing = asyncio.create_task(self._narrow(own))

    async def _narrow(self, own: set[int]) -> None:
        await asyncio.sleep(1)
        self._own = own & await asyncio.to_thread(supervisor.members, self._mark, self._pid)

    async def jobs(self) -> list[Job]:
        """What the agent has started and left running."""
        return await asyncio.to_thread(self._jobs, self._own) if self._own is not None else []

    async def started_since_settling(self) -> set[int]:
        if (own := self._own) is None:
            return set()
        return await asyncio.to_thread(supervisor.members, self._mark, self._pid) - own

    def commands(self) -> list[list[str]]:
        """The command line of each process. Call this off the event loop."""
        found = []
        for pid in supervisor.members(self._mark, self._pid):
            with contextlib.suppress(psutil.Error):
                found.append(psutil.Process(pid).cmdline())
        return found

    def end_program(self, name: str) -> bool:
        """Kill a program, and say whether it has gone. Call this off the event loop."""
        try:
            for pid in supervisor.members(self._mark, self._pid):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process, deadline = psutil.Process(pid), time.monotonic() + _DIES_WITHIN
                    if [Path(word).name for word in process.cmdline()[:1]] == [name]:
                        process.kill()
                        while process.status() != psutil.STATUS_ZOMBIE:
                            if time.monotonic() > deadline:
                                return False
                            time.sleep(0.01)
        except psutil.Error:
            return False
        return True

    def _jobs(self, own: set[int]) -> list[Job]:
        seen: dict[int, tuple[int, str, list[str]]] = {}
        for pid in sorted(supervisor.members(self._mark, self._pid) - own):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                seen[pid] = process.ppid(), process.name(), process.cmdline()
        # Only a child that was seen can stand for its shell: a loop's children come and go.
        parents = {parent for parent, _, _ in seen.values()}
        found: dict[int, tuple[int, str]] = {}
        for pid, (parent, name, words) in seen.items():
            helper = bool(words) and words[0].startswith(self._program + "-")
            if not helper and not (name in _SHELLS and pid in parents):
                found[pid] = parent, shlex.join(words)[:300]
        return [Job(pid, words) for pid, (parent, words) in found.items() if parent not in found]


def describe_exit(code: int) -> str:
    """The supervisor reports a signal as a shell does, by adding 128."""
    with contextlib.suppress(ValueError):
        if code < 0 or code > 128:
            return f"was killed by {signal.Signals(-code if code < 0 else code - 128).name}"
    return f"exited with code {code}"
