"""Types prompts into a terminal."""

import re

from ...terminal.reading import LONGEST_LINE
from ..base import AgentError

PASTE, END_PASTE = "\x1b[200~", "\x1b[201~"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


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
