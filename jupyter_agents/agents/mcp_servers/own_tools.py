"""What drivers know of the MCP server that we hand to every agent, which is in `tools/`.

That server applies the session's permission mode and puts its own calls in the transcript, so a
driver lets those calls through unasked and does not report them.
"""

import re
import sys
from pathlib import Path

from ..definitions import McpServer
from ..events import Notice

SERVER = "jupyter_agents"
PATIENCE = 7 * 24 * 3600  # seconds for one call, which may be waiting for an approval

# Agents join the server's name and the tool's in their own ways.
_CALL = re.compile(rf"(mcp__)?{SERVER}(__|[_./]|: )[a-z_]+|[a-z_]+ \({SERVER} MCP Server\)")


def is_call(name: str) -> bool:
    return _CALL.fullmatch(name) is not None


def over_stdio(server: McpServer, python: str | None = None) -> McpServer:
    """The same server, for an agent that cannot speak MCP over HTTP."""
    relay = str(Path(__file__).with_name("relay.py"))
    env = {"MCP_URL": server.url or "", "MCP_AUTHORIZATION": server.headers["Authorization"]}
    return McpServer([python or sys.executable, "-I", "-S", relay], env)


def delivery(outbox: str) -> str:
    """How to hand over results. History does not cover the outbox, so the project comes first."""
    return (
        "To hand people a chart, table or report, save it in the project, where its history is "
        f"kept, and show it in the chat with the publish_file tool of the {SERVER} MCP server. "
        "A project's figures and results belong in the project, not in the outbox. The outbox, "
        f"{outbox}, is outside the project, for one-off files that nobody will need again. What "
        "you write there shows in the chat by itself when your turn ends, so do not link to it."
    )


def with_outbox(instructions: str | None, outbox: Path | None) -> str | None:
    """For an agent that shows its model nothing of an MCP server until the model looks for it."""
    told = delivery("the folder $JUPYTER_AGENTS_OUTBOX") if outbox else None
    return "\n\n".join(filter(None, [instructions, told])) or None


def missing(cause: str) -> Notice:
    return Notice("warning", f"The agent has no notebook tools in this runtime. {cause}")
