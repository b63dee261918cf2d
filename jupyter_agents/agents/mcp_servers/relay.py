"""Carries MCP messages between its standard streams and our own tools' route.

An agent runs this file as a program. To start at once, it imports nothing of ours.
"""

import base64
import json
import os
import sys
import threading
import urllib.error
import urllib.request
from typing import Any

_INTERNAL_ERROR = -32603
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_writing = threading.Lock()


def _say(line: bytes) -> None:
    with _writing:
        sys.stdout.buffer.write(line.strip() + b"\n")
        sys.stdout.buffer.flush()


def _headers(message: dict[str, Any]) -> dict[str, str]:
    """A request that names its revision must repeat parts of itself in headers."""
    headers = {"Authorization": os.environ["MCP_AUTHORIZATION"], "Content-Type": "application/json"}
    match message:
        case {
            "method": str(method),
            "params": {
                "_meta": {"io.modelcontextprotocol/protocolVersion": str(revision)}
            } as given,
        }:
            headers |= {"MCP-Protocol-Version": revision, "Mcp-Method": method}
            if isinstance(name := given.get("name"), str):  # A model may make up any name.
                encoded = base64.b64encode(name.encode(errors="replace")).decode()
                headers["Mcp-Name"] = f"=?base64?{encoded}?="
    return headers


def _carry(sent: bytes) -> None:
    message = json.loads(sent)
    request = urllib.request.Request(os.environ["MCP_URL"], sent, _headers(message))
    try:
        with _direct.open(request) as reply:
            for line in reply:
                if (line := line.removeprefix(b"data: ")).startswith(b"{"):
                    _say(line)
    except (OSError, ValueError) as failure:
        said = failure.read() if isinstance(failure, urllib.error.HTTPError) else b""
        if said.startswith(b'{"jsonrpc"'):
            _say(said)
        elif (id := message.get("id")) is not None:
            error = {"code": _INTERNAL_ERROR, "message": f"The tools did not answer: {failure}"}
            _say(json.dumps({"jsonrpc": "2.0", "id": id, "error": error}).encode())


if __name__ == "__main__":
    for received in sys.stdin.buffer:
        threading.Thread(target=_carry, args=(received,), daemon=True).start()
