"""Waits for a new runtime's MCP servers, so that the first prompt has their tools."""

import asyncio
import contextlib

from ...agents.drivers.base import Driver
from ...agents.events import Notice
from ...agents.mcp_servers import own_tools
from ...agents.mcp_servers.health import McpStatus

PATIENCE = 45
_PACE = 0.05


async def connect(driver: Driver) -> None:
    """A server that fails, or takes too long, is named, and the agent goes on without it."""
    names, progress = driver.launch.definition.mcp_servers, driver.launch.progress
    if not names:
        return
    progress.step("mcp")
    known: dict[str, McpStatus] = {}
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE):
            while True:
                for status in await driver.mcp_servers():
                    if status.name in names and status != known.get(status.name):
                        known[status.name] = status
                        progress.log(_line(status, status.name in driver.withheld))
                if all(status.state != "starting" for status in known.values()):
                    break
                await driver.while_alive(asyncio.sleep(_PACE))
    for name, status in known.items():
        if name != own_tools.SERVER and status.state in ("failed", "starting"):
            cause = status.error or f"It has not answered in {PATIENCE} seconds."
            text = f"The agent goes on without the MCP server `{name}`. {cause}"
            driver.host.emit(Notice("warning", text))


def _line(status: McpStatus, withheld: bool) -> str:
    if withheld:
        return f"{status.name}: not handed over. {status.error}\n"
    if status.state == "unknown":  # A process that it has yet to start is no news.
        return f"{status.name}: handed over.\n"
    return f"{status.name}: {status.state}. {status.error or ''}".strip() + "\n"
