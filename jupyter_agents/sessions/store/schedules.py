"""The stored schedules. Why one is paused is a column, so that plain SQL can pause them all."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Struct

from ...agents.definitions import Permissions
from ...core.records import Person, to_json
from ...core.schema import doc
from ..records import TurnState
from .database import SessionStore, Write

Pause = Literal["person", "failures", "unpacked", "access", "rewound"]


class Run(Struct):
    """A schedule's latest run."""

    turn: str
    due: datetime
    time: Annotated[datetime, doc("When it was queued")]
    late: bool
    state: TurnState = "queued"
    error: str | None = None
    changes: Annotated[int, doc("How many files it changed")] = 0
    skipped: Annotated[int, doc("Later runs that were left out because it had not ended")] = 0
    by_hand: Annotated[bool, doc("Someone chose Run Now")] = False

    @property
    def open(self) -> bool:
        return self.state in ("queued", "running")


class Schedule(Struct):
    id: str
    session: str
    owner: Person
    text: str
    permissions: Permissions
    timezone: str
    at: datetime | None
    cron: str | None
    created: str
    next: datetime | None  # It stays in the past until that run has been queued.
    last: Run | None = None
    failures: int = 0  # in a row
    paused: Pause | None = None
    turn: str | None = None  # in which the agent made it, until a person edits or resumes it


def put_schedule(schedule: Schedule) -> Write:
    """A session that was deleted meanwhile gets no schedule back."""
    return (
        "INSERT OR REPLACE INTO schedules SELECT ?, id, ?, ? FROM sessions WHERE id = ?",
        (schedule.id, schedule.paused, to_json(schedule), schedule.session),
    )


def erase_schedule(id: str) -> Write:
    return "DELETE FROM schedules WHERE id = ?", (id,)


async def all_schedules(store: SessionStore) -> list[Schedule]:
    sql = "SELECT id, paused, CAST(record AS BLOB) FROM schedules"
    found = []
    for id, paused, record in await store.use(lambda db: db.execute(sql).fetchall()):
        if schedule := store.damaged.decode(Schedule, f"Schedule {id}", record):
            schedule.paused = schedule.paused or ("unpacked" if paused else None)
            found.append(schedule)
    return found
