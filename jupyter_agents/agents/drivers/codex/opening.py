"""Opens the conversation as a thread of Codex's, and asks what is on offer in it."""

import asyncio
import contextlib
import re
from pathlib import Path

from ...launch import Launch
from ...mcp_servers import own_tools
from ...processes.json_lines import Json
from ...trust.codex import surveyed_folders
from ..base import ConversationGone, ToolsFailed
from ..jsonrpc import Peer, RpcError
from ..startup import codex, providers
from .permissions import Allowed

_PAGES = 20


async def thread(peer: Peer, launch: Launch, settings: Json, allowed: Allowed) -> Json:
    definition = launch.definition
    config: Json = {
        # The session waits for the others, and goes on without one that fails.
        f"mcp_servers.{name}": {**server, "required": name == own_tools.SERVER}
        for name, server in codex.mcp_servers(definition).items()
    }
    if launch.trust == "trusted":
        config["hooks.state"] = await _trusted_hooks(peer, launch)
    params: Json = {
        "cwd": str(launch.cwd),
        "model": definition.model,
        "approvalsReviewer": "user",
        "developerInstructions": codex.instructions(launch, settings),
        "config": config,
        **allowed.for_thread(),
    }
    if definition.provider:
        params["modelProvider"] = providers.codex_name(definition.provider)
    if launch.fork and launch.until:
        params["lastTurnId"] = launch.until
    try:
        if launch.conversation is None:
            return await peer.call("thread/start", params)
        return await peer.call(
            "thread/fork" if launch.fork else "thread/resume",
            {**params, "threadId": launch.conversation, "excludeTurns": True},
        )
    except RpcError as error:
        if re.search(rf"MCP servers failed.*\b{own_tools.SERVER}: ", str(error)):
            raise ToolsFailed(str(error)) from None
        if launch.conversation is None:
            raise
        raise ConversationGone(str(error)) from None


async def _trusted_hooks(peer: Peer, launch: Launch) -> Json:
    """Codex wants each hook trusted apart from its folder. The person was shown these."""
    folders = await asyncio.to_thread(surveyed_folders, launch)
    listed = await peer.call("hooks/list", {"cwds": [str(launch.cwd)]})
    return {
        hook["key"]: {"trusted_hash": hook["currentHash"]}
        for entry in listed["data"]
        for hook in entry["hooks"]
        if hook["source"] == "project" and Path(hook["sourcePath"]).parents[1] in folders
    }


async def models(peer: Peer) -> list[Json]:
    offered, cursor = [], None
    with contextlib.suppress(RpcError):
        for _ in range(_PAGES):
            page = await peer.call("model/list", {"cursor": cursor})
            offered += page["data"]
            if not (cursor := page.get("nextCursor")):
                break
    return offered


async def skills(peer: Peer, cwd: Path) -> list[Json]:
    with contextlib.suppress(RpcError):
        listed = await peer.call("skills/list", {"cwds": [str(cwd)]})
        return [skill for entry in listed["data"] for skill in entry["skills"] if skill["enabled"]]
    return []
