"""Finds what a command that is still running printed in its first moment.

Codex streams a command's output only from about 150 ms after its start (openai/codex#28207). The
model is given all of it, and Codex writes what the model is given into the thread's own log.
"""

import asyncio
import contextlib
import os
import re

import msgspec

from ....core import disk
from ...processes.json_lines import Json
from ..base import MALFORMED
from ..jsonrpc import Peer

MOST = 16_000  # characters. After so many, the first lines would be out of sight anyway.
_LOG_END = 8 << 20  # bytes
_PLAIN = re.compile(r"^Process running with session ID (\d+)\n.*?^Output:\n(.*)", re.S | re.M)


async def of_running_commands(peer: Peer, thread: str) -> dict[str, str]:
    """By call."""
    running = (await peer.call("thread/backgroundTerminals/list", {"threadId": thread}))["data"]
    log = (await peer.call("thread/read", {"threadId": thread}))["thread"]["path"]
    results = await asyncio.to_thread(_results, log)
    return {each["itemId"]: results.get(each["processId"], "") for each in running}


def _results(log: str) -> dict[str, str]:
    """The first output that the model got of each running process."""
    found: dict[str, str] = {}
    with disk.open_file(log) as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _LOG_END, 0))
        for line in file.read(_LOG_END).splitlines():
            if b'_call_output"' in line:
                with contextlib.suppress(*MALFORMED):
                    found = _in_result(msgspec.json.decode(line)["payload"]["output"]) | found
    return found


def _in_result(result: str | list[Json]) -> dict[str, str]:
    """A direct call's result is in words. A script prints it as JSON."""
    found = {}
    for text in [result] if isinstance(result, str) else [each.get("text", "") for each in result]:
        if plain := _PLAIN.search(text):
            found[plain[1]] = plain[2]
        with contextlib.suppress(*MALFORMED):
            printed = msgspec.json.decode(text)
            found[str(printed["session_id"])] = str(printed["output"])
    return found


def joined(first: str, streamed: str) -> str:
    """The end of `first` may have been streamed too."""
    earliest = max(len(first) - len(streamed), 0)
    overlaps = (at for at in range(earliest, len(first)) if streamed.startswith(first[at:]))
    return first[: next(overlaps, len(first))] + streamed
