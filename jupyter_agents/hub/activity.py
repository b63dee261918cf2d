"""Tells the Hub, and so its idle culler, that agents are at work."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from ..agents import policy
from ..core.errors import Refusal
from ..sessions.manager import Sessions

HOURS_TO_ANSWER = 16  # from one evening until the next morning


async def report(get: Callable[[], Awaitable[Sessions]], times: dict[str, datetime]) -> None:
    """`times` is Jupyter's `last_activity_times`, whose latest the server sends to the Hub."""
    sent_every = float(os.environ.get("JUPYTERHUB_ACTIVITY_INTERVAL") or 0) or 300
    sessions = await get()
    while True:
        if await is_in_use(sessions):
            times["agents"] = datetime.now(UTC)
        await asyncio.sleep(min(sent_every / 2, 15))


async def is_in_use(sessions: Sessions) -> bool:
    """A background job, such as a training run, is work.

    A question counts only for a while, and only if it is a scheduled run's or someone was notified.
    """
    if sessions.busy or sessions.schedules.due_soon:
        return True
    hours = policy.current().hours_to_answer
    for session in sessions.all():
        if session.requests.expects_answer(3600 * (HOURS_TO_ANSWER if hours is None else hours)):
            return True
        with contextlib.suppress(Refusal):
            if session.driver and session.state == "idle" and await session.driver.jobs():
                return True
    return False
