"""The steps of one launch as people watch them: each with its time, its log and any stall."""

import asyncio
import re
import threading
import time
from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import Struct
from msgspec.structs import replace

from ...agents.events import Event
from ...agents.progress import STEPS, Progress, StepName
from ...core.records import now
from ...core.schema import doc
from ...core.text import uncoloured

Ending = Literal["completed", "failed", "cancelled"]

LOG_KEPT = 32 << 10  # characters of each step's log, from its end
_LINE = 200
_PACE = 0.2
_RETURN = re.compile(r"\r\n?")


class LaunchStep(Struct):
    name: StepName
    title: str
    started: str
    status: Literal["running"] | Ending = "running"
    seconds: Annotated[float | None, doc("How long it took, once it has ended")] = None
    stall: Annotated[
        str | None, doc("The usual cause, once it has been silent for longer than it should be")
    ] = None
    log: Annotated[str, doc("The last 32 KiB. In a session, only the last line.")] = ""


class LaunchReport(Struct):
    steps: list[LaunchStep]


class Launched(LaunchReport, Event, tag="launch"):
    """A launch has ended, as its last step says."""


class LaunchSteps(Progress):
    def __init__(self, changed: Callable[[], None], mask: Callable[[str], str]) -> None:
        self._changed, self._mask = changed, mask
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._steps: dict[StepName, LaunchStep] = {}
        self._running: LaunchStep | None = None
        self._began = self._heard = time.monotonic()
        self._unshown = self._ended = False
        self._timer = self._loop.call_later(_PACE, self._tick)

    @property
    def running(self) -> LaunchStep | None:
        return self._running

    def whole(self) -> list[LaunchStep]:
        return [replace(step, log=self._mask(step.log)) for step in self._steps.values()]

    def brief(self) -> list[LaunchStep]:
        """With only the last line of each log, for the session's every viewer at every change."""
        return [
            replace(step, log=self._mask(step.log.rstrip().rpartition("\n")[2])[:_LINE])
            for step in self._steps.values()
        ]

    def step(self, name: StepName) -> None:
        if threading.get_ident() != self._thread:
            self._loop.call_soon_threadsafe(self.step, name)
        elif not self._ended and not (self._running and self._running.name == name):
            self._close("completed")
            # A second try, as without a lost conversation, adds to the steps of the first.
            step = self._steps.setdefault(name, LaunchStep(name, STEPS[name].title, now()))
            step.status, self._running = "running", step
            self._began = self._heard = time.monotonic()
            self._changed()

    def log(self, text: str) -> None:
        if threading.get_ident() != self._thread:
            self._loop.call_soon_threadsafe(self.log, text)
        elif step := self._running:
            whole = _RETURN.sub("\n", uncoloured(step.log + text))
            # Masked before it is cut, or the end of a secret could be left.
            step.log, step.stall = self._mask(whole)[-LOG_KEPT:], None
            self._heard, self._unshown = time.monotonic(), True

    def end(self, status: Ending) -> Launched:
        self._close(status)
        self._ended = True
        self._timer.cancel()
        self._changed()
        return Launched(self.whole())

    def _close(self, status: Ending) -> None:
        if step := self._running:
            step.seconds = round((step.seconds or 0) + time.monotonic() - self._began, 3)
            step.status, self._running = status, None
            if status == "completed":
                step.stall = None

    def _tick(self) -> None:
        """A busy log is announced at this pace, not at its own."""
        if (step := self._running) and not step.stall:
            usual = STEPS[step.name]
            if time.monotonic() - self._heard > usual.patience:
                step.stall, self._unshown = usual.cause, True
        if self._unshown:
            self._unshown = False
            self._changed()
        self._timer = self._loop.call_later(_PACE, self._tick)
