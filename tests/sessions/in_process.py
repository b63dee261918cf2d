"""Drives the sessions of the `sessions` fixture."""

import msgspec

from jupyter_agents.sessions.views import turn_view
from tests.history.project import ADA, until


async def start(sessions):
    return await sessions.create("fake", ADA, "", None, None)


async def run(session, text):
    turn = await session.queue.add(text, ADA)
    await until(lambda: turn.state not in ("queued", "running"))
    await session.transcript.flush()
    return msgspec.to_builtins(await turn_view(session, turn))
