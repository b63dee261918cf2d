"""What can be known of an MCP server when the agent that was given it reports nothing.

An address is asked directly. A program is never started a second time, since it may hold a port
or open a sign-in, so we only look for it on the disk and among the agent's processes.
"""

import asyncio
import contextlib
import json
import os
import shutil
from typing import Any
from urllib.parse import urlsplit

from ...core.version import __version__
from .. import environments
from ..definitions import McpServer
from ..environments import kernels
from ..launch import Launch
from ..processes.tree import ProcessTree
from . import health, own_tools
from .health import McpStatus

PATIENCE = 4
_HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "jupyter-agents", "version": __version__},
    },
}
_REPLIES = ("application/json", "text/event-stream")


async def examine(launch: Launch, tree: ProcessTree | None, name: str) -> McpStatus:
    server = launch.definition.mcp_servers[name]
    only_inside = server.url and urlsplit(server.url).hostname == launch.place.host_name
    if name == own_tools.SERVER or only_inside:
        return McpStatus(name, "unknown")
    if server.command:
        state, said = await asyncio.to_thread(_look_for, server, launch, tree)
    else:
        try:
            state, said = await asyncio.wait_for(asyncio.to_thread(_ask, server), PATIENCE)
        except TimeoutError:
            state, said = "unknown", f"It did not answer our own request in {PATIENCE} seconds."
    if state == "failed":
        return health.status(name, state, said, launch.definition)
    return McpStatus(name, "unknown", note=said)


def _look_for(server: McpServer, launch: Launch, tree: ProcessTree | None) -> tuple[str, str]:
    program, *arguments = server.command or [""]
    for words in tree.commands() if tree else ():
        split = len(words) - len(arguments)  # A script's process begins with its interpreter.
        started = map(os.path.basename, words[: max(split, 0)])
        if words[split:] == arguments and os.path.basename(program) in started:
            return "unknown", "Its process is running."
    place = launch.definition.environment
    if not environments.get(place).own_programs:
        path = server.env.get("PATH") or kernels.search_path(place, launch.env)["PATH"]
        if not shutil.which(launch.cwd / program if "/" in program else program, path=path):
            return "failed", "ENOENT"
    return "unknown", "No process has its command: it may be yet to start, or have exited."


def _ask(server: McpServer) -> tuple[str, str]:
    import http.client
    import urllib.request

    # With no handler for errors, every reply comes back, and no redirect takes the headers along.
    opener = urllib.request.OpenerDirector()
    for kind in ("Proxy", "HTTP", "HTTPS"):
        opener.add_handler(getattr(urllib.request, f"{kind}Handler")())

    def send(method: str, body: bytes | None, more: dict[str, str]) -> Any:
        headers = {"User-Agent": f"jupyter-agents/{__version__}", **more, **server.headers}
        request = urllib.request.Request(server.url or "", body, headers, method=method)
        with opener.open(request, timeout=PATIENCE + 1) as reply:
            return reply

    kinds = {"Content-Type": _REPLIES[0], "Accept": ", ".join(_REPLIES)}
    try:
        reply = send("POST", json.dumps(_HELLO).encode(), kinds)
    except (ValueError, http.client.InvalidURL):
        return "unknown", "We cannot ask it ourselves, with this `url` and `headers`."
    except (OSError, http.client.HTTPException) as error:
        return "failed", f"We could not reach it: {getattr(error, 'reason', error)}"
    if opened := reply.headers.get("Mcp-Session-Id"):
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
            send("DELETE", None, {"Mcp-Session-Id": opened})
    answered = f"It answered our own request with HTTP {reply.status}"
    if reply.status == 200 and reply.headers.get_content_type() in _REPLIES:
        return "unknown", "It answered our own request."
    if reply.status in (401, 403) and not server.headers:
        return "unknown", "It wants a sign-in, which the agent may have."
    if reply.status in (200, 401, 403, 404) or reply.status >= 500:
        return "failed", f"{answered}, and not as an MCP server that is ready"
    return "unknown", f"{answered}."  # The agent may follow a redirect, or speak another version.
