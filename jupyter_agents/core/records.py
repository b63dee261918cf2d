"""Small values that every layer names: people, ids and times, and their JSON."""

import json
import secrets
from datetime import UTC, datetime

import msgspec
from msgspec import Struct


class Person(Struct, frozen=True):
    username: str
    name: str


def new_id() -> str:
    return secrets.token_hex(8)


def iso(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def to_json(value: object) -> bytes:
    """Agents and file names can hold half a surrogate pair, which becomes a question mark."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace")
