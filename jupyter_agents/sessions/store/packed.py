"""What a pack takes of `sessions.db`. Every table is in one of the two lists."""

import sqlite3
from typing import Annotated

from msgspec import Meta

from ...core.tables import Count, Id, Table, chosen
from .database import Write

Side = Annotated[int, Meta(ge=1, le=2000)]  # of a terminal, in characters

_OF_CHOSEN = chosen("session")


def _as_bytes(column: str) -> dict[str, str]:
    """A record that has become text may not even be UTF-8."""
    return {column: f"CAST({column} AS BLOB)"}


# `sessions` comes first, and `events` before `outputs`: what follows depends on them.
TABLES = (
    Table(
        "sessions",
        {"id": Id, "record": bytes},
        paged_by={"id": 0},
        where=chosen("id"),
        sent_as=_as_bytes("record"),
    ),
    Table(
        "turns",
        {"position": Count, "id": str, "session": str, "state": str, "record": bytes},
        paged_by={"position": 64},
        where=_OF_CHOSEN,
        sent_as=_as_bytes("record"),
    ),
    Table(
        "events",
        {"seq": Count, "session": str, "turn": str | None, "type": str, "event": bytes},
        paged_by={"session": 0, "seq": 256},
        where=_OF_CHOSEN,
        sent_as=_as_bytes("event"),
    ),
    Table(
        "outputs",
        {"session": str, "call": str, "output": bytes},
        paged_by={"session": 0, "call": 0},
        where=_OF_CHOSEN,
        sent_as=_as_bytes("output"),
    ),
    Table(
        "screens",
        {"session": str, "columns": Side, "rows": Side, "text": str},
        paged_by={"session": 0},
        where=_OF_CHOSEN,
    ),
    Table(
        "notes",
        {"number": Count, "id": str, "session": str | None, "text": str, "record": bytes},
        paged_by={"number": 64},
        where=f"session IS NULL OR {_OF_CHOSEN}",
        sent_as=_as_bytes("record"),
    ),
    Table("memory_off", {"off": Count}),
    Table(
        "comments",
        {"number": Count, "id": str, "session": str, "record": bytes},
        where=_OF_CHOSEN,
        sent_as=_as_bytes("record"),
    ),
    Table(
        "bookmarks",
        {"id": str, "session": str, "record": bytes},
        paged_by={"rowid": 64},
        where=_OF_CHOSEN,
        sent_as=_as_bytes("record"),
    ),
    Table(
        "schedules",
        {"id": str, "session": str, "record": bytes},
        where=_OF_CHOSEN,
        sent_as=_as_bytes("record"),
        left_out={"paused": "unpacked"},  # It may still be running where it came from.
    ),
)
_INDEX = "Search makes it again."
LEFT_OUT = {
    "passages": _INDEX,
    "indexed": _INDEX,
    "words": _INDEX,
    "notes_index": _INDEX,
    "backed_up": "It is about this store, and an unpacked one is another.",
}


def note_backup(began: float) -> Write:
    """Before the backup is replaced. A store that has been rolled back lacks the later notes."""
    return "UPDATE backed_up SET latest = max(latest, ?)", (began,)


def last_backup(db: sqlite3.Connection) -> float:
    return float(db.execute("SELECT latest FROM backed_up").fetchall()[0][0])
