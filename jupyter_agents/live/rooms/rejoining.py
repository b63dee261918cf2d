"""Whether a tab that comes back can rejoin its document, and what it holds if it cannot."""

import json
from typing import Any

from pycrdt import Doc, create_sync_message, read_message

from ..documents import shared

GREETING = b"\0\0"  # starts the message in which a tab says which updates it has
_ANSWER = b"\0\1"  # starts the message with the updates that a greeting lacked
_FROM_FILE = 0  # the author of a document's first content, whatever that was

# The text is shown in a dialog, and a socket's closing frame holds 123 bytes.
_WHY = "This tab cannot rejoin. Reload it: what you typed is in the file's history."
RELOAD = 1003, json.dumps({"reloadable": True, "errorReason": _WHY})


def cannot_rejoin(greeting: bytes, ydoc: Doc[Any]) -> bool:
    """Whether a tab slept while the document's journal was lost. The room has begun afresh,
    and the two would merge into nonsense. A new tab has no updates but its own."""
    theirs = _clocks(greeting).keys()
    return len(theirs) > 1 and not theirs & shared.clocks(ydoc.get_state()).keys() - {_FROM_FILE}


def request_for_everything() -> bytes:
    return create_sync_message(Doc())


def whole_document(greeting: bytes, message: bytes, like: Any) -> Any:
    """The tab's own document, if the message has all that its greeting told of. Otherwise None."""
    if not message.startswith(_ANSWER):
        return None
    document = type(like)(Doc())
    document.ydoc.apply_update(read_message(message[len(_ANSWER) :]))
    held = shared.clocks(document.ydoc.get_state())
    whole = all(held.get(author, 0) >= clock for author, clock in _clocks(greeting).items())
    return document if whole else None


def _clocks(greeting: bytes) -> dict[int, int]:
    return shared.clocks(read_message(greeting[len(GREETING) :]))
