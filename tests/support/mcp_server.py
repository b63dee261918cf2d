"""A small MCP server on its standard streams. Its arguments are the names of its tools."""

import json
import sys


def answer(message, tools):
    """The reply to one request."""
    params = message.get("params") or {}
    results = {
        "initialize": {
            "protocolVersion": params.get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "papers", "version": "1"},
        },
        "tools/list": {"tools": [{"name": t, "inputSchema": {"type": "object"}} for t in tools]},
        "tools/call": {"content": [{"type": "text", "text": f"{params.get('name')} was here"}]},
    }
    if message["method"] in results:
        return {"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}
    return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "Unknown"}}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            print(json.dumps(answer(message, sys.argv[1:])), flush=True)
