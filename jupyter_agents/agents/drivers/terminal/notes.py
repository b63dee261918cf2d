"""Tells an agent in a terminal what happened since its last prompt, such as an undo.

A program whose hooks can add to a prompt gets the notes from there. For any other agent, they are
typed after the next prompt, as one line.
"""

import asyncio
import re
from collections.abc import Callable
from pathlib import Path

from ....core.text import shortened
from ...launch import Launch
from ...terminal.hooks import Hooks
from ...terminal.pty import Pty
from ...terminal.reading import LONGEST_LINE
from . import programs

FILE = "notes"  # beside the hooks' pipe
_LONGEST = 900  # characters. Programs fold a longer paste away, and a line has 4,095 bytes.
_NO_AGENT = re.compile(
    r"(ba|da|z|k|c|tc|fi|xon|pw)?sh|nu|i?python[\d.]*|node|R|julia|irb|ghci|octave|sqlite3|psql"
)
_ANSWER = re.compile(r"(?i)[/!].*|.?|\d+|yes|no|all|exit|quit|help|.*(\\|@\S*)", re.DOTALL)


class PendingNotes:
    """Holds notes until the agent has had them."""

    def __init__(self, launch: Launch) -> None:
        known, command = programs.find(launch), launch.command
        self._by_hook = known is not None and known.takes_notes
        self._agent = programs.is_known(command[0]) if launch.one_off else is_agent(command)
        self._notes: list[str] = []
        self._told: Callable[[], None] = lambda: None

    def keep(self, notes: list[str], told: Callable[[], None]) -> None:
        self._notes, self._told = notes, told
        if not self._agent:
            self.given()

    async def offer(self, pty: Pty, hooks: Hooks | None, prompt: str) -> str:
        """Leave the notes for the program's hooks, or else give what to type after this prompt."""
        if not self._notes:
            return ""
        if hooks and self._by_hook:
            await asyncio.to_thread(hooks.file, FILE, "\n\n".join(self._notes))
            return ""
        line = as_line(self._notes)
        fits = not pty.by_line or len((prompt + line).encode()) < LONGEST_LINE
        return line if fits and is_prompt(prompt) and not pty.hides_keys else ""

    def given(self) -> None:
        if self._notes:
            self._notes = []
            self._told()


def is_agent(command: list[str]) -> bool:
    """False for a shell or an interpreter with no script, which would run what is typed."""
    words = [word for word in command if not word.startswith("-")] or command
    return not _NO_AGENT.fullmatch(Path(words[-1]).name)


def is_prompt(text: str) -> bool:
    """False for the program's own commands, for answers to its questions, and mid-completion."""
    return not _ANSWER.fullmatch(text.strip())


def as_line(notes: list[str]) -> str:
    """The line starts as a comment does, in case the program hands it to a shell after all."""
    share = max(_LONGEST // len(notes), 150)
    words = (re.sub(r"</?[a-z-]+>|[\x00-\x1f\x7f-\x9f]", " ", note).split() for note in notes)
    told = " ".join(shortened(" ".join(each), share) for each in words)
    return f" # Note from Jupyter: {shortened(told, _LONGEST)} (End of note.)"
