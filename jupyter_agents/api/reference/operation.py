"""What is said of one method of one route."""

from typing import Any, Literal

from msgspec import Struct


class Media(dict[str, dict[str, str]]):
    """A body that is no struct: a schema for each media type that it may have."""


BYTES = Media({"application/octet-stream": {"type": "string", "format": "binary"}})
TEXT = Media({"text/plain": {"type": "string"}})
HTML = Media({"text/html": {"type": "string"}})


class Operation(Struct, frozen=True):
    summary: str
    reply: Any = None  # a struct, a union of structs, or `Media`
    status: int | None = None  # 200 with a reply and 204 without, unless given
    query: type[Struct] | None = None
    body: type[Struct] | Media | None = None
    details: str | None = None
    role: Literal["admin", "owner", "agent"] | None = None
    also: dict[int, str] = {}  # other statuses of success, which have no body
    messages: tuple[Any, Any] | None = None  # what a WebSocket's client sends, and receives
