"""Says what a pack would hold, before it is made."""

import re
import sqlite3
from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct

from ..core import names
from ..core.errors import Conflict, Missing
from ..core.schema import doc
from ..core.secrets.stores import is_in_a_store
from ..core.tables import Choice
from ..history import GAP_REASONS, Source
from ..history.records import PathReason
from ..sessions.records import SessionRecord
from . import records
from .recorded import TOO_BIG
from .stores import Stores

_SENSITIVE = re.compile(
    r"(?i)\.env(rc|\..*)?|.*\.(env|pem|key|p12|pfx)|id_(rsa|ecdsa|ed25519)|jupyter_\w*config\.\w+"
    r"|(.*[._-])?(secrets?|credentials?|tokens?)(\.(json|toml|ya?ml|txt|ini))?"
)


class PackedSession(Struct):
    id: str
    title: str


class Summary(Struct):
    files: int
    bytes: Annotated[int, doc("Of the present files, before compression")]
    earlier_versions: int
    sessions: list[PackedSession]
    sessions_left_out: int
    peoples_runs: Annotated[int, doc("People's own runs of cells that the pack holds")]
    peoples_runs_left_out: int
    sensitive: Annotated[
        list[str], doc("Files such as `.env`, present or deleted, that may hold secrets")
    ]
    deleted: Annotated[list[str], doc("Files that are gone, but whose contents the pack holds")]
    large: Annotated[list[str], doc("Those that history does not hold, read from the disk")]
    left_out: list[PathReason]
    copies_left_out: Annotated[list[str], doc("Sessions whose private copies stay behind")]


def choose(stores: Stores, wanted: Sequence[str] | None, peoples_runs: bool) -> Choice:
    """Sessions by their ids or the starts of them, each with its tasks. None is every session."""
    known = stores.in_sessions(stored_sessions)
    if wanted is None:
        return Choice(sorted(known), peoples_runs)
    chosen = set()
    for start in wanted:
        found = [id for id in known if start and id.startswith(start)]
        if not found:
            raise Missing(f"There is no session {start[:80]!r}.")
        if len(found) > 1:
            raise Conflict(f"{len(found)} sessions begin with {start!r}. Give more of the id.")
        chosen.add(found[0])
    while tasks := {id for id, s in known.items() if s.task and s.task.parent in chosen} - chosen:
        chosen |= tasks
    return Choice(sorted(chosen), peoples_runs)


def summarize(stores: Stores, choice: Choice) -> Summary:
    known, inventory = stores.in_sessions(stored_sessions), stores.ask_history(Source.inventory)
    sessions = [s for id, s in known.items() if choice.sessions is None or id in choice.sessions]
    held, left_out = dict[str, int](), [PathReason(p, GAP_REASONS[g]) for p, g in inventory.unseen]
    for path, size, gap in inventory.present:
        if gap in (None, "outside", "lost", *TOO_BIG) and not is_in_a_store(path):
            held[path] = size
        else:
            left_out.append(PathReason(path, GAP_REASONS[gap or "excluded"]))
    kept = [path for path, file in stores.ask_history(Source.large_and_gone).values() if file]
    earlier = {path: n for path, n in inventory.earlier.items() if not is_in_a_store(path)}
    deleted = {*earlier, *kept} - held.keys()
    runs = inventory.peoples_runs
    return Summary(
        files=len(held),
        bytes=sum(held.values()),
        earlier_versions=sum(earlier.values()) + len(kept),
        sessions=[PackedSession(s.id, s.title or s.agent_title) for s in sessions],
        sessions_left_out=len(known) - len(sessions),
        peoples_runs=runs if choice.peoples_runs else 0,
        peoples_runs_left_out=0 if choice.peoples_runs else runs,
        sensitive=sorted(p for p in {*held, *deleted} if _SENSITIVE.fullmatch(names.split(p)[1])),
        deleted=sorted(deleted),
        large=sorted(path for path, _, gap in inventory.present if gap in TOO_BIG),
        left_out=sorted(left_out, key=lambda entry: entry.path),
        copies_left_out=[session.id for session in sessions if session.has_copy],
    )


def stored_sessions(db: sqlite3.Connection) -> dict[str, SessionRecord]:
    stored = db.execute("SELECT CAST(record AS BLOB) FROM sessions").fetchall()
    found = (records.decoded(record, SessionRecord) for (record,) in stored)
    return {record.id: record for record in found if record and not record.temporary}
