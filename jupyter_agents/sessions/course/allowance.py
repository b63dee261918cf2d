"""The policy's daily limits, set against what a person has used today."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from msgspec import Struct

from ...agents import policy
from ...core.errors import Refusal
from ...core.records import Person
from ...core.text import counted
from .usage import DailyUsage


class Exhausted(Refusal):
    """Today's allowance is used up."""

    status = 429


class Today(Struct):
    turns: int = 0
    tokens: int = 0

    def check_tokens(self) -> None:
        limit = policy.current().tokens_per_day
        if limit is not None and self.tokens >= limit:
            raise Exhausted(f"Today's limit of {counted(limit, 'token')} is used up. {_renewal()}")

    def check(self, waiting: int = 0) -> None:
        """Whether there is room for one more turn, after those that are `waiting`."""
        self.check_tokens()
        limit = policy.current().turns_per_day
        if limit is not None and self.turns + waiting >= limit:
            queued = ", counting your queued prompts" if self.turns < limit else ""
            raise Exhausted(
                f"Today's limit of {counted(limit, 'turn')} is used up{queued}. {_renewal()}"
            )

    def check_attempts(self, count: int) -> None:
        """Each takes a turn."""
        self.check()
        limit = policy.current().turns_per_day
        if limit is not None and (left := limit - self.turns) < count:
            raise Exhausted(
                f"Each attempt takes a turn, and today's limit of {counted(limit, 'turn')} has "
                f"{left} left. {_renewal()}"
            )


def day() -> date:
    return _now().date()


def used_today(usage: DailyUsage, person: Person, named: bool) -> Today:
    """Unless a Hub has `named` people, anyone can take a new name, so all use counts together."""
    today, total = day(), Today()
    for row in usage.rows():
        if row.day == today and (not named or row.username == person.username):
            total.turns += row.turns
            total.tokens += row.input_tokens + row.output_tokens
    return total


def _now() -> datetime:
    zone = policy.current().timezone
    return datetime.now().astimezone(ZoneInfo(zone) if zone else None)


def _renewal() -> str:
    return f"It starts again at midnight, {policy.current().timezone or _now().tzname()} time."
