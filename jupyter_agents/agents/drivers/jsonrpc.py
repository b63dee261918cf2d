"""JSON-RPC in both directions over an agent's process, as Codex and ACP agents speak it."""

import asyncio
import itertools
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ..processes.json_lines import Json
from .base import MALFORMED, AgentError, Driver

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
CANCELLED = -32800

log = logging.getLogger(__name__)


class RpcError(AgentError):
    """The agent refused a call."""

    def __init__(self, message: str, code: object = None) -> None:
        super().__init__(message)
        self.code = code


class Peer:
    def __init__(
        self,
        driver: Driver,
        notified: Callable[[str, Json], None],
        handlers: Mapping[str, Callable[[Json], Awaitable[Json]]],
        strict: bool = False,
    ) -> None:
        """Codex is not `strict`: it leaves out the version, and a cancelled request's answer."""
        self._strict = strict
        self._driver, self._notified, self._handlers = driver, notified, handlers
        self._ids = itertools.count(1)
        self._calls: dict[Any, asyncio.Future[Json]] = {}
        self._serving: dict[Any, asyncio.Task[None]] = {}

    async def call(self, method: str, params: Json) -> Json:
        number = next(self._ids)
        reply = self._calls[number] = asyncio.Future[Json]()
        try:
            await self._send({"id": number, "method": method, "params": params})
            return await self._driver.while_alive(reply)
        finally:
            del self._calls[number]

    async def notify(self, method: str, params: Json) -> None:
        await self._send({"method": method, "params": params})

    async def _send(self, message: Json) -> None:
        await self._driver.process.send({"jsonrpc": "2.0", **message} if self._strict else message)

    def withdraw(self, request: Any) -> None:
        """The agent no longer wants an answer to this request of its own."""
        if task := self._serving.pop(request, None):
            task.cancel()
            if self._strict:
                error = {"code": CANCELLED, "message": "Cancelled"}
                self._driver.background.start(self._send({"id": request, "error": error}))

    async def listen(self) -> None:
        while (message := await self._driver.process.receive()) is not None:
            try:
                self._dispatch(message)
            except MALFORMED as error:
                self._driver.process.skip(error)

    def _dispatch(self, message: Json) -> None:
        if "method" not in message:
            reply = self._calls[message["id"]]
            if reply.done():
                return
            match message:
                case {"error": {"message": cause} as error}:
                    more = f" {json.dumps(error['data'])}" if error.get("data") else ""
                    text = f"{self._driver.title}: {cause}{more if self._strict else ''}"
                    reply.set_exception(RpcError(text, error.get("code")))
                case {"result": dict() | None as result}:
                    reply.set_result(result or {})
                case _:  # No other answer will come.
                    reply.set_exception(RpcError(f"{self._driver.title} answered {message!r:.200}"))
        elif "id" in message:
            hash(message["id"])  # An id that cannot be a key fails here, before it has a task.
            self._serving[message["id"]] = self._driver.background.start(self._serve(message))
        else:
            self._notified(message["method"], message.get("params") or {})

    async def _serve(self, message: Json) -> None:
        reply: Json = {"error": {"code": METHOD_NOT_FOUND, "message": "Not supported"}}
        try:
            if handler := self._handlers.get(message["method"]):
                reply = {"result": await handler(message["params"])}
        except MALFORMED as error:
            self._driver.process.skip(error)
            reply = {"error": {"code": INVALID_PARAMS, "message": repr(error)}}
        except Exception:  # With no answer, the agent would wait for ever.
            log.exception("Could not answer an agent's request")
            reply = {"error": {"code": INTERNAL_ERROR, "message": "Internal error"}}
        finally:
            self._serving.pop(message["id"], None)
        await self._send({"id": message["id"], **reply})
