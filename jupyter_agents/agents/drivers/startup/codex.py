"""How Codex is started, in a chat or a terminal."""

from ...credentials.accounts import runs_on_stored
from ...credentials.codex import STORE
from ...definitions import Definition
from ...launch import Launch
from ...mcp_servers import own_tools
from ...processes.json_lines import Json
from . import providers


def flags(launch: Launch) -> Json:
    definition = launch.definition
    flags: Json = {
        # A login shell resets PATH, and so loses the project's Python.
        "allow_login_shell": False,
        # With this on, an unreachable provider is retried for ever.
        "features.unbounded_connection_retries": False,
        "tools.update_plan.enabled": True,
        "features.default_mode_request_user_input": True,
        "suppress_unstable_features_warning": True,  # of the line above, which is our choice
    }
    if definition.provider:
        flags |= providers.codex_flags(definition.provider)
    if runs_on_stored(definition, launch.env):
        flags[STORE] = "file"
    return flags


def mcp_servers(definition: Definition) -> Json:
    servers = {}
    for name, server in definition.mcp_servers.items():
        config: Json = {"url": server.url, "http_headers": server.headers}
        if server.command:
            config = {"command": server.command[0], "args": server.command[1:], "env": server.env}
        if definition.permissions == "auto" or name == own_tools.SERVER:
            config["default_tools_approval_mode"] = "approve"
        if name == own_tools.SERVER:
            config["tool_timeout_sec"] = own_tools.PATIENCE
        servers[name] = {**config, "required": True}  # Otherwise a slow one is missed.
    return servers
