"""Routes for how a session's agent started, and how its MCP servers are doing."""

import asyncio

import msgspec

from ...agents.drivers.base import AgentError
from ...agents.mcp_servers import own_tools
from ...agents.mcp_servers.health import McpStatus
from ...core.errors import Conflict
from ...sessions import warming
from ...sessions.runtime.launch_steps import LaunchReport
from ...sessions.session import Session
from ...sessions.views import SessionView
from ..base import Handler, Nothing, route
from .lifecycle import stored_view

PATIENCE = 20


class McpServerList(msgspec.Struct):
    """Empty while the session has no runtime."""

    servers: list[McpStatus]


class Launch(Handler, path="/sessions/{session}/launch"):
    keeps_server_alive = False

    @route("read")
    async def get(self, session: Session) -> LaunchReport:
        """The latest launch since the server started, with its whole logs."""
        steps = session.runtime.launcher.steps
        return LaunchReport(steps.whole() if steps else [])


class Warm(Handler, path="/sessions/{session}/warm"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """Start a stopped chat's agent ahead of a prompt.

        It does nothing where the launch would fail, or would do more, such as run a waiting prompt
        or a terminal's command, or stop another agent.
        """
        await warming.warm(await self.sessions(), session, self.person)
        return await stored_view(session)


class McpServers(Handler, path="/sessions/{session}/mcp-servers"):
    keeps_server_alive = False

    @route("read")
    async def get(self, session: Session) -> McpServerList:
        """The running agent's MCP servers, as its program reports them or as far as we can tell."""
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
        return McpServerList(session.transcript.mask.within(msgspec.to_builtins(servers)))
