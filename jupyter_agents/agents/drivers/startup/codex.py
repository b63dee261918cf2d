"""How Codex is started, in a chat or a terminal."""

import json
from typing import Any

from ...credentials.accounts import runs_on_stored
from ...credentials.codex import STORE, Codex
from ...definitions import Definition
from ...launch import Launch
from ...mcp_servers import own_tools
from ...processes.json_lines import Json
from ...trust.codex import surveyed_folders
from . import providers


def flags(launch: Launch) -> Json:
    """This reads the disk."""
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
    if own_tools.SERVER in definition.mcp_servers:
        flags |= _tools_outside_scripts(Codex().settings(launch.env))
    if launch.trust != "unneeded":
        level = {"trust_level": "trusted" if launch.trust == "trusted" else "untrusted"}
        flags["projects"] = {str(folder): level for folder in surveyed_folders(launch)}
    if definition.provider:
        flags |= providers.codex_flags(definition.provider)
    if runs_on_stored(definition, launch.env):
        flags[STORE] = "file"
    return flags


def _tools_outside_scripts(settings: Json) -> Json:
    """A script returns to the model after 30 seconds, which must then poll, at a cost each time.

    Called directly, our tools can wait for an approval or a long cell for any length of time.
    """
    features, key = settings.get("features"), "direct_only_tool_namespaces"
    own = features.get("code_mode", {}) if isinstance(features, dict) else {}
    own = own if isinstance(own, dict) else {"enabled": own}
    others = own[key] if isinstance(own.get(key), list) else []
    return {"features.code_mode": {**own, key: [*others, f"mcp__{own_tools.SERVER}"]}}


def instructions(launch: Launch, settings: Json | None = None) -> str | None:
    """Ours follow those in Codex's own `settings`, which they would otherwise replace."""
    own = (settings or Codex().settings(launch.env)).get("developer_instructions")
    ours = own_tools.with_outbox(launch.definition.instructions, launch.outbox)
    return "\n\n".join(part for part in (own, ours) if part and isinstance(part, str)) or None


def arguments(config: Json) -> list[str]:
    return [f"--config={key}={_toml(value)}" for key, value in config.items() if value is not None]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)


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
