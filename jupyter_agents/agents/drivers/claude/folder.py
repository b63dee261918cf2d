"""Keeps Claude Code from loading hooks that appear in its folder while it runs."""

import asyncio
from typing import Any

import claude_agent_sdk as sdk

from ... import trust
from ...launch import Launch

_OF_THE_FOLDER = ("project_settings", "local_settings", "skills")


class FolderSettings:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._trusted = ""

    async def starting(self) -> None:
        """The session has just had the folder trusted as it is."""
        self._trusted = await asyncio.to_thread(trust.loadable, self._launch)

    async def changed(self) -> bool:
        return await asyncio.to_thread(trust.loadable, self._launch) not in ("", self._trusted)

    async def before_reload(self, hook: Any, *_: Any) -> sdk.HookJSONOutput:
        if hook.get("source") in _OF_THE_FOLDER and await self.changed():
            return {"decision": "block", "reason": "Nobody has trusted these settings yet."}
        return {}
