"""The revisions of MCP that we speak, and what the newest asks of every request and result.

The older ones agree on a revision in `initialize`. Since 2026-07-28 there is no handshake: each
request names its revision in `_meta`, and repeats its revision, method and tool in headers.
"""

import base64
import contextlib
import re
from collections.abc import Mapping
from typing import Any

from ..core.version import __version__

Json = dict[str, Any]

NEWEST = "2026-07-28"
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26")
SUPPORTED = (NEWEST, *WITH_HANDSHAKE)
SERVER_INFO = {"name": "jupyter-agents", "version": __version__}
METHOD_NOT_FOUND, INVALID_PARAMS, HEADER_MISMATCH, UNSUPPORTED = -32601, -32602, -32020, -32022

_METHODS = ("server/discover", "tools/list", "tools/call")
_REVISION = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"


class Rejected(Exception):
    """A request that breaks the newest revision's rules, with the HTTP status that it gets."""

    def __init__(self, code: int, message: str, **data: object) -> None:
        self.status = 404 if code == METHOD_NOT_FOUND else 400
        self.error = {"code": code, "message": message, **({"data": data} if data else {})}


def is_newest(method: str, params: Json, headers: Mapping[str, str]) -> bool:
    """Whether the request follows the newest revision. Raises `Rejected` if it tries and fails."""
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    in_header = headers.get("MCP-Protocol-Version")
    revision = meta.get(_REVISION, in_header)
    if method == "initialize" or (revision in (None, *WITH_HANDSHAKE) and in_header != NEWEST):
        return False
    if not (isinstance(meta.get(_REVISION), str) and isinstance(meta.get(_CAPABILITIES), dict)):
        raise Rejected(INVALID_PARAMS, f"`_meta` needs {_REVISION} and {_CAPABILITIES}.")
    repeated = {"MCP-Protocol-Version": revision, "Mcp-Method": method}
    if method == "tools/call":
        repeated["Mcp-Name"] = params.get("name")
    for name, value in repeated.items():
        if _decoded(headers.get(name)) != value:
            raise Rejected(HEADER_MISMATCH, f"The header {name} does not match the body.")
    if revision != NEWEST:
        text = "Unsupported protocol version"
        raise Rejected(UNSUPPORTED, text, supported=SUPPORTED, requested=revision)
    if method not in _METHODS:
        raise Rejected(METHOD_NOT_FOUND, "Method not found")
    return True


def completed(method: str, result: Json) -> Json:
    """Add the newest revision's fields. What we offer is one session's, and may change."""
    caching = {} if method == "tools/call" else {"ttlMs": 0, "cacheScope": "private"}
    meta = {"io.modelcontextprotocol/serverInfo": SERVER_INFO}
    return {**result, **caching, "resultType": "complete", "_meta": meta}


def _decoded(header: str | None) -> str | None:
    if wrapped := re.fullmatch(r"=\?base64\?(.*)\?=", header or ""):
        with contextlib.suppress(ValueError):
            return base64.b64decode(wrapped[1], validate=True).decode()
    return header
