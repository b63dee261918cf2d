"""Tells the Hub, and so its idle culler, that agents are at work."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from ..core.errors import Refusal
from ..sessions.manager import Sessions


async def report(get: Callable[[], Awaitable[Sessions]], times: dict[str, datetime]) -> None:
    """`times` is Jupyter's `last_activity_times`, whose latest the server sends to the Hub."""
    sent_every = float(os.environ.get("JUPYTERHUB_ACTIVITY_INTERVAL") or 0) or 300
    sessions = await get()
    while True:
        if await _at_work(sessions):
            times["agents"] = datetime.now(UTC)
        await asyncio.sleep(min(sent_every / 2, 15))


async def _at_work(sessions: Sessions) -> bool:
    """A background job, such as a training run, is work. Waiting for an answer is not."""
    if sessions.busy or sessions.schedules.due_soon:
        return True
    for session in sessions.all():
        with contextlib.suppress(Refusal):
            if session.driver and session.state == "idle" and await session.driver.jobs():
                return True
    return False
