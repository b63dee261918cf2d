"""Routes for a course: the policy as it holds for the caller, and what each person has used."""

from datetime import date

from msgspec import Struct

from ...agents import policy
from ...core.errors import Invalid
from ...sessions.course.allowance import Exhausted
from ..base import Handler, route


class Period(Struct):
    since: date = date.min
    until: date = date.max


class Policy(Handler):
    _track_activity = False

    @route("read")
    async def get(self) -> None:
        today, exhausted = await self.service.enforcer.today(self.person), None
        rules = policy.current()
        try:
            today.check()
        except Exhausted as refusal:
            exhausted = str(refusal)
        self.reply(
            {
                "off": rules.off,
                "exhausted": exhausted,
                "allowed_agents": rules.allowed_agents,
                "own_definitions": rules.own_definitions,
                "permissions": [mode for mode in policy.MODES if rules.capped(mode) == mode],
                "environment": rules.environment,
                "instructions": rules.instructions,
                "provider": rules.provider is not None,
                "turns_per_day": rules.turns_per_day,
                "tokens_per_day": rules.tokens_per_day,
                "today": today,
            }
        )


class Usage(Handler):
    _track_activity = False  # Gathering a class's usage must not keep its servers alive.

    @route("read")
    async def get(self) -> None:
        period, usage = self.query(Period), self.service.enforcer.usage
        if period.since > period.until:
            raise Invalid("`since` is after `until`.")
        await self.sessions()
        await usage.read_other_stores()
        rows = [row for row in usage.rows() if period.since <= row.day <= period.until]
        self.reply({"usage": sorted(rows, key=lambda row: (row.day, row.username, row.store))})


ROUTES = [("policy", Policy), ("usage", Usage)]
