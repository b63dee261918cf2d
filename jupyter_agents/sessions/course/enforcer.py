"""Holds every session to the site's policy, open ones too, and counts what they use."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import msgspec
from msgspec.structs import replace

from ...agents import policy
from ...agents.definitions import Permissions
from ...agents.events import Event, Notice, Text, Tool, Usage
from ...core.errors import Forbidden, Refusal
from ...core.records import Person, to_json
from ..records import Answered, TurnChanged, TurnRecord
from . import allowance, compliance
from .allowance import Exhausted, Today
from .audit import Audit
from .usage import DailyUsage

if TYPE_CHECKING:
    from ..manager import Sessions
    from ..session import Session

_LOOK = 1.0  # seconds between looks at the policy's files

log = logging.getLogger(__name__)


@dataclass
class _Admitted:
    """A session's latest turn."""

    turn: TurnRecord
    person: Person  # An agent that carries on by itself does so for whoever asked last.
    permissions: Permissions
    counted: date | None
    tokens: int = 0
    answered: bool = False


class Enforcer:
    def __init__(
        self, audit: Audit | None = None, changed: Callable[[], None] = lambda: None
    ) -> None:
        """`changed` is called when the policy is different, or what is left of its limits."""
        self.usage, self.audit = DailyUsage(), audit or Audit()
        self._changed = changed
        self._sessions: Sessions | None = None
        self._watching: asyncio.Task[None] | None = None
        self._enforcing = asyncio.Lock()
        self._announced = (policy.Policy(), allowance.day())
        self._latest: WeakKeyDictionary[Session, _Admitted] = WeakKeyDictionary()
        self._launched: WeakKeyDictionary[Session, compliance.Launched] = WeakKeyDictionary()

    def watch(self, sessions: "Sessions") -> None:
        self._sessions = sessions
        self._watching = asyncio.create_task(self._keep_watching())

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
        await self.usage.save()

    async def today(self, person: Person) -> Today:
        rules = await asyncio.to_thread(policy.refresh)
        if rules.turns_per_day is not None or rules.tokens_per_day is not None:
            await self.usage.look_around()
        return self._today(person)

    def asked_last(self, session: "Session") -> Person:
        """For whom the agent works, also when it carries on by itself."""
        latest = self._latest.get(session)
        return latest.person if latest else session.record.owner

    # The gates. Each reads the files again, so a change holds from the very next request.

    async def admit_launch(self, session: "Session") -> None:
        record = session.record
        own = await asyncio.to_thread(session.services.catalog.is_own, record.agent)
        rules = policy.current()
        rules.check_agent(record.agent)
        compliance.conform(session)
        compliance.move(session)
        self._launched[session] = compliance.Launched(rules, own)
        if record.context.conversation is None:
            record.context.instructions = rules.instructions

    async def admit_prompt(self, session: "Session", author: Person) -> None:
        today = await self.today(author)
        policy.current().check_agent(session.record.agent)
        today.check(sum(turn.author.username == author.username for turn in session.queue.turns))
        if self._objection(session):  # The prompt gets a new runtime, under the new rules.
            await self._enforce()

    async def admit_turn(self, session: "Session", turn: TurnRecord) -> None:
        record = session.record
        person = turn.author if turn.author.username else self.asked_last(session)
        await self.today(person)
        try:
            if objection := compliance.objection(session, self._launched.get(session), None):
                raise Forbidden(objection)
            # Counted again with no wait before the count goes up, or two sessions could both pass.
            self._today(person).check()
        except Refusal as refusal:
            self._record_turn(session, turn, person, "refused", error=str(refusal))
            raise
        counted = turn.origin != "launch" or record.command is not None
        day = self.count_turn(person) if counted else None
        self._latest[session] = _Admitted(turn, person, record.settings.permissions, day)
        compliance.tell_instructions(session, turn)
        self._record_turn(
            session,
            turn,
            person,
            "running",
            permissions=record.settings.permissions,
            environment=session.driver and session.driver.launch.definition.environment,
        )

    async def store_counts(self) -> None:
        """Before an admitted turn's agent has the prompt, so that a kill gives no turn back."""
        await asyncio.shield(self.usage.save())

    def admit_steering(self, prompt: TurnRecord) -> None:
        self._today(prompt.author).check()

    # Counting

    def count_turn(self, person: Person) -> date:
        self.usage.row(day := allowance.day(), person).turns += 1
        self._used()
        return day

    def spent(self, session: "Session", usage: Usage) -> None:
        latest = self._latest.get(session)
        row = self.usage.row(allowance.day(), self.asked_last(session))
        tokens = max(usage.input_tokens, 0), max(usage.output_tokens, 0)
        row.input_tokens += tokens[0]
        row.output_tokens += tokens[1]
        if 0 < (usage.cost or 0) < float("inf"):
            row.cost = round(row.cost + (usage.cost or 0), 6)
        if latest:
            latest.tokens += sum(tokens)
        self._used()

    def heard(self, session: "Session", event: Event, turn: str | None) -> None:
        """Every event of a transcript passes here."""
        latest = self._latest.get(session)
        if latest and isinstance(event, Text | Tool):
            latest.answered = True
        match event:
            case Tool(status="running") if latest and turn == latest.turn.id:
                self._cut_short_if_spent(session, latest)
            case Tool(status=status) if status != "running":
                self.audit.record(
                    "tool",
                    user=latest and latest.person.username,
                    session=session.id,
                    turn=turn,
                    kind=event.kind,
                    title=event.title,
                    status=status,
                )
            case Answered():
                self.audit.record(
                    "answer",
                    user=event.author.username,
                    session=session.id,
                    turn=turn,
                    request=event.request,
                    option=event.option,
                )
            case TurnChanged(state="completed" | "interrupted" | "failed"):
                if latest and turn == latest.turn.id:
                    self._ended(session, latest)

    def _ended(self, session: "Session", latest: _Admitted) -> None:
        turn, in_terminal = latest.turn, session.record.capabilities.terminal
        got_nothing = turn.state == "failed" and not (latest.answered or latest.tokens)
        if latest.counted and got_nothing and not in_terminal:  # The gateway was down, say.
            self.usage.row(latest.counted, latest.person).turns -= 1
            self._used()
        more = {"tokens": latest.tokens, "changes": len(turn.changes), "error": turn.error}
        self._record_turn(session, turn, latest.person, turn.state, **more)

    def _cut_short_if_spent(self, session: "Session", latest: _Admitted) -> None:
        """An answer that is nearly over may end, but an agent past the limit takes no next step."""
        running = session.turn
        if running is None or running.interrupted or policy.current().tokens_per_day is None:
            return
        try:
            self._today(latest.person).check_tokens()
        except Exhausted as exhausted:
            notice = Notice("warning", f"The turn was stopped. {exhausted}")

            async def cut() -> None:
                if session.turn is running and not running.interrupted:
                    session.writer.write(notice)
                    await session.interrupt()

            session.background(cut())

    def _record_turn(
        self, session: "Session", turn: TurnRecord, person: Person, state: str, **more: object
    ) -> None:
        self.audit.record(
            "turn",
            user=person.username,
            session=session.id,
            turn=turn.id,
            agent=session.record.agent,
            origin=turn.origin,
            state=state,
            **more,
        )

    def _today(self, person: Person) -> Today:
        named = self._sessions is not None and self._sessions.services.accounts.personal
        return allowance.used_today(self.usage, person, named)

    def _used(self) -> None:
        rules = policy.current()
        if rules.turns_per_day is not None or rules.tokens_per_day is not None:
            self._changed()

    # Watching

    async def _keep_watching(self) -> None:
        while True:
            try:
                await asyncio.to_thread(policy.refresh)
                await self._enforce()
                await self.store_counts()
            except Exception:
                log.exception("The policy could not be enforced; trying again")
            await asyncio.sleep(_LOOK)

    def _objection(self, session: "Session") -> str | None:
        latest = self._latest.get(session)
        running = latest and session.turn and session.turn.record is latest.turn
        mode = latest.permissions if latest and running else None
        return compliance.objection(session, self._launched.get(session), mode)

    async def _enforce(self) -> None:
        """A stop goes on even if the request that set it off is given up."""

        async def enforce() -> None:
            async with self._enforcing:
                self._announce()
                if self._sessions:
                    await compliance.enforce(self._sessions.all(), self._objection)

        await asyncio.shield(enforce())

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
