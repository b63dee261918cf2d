"""An MCP server whose one tool, `book`, asks for a form and answers with what it got."""

import json
import sys

ROOMS = [{"const": "b1", "title": "Basement"}, {"const": "t2", "title": "Tower"}]
FIELDS = {
    "hours": {"type": "integer", "maximum": 8},
    "room": {"type": "string", "oneOf": ROOMS},
    "note": {"type": "string"},
}
FORM = {"type": "object", "properties": FIELDS, "required": ["hours", "room"]}


def send(id, **message):
    print(json.dumps({"jsonrpc": "2.0", "id": id, **message}), flush=True)


for line in sys.stdin:
    match json.loads(line):
        case {"id": id, "method": "initialize", "params": {"protocolVersion": version}}:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "lab", "version": "1"}}
            send(id, result={"protocolVersion": version, **about})
        case {"id": id, "method": "tools/list"}:
            send(id, result={"tools": [{"name": "book", "inputSchema": {"type": "object"}}]})
        case {"id": id, "method": "tools/call"}:
            form = {"message": "Book the microscope", "requestedSchema": FORM}
            send(json.dumps(id), method="elicitation/create", params=form)
        case {"id": id, "method": _}:
            send(id, error={"code": -32601, "message": "Unknown"})
        case {"id": id, "result": result}:
            send(json.loads(id), result={"content": [{"type": "text", "text": json.dumps(result)}]})
