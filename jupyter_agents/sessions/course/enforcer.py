"""Follows the site's policy for the whole project, and keeps the count of each person's day."""

import asyncio
import logging
from collections.abc import Callable
from datetime import date

import msgspec
from msgspec.structs import replace

from ...agents import policy
from ...core.records import Person, to_json
from ..session import Session
from . import allowance, compliance
from .allowance import Today
from .audit import Audit
from .usage import DailyUsage

_LOOK = 1.0  # seconds between looks at the policy's files

log = logging.getLogger(__name__)


class Enforcer:
    def __init__(
        self, audit: Audit | None = None, changed: Callable[[], None] = lambda: None
    ) -> None:
        """`changed` is called when the policy is different, or what is left of its limits."""
        self.usage, self.audit = DailyUsage(), audit or Audit()
        self._changed = changed
        self._sessions: Callable[[], list[Session]] = list
        self._named = False
        self._watching: asyncio.Task[None] | None = None
        self._enforcing = asyncio.Lock()
        self._announced = (policy.Policy(), allowance.day())

    def watch(self, sessions: Callable[[], list[Session]], named: bool) -> None:
        """People are `named` when a Hub says who they are."""
        self._sessions, self._named = sessions, named
        self._watching = asyncio.create_task(self._keep_watching())

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
        await self.usage.save()

    async def today(self, person: Person) -> Today:
        """Read the policy and other servers' counts again first."""
        rules = await asyncio.to_thread(policy.refresh)
        if rules.turns_per_day is not None or rules.tokens_per_day is not None:
            await self.usage.read_other_stores()
        return self.counted_today(person)

    def counted_today(self, person: Person) -> Today:
        return allowance.used_today(self.usage, person, self._named)

    def count_turn(self, person: Person) -> date:
        self.usage.row(day := allowance.day(), person).turns += 1
        self.usage_changed()
        return day

    def usage_changed(self) -> None:
        rules = policy.current()
        if rules.turns_per_day is not None or rules.tokens_per_day is not None:
            self._changed()

    async def store_counts(self) -> None:
        await asyncio.shield(self.usage.save())

    async def enforce(self) -> None:
        """A stop goes on even if the request that set it off is given up."""

        async def enforce() -> None:
            async with self._enforcing:
                self._announce()
                await compliance.enforce(self._sessions())

        await asyncio.shield(enforce())

    async def _keep_watching(self) -> None:
        while True:
            try:
                await asyncio.to_thread(policy.refresh)
                await self.enforce()
                await self.store_counts()
            except Exception:
                log.exception("The policy could not be enforced; trying again")
            await asyncio.sleep(_LOOK)

    def _announce(self) -> None:
        rules, today = policy.current(), allowance.day()
        if rules != self._announced[0]:
            if rules.fault:
                log.error("%s", rules.off)
            plain = replace(rules, files=list(map(str, rules.files)), site_folders=())
            self.audit.record("policy", rules=msgspec.json.decode(to_json(plain)))
        if (rules, today) != self._announced:
            self._announced = (rules, today)
            self._changed()
