"""Joins the Agent SDK to our own process.

The SDK's own transport cannot drop inherited variables, wrap the command or skip a bad line. And
its reader stops for good at a message that it cannot route, so it is given only those that it can.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated

import msgspec
from claude_agent_sdk import Transport

from ....core.background import Background
from ...processes.json_lines import Json, Process
from ..base import MALFORMED
from . import subagents

_SHOWN = ("user", "assistant", "stream_event", "rate_limit_event", "conversation_reset")
_SYSTEM = (
    *("init", "api_retry", "compact_boundary", "informational", "session_state_changed"),
    *subagents.SUBTYPES,
)


class _Result(msgspec.Struct):
    """What ends a turn must get through, so a field of the wrong type gives way to its default."""

    subtype: str = "unknown"
    is_error: bool = False
    # The id becomes an argument of the next runtime.
    session_id: Annotated[str, msgspec.Meta(pattern=r"^[\w-]{1,100}\Z")] = ""
    duration_ms: float = 0
    duration_api_ms: float = 0
    num_turns: int = 0
    stop_reason: str | None = None
    terminal_reason: str | None = None
    result: str | None = None
    errors: list[str] | None = None
    api_error_status: int | None = None
    total_cost_usd: float | None = None
    usage: Json | None = None
    modelUsage: dict[str, Json] | None = None
    origin: Json | None = None
    user_message_uuid: str | None = None
    user_message_uuids: list[str] | None = None


class ProcessTransport(Transport):
    """The driver starts and ends the process; the SDK only talks through it."""

    def __init__(
        self, process: Process, background: Background, elicit: Callable[[Json], Awaitable[Json]]
    ) -> None:
        """`elicit` answers an MCP server's request for input, which the Python SDK would refuse."""
        self._process, self._background, self._elicit = process, background, elicit
        self._eliciting: dict[str, asyncio.Task[None]] = {}
        self._asked: dict[str, asyncio.Future[Json | None]] = {}

    async def tell(self, request: Json, id: str | None = None) -> None:
        """A request that the protocol has, but the Python SDK has no method for."""
        await self._process.send(
            {"type": "control_request", "request_id": id or str(uuid.uuid4()), "request": request}
        )

    async def ask(self, request: Json, patience: float) -> Json | None:
        """As `tell`, with the answer. None when the request is refused, or takes too long."""
        id = str(uuid.uuid4())
        answer = self._asked[id] = asyncio.Future[Json | None]()
        try:
            await self.tell(request, id)
            await asyncio.wait([answer], timeout=patience)
            return answer.result() if answer.done() else None
        finally:
            self._asked.pop(id, None)

    async def write(self, data: str) -> None:
        await self._process.write(data)

    async def read_messages(self) -> AsyncIterator[Json]:
        while (message := await self._process.receive()) is not None:
            match message:
                case {"type": "result"}:
                    yield _salvaged(message)
                case {"type": "control_response", "response": {"request_id": str(id)} as reply}:
                    if answer := self._asked.pop(id, None):
                        answer.set_result(reply.get("response"))
                    else:
                        yield message
                case {
                    "type": "control_request",
                    "request_id": str(id),
                    "request": {"subtype": "elicitation"} as request,
                }:
                    self._eliciting[id] = self._background.start(self._answer(id, request))
                case {"type": "control_cancel_request", "request_id": str(id)} if (
                    id in self._eliciting
                ):
                    self._eliciting[id].cancel()
                case {
                    "type": "control_request",
                    "request_id": str(),
                    "request": {"subtype": str()},
                } | {"type": "control_cancel_request", "request_id": str()}:
                    yield message
                case {"type": "system", "subtype": subtype} if subtype in _SYSTEM:
                    yield message
                case {"type": kind} if kind in _SHOWN:
                    yield message

    async def _answer(self, id: str, request: Json) -> None:
        result: Json = {"action": "cancel"}  # also when the question is withdrawn
        try:
            result = await self._elicit(request)
        except MALFORMED as error:
            self._process.skip(error)
        finally:
            self._eliciting.pop(id, None)
            reply = {"subtype": "success", "request_id": id, "response": result}
            await self._process.send({"type": "control_response", "response": reply})

    def is_ready(self) -> bool:
        return not self._process.exited.done()

    async def connect(self) -> None:
        pass

    async def end_input(self) -> None:
        pass

    async def close(self) -> None:
        pass


def _salvaged(result: Json) -> Json:
    valid: Json = {"type": "result"}
    for field in msgspec.structs.fields(_Result):
        try:
            valid[field.name] = msgspec.convert(result[field.name], field.type)
        except (KeyError, ValueError, msgspec.ValidationError):
            valid[field.name] = field.default
    return valid
