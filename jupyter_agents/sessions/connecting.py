"""Waits for a new runtime's MCP servers, so that the first prompt has their tools."""

import asyncio
import contextlib

from ..agents import own_tools
from ..agents.drivers.base import Driver
from ..agents.events import Notice
from ..agents.mcp import McpStatus

PATIENCE = 45
_PACE = 0.05


async def connect(driver: Driver) -> None:
    """One that fails, or takes too long, is named, and the agent goes on without it."""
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
                        state = "handed over" if status.state == "unknown" else status.state
                        progress.log(f"{status.name}: {state}. {status.error or ''}".strip() + "\n")
                if all(status.state != "starting" for status in known.values()):
                    break
                await driver.while_alive(asyncio.sleep(_PACE))
    for name, status in known.items():
        if name != own_tools.SERVER and status.state in ("failed", "starting"):
            cause = status.error or f"It has not answered in {PATIENCE} seconds."
            text = f"The agent goes on without the MCP server `{name}`. {cause}"
            driver.host.emit(Notice("warning", text))
