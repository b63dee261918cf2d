"""Types into the program for the session: prompts from the chat or the API, and notes."""

import asyncio
import contextlib
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ...terminal.console import Console
from ...terminal.pty import Pty
from ...terminal.reading import LONGEST_LINE, asks
from ..base import AgentError
from .keyboard import Line

PASTE, END_PASTE = "\x1b[200~", "\x1b[201~"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_END_OF_LINE = b"\x05"
_ECHO_PATIENCE = 15.0  # seconds for a known program to show a prompt that was typed in
_BEFORE_ENTER = 0.2  # An Enter on the heels of a paste would be taken as part of the paste.


@dataclass
class Typist:
    title: str
    known: bool  # whether the program is one of those in `programs.py`
    console: Console
    pty: Pty
    until: Callable[[Pty, Callable[[], bool]], Awaitable[None]]  # returns at the program's exit too

    async def submit(self, prompt: str) -> None:
        await self._paste(prompt)
        self.pty.write(b"\r")

    async def add_to(self, line: Line, note: str) -> bool:
        """Add to a line that a person has typed, whose Enter is held. False if that is unsafe."""
        screen = self.console.screen
        if line.moved and not screen.takes_pastes:
            return False
        await self._wait(lambda: line.is_shown(screen.lines()), 2)
        if line.is_shown(screen.lines()):
            self.pty.write(_END_OF_LINE if line.moved else b"")
            with contextlib.suppress(AgentError):
                await self._paste(note)
                return True
        return False

    async def _paste(self, text: str) -> None:
        screen, pty = self.console.screen, self.pty
        keys = as_keys(text, screen.takes_pastes, pty.by_line)
        if self.known and asks(screen.lines()):
            raise self._not_taken()
        shown = screen.lines()
        self.console.clear_attention()
        pty.write(keys)
        if not pty.by_line:
            await self._wait(lambda: screen.lines() != shown, _ECHO_PATIENCE if self.known else 0.5)
            if self.known and screen.lines() == shown:
                raise self._not_taken()  # Enter would answer whatever the program is asking.
            await asyncio.sleep(_BEFORE_ENTER)

    async def _wait(self, condition: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        await self.until(self.pty, lambda: condition() or time.monotonic() > deadline)

    def _not_taken(self) -> AgentError:
        return AgentError(
            f"{self.title} is not taking prompts. It may be asking something: answer in its "
            "terminal, then send the prompt again."
        )


def as_keys(prompt: str, bracketed: bool, by_line: bool) -> bytes:
    """A prompt as it would be pasted, without its Enter. Refuses what would not arrive as it is."""
    if control := _CONTROL.search(prompt):
        raise AgentError(
            f"The prompt holds the control character {control[0]!r}, which a terminal would take "
            "as a key. Remove it, or send keys to the session's `input` route."
        )
    if by_line and max(map(len, prompt.encode().splitlines())) > LONGEST_LINE:
        raise AgentError(
            f"This program reads lines of at most {LONGEST_LINE} bytes. "
            "Put long text in a file, and name the file."
        )
    text = prompt.replace("\r\n", "\n")
    return (PASTE + text + END_PASTE if bracketed else text.rstrip("\n")).encode()
