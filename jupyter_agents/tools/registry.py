"""Makes tools of functions: the name, the docstring and the typed parameters describe each."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from ..core.errors import Invalid, Missing
from .result import Result

Json = dict[str, Any]
Function = Callable[..., Awaitable[Result | str]]  # Its first parameter is the `Call`.

_READING: set[Function] = set()


def reads(function: Function) -> Function:
    """Marks a tool that changes nothing, so that an agent may call it beside others."""
    _READING.add(function)
    return function


class Registry:
    def __init__(self, *functions: Function) -> None:
        self._functions = {function.__name__: function for function in functions}

    @functools.cached_property
    def described(self) -> list[Json]:
        return [
            {
                "name": name,
                "description": " ".join((function.__doc__ or "").split()),
                "inputSchema": _schema(_parameters(function)),
                "annotations": {"readOnlyHint": function in _READING},
            }
            for name, function in self._functions.items()
        ]

    def bind(self, name: str, given: Json) -> tuple[Function, Json]:
        """The function and its checked arguments. Models often send null for "not given"."""
        if name not in self._functions:
            raise Missing(
                f"There is no tool {name[:80]!r}. They are: {', '.join(self._functions)}."
            )
        function, present = self._functions[name], {k: v for k, v in given.items() if v is not None}
        try:
            arguments = msgspec.convert(present, _parameters(function), strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise Invalid(f"The arguments are not right: {str(error)[:300]}.") from None
        return function, msgspec.structs.asdict(arguments)


@functools.cache
def _parameters(function: Function) -> type[msgspec.Struct]:
    _, *parameters = inspect.signature(function).parameters.values()
    fields: list[Any] = [
        (p.name, p.annotation) if p.default is p.empty else (p.name, p.annotation, p.default)
        for p in parameters
    ]
    return msgspec.defstruct(function.__name__, fields, forbid_unknown_fields=True)


def _schema(shape: type) -> Json:
    """JSON Schema with no references and no nulls, which some models' providers refuse."""
    whole = msgspec.json.schema(shape)

    def plain(node: Json) -> Json:
        node = dict(node)
        if "$ref" in node:
            node |= whole["$defs"][node.pop("$ref").rpartition("/")[2]]
        if "anyOf" in node:
            node = plain(next(n for n in node.pop("anyOf") if n != {"type": "null"})) | node
        if "enum" in node:
            node["type"] = "string"
        if "items" in node:
            node["items"] = plain(node["items"])
        if "properties" in node:
            node["properties"] = {key: plain(value) for key, value in node["properties"].items()}
        return {k: v for k, v in node.items() if k not in ("$defs", "title") and v is not None}

    return plain(whole)
