"""How Claude Code is started."""

import json
from typing import TYPE_CHECKING

from ...definitions import Permissions
from ...launch import Launch, Settings
from ...mcp_servers import own_tools
from ...processes.json_lines import Json
from . import providers

if TYPE_CHECKING:  # The SDK is optional, and terminals must work without it.
    from claude_agent_sdk import PermissionMode

# In `read-only` mode the driver refuses whatever `default` would ask about.
MODES: dict[Permissions, "PermissionMode"] = {
    "read-only": "default",
    "ask": "default",
    "edit": "acceptEdits",
    "auto": "bypassPermissions",
}

# In planning, Claude Code would otherwise let a model judge what may run, in our place.
PLANNING = {"useAutoModeDuringPlan": False}


def mode(settings: Settings) -> "PermissionMode":
    return "plan" if settings.planning else MODES[settings.permissions]


def arguments(launch: Launch, conversation: str, as_root: bool) -> list[str]:
    definition = launch.definition
    flags = [
        "--output-format=stream-json",
        "--input-format=stream-json",
        "--verbose",
        "--include-partial-messages",
        "--permission-prompt-tool=stdio",
        "--permission-mode=default",
    ]
    # This only lets a later turn choose `auto`. As root, Claude Code refuses to start with it.
    if not as_root or launch.settings.permissions == "auto":
        flags.append("--allow-dangerously-skip-permissions")
    if conversation != launch.conversation:
        flags.append(f"--session-id={conversation}")
    if launch.fork and launch.until:
        flags.append(f"--resume-session-at={launch.until}")
    if definition.model:
        flags.append(f"--model={definition.model}")
    # Not for a terminal, where Claude Code would open with a question about each folder.
    flags += [f"--add-dir={folder}" for folder in (launch.attachments, launch.outbox) if folder]
    return flags + common_arguments(launch)


def common_arguments(launch: Launch) -> list[str]:
    """The arguments for a chat and a terminal alike."""
    definition, flags = launch.definition, []
    if launch.trust == "refused":
        flags.append("--setting-sources=user")
    if launch.conversation:
        flags.append(f"--resume={launch.conversation}")
    if launch.fork:
        flags.append("--fork-session")
    if definition.instructions:
        flags.append(f"--append-system-prompt={definition.instructions}")
    if servers := _mcp(launch)[0]:
        flags.append(f"--mcp-config={json.dumps({'mcpServers': servers})}")
    return flags


def environment(launch: Launch) -> dict[str, str]:
    env = {
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",  # These tools make the plan.
        **launch.env,
        "CLAUDE_CODE_ENTRYPOINT": "sdk-py",
    }
    return providers.claude_environment(launch, env) | _mcp(launch)[1]


def _mcp(launch: Launch) -> tuple[Json, dict[str, str]]:
    """The MCP servers, and the variables that they refer to: arguments show in `ps`."""
    hidden: dict[str, str] = {}

    def refer(values: dict[str, str]) -> dict[str, str]:
        names = {key: f"JUPYTER_AGENTS_MCP_{len(hidden) + n}" for n, key in enumerate(values)}
        hidden.update({names[key]: value for key, value in values.items()})
        return {key: f"${{{name}}}" for key, name in names.items()}

    servers: Json = {}
    for name, server in launch.definition.mcp_servers.items():
        if command := server.command:
            servers[name] = {"command": command[0], "args": command[1:], "env": refer(server.env)}
        else:
            address = {"url": server.url or ""}
            if name != own_tools.SERVER:  # Some services put the key in the address.
                address = refer(address)
            servers[name] = {"type": "http", **address, "headers": refer(server.headers)}
    if own := servers.get(own_tools.SERVER):
        own |= {"alwaysLoad": True, "timeout": own_tools.PATIENCE * 1000}
    return servers, hidden
