"""MCP's messages, for a server that has only tools and keeps no state of the protocol's own.

The `mcp` package would add two seconds and 50 MB to the Jupyter server for these five methods.
The tests hold this module to that package's client.
"""

import asyncio
import logging
from typing import Any

import msgspec
from msgspec import Struct

from ..core.errors import Forbidden, Refusal
from . import TOOLS, publishing, restrictions, revisions
from .access import Grant
from .call import Call, Declined
from .result import Result
from .revisions import INVALID_PARAMS, METHOD_NOT_FOUND, WITH_HANDSHAKE

Json = dict[str, Any]

INSTRUCTIONS = (
    "You are working inside JupyterLab, where people may have notebooks open. Use these tools for "
    ".ipynb files rather than reading or editing their JSON: people see your edits and outputs at "
    "once, and cells run in the same live kernel that they use, with their variables. Start with "
    "read_notebook, which gives each cell's id. People do not see cells' numbers or ids, so name "
    "a cell to them by what it does, as a link: [the fit](analysis.ipynb#cell-id=ID)."
)

log = logging.getLogger(__name__)


class Message(Struct):
    method: str | None = None
    id: str | int | None = None
    params: Json | None = None


class _ToolCall(Struct):
    name: str
    arguments: Json | None = None


async def answer(grant: Grant, message: Message, newest: bool) -> Json | None:
    """The reply to a request, which may follow the `newest` revision. Notifications get none."""
    params = message.params or {}
    if message.id is None or message.method is None:
        cancelled = params.get("requestId") if message.method == "notifications/cancelled" else None
        if isinstance(cancelled, str | int) and cancelled in grant.calls:
            grant.calls[cancelled].cancel()
        return None
    reply: Json
    match message.method:
        case "initialize":
            wanted = params.get("protocolVersion")
            agreed = wanted if wanted in WITH_HANDSHAKE else WITH_HANDSHAKE[0]
            hello = {"protocolVersion": agreed, "serverInfo": revisions.SERVER_INFO}
            reply = {"result": hello | _offer(grant)}
        case "server/discover" if newest:
            reply = {"result": {"supportedVersions": revisions.SUPPORTED} | _offer(grant)}
        case "ping":
            reply = {"result": {}}
        case "tools/list":
            offered = [
                t for t in TOOLS.described if not restrictions.refusal(grant.session, t["name"])
            ]
            reply = {"result": {"tools": offered}}
        case "tools/call":
            try:
                wish = msgspec.convert(params, _ToolCall)
                reply = {"result": await _call(grant, message.id, wish)}
            except msgspec.ValidationError as error:
                reply = {"error": {"code": INVALID_PARAMS, "message": str(error)}}
        case _:
            reply = {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
    if newest and "result" in reply:
        reply["result"] = revisions.completed(message.method, reply["result"])
    return {"jsonrpc": "2.0", "id": message.id, **reply}


def _offer(grant: Grant) -> Json:
    notebooks = restrictions.instructions(grant.session, INSTRUCTIONS)
    instructions = f"{notebooks} {publishing.instructions(grant.session)}"
    return {"capabilities": {"tools": {}}, "instructions": instructions}


async def _call(grant: Grant, id: str | int, wish: _ToolCall) -> Json:
    if (driver := grant.session.driver) is None:
        return _encoded(Result("The agent has not started yet.", status="failed"), True)
    call = Call(grant, driver, wish.name[:80])
    work = grant.calls[id] = asyncio.create_task(_run(call, wish))
    try:
        await asyncio.wait([work])
    finally:
        work.cancel()
        if grant.calls.get(id) is work:
            del grant.calls[id]
    if work.cancelled():  # by the agent, or because the turn ended before an approval came
        result, refused = Result("It was interrupted.", status="interrupted", quiet=True), True
        call.finish(result)
        return _encoded(result, refused)
    return work.result()


async def _run(call: Call, wish: _ToolCall) -> Json:
    refused = True
    try:
        function, arguments = TOOLS.bind(wish.name, wish.arguments or {})
        if refusal := restrictions.refusal(call.session, wish.name):
            raise Forbidden(refusal)
        given = await function(call, **arguments)
        result, refused = Result(given) if isinstance(given, str) else given, False
    except Declined as declined:
        result = Result(str(declined), status="declined", quiet=True)
    except Refusal as refusal:
        result = Result(str(refusal), status="failed")
    except Exception as error:
        log.exception("The tool %s failed", wish.name)
        result = Result(f"The tool failed: {error!r}", status="failed")
    call.add_news(result)
    call.finish(result)
    return _encoded(result, refused)


def _encoded(result: Result, refused: bool) -> Json:
    images = [{"type": "image", "mimeType": kind, "data": data} for kind, data in result.images]
    return {"content": [{"type": "text", "text": result.text}, *images], "isError": refused}
