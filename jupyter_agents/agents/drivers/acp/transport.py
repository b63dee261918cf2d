"""Joins the ACP library to our own process, with a short cut for the pieces of a reply.

The library spends a task and a validation on every message, which is most of a burst's time.
"""

import asyncio
from collections.abc import Callable
from typing import get_args

from acp.schema import SessionNotification, StopReason, Usage

from ...processes.json_lines import Json, Process
from ..base import MALFORMED
from .older_models import OlderModels

# The library would log a traceback for each notification that it cannot read.
_USED = (
    "agent_message_chunk",
    "agent_thought_chunk",
    "tool_call",
    "tool_call_update",
    "plan",
    "available_commands_update",
    "config_option_update",
    "usage_update",
    "token_usage",
)


class Transport:
    def __init__(self, process: Process, said: Callable[[str, str | None], None]) -> None:
        # Updates that the library has yet to deliver. The short cut must not overtake them.
        self.undelivered = 0
        # Many agents end a turn with its tokens, in a field that the library leaves out.
        self.turn_usage: Usage | None = None
        self.close, self._models = process.close, OlderModels()
        self._process, self._said = process, said
        self._pieces: list[str] = []  # of one message, read since the event loop last had its turn
        self._message: str | None = None

    async def send(self, message: Json) -> None:
        await self._process.send(self._models.outgoing(message))

    async def receive(self) -> Json | None:
        message = await self._next_for_library()
        self._say()
        return message

    def _gather(self, text: str, message: str | None) -> None:
        if message != self._message:
            self._say()
        if not self._pieces:
            asyncio.get_running_loop().call_soon(self._say)
        self._pieces.append(text)
        self._message = message

    def _say(self) -> None:
        if pieces := self._pieces:
            self._pieces = []
            self._said("".join(pieces), self._message)

    async def _next_for_library(self) -> Json | None:
        while (message := await self._process.receive()) is not None:
            if "method" not in message:
                self._keep_usage(message.get("result"))
                return _repaired(self._models.incoming(message))
            if "id" in message or message["method"] == "$/cancel_request":
                break
            if message["method"] != "session/update":
                continue
            match message.get("params"):
                case {
                    "update": {
                        "sessionUpdate": "agent_message_chunk",
                        "content": {"type": "text", "text": str(text)},
                    } as update
                } if not self.undelivered:
                    self._gather(text, update.get("messageId"))
                case {"update": {"sessionUpdate": kind}} if kind in _USED and self._is_valid(
                    message
                ):
                    self.undelivered += 1
                    break
        return message

    def _keep_usage(self, result: object) -> None:
        if isinstance(result, dict) and "stopReason" in result:
            self.turn_usage = None
            if usage := result.get("usage"):
                try:
                    self.turn_usage = Usage.model_validate(usage)
                except MALFORMED as error:
                    self._process.skip(error)

    def _is_valid(self, update: Json) -> bool:
        try:
            SessionNotification.model_validate(update["params"])
        except MALFORMED as error:
            self._process.skip(error)
            return False
        return True


def _repaired(message: Json) -> Json:
    """The library's reader stops at a misshapen error, and a new stop reason fails a turn."""
    match message:
        case {"error": error} if not isinstance(error, dict):
            message["error"] = {"message": str(error)}
        case {"result": {"stopReason": reason} as result} if reason not in get_args(StopReason):
            result["stopReason"] = "end_turn"
    return message
