"""What a program's hooks run, to tell the server how its turn is going.

This file is run as a script: `python -I -S hook.py PIPE NEWS [JSON]`. Without the last argument
the JSON comes on standard input. Only ids and paths are passed on, never a prompt.
"""

import contextlib
import json
import os
import sys


def _tell(pipe: str, news: str, given: str) -> None:
    told = json.loads(given)
    tool = told.get("tool_input") or {}
    message = {
        "news": news,
        "conversation": told.get("session_id") or told.get("thread-id"),
        "path": tool.get("file_path") or tool.get("notebook_path"),
    }
    os.write(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), json.dumps(message).encode() + b"\n")


if __name__ == "__main__":
    with contextlib.suppress(OSError, ValueError, AttributeError):  # Never hold the agent up.
        _tell(sys.argv[1], sys.argv[2], sys.argv[3] if sys.argv[3:] else sys.stdin.read())
