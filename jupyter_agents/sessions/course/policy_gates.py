"""Holds one session to the site's policy, counts what it uses, and keeps its audit trail."""

import asyncio
from dataclasses import dataclass
from datetime import date

from ...agents import policy
from ...agents.catalog import Catalog
from ...agents.definitions import Permissions
from ...agents.events import Event, Notice, Text, Tool, Usage
from ...core.errors import Forbidden, Refusal
from ...core.records import Person
from ..gates import Gates
from ..records import Answered, TurnChanged, TurnRecord
from ..session import Session
from . import allowance, compliance
from .allowance import Exhausted
from .enforcer import Enforcer


@dataclass
class _Admitted:
    turn: TurnRecord
    person: Person  # An agent that carries on by itself does so for whoever asked last.
    permissions: Permissions
    counted: date | None
    tokens: int = 0
    answered: bool = False


class PolicyGates(Gates):
    """Each gate reads the policy's files again, so a change holds from the very next request."""

    def __init__(self, enforcer: Enforcer, catalog: Catalog, session: Session) -> None:
        self._enforcer, self._catalog, self._session = enforcer, catalog, session
        self._latest: _Admitted | None = None
        self._launched: compliance.Launched | None = None
        session.transcript.observers.append(self._observe)

    @property
    def asked_last(self) -> Person:
        return self._latest.person if self._latest else self._session.record.owner

    async def admit_launch(self) -> None:
        record = self._session.record
        own = await asyncio.to_thread(self._catalog.is_own, record.agent)
        rules = policy.current()
        rules.check_agent(record.agent)
        compliance.conform(self._session)
        compliance.move(record)
        self._launched = compliance.Launched(rules, own)
        if record.context.conversation is None:
            record.context.instructions = rules.instructions

    async def admit_prompt(self, author: Person) -> None:
        session, today = self._session, await self._enforcer.today(author)
        policy.current().check_agent(session.record.agent)
        today.check(sum(turn.author.username == author.username for turn in session.queue.turns))
        if self.objection():  # The prompt gets a new runtime, under the new rules.
            await self._enforcer.enforce()

    async def admit_turn(self, turn: TurnRecord) -> None:
        session, record = self._session, self._session.record
        person = turn.author if turn.author.username else self.asked_last
        await self._enforcer.today(person)
        try:
            if objection := compliance.objection(session, self._launched, None):
                raise Forbidden(objection)
            # Counted again with no wait before the count goes up, or two sessions could both pass.
            self._enforcer.counted_today(person).check()
        except Refusal as refusal:
            self._audit_turn(turn, person, "refused", error=str(refusal))
            raise
        counted = turn.origin != "launch" or record.command is not None
        day = self._enforcer.count_turn(person) if counted else None
        self._latest = _Admitted(turn, person, record.settings.permissions, day)
        turn.instructions = policy.current().instructions or ""
        compliance.tell_instructions(record.context, turn)
        self._audit_turn(
            turn,
            person,
            "running",
            permissions=record.settings.permissions,
            environment=session.driver and session.driver.launch.definition.environment,
        )

    def admit_steering(self, author: Person) -> None:
        self._enforcer.counted_today(author).check()

    def count_steering(self, author: Person) -> None:
        self._enforcer.count_turn(author)

    def count_usage(self, usage: Usage) -> None:
        row = self._enforcer.usage.row(allowance.day(), self.asked_last)
        tokens = max(usage.input_tokens, 0), max(usage.output_tokens, 0)
        row.input_tokens += tokens[0]
        row.output_tokens += tokens[1]
        if 0 < (usage.cost or 0) < float("inf"):
            row.cost = round(row.cost + (usage.cost or 0), 6)
        if self._latest:
            self._latest.tokens += sum(tokens)
        self._enforcer.usage_changed()

    async def store_counts(self) -> None:
        await self._enforcer.store_counts()

    def objection(self) -> str | None:
        latest, turn = self._latest, self._session.turn
        mode = latest.permissions if latest and turn and turn.record is latest.turn else None
        return compliance.objection(self._session, self._launched, mode)

    def _observe(self, event: Event, turn: str | None) -> None:
        latest, audit, session = self._latest, self._enforcer.audit, self._session.id
        if latest and isinstance(event, Text | Tool):
            latest.answered = True
        match event:
            case Tool(status="running") if latest and turn == latest.turn.id:
                self._cut_short_if_spent(latest)
            case Tool(status=status) if status != "running":
                audit.record(
                    "tool",
                    user=latest and latest.person.username,
                    session=session,
                    turn=turn,
                    kind=event.kind,
                    title=event.title,
                    status=status,
                )
            case Answered():
                audit.record(
                    "answer",
                    user=event.author.username,
                    session=session,
                    turn=turn,
                    request=event.request,
                    option=event.option,
                )
            case TurnChanged(state="completed" | "interrupted" | "failed"):
                if latest and turn == latest.turn.id:
                    self._ended(latest)

    def _ended(self, latest: _Admitted) -> None:
        turn, in_terminal = latest.turn, self._session.record.capabilities.terminal
        got_nothing = turn.state == "failed" and not (latest.answered or latest.tokens)
        if latest.counted and got_nothing and not in_terminal:  # The gateway was down, say.
            self._enforcer.usage.row(latest.counted, latest.person).turns -= 1
            self._enforcer.usage_changed()
        more = {"tokens": latest.tokens, "changes": len(turn.changes), "error": turn.error}
        more |= {"model": turn.model, "program": turn.program}
        self._audit_turn(turn, latest.person, turn.state, **more)

    def _cut_short_if_spent(self, latest: _Admitted) -> None:
        """An answer that is nearly over may end, but an agent past the limit takes no next step."""
        session, running = self._session, self._session.turn
        if running is None or running.interrupted or policy.current().tokens_per_day is None:
            return
        try:
            self._enforcer.counted_today(latest.person).check_tokens()
        except Exhausted as exhausted:
            notice = Notice("warning", f"The turn was stopped. {exhausted}")

            async def cut() -> None:
                if session.turn is running and not running.interrupted:
                    session.writer.write(notice)
                    await session.interrupt()

            session.background(cut())

    def _audit_turn(self, turn: TurnRecord, person: Person, state: str, **more: object) -> None:
        self._enforcer.audit.record(
            "turn",
            user=person.username,
            session=self._session.id,
            turn=turn.id,
            agent=self._session.record.agent,
            origin=turn.origin,
            state=state,
            **more,
        )
