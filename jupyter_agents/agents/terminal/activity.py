"""Tells a silent program that is at work from one that waits for someone to type.

Silence says nothing: any agent is silent while its model thinks. A program that does not wait for
keys is at work. One that always listens, as an event loop does, is done when it is back as it was
before the turn: at its prompt, and with no new timer, connection or process.
"""

import asyncio
import math
import re
import sys
import time
from collections import Counter

from . import waits
from .pty import Pty
from .reading import asks
from .screen import Screen

DOUBT = 30.0  # seconds of silence that end a turn despite one sign of work
_STRONG_DOUBT = 600.0  # and despite several
_PROMPT_END = re.compile(r"[$#>?\u276f\u203a]\Z")


class Activity:
    """Follows one program through all its turns."""

    def __init__(self, screen: Screen, pty: Pty, relayed: bool) -> None:
        """`relayed`: by a container's engine, which listens whatever the program does."""
        self.looked = -math.inf  # when the latest look began
        self._screen, self._pty, self._relayed = screen, pty, relayed
        self._now = self._idle = waits.Waits()
        self._prompt = ""  # what stood before the cursor when the program was idle

    @property
    def listens(self) -> bool | None:
        """Whether the program waited for keys at the latest look, where that can be told."""
        return bool(self._now.listeners) or (False if self._now.known else None)

    @property
    def _was_idle(self) -> bool:
        return bool(self._idle.processes)

    async def look(self) -> None:
        began = time.monotonic()
        device = None if self._relayed else self._pty.device
        self._now = await asyncio.to_thread(lambda: waits.look(self._pty.processes(), device))
        self.looked = began

    def note_idle(self) -> None:
        """The program is idle, so later turns end when it is like this again."""
        if self.listens is not False:
            now, same = self._now, self._now.listeners <= self._idle.processes and self._was_idle
            # A connection that is kept open carries the next request too.
            now.connections &= self._idle.connections if same else now.connections
            self._idle, self._prompt = now, self._screen.before_cursor()

    def patience(self) -> float:
        """Seconds of silence after which the program counts as done. 0 when it surely is."""
        if self.listens is False and (self._pty.by_line or self._relayed):
            return math.inf
        return (0, DOUBT, _STRONG_DOUBT)[min(self._signs_of_work(), 2)]

    def _signs_of_work(self) -> int:
        now, idle = self._now, self._idle
        if asks([line for line in self._screen.lines() if line][-1:]) and self.listens is not False:
            return 0
        not_listening = self.listens is False or (
            self.listens is None and self._pty.busy and sys.platform == "linux"
        )
        if not (self._was_idle and now.listeners <= idle.processes):
            return not_listening + self._starts_with_work()
        old = Counter({key: n for key, n in now.others.items() if key[0] in idle.processes})
        # A program that waits for keys alone has left any new process to itself, as a shell does.
        started = not now.only_keys and now.processes - idle.processes
        pending = bool(old - idle.others or now.connections - idle.connections or started)
        return (
            not_listening + pending + (not (self._at_prompt() or (now.only_keys and not now.timed)))
        )

    def _starts_with_work(self) -> bool:
        """For a program that has not been seen idle."""
        now, shown = self._now, self._screen.before_cursor()
        if self._relayed and self.listens is None:  # No process can be seen, so go by the screen.
            return not (shown or self._screen.takes_pastes or self._screen.alternate)
        prompts = (shown and not shown.endswith((".", "…"))) or not self._pty.by_line
        busy = now.others or (self.listens is None and self._pty.busy)
        return not now.only_keys and bool(now.connections or (busy and not prompts))

    def _at_prompt(self) -> bool:
        shown = self._screen.before_cursor()
        if not shown:  # Having no prompt is no news, unless the program is known to listen.
            return not self._prompt and (bool(self.listens) or not self._pty.by_line)
        return self._prompt.startswith(shown) or _PROMPT_END.search(shown) is not None
