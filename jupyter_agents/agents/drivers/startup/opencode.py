"""OpenCode's settings, for its chat and its terminal alike. It takes them from a variable."""

import json
from pathlib import Path

from ... import variables
from ...definitions import Definition, Permissions
from ...launch import Launch
from ...processes.json_lines import Json
from ..base import AgentError

_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_PROVIDER = "jupyter-agents"
_RULES = Path(__file__).with_name("opencode_rules.js")
# Before it loads any plugin, OpenCode waits for a package that ours do not need. With no network,
# npm's patience would outlast the launch. `opencode_rules.js` keeps these away from commands.
_IMPATIENT = {"npm_config_fetch_retries": "0", "npm_config_fetch_timeout": "15000"}
_NEEDS_PLUGINS = (
    "OpenCode needs a plugin of ours to keep both the permission mode and your own deny rules. "
    "Remove `--pure` from its command, and `OPENCODE_PURE` from its variables."
)

# Left to itself, OpenCode allows everything.
_PERMISSIONS: dict[Permissions, Json] = {
    "read-only": {"edit": "deny", "bash": "deny", "webfetch": "ask"},
    "ask": {"edit": "ask", "bash": "ask", "webfetch": "ask"},
    "edit": {"edit": "allow", "bash": "ask", "webfetch": "ask"},
    "auto": {"edit": "allow", "bash": "allow", "webfetch": "allow", "external_directory": "allow"},
}


def model(launch: Launch, name: str | None) -> str | None:
    """OpenCode names a model with its provider."""
    if name and launch.definition.provider and not name.startswith(f"{_PROVIDER}/"):
        return f"{_PROVIDER}/{name}"
    return name


def plain_model(name: str) -> str:
    return name.removeprefix(f"{_PROVIDER}/")


def environment(launch: Launch, mode: Permissions, plugin: Path, config: Json) -> dict[str, str]:
    """The launch's variables, with `config` and the provider added to any settings in them."""
    definition = launch.definition
    chosen = model(launch, launch.settings.model or definition.model)
    if "--pure" in launch.command or launch.env.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        raise AgentError(_NEEDS_PLUGINS)
    # `opencode_rules.js` lifts these. Should it not load, nothing that a person denied is allowed.
    rules: Json = {f"{tool}**": "deny" for tool in _PERMISSIONS[mode]}
    rules |= {"task**": "deny"} if definition.driver == "acp" else {}
    if lent := [folder for folder in (launch.attachments, launch.outbox) if folder]:
        rules["external_directory*"] = {f"{folder}/**": "allow" for folder in lent}
    config = {**config, "permission": rules, "plugin": [plugin.as_uri(), _RULES.as_uri()]}
    if provider := definition.provider:
        if provider.service != "gateway":
            raise AgentError(variables.NO_CLOUD)
        chosen = chosen or f"{_PROVIDER}/default"
        key = variables.provider_key(definition, launch.env)
        ours = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": provider.base_url, "apiKey": key},
            "models": {chosen.partition("/")[2]: {}},
        }
        config = {**config, "provider": {_PROVIDER: ours}}
    try:
        settings: Json = {**json.loads(launch.env.get(_VARIABLE) or "{}")}
        for name, value in config.items():
            known = settings.get(name, type(value)())
            if isinstance(value, list):
                settings[name] = known + value
            else:
                settings[name] = {**({"*": known} if isinstance(known, str) else known), **value}
    except (ValueError, TypeError) as error:
        raise AgentError(f"The variable `{_VARIABLE}` is not OpenCode's JSON: {error}.") from None
    env = {**launch.env, _VARIABLE: json.dumps(settings | ({"model": chosen} if chosen else {}))}
    env["JUPYTER_AGENTS_RULES"] = json.dumps(_PERMISSIONS[mode])
    unset = _IMPATIENT.keys() - map(str.lower, env)
    return (
        env | {name: _IMPATIENT[name] for name in unset} | {"JUPYTER_AGENTS_NPM": " ".join(unset)}
    )


def mcp_servers(definition: Definition) -> Json:
    return {
        name: {"type": "local", "command": server.command, "environment": server.env}
        if server.command
        else {"type": "remote", "url": server.url, "headers": server.headers, "oauth": False}
        for name, server in definition.mcp_servers.items()
    }
