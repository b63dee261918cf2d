"""What a pack takes of `history.db`. Every table is in one of the two lists."""

from typing import Annotated

from msgspec import Meta

from ...core.hashing import HASH_SIZE
from ...core.tables import Count, Folder, Integer, Path, Table, Time, chosen
from ..records import Certainty, EntryType, RestoreKind
from .rows import Kind
from .states import Gap

Hash = Annotated[bytes, Meta(min_length=HASH_SIZE, max_length=HASH_SIZE)]
Mode = Annotated[int, Meta(ge=0, le=0o7777)]

_SHOWN = f"(session IS NULL OR {chosen('session')})"
_BY_SHOWN = f"(SELECT {_SHOWN} FROM activities a WHERE a.id = activity)"
_INSIDE = "path NOT LIKE '/%'"

VERSIONS = Table(
    "versions",
    {
        "id": Count,
        "path": Path,
        "parent": Count | None,
        "until": Count | None,
        "time": Time,
        "activity": Count,
        "certainty": Certainty | None,
        "origin": Count | None,
        "type": EntryType | None,
        "mode": Mode,
        "size": Count,
        "hash": Hash | None,
        "gap": Gap | None,
        "cost": Count | None,
        "cause": str | None,
        "note": str | None,
        "mtime": Integer | None,
        "inode": Integer | None,
        "linked": Count | None,
        "command": str | None,
    },
    paged_by={"id": 256},
    sent_as={
        # The cause of a doubt tells what other agents were doing.
        "cause": "CASE WHEN cause IS NULL OR :everything THEN cause"
        f" WHEN certainty != 'ambiguous' AND {_BY_SHOWN} THEN cause END",
        "command": f"CASE WHEN command IS NULL THEN NULL WHEN {_BY_SHOWN} THEN command END",
    },
    left_out={"signature": 0},  # It stands for a file's status on this disk.
)
ACTIVITIES = Table(
    "activities",
    {
        "id": Count,
        "kind": Kind,
        "time": Time,
        "start": Count,
        "finish": Count | None,
        "label": str,
        "username": str | None,
        "name": str | None,
        "session": str | None,
        "turn": str | None,
        "agent": str | None,
        "cwd": Folder | None,
        "action": RestoreKind | None,
        "target": Count | None,
        "guarded": Count | None,
        "scanned": Count | None,
    },
    paged_by={"id": 256},
    # The turn of a session that is left out becomes a change by nobody known.
    sent_as={
        "kind": f"CASE WHEN {_SHOWN} THEN kind ELSE 'unknown' END",
        # The labels that concern a private copy have its session's title.
        "label": f"""CASE WHEN :everything THEN label WHEN NOT {_SHOWN} THEN ''
            WHEN target NOT NULL THEN 'Took back a restore'
            WHEN action = 'restore' THEN 'Restored files'
            WHEN label LIKE 'Copied for %' THEN 'Copied for a session' ELSE label END""",
        **{
            name: f"CASE WHEN {_SHOWN} THEN {name} END"
            for name in ("username", "name", "session", "turn", "agent", "cwd", "guarded")
        },
    },
)

TABLES = (
    VERSIONS,
    ACTIVITIES,
    Table(
        "undone",
        {"restore": Count, "activity": Count, "path": Path, "part": str, "written": Path | None},
        paged_by={"restore": 16},
        where=_INSIDE,
    ),
    Table(
        "kept",
        {"activity": Count, "path": Path, "part": str},
        paged_by={"activity": 64},
        where=_INSIDE,
    ),
    Table("deletions", {"id": Count, "last": Count, "time": Time, "dismissed": Count}),
    Table(
        "brought",
        {"version": Count, "session": str | None, "record": bytes},
        paged_by={"version": 256},
        where=_SHOWN,
    ),
    Table(
        "runs",
        {
            "id": str,
            "kernel": str,
            "session": str | None,
            "notebook": str,
            "began": Time,
            "ended": Time,
            "record": bytes,
        },
        paged_by={"rowid": 256},
        where=f"CASE WHEN session IS NULL THEN :peoples_runs ELSE {chosen('session')} END",
    ),
)
LEFT_OUT = {
    "chunks": "Only the contents that a packed version needs are taken.",
    "steps": "An unfinished restore would go on to write wherever its steps say.",
    "uncovered": "Its rows are about environments, and about paths outside the project.",
    "shelf": "It names files anywhere. Those that stand for a version are packed as contents.",
    "journals": "They belong to guards that ran on this machine.",
    "joint_marks": "It is emptied as a store of format 1 is opened.",
}
