"""Routes that connect an agent to a model server of the caller's own. No reply holds a key."""

import asyncio

from msgspec import Struct

from ...agents.credentials.accounts import CredentialTarget
from ...agents.setup import endpoint_setup
from ...agents.setup.endpoint_setup import EndpointForm
from ..base import route
from .credentials import CredentialHandler, CredentialList, Key, Sharing


class SavedDefinition(Struct):
    name: str


class Check(CredentialHandler, path="/endpoint-check"):
    @route("execute")
    async def post(self, body: EndpointForm) -> endpoint_setup.Findings:
        """Ask a model server for its models and, given a `model`, for one short reply. It stores
        nothing.

        Whatever keeps the model from answering is a 400.
        """
        service = self.service
        return await endpoint_setup.check(service.catalog, service.accounts, self.person, body)


class All(CredentialHandler, path="/endpoints"):
    @route("write", status=201)
    async def post(self, body: EndpointForm) -> SavedDefinition:
        """Save a definition for a `model` at this address, unless there is one, and store the
        caller's key for the address."""
        service = self.service
        name = await asyncio.to_thread(
            endpoint_setup.save, service.catalog, service.accounts, self.person, body
        )
        await self.service.credentials_changed()
        return SavedDefinition(name)


class One(CredentialHandler, path="/endpoints/{endpoint}"):
    async def target(self, endpoint: str) -> CredentialTarget:
        return await asyncio.to_thread(self.service.sign_ins.endpoint_named, endpoint)

    @route("write")
    async def put(self, endpoint: str, body: Key) -> CredentialList:
        """Store the caller's key for a model server. Running agents keep theirs."""
        return await self.change(self.accounts.add_key, await self.target(endpoint), body.key)

    @route("write")
    async def patch(self, endpoint: str, body: Sharing) -> CredentialList:
        """On a Hub, let everyone who may prompt on this server use the caller's key."""
        return await self.change(self.accounts.share, await self.target(endpoint), body.shared)

    @route("write")
    async def delete(self, endpoint: str) -> CredentialList:
        """Remove the caller's key."""
        return await self.change(self.accounts.remove, await self.target(endpoint))
