"""Where a person sees their credentials and signs in: one sign-in at a time for each program."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from msgspec import Struct

from ...core.errors import Invalid, Missing, Refusal
from ...core.records import Person
from ...core.schema import doc
from .. import catalog, variables
from ..catalog import Catalog
from ..credentials.accounts import PROGRAMS, Accounts, CredentialTarget, SignedOut, needed_by
from ..credentials.endpoint import Endpoint
from ..credentials.program import Program
from ..definitions import Definition
from .sign_in import KINDS, InBrowser, SignIn


class Standing(Struct):
    """One person's credential for one program or endpoint, as Agent Accounts shows it."""

    program: str
    title: str
    key_from: Annotated[str, doc("Who issues its API keys")]
    offered: Annotated[bool, doc("Some agent here runs on a person's credential for it")]
    kind: Annotated[
        str | None,
        doc(
            "`server` is what the server's Unix user is signed in with",
            enum=["key", "sign-in", "server", None],
        ),
    ] = None
    detail: Annotated[
        str | None, doc("The account's address, or where the server's own was found")
    ] = None
    added: str | None = None
    shared: bool = False
    shareable: Annotated[bool, doc("False for a Claude subscription, under its terms")] = True
    lender: Annotated[
        Person | None, doc("Whose shared credential the caller uses, having none")
    ] = None
    address: Annotated[str | None, doc("Of a model server")] = None
    optional: Annotated[bool, doc("A model server's agents start without a key")] = False


class SignIns:
    def __init__(
        self, accounts: Accounts, agents: Catalog, changed: Callable[[], Awaitable[None]]
    ) -> None:
        self._accounts, self._catalog, self._changed = accounts, agents, changed
        self._sign_ins: dict[tuple[str, str], SignIn] = {}
        self._starting = asyncio.Lock()

    def standings(self, person: Person) -> list[Standing]:
        """This reads the disk."""
        takers = self._takers()
        return [self._standing(person, p, takers.get(p.name)) for p in PROGRAMS.values()]

    def endpoint_standings(self, person: Person) -> list[Standing]:
        """For endpoints that a definition names, or that have a key. This reads the disk."""
        standings = []
        for endpoint, taker in self._endpoints().items():
            standing = self._standing(person, endpoint, taker)
            standing.address = endpoint.address
            with suppress(SignedOut):
                found = self._accounts.check_endpoint(person, taker) if taker else None
                standing.optional = found is not None and found.kind == "none"
            standings += [standing] if taker or standing.kind else []
        return standings

    def endpoint_named(self, name: str) -> Endpoint:
        for endpoint in self._endpoints():
            if endpoint.name == name:
                return endpoint
        raise Missing(f"No definition has the endpoint {name[:80]!r}, and it has no key.")

    async def start(self, person: Person, program: Program, browser: bool = False) -> SignIn:
        if browser and (program.name != "codex" or self._accounts.personal):
            raise Invalid("Only Codex signs in through the browser alone, and not on a Hub.")
        kind = InBrowser if browser else KINDS[program.name]
        command, env = await asyncio.to_thread(self._command, program)
        key = (person.username if self._accounts.personal else "", program.name)
        async with self._starting:
            if earlier := self._sign_ins.get(key):
                await earlier.cancel()
            sign_in = kind(self._accounts, person, program, command, env, self._changed)
            self._sign_ins[key] = sign_in
        return sign_in

    def get(self, id: str, person: Person) -> SignIn:
        """Only whoever began a sign-in knows its id. Without a Hub, that is the only check."""
        for (username, _), sign_in in self._sign_ins.items():
            if sign_in.progress.id == id and username in ("", person.username):
                return sign_in
        raise Missing("You have no such sign-in. Start another.")

    async def close(self) -> None:
        await asyncio.gather(*(sign_in.cancel() for sign_in in self._sign_ins.values()))

    def _takers(self) -> dict[str, Definition]:
        """For each program, the first definition that could run on a person's credential."""
        takers: dict[str, Definition] = {}
        for listing in self._catalog.listings():
            with suppress(Refusal):
                definition = self._catalog.get(listing.name)
                if listing.launchable and (program := needed_by(definition)):
                    takers.setdefault(program.name, definition)
        return takers

    def _endpoints(self) -> dict[Endpoint, Definition | None]:
        """Each endpoint, with a definition that takes its key, if one does."""
        known: dict[Endpoint, Definition | None] = dict.fromkeys(self._accounts.endpoints())
        for definition in self._catalog.definitions().values():
            if endpoint := Endpoint.of(definition):
                known[endpoint] = definition
        return dict(sorted(known.items(), key=lambda pair: pair[0].title))

    def _command(self, program: Program) -> tuple[list[str], dict[str, str]]:
        if (definition := self._takers().get(program.name)) is None:
            raise Invalid(f"No agent on this server runs {program.title} on a person's account.")
        command = catalog.command(definition)
        is_terminal = definition.driver == "terminal"
        return command[:1] if is_terminal else command, variables.for_agent(definition)

    def _standing(
        self, person: Person, program: CredentialTarget, taker: Definition | None
    ) -> Standing:
        standing = Standing(program.name, program.title, program.key_from, taker is not None)
        env = variables.for_agent(taker) if taker else os.environ
        found = self._accounts.find(person, program, env)
        if found and found.owner and found.owner.username != person.username:
            standing.lender = found.owner
        elif found:
            standing.kind, standing.detail, standing.added = found.kind, found.detail, found.added
            standing.shared = self._accounts.is_shared(found)
            standing.shareable = found.shareable
        return standing
