"""A small MCP server on its standard streams. Its arguments are the names of its tools.

A tool named `ask` asks the person for a year, and returns the answer that it got.
"""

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


def elicit():
    schema = {"type": "object", "properties": {"year": {"type": "integer"}}, "required": ["year"]}
    params = {"message": "Which papers?", "requestedSchema": schema}
    request = {"jsonrpc": "2.0", "id": "ask", "method": "elicitation/create", "params": params}
    print(json.dumps(request), flush=True)
    reply = next(reply for reply in map(json.loads, sys.stdin) if reply.get("id") == "ask")
    return {"content": [{"type": "text", "text": json.dumps(reply.get("result"))}]}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            reply = answer(message, sys.argv[1:])
            if message["method"] == "tools/call" and message["params"]["name"] == "ask":
                reply["result"] = elicit()
            print(json.dumps(reply), flush=True)
