"""What can be told from keys and screens alone, whatever the program."""

import re

from ...content.lines import edits

LONGEST_OUTPUT = 64 << 10  # characters kept of one turn
LONGEST_LINE = 4095  # that the kernel gathers; it drops the rest
_ENTER = re.compile(rb"[\r\n]")
# A line break in a paste, or with Shift or Alt, only makes a new line in the program's editor.
_ENTER_IN_EDITOR = re.compile(rb"\x1b\[200~.*?(?:\x1b\[201~|\Z)|\x1b\r|([\r\n])", re.DOTALL)
_QUESTION = re.compile(r"\by(es)?/no?\b|\(y\)|\b1\. yes\b|\ballow once\b", re.IGNORECASE)


def find_enter(keys: bytes, editor: bool) -> int | None:
    """Where the first key that submits something is."""
    if not editor:
        return found.start() if (found := _ENTER.search(keys)) else None
    return next((key.start() for key in _ENTER_IN_EDITOR.finditer(keys) if key[1]), None)


def asks(lines: list[str]) -> bool:
    """Whether the screen seems to end with a question that one key answers."""
    return any(_QUESTION.search(line) for line in [line for line in lines if line][-8:])


def news(before: str, after: str) -> str:
    """The stretch of `after` from its first new line to its last; of a long one, the end."""
    lines = after.split("\n")
    added = [edit for edit in edits(before.split("\n"), lines) if edit.new_end > edit.new_start]
    text = "\n".join(lines[added[0].new_start : added[-1].new_end]) if added else ""
    if len(text) > LONGEST_OUTPUT:  # Cut between words: half a credential would not be masked.
        text = "…" + re.sub(r"^\S*", "", text[-LONGEST_OUTPUT:])
    return text.strip("\n")
