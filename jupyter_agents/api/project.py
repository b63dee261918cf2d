"""Routes about the project as a whole: its status and its definitions."""

import asyncio
import functools

from msgspec import Struct

from ..core.version import __version__
from ..hub.roles import role_of
from .base import Handler, Label, route


class Where(Struct):
    environment: Label | None = None


class Status(Handler):
    _track_activity = False

    @route("read")
    async def get(self) -> None:
        service = self.service
        self.reply(
            {
                "version": __version__,
                "user": self.person,
                "role": await role_of(self),
                "root": str(service.config.root),
                "fault": await service.fault(),
                "notes": service.notes + service.damage,
            }
        )


class Definitions(Handler):
    _track_activity = False

    @route("read")
    async def get(self) -> None:
        config = self.service.config
        check = functools.partial(config.accounts.check, self.person)
        environment = self.query(Where).environment
        listed = await asyncio.to_thread(config.catalog.listings, check, environment)
        self.reply({"definitions": listed})


class Unknown(Handler):
    @route("read")
    async def get(self) -> None:
        raise self.unknown()

    post = put = patch = delete = get


ROUTES = [("status", Status), ("definitions", Definitions)]
