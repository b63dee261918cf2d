"""Points an agent at the server's own machine, from a place whose loopback is another."""

from urllib.parse import urlsplit

from msgspec.structs import replace

from .. import variables
from ..launch import Launch

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def reachable(launch: Launch) -> Launch:
    """The launch, with the local addresses of its model and its MCP servers as it must use them."""
    if (name := launch.place.host_name) is None:
        return launch
    definition, provider = launch.definition, launch.definition.provider
    servers = {
        key: replace(server, url=_moved(server.url, name))
        for key, server in definition.mcp_servers.items()
    }
    if provider:
        provider = replace(provider, base_url=_moved(provider.base_url, name))
    definition = replace(definition, mcp_servers=servers, provider=provider)
    return replace(launch, definition=definition, env=variables.unproxied(launch.env, name))


def _moved(url: str | None, name: str) -> str | None:
    parts = urlsplit(url or "")
    if parts.hostname not in _LOOPBACK:
        return url
    login, at, _ = parts.netloc.rpartition("@")
    port = f":{parts.port}" if parts.port else ""
    return parts._replace(netloc=f"{login}{at}{name}{port}").geturl()
