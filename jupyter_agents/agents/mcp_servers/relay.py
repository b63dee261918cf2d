"""Carries MCP messages between its standard streams and our own tools' route.

An agent runs this file as a program. To start at once, it imports nothing of ours.
"""

import json
import os
import sys
import threading
import urllib.request

_INTERNAL_ERROR = -32603
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_writing = threading.Lock()


def _say(line: bytes) -> None:
    with _writing:
        sys.stdout.buffer.write(line.strip() + b"\n")
        sys.stdout.buffer.flush()


def _carry(message: bytes) -> None:
    headers = {"Authorization": os.environ["MCP_AUTHORIZATION"], "Content-Type": "application/json"}
    try:
        with _direct.open(urllib.request.Request(os.environ["MCP_URL"], message, headers)) as reply:
            for line in reply:
                if (line := line.removeprefix(b"data: ")).startswith(b"{"):
                    _say(line)
    except OSError as failure:
        if (id := json.loads(message).get("id")) is not None:
            error = {"code": _INTERNAL_ERROR, "message": f"The tools did not answer: {failure}"}
            _say(json.dumps({"jsonrpc": "2.0", "id": id, "error": error}).encode())


if __name__ == "__main__":
    for received in sys.stdin.buffer:
        threading.Thread(target=_carry, args=(received,), daemon=True).start()
