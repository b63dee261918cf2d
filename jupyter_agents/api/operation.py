"""What a handler says of its route. The server and openapi.yaml both follow it."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from msgspec import Struct

Method = TypeVar("Method")
HANDLERS: dict[str, type] = {}  # by path


class Routed:
    """A subclass that names a `path`, such as `/sessions/{session}`, is served there."""

    def __init_subclass__(cls, path: str | None = None) -> None:
        super().__init_subclass__()
        if path and HANDLERS.setdefault(path, cls) is not cls:
            raise TypeError(f"{path} has two handlers.")


class Media(dict[str, dict[str, str]]):
    """A body that is no struct: a schema for each media type that it may have."""


BYTES = Media({"application/octet-stream": {"type": "string", "format": "binary"}})
TEXT = Media({"text/plain": {"type": "string"}})
HTML = Media({"text/html": {"type": "string"}})


class Operation(Struct, frozen=True):
    reply: Any = None  # a struct, a union of structs, or `Media`
    status: int = 200
    query: type[Struct] | None = None
    body: type[Struct] | Media | None = None
    role: Literal["admin", "owner", "agent"] | None = None
    also: dict[int, str] = {}  # other statuses of success, which have no body
    messages: tuple[Any, Any] | None = None  # what a WebSocket's client sends, and receives


def documented(reply: Any = None, **fields: Any) -> Callable[[Method], Method]:
    """Put a handler's method in openapi.yaml, with its docstring as the summary and details."""

    def decorate(method: Any) -> Any:
        method.operation = Operation(reply, **fields)
        return method

    return decorate
