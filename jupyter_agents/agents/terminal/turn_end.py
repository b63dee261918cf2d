"""Decides when a turn in a terminal is over."""

import math
import time

from .activity import Activity
from .console import Console
from .hooks import News
from .pty import Pty
from .reading import asks

QUIET = 1.5  # seconds without output or changed files, for a program that awaits input
SILENT_WORK = 10.0  # the same, for a program that has said or shown that it is working
_HOOKED_QUIET = 4.0  # the same, for one whose hooks have said nothing, as after `/help`
_AFTER_STOPPING = 0.4  # for the last output of a program that is done or was interrupted
_DONE_HOLDS = 2.0  # A program that is still drawing by then has gone on to something else.
_FILES_HOLD = 60.0  # Files that change for longer than this after all output are someone else's.
_STALL = 0.3  # If looks are further apart, whatever held us up may have held the program up too.
_LOOK_AGAIN = 0.3, 2.0  # seconds between looks at a silent program's processes: first, and last
_REDRAW = 2048  # bytes between two looks that may leave the screen as it was


class TurnEnd:
    """Watches one turn. Await `look` and ask `reached` several times a second."""

    def __init__(
        self, console: Console, pty: Pty, activity: Activity | None, hooked: bool = False
    ) -> None:
        """A `hooked` program says when it is done, and notifies only when it asks something.

        `activity` is for one that does not.
        """
        self.may_be_done = False  # The program may well be done, so Enter can begin the next turn.
        self._activity = activity
        self._console, self._pty, self._hooked = console, pty, hooked
        self._shown, self._screen = console.shown, self._screen_now()
        self._output = self._files = self._looked = time.monotonic()
        self._said: News | None = None
        self._said_at = -math.inf
        self._interrupted = self._has_asked = False

    @property
    def seen_idle(self) -> bool:
        """Whether the latest look was at a program that had said all that it had to say."""
        return bool(
            self._activity and self._activity.looked > self._output and not self._interrupted
        )

    @property
    def at_work(self) -> bool:
        """Whether the program was last seen not waiting for keys."""
        return self._activity is not None and self._activity.listens is False

    def heard(self, news: News) -> None:
        self._said, self._said_at = news, time.monotonic()
        self._output = self._said_at
        self._has_asked &= news != "done"

    def typed(self, keys: bytes) -> None:
        self._output = time.monotonic()
        if keys in (b"\x1b", b"\x03"):  # No hook reports an interruption.
            self._said = None
        elif self._said == "asking":
            self._said, self._has_asked = "working", True

    def interrupted(self) -> None:
        self._interrupted, self._said, self._output = True, None, time.monotonic()

    def files_changed(self) -> None:
        self._files = time.monotonic()

    async def look(self) -> None:
        """Examine a silent program's processes. That takes a while, so it is done seldom."""
        now, (soon, late) = time.monotonic(), _LOOK_AGAIN
        silence, activity = now - self._output, self._activity
        pause = min(max(silence / 10, soon), late)
        if activity and silence > QUIET - soon and now - activity.looked > pause:
            await activity.look()

    def reached(self) -> bool:
        now, written = time.monotonic(), self._console.shown - self._shown
        stalled, self._looked = max(now - self._looked - _STALL, 0), now
        self._output = min(self._output + stalled, now)
        if written:
            screen = self._screen_now()
            if screen != self._screen or written > _REDRAW:
                self._output = now
            self._shown, self._screen = self._console.shown, screen
        if self._hooked and self._console.attention and self._said != "done":
            self._said = "asking"
        if self._said == "done" and now - self._said_at < _DONE_HOLDS:
            return now - self._output > _AFTER_STOPPING
        quiet = now - max(self._output, min(self._files, self._output + _FILES_HOLD))
        return quiet > _AFTER_STOPPING and quiet > self._patience()

    def _screen_now(self) -> tuple[int, list[str]]:
        return self._console.screen.scrolled, self._console.screen.lines()

    def _patience(self) -> float:
        # Not every key answers a question, so the screen says whether it still stands.
        asking = self._said == "asking" or (self._has_asked and asks(self._screen[1]))
        if asking and not self._interrupted:
            return math.inf
        if self._pty.busy and self._pty.runs_a_job():
            return math.inf
        if self._interrupted:
            return _AFTER_STOPPING
        if self._activity is None or self._said == "done":
            if self._pty.busy or self._said in ("working", "edited"):
                return SILENT_WORK
            return _HOOKED_QUIET if self._hooked else QUIET
        if self._activity.looked < self._output + QUIET - _LOOK_AGAIN[0]:
            return math.inf
        patience = self._activity.patience()
        self.may_be_done = patience > 0 and not self.at_work and not self._pty.busy
        return max(patience, QUIET)
