"""When a schedule falls due, and that in words."""

import contextlib
import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from msgspec import Struct

from ...core.errors import Invalid

_JUST_PAST = timedelta(minutes=1)  # A time that passed while it was typed still counts.
_FARTHEST = timedelta(days=3660)
_EXAMPLE = "`0 9 * * MON-FRI` is 09:00 on weekdays"


class When(Struct, frozen=True):
    """One of `at` and `cron`."""

    timezone: str
    at: datetime | None = None
    cron: str | None = None

    def after(self, moment: datetime) -> datetime | None:
        return next(self._all_after(moment), None)

    def upcoming(self, first: datetime | None, count: int = 3) -> list[datetime]:
        return [first, *islice(self._all_after(first), count - 1)] if first else []

    def words(self) -> str:
        if self.at:
            return f"Once, on {self.local(self.at)} ({self.timezone})"
        return f"{CronSim(self.cron or '', datetime.now()).explain()} ({self.timezone})"

    def local(self, moment: datetime) -> str:
        there = moment.astimezone(ZoneInfo(self.timezone))
        return f"{there:%a} {there.day} {there:%b %Y at %H:%M}"

    def _all_after(self, moment: datetime) -> Iterator[datetime]:
        for due in [self.at] if self.at else _matches(self.cron or "", self.timezone, moment):
            if due > moment:
                yield (moment := due)


def _matches(cron: str, timezone: str, start: datetime) -> Iterator[datetime]:
    """What runs in every hour goes by elapsed time, and anything else by the clock on the wall.

    So a time that the clocks repeat comes once, and one that they skip comes as they jump. Left
    to itself, cronsim would do that only for an expression whose minute and hour have no `*`.
    """
    zone = ZoneInfo(timezone)
    there = start.astimezone(zone)
    if len((elapsed := CronSim(cron, there)).hours) == 24 and "*" in "".join(cron.split()[:2]):
        yield from (each.astimezone(UTC) for each in elapsed)
    else:
        yield from (_on_the_wall(each, zone) for each in CronSim(cron, there.replace(tzinfo=None)))


def _on_the_wall(wall: datetime, zone: ZoneInfo) -> datetime:
    while True:
        moment = wall.replace(tzinfo=zone, fold=0).astimezone(UTC)
        if moment.astimezone(zone).replace(tzinfo=None) == wall:
            return moment
        wall = wall.replace(second=0, microsecond=0) + timedelta(minutes=1)


def checked(at: datetime | None, cron: str | None, timezone: str | None, now: datetime) -> When:
    """An `at` that has no offset is a time in `timezone`."""
    if (at is None) == (cron is None):
        raise Invalid("Give either `at`, for one run, or `cron`, for many.")
    if not timezone and not (at and at.tzinfo):
        raise Invalid("Give a `timezone`, such as Europe/Paris.")
    zone = zone_named(timezone or "UTC")
    if at:
        return _once(at, zone, now)
    fields = (cron or "").split()
    if len(fields) != 5:
        raise Invalid(f"`cron` has five fields: minute, hour, day, month and weekday. {_EXAMPLE}.")
    when = When(zone.key, cron=" ".join(fields))
    try:
        first, _ = when.after(now), when.words()
    except (CronSimError, ValueError, TypeError, AssertionError) as error:
        cause = str(error).lower() if isinstance(error, CronSimError) else "a field is malformed"
        raise Invalid(f"`cron` cannot be read: {cause}. {_EXAMPLE}.") from None
    if first is None:
        raise Invalid("That `cron` never falls due.")
    return when


def _once(at: datetime, zone: ZoneInfo, now: datetime) -> When:
    if abs(at.replace(tzinfo=UTC) - now) > _FARTHEST:
        raise Invalid("`at` must be within the next ten years.")
    when = When(zone.key, at.astimezone(UTC) if at.tzinfo else _on_the_wall(at, zone))
    if when.after(now - _JUST_PAST) is None:
        raise Invalid(f"That time has passed. It is {when.local(now)} in {zone.key}.")
    return when


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid(f"{name[:80]!r} is not a time zone. Use a name like Europe/Paris.") from None


def local_zone() -> str:
    """The name of this machine's time zone."""
    for source in (os.environ.get("TZ", "").lstrip(":"), os.path.realpath("/etc/localtime")):
        with contextlib.suppress(Invalid):
            return zone_named(source.rpartition("zoneinfo/")[2]).key
    return "UTC"
