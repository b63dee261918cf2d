"""What the wire formats have in common."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from .script import Action, Call, Json, Say

# One reply: what the model says, then at most one tool call with its id.
Parts = Iterable[Say | tuple[str, Call]]
TOKENS_IN, TOKENS_OUT = 12_000, 150


class Wire(Protocol):
    def calls(self, action: Action, request: Json) -> Sequence[Say | Call]:
        """The calls that do this with the agent's own tools."""

    def conversation(self, request: Json) -> Iterator[tuple[str, str]]:
        """In order: ("user", a block of text) and ("call", a tool call's id)."""

    def stream(self, parts: Parts, identity: str, request: Json) -> Iterator[str]:
        """The reply, as server-sent events."""


def event(kind: str, **fields: object) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def texts(content: str | list[Json] | None) -> Iterator[tuple[str, str]]:
    blocks = [{"text": content}] if isinstance(content, str) else content or []
    return (("user", block["text"]) for block in blocks if "text" in block)
