"""What a notification says. Only `details` may hold anything from a prompt, a file or an agent."""

from collections.abc import Sequence
from typing import Literal
from urllib.parse import urlencode

from msgspec import Struct

from ...core.text import counted, one_line
from .delivery import Message

State = Literal["waiting", "paused", "failed", "interrupted", "completed"]  # the most urgent first

_SAID: dict[State, tuple[str, Literal["success", "warning", "failure"]]] = {
    "waiting": ("needs an answer", "warning"),
    "paused": ("failed three times in a row, so its schedule is paused", "failure"),
    "failed": ("failed", "failure"),
    "interrupted": ("was interrupted", "warning"),
    "completed": ("has completed its work", "success"),
}
_LISTED = 10
# Chat services would turn these into mentions, links or markup.
_DEFUSED = str.maketrans("<>@[]", "\u2039\u203a\uff20()")


class Item(Struct, frozen=True):
    session: str
    agent: str
    state: State
    details: str
    request: str | None = None


def link(base: str, session: str, request: str | None = None) -> str:
    query = {"agent-session": session} | ({"agent-request": request} if request else {})
    return f"{base}lab?{urlencode(query)}"


def compose(items: Sequence[Item], base: str, details: bool) -> Message:
    items = sorted(items, key=lambda item: list(_SAID).index(item.state))
    parts = [
        "\n".join(
            [
                f"{_headline(item)}.",
                *([one_line(item.details, 300).translate(_DEFUSED)] if details else []),
                link(base, item.session, item.request),
            ]
        )
        for item in items[:_LISTED]
    ]
    if len(items) > _LISTED:
        parts.append(f"And {len(items) - _LISTED} more.")
    others = f", and {counted(len(items) - 1, 'other update')}" if items[1:] else ""
    return Message(_headline(items[0]) + others, "\n\n".join(parts), _SAID[items[0].state][1])


def trial(base: str) -> Message:
    return Message("A test from Jupyter Agents", f"Notifications will reach you here.\n{base}lab")


def _headline(item: Item) -> str:
    return f"{one_line(item.agent, 60).translate(_DEFUSED)} {_SAID[item.state][0]}"
