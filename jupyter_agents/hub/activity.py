"""Tells the Hub, and so its idle culler, that agents are at work."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime


async def report(at_work: Callable[[], Awaitable[bool]], times: dict[str, datetime]) -> None:
    """`times` is Jupyter's `last_activity_times`, whose latest the server sends to the Hub."""
    sent_every = float(os.environ.get("JUPYTERHUB_ACTIVITY_INTERVAL") or 0) or 300
    while True:
        if await at_work():
            times["agents"] = datetime.now(UTC)
        await asyncio.sleep(min(sent_every / 2, 15))
