"""Routes for the caller's notification addresses. With no Hub, everyone has the same ones."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from ...agents import policy
from ...core.errors import Forbidden
from ...core.schema import doc
from ...hub.roles import role_of
from ...sessions.notifications import delivery
from ...sessions.notifications.outbox import AddressView
from ..base import Handler, Nothing, route


class NewAddress(Struct):
    url: Annotated[str, Meta(max_length=2000), doc("An Apprise address")]


class Details(Struct):
    details: Annotated[bool, doc("Messages also give the session's title, and its question")]


class Notifications(Details):
    addresses: list[AddressView]
    personal: Annotated[bool, doc("Whether each person has their own")]
    off: Annotated[str | None, doc("Why none is sent")]
    schemes: Annotated[list[str] | None, doc("The only ones that the site allows")]


class NotificationHandler(Handler):
    @property
    def username(self) -> str | None:
        return self.person.username if self.service.accounts.personal else None

    async def is_admin(self) -> bool:
        return await role_of(self) == "admin"

    async def listing(self) -> Notifications:
        outbox = self.service.outbox
        own = await outbox.preferences(self.username)
        return Notifications(
            own.details,
            outbox.listed(own, await self.is_admin()),
            self.service.accounts.personal,
            delivery.SWITCHED_OFF if delivery.is_off() else None,
            policy.current().notify_schemes,
        )


class Whole(NotificationHandler, path="/notifications"):
    @route("read")
    async def get(self) -> Notifications:
        """Where the caller is told of work that nobody is watching."""
        return await self.listing()

    @route("execute")
    async def patch(self, body: Details) -> Notifications:
        """Choose whether messages may hold titles and questions."""
        await self.service.outbox.set_details(self.username, body.details)
        return await self.listing()


class Addresses(NotificationHandler, path="/notifications/addresses"):
    @route("execute", status=201)
    async def post(self, body: NewAddress) -> Notifications:
        """Add an address. It is checked, and nothing is sent to it."""
        if delivery.is_off():
            raise Forbidden(delivery.SWITCHED_OFF)
        request = self.request
        origin = request.headers.get("Origin", "")
        if not re.fullmatch(r"https?://[\w.:\[\]-]+", origin):
            origin = f"{request.protocol}://{request.host}"
        await self.service.outbox.add(self.username, body.url, origin)
        await self.service.credentials_changed()
        return await self.listing()


class One(NotificationHandler, path="/notifications/addresses/{address}"):
    @route("execute")
    async def delete(self, id: str) -> Notifications:
        """Remove an address."""
        await self.service.outbox.remove(self.username, id)
        return await self.listing()


class Test(NotificationHandler, path="/notifications/addresses/{address}/test"):
    @route("execute")
    async def post(self, id: str, body: Nothing) -> Notifications:
        """Send a test message, and wait. The address's `fault` then says if it did not arrive."""
        await self.service.outbox.test(self.username, id, await self.is_admin())
        return await self.listing()
