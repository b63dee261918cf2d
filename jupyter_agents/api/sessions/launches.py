"""Routes for how a session's agent started, and how its MCP servers are doing."""

import asyncio

import msgspec

from ...agents.drivers.base import AgentError
from ...agents.mcp_servers import own_tools
from ...agents.mcp_servers.health import McpStatus
from ...core.errors import Conflict
from ...sessions import warming
from ...sessions.runtime.launch_steps import LaunchReport
from ..base import Handler, route
from .lifecycle import Nothing, SessionHandler

PATIENCE = 20


class McpServerList(msgspec.Struct):
    """Empty while the session has no runtime."""

    servers: list[McpStatus]


class Launch(Handler):
    keeps_server_alive = False

    @route("read")
    async def get(self, id: str) -> None:
        steps = (await self.session(id)).runtime.launcher.steps
        self.reply(LaunchReport(steps.whole() if steps else []))


class Warm(SessionHandler):
    @route("execute")
    async def post(self, id: str) -> None:
        session = await self.session(id)
        self.body(Nothing)
        await warming.warm(await self.sessions(), session, self.person)
        await self.reply_with(session)


class McpServers(Handler):
    keeps_server_alive = False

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
        heard = self.service.tools is not None and self.service.tools.used_by(session)
        for server in servers:
            if heard and (server.name, server.state) == (own_tools.SERVER, "unknown"):
                server.state = "connected"
        self.reply(McpServerList(session.transcript.mask.within(msgspec.to_builtins(servers))))


ROUTES = [
    ("sessions/{}/launch", Launch),
    ("sessions/{}/warm", Warm),
    ("sessions/{}/mcp-servers", McpServers),
]
