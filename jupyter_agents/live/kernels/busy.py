"""Tells history when a kernel or a Jupyter terminal is at work, since it may be writing files."""

import asyncio
import contextlib
import os
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import psutil

from ...core.records import Person
from ...history import History

_POLL = 0.25
# A command as quick as `echo x > f` is over between two looks, but typing it made output.
_RECENT = timedelta(seconds=2)

# `jupyter agents run` only shows a session's work, however it was started.
_OUR_RUN = re.compile(r"(jupyter[- ]agents|jupyter_agents\.cli) run( |$)")

# Gives the turn whose work a kernel's is, or "" for code that writes nothing.
Claim = Callable[[], str | None]


class BusyWatch:
    def __init__(self, kernels: Any, terminals: Any, history: History) -> None:
        self._kernels, self._terminals, self._history = kernels, terminals, history
        self.elsewhere: dict[str, History] = {}  # by kernel: that of the private copy that it is in
        self._observed: set[str] = set()
        self._busy: dict[str, tuple[str, str | None, str]] = {}  # each one's work, turn and code
        self._names: dict[str, str] = {}  # of kernels
        self._claims: dict[str, list[tuple[Claim, str]]] = {}  # by kernel, for code about to run
        self._claimed: dict[str, tuple[Claim, str]] = {}  # for code that is running

    def for_others(self, kernels: Any) -> "BusyWatch":
        """For the kernels of another manager."""
        return BusyWatch(kernels, None, self._history)

    def claim(self, kernel: str, holds: Claim, code: str = "") -> Claim:
        """The kernel's next execution is an agent's own cell, for as long as `holds()`."""
        self._look_at_kernels()  # A new kernel must be observed from now on.
        self._claims.setdefault(kernel, []).append((holds, code))
        return holds

    def withdraw(self, kernel: str, claim: Claim | None) -> None:
        """That cell will never run."""
        self._claims[kernel] = [c for c in self._claims.get(kernel, []) if c[0] is not claim]

    def note_cell(self, kernel: str, person: Person, running: bool) -> None:
        history = self.elsewhere.get(kernel, self._history)
        history.note_cell(kernel, self._work(kernel) if running else None, person)

    async def run(self) -> None:
        while True:
            present = self._look_at_kernels() | self._look_at_terminals()
            for key in self._busy.keys() - present:
                self._note(key, None)
            for id in self._observed - present:
                self.elsewhere.pop(id, None)
            self._observed &= present
            self._names = {id: name for id, name in self._names.items() if id in present}
            await asyncio.sleep(_POLL)

    def _note(self, key: str, work: str | None, turn: str | None = None, code: str = "") -> None:
        if (work, turn, code) != self._busy.pop(key, (None, None, "")):
            self.elsewhere.get(key, self._history).note_busy(key, work, turn, code)
        if work:
            self._busy[key] = work, turn, code

    def _look_at_kernels(self) -> set[str]:
        """A cell can be quicker than our polling too, so each new kernel's state is observed."""
        present = set(self._kernels.list_kernel_ids())
        for id in present:
            kernel = self._kernels.get_kernel(id)
            if id not in self._observed and kernel.has_trait("execution_state"):
                self._observed.add(id)
                kernel.observe(
                    lambda change, id=id: self._state_changed(id, change.new), "execution_state"
                )
            self._note_kernel(id, getattr(kernel, "execution_state", None))
        for id in self._claims.keys() - present:
            del self._claims[id]
            self._claimed.pop(id, None)
        return present

    def _state_changed(self, kernel: str, state: str) -> None:
        self._claimed.pop(kernel, None)
        if state == "busy" and (claims := self._claims.get(kernel)):
            self._claimed[kernel] = claims.pop(0)
        self._note_kernel(kernel, state)

    def _note_kernel(self, kernel: str, state: str | None) -> None:
        claim, code = self._claimed.get(kernel, (None, ""))
        if state == "busy" and (turn := claim() if claim else None) != "":
            self._note(kernel, self._work(kernel), turn, code)
        else:
            self._note(kernel, None)

    def _work(self, kernel: str) -> str:
        """A kernel is named by the notebook that it was started for."""
        if kernel not in self._names:
            self._names[kernel] = "A kernel"
            with contextlib.suppress(KeyError, AttributeError, psutil.Error):
                pid = self._kernels.get_kernel(kernel).provisioner.pid
                notebook = psutil.Process(pid).environ()["JPY_SESSION_NAME"]
                self._names[kernel] = f"The kernel of {os.path.basename(notebook)}"
        return f"{self._names[kernel]} was busy"

    def _look_at_terminals(self) -> set[str]:
        present = set()
        for name, terminal in getattr(self._terminals, "terminals", {}).items():
            present.add(key := f"terminal {name}")
            with contextlib.suppress(OSError):
                job = os.tcgetpgrp(terminal.ptyproc.fd)
                if job != terminal.ptyproc.pid:
                    program = _program(job)
                    self._note(key, program and f"Terminal {name} was running {program}")
                else:
                    last = getattr(terminal, "last_activity", None)
                    used = last and datetime.now(UTC) - last < _RECENT
                    self._note(key, f"Terminal {name} was in use" if used else None)
        return present


def _program(pid: int) -> str | None:
    """None for one that writes nothing itself. Its arguments are left out: they may be secrets."""
    with contextlib.suppress(psutil.Error, ValueError):
        process = psutil.Process(pid)
        return None if _OUR_RUN.search(" ".join(process.cmdline()[:5])) else process.name()
    return "a program"
