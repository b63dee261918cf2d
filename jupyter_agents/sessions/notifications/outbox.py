"""Sends messages to people's addresses, and remembers how each address fared."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Annotated

from msgspec import Struct

from ...core.errors import Conflict, Invalid, Missing, Refusal
from ...core.records import new_id, now
from ...core.schema import doc
from . import delivery, wording
from .addresses import Address, AddressBook, Preferences, secrets_in
from .delivery import Courier, Receipt, Target
from .wording import Item

MAX_ADDRESSES = 10

log = logging.getLogger(__name__)


class AddressView(Struct):
    """An address is a secret, and is never sent back."""

    id: str
    label: Annotated[str, doc("Its scheme and host")]
    configured: Annotated[bool, doc("It is one of the server's `notify_urls`")]
    tried: Annotated[str | None, doc("When it was last sent to, since the server started")]
    fault: Annotated[str | None, doc("Why that message did not arrive")]


class Posted(Struct):
    delivered: bool = False  # to any address
    again: list[str] = []  # the ids of the addresses that are worth another try


class Outbox:
    """A `username` of None is everyone, on a server with no Hub."""

    def __init__(
        self,
        book: AddressBook,
        notify_urls: Sequence[str],
        base: Callable[[str | None], str],
        changed: Callable[[], None],
    ) -> None:
        """`base` gives the server's address, from the origin that a person's browser uses."""
        self._book, self._base, self._changed = book, base, changed
        self._configured = [
            Address(f"configured-{number}", url, f"Address {number} of notify_urls")
            for number, url in enumerate(notify_urls, 1)
        ]
        self._fared: dict[str, tuple[str, str | None]] = {}  # a time and a fault, by address

    def secrets(self) -> set[str]:
        """This reads the disk."""
        return self._book.secrets().union(*(secrets_in(each.url) for each in self._configured))

    async def preferences(self, username: str | None) -> Preferences:
        return await asyncio.to_thread(self._book.read, username)

    def listed(self, preferences: Preferences, with_configured: bool) -> list[AddressView]:
        shown = [*preferences.addresses, *(self._configured if with_configured else [])]
        return [
            AddressView(a.id, a.label, a in self._configured, *self._fared.get(a.id, (None, None)))
            for a in shown
        ]

    async def faults(self, username: str | None, with_configured: bool) -> list[str]:
        if delivery.is_off() or not any(fault for _, fault in self._fared.values()):
            return []
        try:
            listed = self.listed(await self.preferences(username), with_configured)
        except Refusal as refusal:
            return [str(refusal)]
        return [
            f"A notification was not delivered ({each.label}). {each.fault} "
            "See Agent Notifications, in the Settings menu."
            for each in listed
            if each.fault
        ]

    async def add(self, username: str | None, url: str, origin: str) -> None:
        url = url.strip().strip("\"'<>")
        if not re.fullmatch(r"\w+://[^\x00-\x1f\x7f]+", url):
            raise Invalid("An address is one line, such as `ntfys://ntfy.sh/a-secret-topic`.")
        receipt = await delivery.send(Target(url), None)
        if receipt.fault or not receipt.label:
            raise Invalid(receipt.fault)
        address = Address(new_id(), url, receipt.label)

        def add(preferences: Preferences) -> None:
            if any(each.url == url for each in preferences.addresses):
                raise Conflict("You have that address already.")
            if len(preferences.addresses) >= MAX_ADDRESSES:
                raise Conflict(f"You have {MAX_ADDRESSES} addresses already. Remove one.")
            preferences.addresses.append(address)
            preferences.origin = origin

        await self._edit(username, add)

    async def remove(self, username: str | None, id: str) -> None:
        await self._edit(username, lambda own: own.addresses.remove(_find(own.addresses, id)))

    async def set_details(self, username: str | None, details: bool) -> None:
        await self._edit(username, lambda own: setattr(own, "details", details))

    async def test(self, username: str | None, id: str, with_configured: bool) -> None:
        own = await self.preferences(username)
        address = _find([*own.addresses, *(self._configured if with_configured else [])], id)
        message = wording.trial(self._base(own.origin))
        self._note(address, await delivery.send(self._target(address), message))

    async def post(
        self,
        username: str | None,
        gathered: Callable[[], Awaitable[list[Item]]],
        only: Collection[str] | None = None,
    ) -> Posted:
        """Send one message of what is `gathered`, which is awaited whatever happens.

        What is for everyone also goes to `notify_urls`. `only` holds ids of addresses.
        """
        try:
            preferences = await self.preferences(username)
        except Refusal as refusal:
            log.warning("%s", refusal)
            preferences = Preferences()
        configured = [] if username is not None else self._configured
        every, posted = [*preferences.addresses, *configured], Posted()
        addresses = [each for each in every if only is None or each.id in only]
        if not addresses or delivery.is_off():
            await gathered()
            return posted
        async with Courier.started() as courier:
            if items := await gathered():
                base = self._base(preferences.origin)
                message = wording.compose(items, base, preferences.details)
                async for receipt in courier.send(list(map(self._target, addresses)), message):
                    self._note(address := addresses[receipt.number], receipt)
                    posted.delivered |= receipt.fault is None
                    posted.again += [address.id] if receipt.passing else []
        return posted

    def _target(self, address: Address) -> Target:
        return Target(address.url, trusted=address in self._configured)

    def _note(self, address: Address, receipt: Receipt) -> None:
        if receipt.fault:
            log.warning("A notification was not delivered (%s). %s", address.label, receipt.fault)
        _, earlier = self._fared.get(address.id, (None, None))
        self._fared[address.id] = now(), receipt.fault
        if receipt.fault != earlier:
            self._changed()

    async def _edit(self, username: str | None, change: Callable[[Preferences], None]) -> None:
        def edit() -> None:
            with self._book.edit(username) as preferences:
                change(preferences)

        await asyncio.to_thread(edit)
        self._changed()


def _find(addresses: list[Address], id: str) -> Address:
    for address in addresses:
        if address.id == id:
            return address
    raise Missing(f"You have no address {id[:80]!r}.")
