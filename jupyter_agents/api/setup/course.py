"""Routes for a course: the policy as it holds for the caller, and what each person has used."""

from datetime import date
from typing import Annotated

from msgspec import Struct

from ...agents import policy
from ...agents.definitions import Permissions
from ...core.errors import Invalid
from ...core.schema import doc
from ...hub import activity
from ...sessions.course.allowance import Exhausted, Today
from ...sessions.course.usage import Used
from ..base import Handler, route


class Period(Struct):
    since: date = date.min
    until: Annotated[date, doc("The last day that counts")] = date.max


class PolicyView(Struct):
    off: Annotated[str | None, doc("Why no agent may run")]
    exhausted: Annotated[str | None, doc("Why the caller may take no more turns today")]
    allowed_agents: list[str] | None
    own_definitions: Annotated[
        bool, doc("Whether people may define agents, and run commands as agents")
    ]
    permissions: Annotated[list[Permissions], doc("The modes that may be chosen")]
    environment: Annotated[str | None, doc("The one that every agent runs in")]
    instructions: Annotated[str | None, doc("What the site tells every agent")]
    provider: Annotated[bool, doc("Whether the site provides the model")]
    turns_per_day: int | None
    tokens_per_day: int | None
    today: Today


class UsageList(Struct):
    """Oldest first.

    Two servers that share a state folder give the same rows, so tell rows apart by `store`, `day`
    and `username`.
    """

    usage: list[Used]
    at_work: Annotated[bool, doc("Whether stopping the server now would cut a turn or a job short")]


class Policy(Handler, path="/policy"):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> PolicyView:
        """What the site's policy allows, and what the caller has used today."""
        today, exhausted = await self.service.enforcer.today(self.person), None
        rules = policy.current()
        try:
            today.check()
        except Exhausted as refusal:
            exhausted = str(refusal)
        return PolicyView(
            off=rules.off,
            exhausted=exhausted,
            allowed_agents=rules.allowed_agents,
            own_definitions=rules.own_definitions,
            permissions=[mode for mode in policy.MODES if rules.capped(mode) == mode],
            environment=rules.environment,
            instructions=rules.instructions,
            provider=rules.provider is not None,
            turns_per_day=rules.turns_per_day,
            tokens_per_day=rules.tokens_per_day,
            today=today,
        )


class Usage(Handler, path="/usage"):
    keeps_server_alive = False  # An instructor asks every server of the class.

    @route("read")
    async def get(self, query: Period) -> UsageList:
        """What each person used on each day, in every store of this server's state folder."""
        usage = self.service.enforcer.usage
        if query.since > query.until:
            raise Invalid("`since` is after `until`.")
        sessions = await self.sessions()
        await usage.read_other_stores()
        rows = [row for row in usage.rows() if query.since <= row.day <= query.until]
        rows.sort(key=lambda row: (row.day, row.username, row.store))
        due = sessions.schedules.next_due  # One that was missed runs as the server starts.
        late = due is not None and due <= sessions.schedules.clock()
        asked = any(session.turn or session.queue.next for session in sessions.all())
        return UsageList(rows, late or asked or await activity.is_in_use(sessions))
