"""Puts an MCP server's request for input (an elicitation) to a person, one field at a time."""

import contextlib
import math
from collections.abc import Awaitable, Callable
from typing import Any

from .. import events
from ..events import Answer, Option, Request
from ..processes.json_lines import Json

Ask = Callable[[Request], Awaitable[Answer]]

_DECLINE = Option("decline", "Decline", "reject_once")
_LIMITS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} choices",
    "maxItems": "at most {} choices",
}


async def elicit(
    ask: Ask, server: str, message: str, schema: Json | None, url: str | None = None
) -> Json:
    """The result, as MCP has it. A `url` is shown as text, for the person to open."""
    fields, required = (schema or {}).get("properties") or {}, (schema or {}).get("required") or []
    asker = f"The MCP server {server} asks"
    if url or not fields:
        title = f"{asker} you to open a page" if url else f"{asker} to go on"
        options = [Option("accept", "Done" if url else "Allow", "allow_once"), _DECLINE]
        request = Request("approval", title, options, detail=message, command=url, language="")
        allowed = (await ask(request)).allowed
        return {"action": "accept", "content": {}} if allowed else {"action": "decline"}
    content = {}
    for name, field in fields.items():
        value = await _ask_field(ask, f"{asker}: {message}", name, field, name in required)
        if value is not None:
            content[name] = value
        elif name in required:
            return {"action": "decline"}
    return {"action": "accept", "content": content}


async def _ask_field(ask: Ask, reason: str, name: str, field: Json, required: bool) -> Any:
    """None when the person gives no value."""
    choices, several = _choices(field), field.get("type") == "array"
    about = "\n".join(filter(None, (reason, field.get("description"))))
    detail = about
    while True:
        labels: list[tuple[str, str | None]] = [(label, None) for label, _ in choices]
        request = events.question(field.get("title") or name, labels, several)
        *options, typed, skip = request.options
        request.options = [*(options or [typed]), _DECLINE if required else skip]
        request.detail = detail
        if not (answer := await ask(request)).allowed:
            return None
        with contextlib.suppress(ValueError):
            if choices:
                chosen = [choices[int(option.id) - 1][1] for option in answer.options]
                return _checked(chosen if several else chosen[0], field)
            return _checked(_parsed(answer.text or "", field.get("type")), field)
        detail = f"{about}\nThat does not fit. It must be {_wanted(field)}."


def _choices(field: Json) -> list[tuple[str, Any]]:
    """Each label with its value, from any of the ways in which MCP lists them."""
    if field.get("type") == "boolean":
        return [("Yes", True), ("No", False)]
    listing = field.get("items") or field
    if titled := listing.get("oneOf") or listing.get("anyOf"):
        return [(str(each.get("title") or each["const"]), each["const"]) for each in titled]
    values = listing.get("enum") or []
    return list(zip(map(str, listing.get("enumNames") or values), values, strict=False))


def _parsed(text: str, kind: str | None) -> Any:
    if kind == "integer":
        return int(text)
    if kind == "number":
        if not math.isfinite(number := float(text)):
            raise ValueError(text)
        return number
    return text


def _checked(value: Any, field: Json) -> Any:
    size = len(value) if isinstance(value, str | list) else value
    for key in _LIMITS.keys() & field.keys():
        if size < field[key] if key.startswith("min") else size > field[key]:
            raise ValueError(key)
    return value


def _wanted(field: Json) -> str:
    kind = {"integer": ["a whole number"], "number": ["a number"]}.get(field.get("type", ""), [])
    return ", ".join(kind + [words.format(field[k]) for k, words in _LIMITS.items() if k in field])
