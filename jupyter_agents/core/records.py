"""Small values that every layer names: people, ids and times."""

import secrets
from datetime import UTC, datetime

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
