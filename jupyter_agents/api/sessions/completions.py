"""Routes that complete what is typed in the prompt box: paths after `@`, commands after `/`."""

from typing import Annotated

from msgspec import Meta, Struct

from ...agents.drivers.base import Command
from ...history import records
from ...sessions.session import Session
from ..base import Handler, route

MOST_FOUND = 30


class Search(Struct):
    query: Annotated[str, Meta(max_length=200)] = ""


class FoundFiles(Struct):
    """Best match first."""

    files: list[records.Found]


class CommandList(Struct):
    commands: list[Command]


class Files(Handler, path="/files"):
    @route("read")
    async def get(self, query: Search) -> FoundFiles:
        """The 30 files and folders whose paths best match, of those that history knows."""
        history, visibility = await self.history(), await self.visibility()
        return FoundFiles(await history.find(query.query, MOST_FOUND, visibility.shows))


class Commands(Handler, path="/sessions/{session}/commands"):
    @route("read")
    async def get(self, session: Session) -> CommandList:
        """What a prompt that starts with `/name` can ask for; empty until the agent has started."""
        return CommandList(session.runtime.commands)
