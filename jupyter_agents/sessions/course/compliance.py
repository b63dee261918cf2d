"""Brings sessions that are already open into line with the policy as it is now."""

import asyncio
from typing import NamedTuple

from msgspec.structs import replace

from ...agents import environments, policy
from ...agents.definitions import Permissions
from ...agents.events import Notice
from ...core.errors import Forbidden, Refusal
from ..briefing import notes
from ..records import Context, SessionRecord, TurnRecord
from ..session import Session


class Launched(NamedTuple):
    """How a runtime came to be."""

    under: policy.Policy
    own_definition: bool


def objection(
    session: Session, launched: Launched | None, at_work_with: Permissions | None
) -> str | None:
    """Why the session's runtime may not go on."""
    rules, driver = policy.current(), session.driver
    try:
        if driver or session.runner.starting:
            rules.check_agent(session.record.agent)
        if driver is None or launched is None:
            return None
        # A runtime keeps what it was once allowed, such as every "Always allow".
        for settings in (driver.launch.settings, session.record.settings):
            rules.check_permissions(settings.permissions)
        rules.check_permissions(at_work_with or "read-only")
        if rules.environment != launched.under.environment:
            rules.check_environment(driver.launch.definition.environment)
        if launched.own_definition:
            rules.check_own_definitions()
    except Refusal as refusal:
        return str(refusal)
    earlier = launched.under
    if rules.provider != earlier.provider:
        return "This site has changed its provider."
    if rules.require_guard and not session.record.guarding.wanted:
        return "This site does not allow agents to run without the guard."
    if launched.own_definition and earlier.allowed_agents is None and rules.allowed_agents:
        return "This site has changed which definitions may be used."
    if driver.capabilities.terminal and rules.instructions != earlier.instructions:
        return "This site has changed its instructions, which a terminal takes only as it starts."
    return None


def conform(session: Session) -> None:
    """Lower the session's own choices to what is allowed."""
    rules, record = policy.current(), session.record
    if session.browser.running and not rules.browser:
        session.background(session.browser.close(), outlives=True)
    if (mode := rules.capped(record.settings.permissions)) != record.settings.permissions:
        record.settings = replace(record.settings, permissions=mode)
        text = f"This site lowered the permissions to “{policy.MODE_NAMES[mode]}”."
        session.transcript.append(Notice("info", text))
        session.save()


def move(record: SessionRecord) -> None:
    """Put a session that is about to start in the environment that the site requires."""
    rules, in_a_copy = policy.current(), environments.is_disposable(record.runs_in)
    if rules.environment is None:
        return
    placed = rules.placed(record.runs_in)
    if in_a_copy and not environments.is_disposable(placed):
        raise Forbidden(
            f"This site now runs every agent in `{placed}`, on the real project, and this session "
            "works on a private copy. Apply or discard the copy, and start a new session."
        )
    if record.environment or in_a_copy:
        record.environment = placed


def tell_instructions(context: Context, turn: TurnRecord) -> None:
    """A conversation keeps the instructions that it began with, so it is told of new ones."""
    now = policy.current().instructions
    if turn.prompt and context.instructions != now:
        context.instructions = now
        notes.add(context, notes.site_instructions(now))


async def enforce(sessions: list[Session]) -> None:
    stopping = {session: reason for session in sessions if (reason := session.gates.objection())}
    if limit := policy.current().max_runtimes:
        running = [session for session in sessions if session.driver and session not in stopping]
        running.sort(key=lambda session: (session.state != "idle", session.stored.last_active))
        for session in running[:-limit]:
            stopping[session] = f"This site allows {limit} at a time."
    for session in sessions:
        if session not in stopping:
            conform(session)
    await asyncio.gather(*(_stop(session, reason) for session, reason in stopping.items()))


async def _stop(session: Session, reason: str) -> None:
    session.writer.write(Notice("warning", f"{session.record.agent_title} was stopped. {reason}"))
    await session.stop()
    conform(session)
    if session.queue.next:
        session.wake()  # The queued prompts run under the new rules, or fail with the reason.
