"""Routes that complete what is typed in the prompt box: paths after `@`, commands after `/`."""

from typing import Annotated

from msgspec import Meta, Struct

from ...agents.drivers.base import Command
from ...history import records
from ..base import Handler, route

MOST_FOUND = 30


class Search(Struct):
    query: Annotated[str, Meta(max_length=200)] = ""


class FoundFiles(Struct):
    """Best match first."""

    files: list[records.Found]


class CommandList(Struct):
    commands: list[Command]


class Files(Handler):
    @route("read")
    async def get(self) -> None:
        history, visibility = await self.history(), await self.visibility()
        self.reply(
            FoundFiles(await history.find(self.query(Search).query, MOST_FOUND, visibility.shows))
        )


class Commands(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        self.reply(CommandList((await self.session(id)).runtime.commands))


ROUTES = [("files", Files), ("sessions/{}/commands", Commands)]
