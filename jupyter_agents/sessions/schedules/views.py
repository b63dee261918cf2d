"""Schedules as clients see them."""

from datetime import datetime
from typing import Annotated

from msgspec import Struct

from ...agents.definitions import Permissions
from ...core.records import Person
from ...core.schema import doc
from ..store.schedules import Pause, Run, Schedule
from ..transcript.masking import Mask
from .times import When

MAX_FAILURES = 3


class Timing(Struct):
    """When a schedule runs, in words and in its own time zone."""

    words: str
    upcoming: Annotated[list[str], doc("Its next three times at most")]


class ScheduleView(Timing):
    id: str
    session: str
    owner: Annotated[Person, doc("Whose account it runs on")]
    text: str
    permissions: Permissions
    timezone: str
    at: datetime | None
    cron: str | None
    created: str
    next: Annotated[datetime | None, doc("Null while it is paused, and after its only run")]
    last: Run | None
    failures: Annotated[int, doc("In a row")]
    paused: bool
    paused_by: Pause | None
    reason: Annotated[str | None, doc("Why it is paused, in words")]


def when_of(schedule: Schedule) -> When:
    return When(schedule.timezone, schedule.at, schedule.cron)


def timing(when: When, first: datetime | None) -> Timing:
    return Timing(when.words(), [when.local(each) for each in when.upcoming(first)])


def why_paused(schedule: Schedule) -> str | None:
    return schedule.paused and {
        "person": "Paused.",
        "failures": f"Paused after {MAX_FAILURES} failures in a row.",
        "unpacked": "Paused, because it came from a pack or a backup.",
        "rewound": "Paused, because the turn that made it was rewound.",
        "access": f"Ended, because {schedule.owner.name} may no longer edit on this server.",
    }.get(schedule.paused)


def schedule_view(schedule: Schedule, mask: Mask) -> ScheduleView:
    next = None if schedule.paused else schedule.next
    times = timing(when_of(schedule), next)
    same = "id session owner permissions timezone at cron created last failures".split()  # noqa: SIM905
    return ScheduleView(
        **{name: getattr(schedule, name) for name in same},
        words=times.words,
        upcoming=times.upcoming,
        text=mask(schedule.text),
        next=next,
        paused=schedule.paused is not None,
        paused_by=schedule.paused,
        reason=why_paused(schedule),
    )
