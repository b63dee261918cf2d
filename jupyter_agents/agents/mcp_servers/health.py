"""How an agent's MCP servers are doing, in one vocabulary for every program."""

import re
from typing import Annotated, Literal

from msgspec import Struct

from ...core.schema import doc
from ..definitions import Definition

# `unknown`: the program was given the server, and does not report on it.
State = Literal["starting", "connected", "failed", "disabled", "unknown"]

_HEALTHY: tuple[State, ...] = ("starting", "connected", "disabled")
_LONGEST = 400
# Codex wraps a cause in the names of its own types, and then says it twice.
_WRAPPING = re.compile(
    r"MCP client for `.*?` failed to start: |MCP startup failed: "
    r"|handshaking with MCP server failed: |Send message error Transport \[\S*\] error: "
    r"|, when send initialize request.*",
    re.DOTALL,
)
_NO_PROGRAM = re.compile(r"No such file or directory|Executable not found|ENOENT")
_GONE = re.compile(r"connection closed|broken pipe", re.IGNORECASE)


class McpStatus(Struct):
    name: str
    state: Annotated[State, doc("`unknown` where the program does not report")]
    error: Annotated[str | None, doc("The cause and the fix")] = None
    note: Annotated[str | None, doc("What we found out ourselves about an `unknown` one")] = None


def status(name: str, state: str, cause: str | None, definition: Definition) -> McpStatus:
    """A state that we have no word for, such as a wait for a sign-in, is a failure."""
    for known in _HEALTHY:
        if state == known:
            return McpStatus(name, known)
    server = definition.mcp_servers.get(name)
    cause = cause or ("It wants a sign-in" if "auth" in state else "It did not start")
    cause = _WRAPPING.sub("", cause[:10_000]).strip()[:_LONGEST].rstrip(".") + "."
    if server is None:  # The server is from the program's own settings.
        return McpStatus(name, "failed", cause)
    if server.command is None:
        cause += " Check its `url` and `headers`, and that it is up."
    elif _NO_PROGRAM.search(cause):
        cause = f"The program `{server.command[0]}` was not found. Install it, or give its path."
    elif _GONE.search(cause):
        cause = "It exited without answering. Run its `command` in a terminal to see why."
    return McpStatus(name, "failed", cause)
