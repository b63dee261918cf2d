"""When a schedule falls due, also on the nights when the clocks change."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from jupyter_agents.core.errors import Invalid
from jupyter_agents.sessions.schedules import times
from jupyter_agents.sessions.schedules.times import When

PARIS = "Europe/Paris"  # In 2030 it skips 02:00 to 03:00 on 31 March, and repeats it on 27 October.
NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)


def runs(cron, day, zone=PARIS):
    """On one day, as the clocks there show them. Asked at any minute, the answer is the same."""
    when, there = When(zone, cron=cron), ZoneInfo(zone)
    start = datetime.fromisoformat(day).replace(tzinfo=there)
    first, end = start.astimezone(UTC), (start + timedelta(days=1)).astimezone(UTC)
    chain = when.upcoming(when.after(first - timedelta(seconds=1)), 60)
    for minute in range(0, 300, 7):
        asked = first + timedelta(minutes=minute, seconds=30)
        assert when.after(asked) == next(due for due in chain if due > asked)
    return [f"{due.astimezone(there):%H:%M%z}" for due in chain if due < end]


@pytest.mark.parametrize(
    ("cron", "spring", "autumn"),
    [
        ("30 2 * * *", ["03:00+0200"], ["02:30+0200"]),
        ("0 9 * * *", ["09:00+0200"], ["09:00+0100"]),
        ("*/30 2 * * *", ["03:00+0200"], ["02:00+0200", "02:30+0200"]),
        ("0 2,3 * * *", ["03:00+0200"], ["02:00+0200", "03:00+0100"]),
    ],
)
def test_a_time_of_day_is_neither_skipped_nor_doubled(cron, spring, autumn):
    assert (runs(cron, "2030-03-31"), runs(cron, "2030-10-27")) == (spring, autumn)


def test_every_hour_goes_by_elapsed_time_and_every_other_by_the_wall():
    days = ("2030-03-31", "2030-06-01", "2030-10-27")

    assert [len(runs("0 * * * *", day)) for day in days] == [23, 24, 25]
    assert [len(runs("0 */2 * * *", day)) for day in days] == [12, 12, 12]


def test_zones_that_change_at_midnight_or_by_half_an_hour():
    assert runs("0 0 * * *", "2030-09-08", "America/Santiago") == ["01:00-0300"]
    assert runs("15 2 * * *", "2030-10-06", "Australia/Lord_Howe") == ["02:30+1100"]


def test_times_are_put_in_words_in_their_own_zone():
    once = times.checked(datetime(2030, 3, 31, 2, 30), None, PARIS, NOW)
    weekly = times.checked(None, " 0 9 * *  mon ", PARIS, NOW)

    assert once.words() == "Once, on Sun 31 Mar 2030 at 03:00 (Europe/Paris)"
    assert weekly.words() == "At 09:00 on Monday (Europe/Paris)"
    assert weekly.local(weekly.after(NOW)) == "Mon 7 Jan 2030 at 09:00"


@pytest.mark.parametrize(
    ("at", "cron", "zone", "cause"),
    [
        (None, None, PARIS, "either"),
        (NOW, "* * * * *", PARIS, "either"),
        (None, "0 9 * * *", None, "Give a `timezone`"),
        (datetime(2031, 1, 1), None, None, "Give a `timezone`"),
        (None, "0 9 * * *", "../etc/passwd", "not a time zone"),
        (None, "0 9 * * *", "Europe", "not a time zone"),
        (None, "* * * * * *", PARIS, "five fields"),
        (None, "61 * * * *", PARIS, "bad minute"),
        (None, "0 0 30 2 *", PARIS, "bad day-of-month"),
        (None, "0 0 * * 5L,1/x", PARIS, "bad day-of-week"),
        (None, "0 0 */31 2 MON#5", PARIS, "never"),
        (NOW - timedelta(hours=1), None, PARIS, "has passed"),
        (datetime.max, None, PARIS, "ten years"),
    ],
)
def test_bad_times_are_refused_with_the_cause(at, cron, zone, cause):
    with pytest.raises(Invalid, match=cause):
        times.checked(at, cron, zone, NOW)
