"""Routes that connect an agent to a model server of the caller's own. No reply holds a key."""

import asyncio

from msgspec import Struct

from ...agents.credentials.accounts import Payee
from ...agents.setup import endpoint_setup
from ...agents.setup.endpoint_setup import EndpointForm
from ..base import route
from . import credentials
from .credentials import CredentialHandler


class SavedDefinition(Struct):
    name: str


class Check(CredentialHandler):
    @route("execute")
    async def post(self) -> None:
        config, form = self.service.config, self.body(EndpointForm)
        self.reply(await endpoint_setup.check(config.catalog, config.accounts, self.person, form))


class All(CredentialHandler):
    @route("write")
    async def post(self) -> None:
        config = self.service.config
        name = await asyncio.to_thread(
            endpoint_setup.save,
            config.catalog,
            config.accounts,
            self.person,
            self.body(EndpointForm),
        )
        await self.service.credentials_changed()
        self.reply(SavedDefinition(name), 201)


class One(credentials.One):
    async def payee(self, name: str) -> Payee:
        return await asyncio.to_thread(self.service.sign_ins.endpoint_named, name)


ROUTES = [("endpoint-check", Check), ("endpoints", All), ("endpoints/{}", One)]
