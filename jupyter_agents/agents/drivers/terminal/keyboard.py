"""People's keys on their way to the program.

The Enter that would set the program to work is held back, with all that follows, until its turn has
a checkpoint.
"""

import asyncio
import re
from typing import Protocol

from ....core.errors import Conflict
from ....core.records import Person
from ...terminal import reading
from ...terminal.console import NOT_RUNNING, Console
from ...terminal.pty import Pty

MAX_UNREAD = 4 << 20  # bytes of input that the program has not taken
_LONGEST_TYPED = 1 << 16
_KEY = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|\x1b.?|.", re.DOTALL)
_NO_EDIT = re.compile(r"\x1b(\[(20[01]~|[IO]|<.*)|\r)")  # a paste's marks, focus, mouse, new line


class Turns(Protocol):
    """What a keyboard asks and tells its driver."""

    def enter_begins_turn(self, pty: Pty) -> bool: ...

    def enter_held(self, person: Person) -> None: ...

    def keys_passed(self, keys: bytes) -> None: ...


class Keyboard:
    """The program, as its console sees it."""

    def __init__(self, console: Console, turns: Turns) -> None:
        self.pty: Pty | None = None  # Until there is one, every key is held.
        self.held: list[tuple[bytes, Person]] = []
        self.line = Line()
        self.question_open = False  # The last turn ended on one, so any key may start work.
        self.closed = False
        self._console, self._turns = console, turns

    @property
    def holds_enter(self) -> bool:
        return bool(self.held) and self.held[0][0].startswith((b"\r", b"\n"))

    def type(self, data: bytes, person: Person) -> None:
        if self.closed:  # The session already reads as stopped, and the keys would be lost.
            raise Conflict(NOT_RUNNING)
        pty = self.pty
        unread = sum(len(keys) for keys, _ in self.held) + (pty.unwritten if pty else 0)
        if unread + len(data) > MAX_UNREAD:
            raise Conflict("The program has not read the last 4 MiB that were typed.")
        if pty is None or self.held:
            self.held.append((data, person))
            return
        enter = None
        if self._turns.enter_begins_turn(pty):
            editor = self._console.screen.takes_pastes and not pty.by_line
            answers = self.question_open and not pty.by_line and data[:1].isalnum()
            enter = 0 if answers else reading.find_enter(data, editor)
        pty.write(data[:enter])
        self.line.add(data[:enter])
        if enter is None:
            self._turns.keys_passed(data)
        else:
            self.held.append((data[enter:], person))
            self._console.hold(True)
            self._turns.enter_held(person)
        if data == b"\x1a":  # Ctrl+Z
            asyncio.get_running_loop().call_later(0.5, pty.resume)

    def reply(self, data: bytes) -> None:
        if self.pty and self.pty.unwritten < 1 << 16:  # A program may ask for ever and never read.
            self.pty.write(data)

    def resize(self, columns: int, rows: int) -> None:
        if self.pty:
            self.pty.resize(columns, rows)

    def take_held(self) -> list[tuple[bytes, Person]]:
        held, self.held = self.held, []
        self._console.hold(False)
        return held

    def release(self) -> None:
        for data, person in self.take_held():
            self.type(data, person)


class Line:
    """What has been typed since the last Enter. This is never stored: it may be a password."""

    def __init__(self) -> None:
        self.text = ""
        self.moved = False  # The cursor may not be at its end.

    def is_shown(self, rows: list[str]) -> bool:
        """False for a password, and for keys that work a menu. A folded paste counts as shown."""
        screen = "".join(rows)
        return self.moved or self.text.split()[-1][-3:] in screen or "[Pasted" in screen

    def add(self, keys: bytes) -> None:
        pasting = False
        for key in _KEY.findall(keys[-_LONGEST_TYPED:].decode(errors="ignore")):
            pasting = key == "\x1b[200~" or (pasting and key != "\x1b[201~")
            if key in "\r\n\x03\x15" and not pasting:
                self.text, self.moved = "", False
            elif key in "\x7f\x08":
                self.text = self.text[:-1]
            elif key >= " " or (pasting and len(key) == 1):
                self.text += key
            elif not _NO_EDIT.fullmatch(key):
                self.moved = True
        self.text = self.text[-_LONGEST_TYPED:]
