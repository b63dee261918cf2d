"""Routes for how a session's agent started, and how its MCP servers are doing."""

import asyncio

import msgspec

from ..agents import policy
from ..agents.drivers.base import AgentError
from ..core.errors import Conflict, Refusal
from .base import Handler, route
from .sessions import Nothing, SessionHandler

PATIENCE = 20


class Launch(Handler):
    _track_activity = False

    @route("read")
    async def get(self, id: str) -> None:
        timeline = (await self.session(id)).launcher.timeline
        self.reply({"steps": timeline.steps() if timeline else []})


class Warm(SessionHandler):
    @route("execute")
    async def post(self, id: str) -> None:
        session = await self.session(id)
        self.body(Nothing)
        record = session.record
        try:
            (await self.service.enforcer.today(self.person)).check()
            policy.current().check_agent(record.agent)
        except Refusal:  # Typing must not leave a failed launch. Sending says why.
            return await self.reply_with(session)
        held = session.queue.turns or record.taken_over or record.archived
        if session.state == "stopped" and not held and not record.capabilities.terminal:
            session.billing.asker = self.person
            session.wake()
        return await self.reply_with(session)


class McpServers(Handler):
    _track_activity = False

    @route("read")
    async def get(self, id: str) -> None:
        session = await self.session(id)
        try:
            async with asyncio.timeout(PATIENCE):
                servers = await session.driver.mcp_servers() if session.driver else []
        except AgentError:
            servers = []
        except TimeoutError:
            raise Conflict(f"{session.record.agent_title} does not answer. Restart it.") from None
        self.reply({"servers": session.transcript.mask.within(msgspec.to_builtins(servers))})


ROUTES = [
    ("sessions/{}/launch", Launch),
    ("sessions/{}/warm", Warm),
    ("sessions/{}/mcp-servers", McpServers),
]
