"""The route at which agents call their tools: MCP's streamable HTTP, behind a runtime's token."""

import asyncio
import contextlib
import os
from typing import Any

from jupyter_server.auth.decorator import allow_unauthenticated
from jupyter_server.serverapp import ServerApp
from tornado.iostream import StreamClosedError

from ..core.errors import Forbidden, Refusal, Unavailable
from ..core.records import to_json
from ..tools import protocol, revisions
from .base import Handler, Refused
from .operation import Media, documented

HEARTBEAT = 15.0  # Agents give up on a call that is silent for long, and an approval may be.
JSON_RPC = Media({"application/json": {"type": "object", "description": "One JSON-RPC message"}})
JSON_RPC_OR_STREAM = Media({**JSON_RPC, "text/event-stream": {"type": "string"}})


def address(server: ServerApp) -> str:
    """Where a process on this machine reaches the route."""
    if server.sock:
        raise Unavailable("The Jupyter server listens on a Unix socket, which agents cannot use.")
    host = {"": "127.0.0.1", "*": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(
        server.ip, server.ip
    )
    host = f"[{host}]" if ":" in host else host
    scheme = "https" if server.certfile else "http"
    return f"{scheme}://{host}:{server.port}{server.base_url}api/agents/mcp"


class Mcp(Handler, path="/mcp"):
    """Jupyter's authentication is skipped: its cookies and tokens must not open this route, and on
    a Hub it would send the runtime's token to the Hub to be checked."""

    _work: asyncio.Task[Any] | None = None

    async def prepare(self) -> None:  # type: ignore[override]
        self.current_user = None
        scheme, _, token = self.request.headers.get("Authorization", "").partition(" ")
        access = self.service.tools
        grant = access.find(token) if access and scheme.lower() == "bearer" else None
        if grant is None:
            self.refuse(Forbidden("This route takes only the token of a running agent."))
        else:
            self._grant, grant.used = grant, True

    def check_xsrf_cookie(self) -> None:
        """No browser sends the token by itself."""

    @documented(
        JSON_RPC_OR_STREAM, body=JSON_RPC, role="agent", also={202: "The notification was taken"}
    )
    @allow_unauthenticated
    async def post(self) -> None:
        """The tools that agents get, as MCP over streamable HTTP.

        Each runtime is handed a token that opens this route alone, acts for its session alone, and
        ends with it. Jupyter's own tokens and cookies do not open it. The reply to `tools/call` is
        an event stream.
        """
        try:
            message = self.body(protocol.Message)
            newest = message.id is not None and revisions.is_newest(
                message.method or "", message.params or {}, self.request.headers
            )
        except Refusal as refusal:
            return self.refuse(refusal)
        except revisions.Rejected as rejected:
            error = {"jsonrpc": "2.0", "id": message.id, "error": rejected.error}
            return self.reply(to_json(error), rejected.status)
        work = self._work = asyncio.create_task(protocol.answer(self._grant, message, newest))
        if message.method == "tools/call" and message.id is not None:
            with contextlib.suppress(StreamClosedError):
                await self._stream(work, (message.params or {}).get("_meta"))
        elif reply := await work:
            self.reply(to_json(reply))
        else:
            self.set_status(202)
            self.finish()
        return None

    @allow_unauthenticated
    async def get(self) -> None:
        """We send nothing unasked, and have no session to end. MCP says so with this status."""
        self.set_header("Allow", "POST")
        self.reply(Refused("Only POST is served here."), 405)

    delete = get

    def on_connection_close(self) -> None:
        if self._work:
            self._work.cancel()

    async def _stream(self, work: asyncio.Task[Any], meta: Any) -> None:
        self.set_header("Content-Type", "text/event-stream")
        token, beats = meta.get("progressToken") if isinstance(meta, dict) else None, 0
        await self.flush()
        while not (await asyncio.wait([work], timeout=HEARTBEAT))[0]:
            params = {"progressToken": token, "progress": (beats := beats + 1)}
            note = {"jsonrpc": "2.0", "method": "notifications/progress", "params": params}
            self.write(b":\n\n" if token is None else _event(note))
            await self.flush()
        if not work.cancelled():
            self.write(_event(work.result()))
            await self.finish(set_content_type="text/event-stream")


def _event(message: object) -> bytes:
    """Kernels have the Hub's token, so a cell that prints its variables would hand it over."""
    data = to_json(message)
    if hub_token := os.environ.get("JUPYTERHUB_API_TOKEN"):
        data = data.replace(hub_token.encode(), b"[hidden]")
    return b"event: message\ndata: %s\n\n" % data
