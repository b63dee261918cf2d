"""Answers, from the command line, whether a session's folder is trusted."""

import contextlib
import sys
import time

from ..core.errors import Refusal
from . import common
from .server import Server

_POLL = 0.05


def see_through_launch(running: Server, session: str, trusted: bool | None) -> None:
    """Until the agent has started. `trusted` is the answer that an option gave, if any."""
    route, seen = f"sessions/{session}", set()
    while True:
        info = running.get(route)
        asked = [request for request in info["requests"] if request.get("folder")]
        if not asked and info["state"] != "starting":
            return
        for request in asked:
            if request["request"] in seen:
                continue
            seen.add(request["request"])
            shown = f"{request['title']} {request['detail']}\n\n{request['command']}\n"
            print(common.plain(shown), file=sys.stderr, flush=True)
            if trusted is None and not (sys.stdin.isatty() and sys.stderr.isatty()):
                link = f"{running.url}lab?agent-session={session}"
                print(f"Answer at {link}, or use --trust or --no-trust.", file=sys.stderr)
                continue
            option = "trust" if (_ask() if trusted is None else trusted) else "refuse"
            with contextlib.suppress(Refusal):  # Someone else was quicker.
                running.post(f"{route}/requests/{request['request']}", option=option)
        time.sleep(_POLL)


def _ask() -> bool:
    print("Trust it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
