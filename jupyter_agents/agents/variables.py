"""The environment variables that an agent gets."""

import os
import re
import sys
from collections.abc import Mapping
from urllib.parse import urlsplit

from ..core.errors import Invalid
from ..core.secrets import names
from .definitions import Definition

_JUPYTERS_OWN = re.compile(r"JUPYTERHUB_.*|JPY_API_TOKEN|JUPYTER_(\w+_)?TOKEN(_FILE)?")
# A server that was started from inside an agent must not make its own agents think they are nested.
_AN_OUTER_AGENTS = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT")
NO_CLOUD = (
    "Only Codex and Claude Code take the `service` bedrock or vertex. "
    "For another program, set its own variables in [env]."
)


def for_agent(definition: Definition) -> dict[str, str]:
    """The server's variables, less Jupyter's tokens, with the server's Python on the PATH."""
    hub_token = os.environ.get("JUPYTERHUB_API_TOKEN")  # A start-up script may have copied this.
    env = {
        name: value
        for name, value in os.environ.items()
        if not _JUPYTERS_OWN.fullmatch(name)
        and name not in _AN_OUTER_AGENTS
        and not (hub_token and hub_token in value)
    }
    path = env.get("PATH", os.defpath).split(os.pathsep)
    if (scripts := os.path.dirname(sys.executable)) not in path:
        path.insert(0, scripts)
    return {**env, "PATH": os.pathsep.join(path), **definition.env}


def unproxied(env: Mapping[str, str], host: str) -> dict[str, str]:
    """Where a proxy is set, keep the requests to this host, and their tokens, away from it."""
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in env):
        return dict(env)
    hosts = env.get("no_proxy") or env.get("NO_PROXY")
    hosts = hosts if hosts == "*" else ",".join(filter(None, [hosts, host]))
    return {**env, "no_proxy": hosts, "NO_PROXY": hosts}


def provider_key(definition: Definition, env: Mapping[str, str]) -> str:
    """The key for `[provider]`. A local model needs none, but the programs insist on a value."""
    if definition.provider is None or not (name := definition.provider.api_key_env):
        return "none"
    if not env.get(name, "").strip():
        raise Invalid(
            f"{definition.title} takes its key from the variable `{name}`, which is not set. "
            "Set it, then restart the Jupyter server."
        )
    return env[name].strip()


def with_provider(definition: Definition, env: Mapping[str, str]) -> dict[str, str]:
    """For a program that we know nothing else about: `[provider]` in OpenAI's variables."""
    if definition.provider is None:
        return dict(env)
    if definition.provider.service != "gateway" or not definition.provider.base_url:
        raise Invalid(NO_CLOUD)
    address = dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), definition.provider.base_url)
    return {**env, **address, "OPENAI_API_KEY": provider_key(definition, env)}


def secrets(definition: Definition) -> set[str]:
    """The credentials that we know of, to be masked in what the agent prints."""
    named = definition.provider.api_key_env if definition.provider else None
    pairs = [*os.environ.items(), *definition.env.items()]
    pairs += _in_address(definition.provider.base_url if definition.provider else None)
    for server in definition.mcp_servers.values():
        pairs += [*server.env.items(), *_in_address(server.url)]
        for name, value in server.headers.items():
            is_login = name.lower() == "authorization"
            pairs.append(("TOKEN", value.rpartition(" ")[2]) if is_login else (name, value))
    return names.of_variables(pairs) | {value.strip() for name, value in pairs if name == named}


def _in_address(url: str | None) -> list[tuple[str, str]]:
    """An address's password and query, as written: errors quote the address."""
    parts = urlsplit(url or "")
    query = [pair.partition("=")[::2] for pair in parts.query.split("&")]
    return [("PASSWORD", parts.password or ""), *query] if url else []
