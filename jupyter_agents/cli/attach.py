"""`run -- COMMAND`: the command runs in a session, and this terminal is a window on it."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import signal
import sys
import termios
import threading
import time
import tty
from argparse import Namespace
from collections.abc import Iterator

from ..core.errors import Invalid, Unavailable
from ..core.text import counted
from . import common, server, trust
from .common import Json

_POLL = 0.1
# The server answers queries, so this terminal must not. Nor may output reach the clipboard or
# anything else behind a control string; only titles and links are let through.
_WITHHELD = re.compile(
    rb"\x1b\[(?:[>=]?[\d;]*c|\??[\d;]*n|\??\d+\$p|>\d*q|[?>=<][\d;]*u|[\d;]*t)"
    rb"|\x1b(?:\](?![028];)|[P_^X])[^\x07\x1b\x18]*(?:\x07|\x1b\\|\x18)?|\xc2[\x90\x9b\x9d-\x9f]"
)
_UNFINISHED = re.compile(rb"(?:\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b\x18]*\x1b?)?|\xc2)\Z")
_LONGEST_SEQUENCE = 4096
_CLEAR = b"\x1b[?1049l\x1b[r\x1b[H\x1b[2J"


class Filter:
    """Takes out of a stream of output what this terminal must not act on."""

    def __init__(self) -> None:
        self._held = b""

    def __call__(self, data: bytes) -> bytes:
        data, self._held = self._held + data, b""
        if tail := _UNFINISHED.search(data):
            data, self._held = data[: tail.start()], tail[0]
            if len(self._held) > _LONGEST_SEQUENCE:
                self._held = b"\x1b]99999;" + (b"\x1b" if self._held.endswith(b"\x1b") else b"")
        return _WITHHELD.sub(b"\x1b\\\\", data)  # A harmless stand-in, so no halves can join up.


def run(arguments: Namespace) -> int:
    running = server.require()
    program, *rest = arguments.words
    found = shutil.which(program)  # This shell's PATH may not be the server's.
    command = [os.path.abspath(found) if found else program, *rest]
    cwd = common.project_path(running.root, ".")
    started = running.post("sessions", agent="command", command=command, cwd=cwd, window=_window())
    route = f"sessions/{started['id']}"
    try:
        if not rest:  # Only an agent's bare command is asked about.
            trust.see_through_launch(running, started["id"], None)
        with _raw_keys():
            code = asyncio.run(_show(running, route))
    except KeyboardInterrupt:
        running.post(f"{route}/stop")
        raise
    if code is None:
        raise Invalid(common.plain(running.get(route)["error"] or "The command did not start."))
    while running.get(route)["running"]:
        time.sleep(_POLL)
    turns = running.get(f"{route}/turns")["turns"]
    if changed := {
        change["path"] for turn in turns for change in turn["changes"] + turn["outside"]
    }:
        files = counted(len(changed), "file")
        link = f"{running.url}lab?agent-session={started['id']}"
        print(f"{files} changed. Review or undo at {link}", file=sys.stderr)
    return code if code >= 0 else 128 - code


def _window() -> Json:
    columns, rows = shutil.get_terminal_size()
    return {"columns": min(max(columns, 2), 500), "rows": min(max(rows, 1), 200)}


@contextlib.contextmanager
def _raw_keys() -> Iterator[None]:
    if not os.isatty(0):
        yield
        return
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, before)


async def _show(running: server.Server, route: str) -> int | None:
    """Until the program ends. Its exit code, or None when it never started."""
    from tornado.httpclient import HTTPClientError, HTTPRequest
    from tornado.websocket import WebSocketClosedError, websocket_connect

    address = f"ws{running.url.removeprefix('http')}api/agents/{route}/terminal"
    try:
        request = HTTPRequest(address, headers=running.headers())
        socket = await websocket_connect(request, max_message_size=1 << 30)
    except HTTPClientError as error:
        raise Unavailable(f"The Jupyter server did not open the terminal: {error}") from None
    loop, withhold = asyncio.get_running_loop(), Filter()
    mine, drawn, failed = False, False, False

    def send(message: Json | bytes) -> None:
        with contextlib.suppress(WebSocketClosedError):
            binary = isinstance(message, bytes)
            socket.write_message(
                message if isinstance(message, bytes) else json.dumps(message), binary
            )

    def typed(keys: bytes) -> None:
        if not mine:  # There is no button here, so typing takes control.
            send({"control": "take"})
        send(keys)

    def read_keys() -> None:  # In a thread, since standard input may be a file.
        with contextlib.suppress(OSError, RuntimeError):
            while keys := os.read(0, 1 << 16):
                loop.call_soon_threadsafe(typed, keys)
            loop.call_soon_threadsafe(typed, b"\x04")

    async def watch_launch() -> None:
        nonlocal failed
        while (state := (await asyncio.to_thread(running.get, route))["state"]) == "starting":  # noqa: ASYNC110
            await asyncio.sleep(_POLL)
        if state in ("failed", "stopped"):
            await asyncio.sleep(1)  # A program that did start has its exit code on the way.
            failed = True
            socket.close()

    send({"window": _window(), "control": "if-free"})
    loop.add_signal_handler(signal.SIGWINCH, lambda: send({"window": _window()}))
    threading.Thread(target=read_keys, daemon=True).start()
    watching = asyncio.create_task(watch_launch())
    while (message := await socket.read_message()) is not None:
        if isinstance(message, bytes):
            sys.stdout.buffer.write(withhold(message))
            sys.stdout.buffer.flush()
            send({"drawn": len(message)})
        elif (told := json.loads(message))["type"] == "screen":
            withhold = Filter()
            if os.isatty(1):  # What the shell showed moves up into its scrollback.
                os.write(1, _CLEAR if drawn else b"\r\n" * told["rows"] + b"\x1b[H")
            drawn = True
        elif told["type"] == "state":
            mine = told["mine"]
            if told["exit"] is not None:
                watching.cancel()
                return int(told["exit"])
    if failed:
        return None
    raise Unavailable("The Jupyter server has closed the terminal.")
