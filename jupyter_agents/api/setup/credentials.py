"""Routes for the caller's own credentials and sign-ins. No reply holds a key or a token."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Concatenate, ParamSpec

from msgspec import Meta, Struct

from ...agents.credentials.accounts import Accounts, program_named
from ...agents.setup.sign_in import Progress
from ...agents.setup.sign_ins import Standing
from ...core.records import Person
from ...core.schema import doc
from ..base import Exact, Handler, route

P = ParamSpec("P")


class Key(Exact):
    key: Annotated[str, doc(maxLength=4096)]


class Sharing(Exact):
    shared: bool


class Way(Exact):
    browser: Annotated[
        bool, doc("For Codex: with no code. The browser must run on the server's machine.")
    ] = False


class Line(Exact):
    text: Annotated[str, Meta(max_length=1000, pattern=r"^[^\x00-\x1f]*\s*$")]


class CredentialList(Struct):
    personal: Annotated[bool, doc("Each person has their own, as on a Hub")]
    credentials: list[Standing]
    endpoints: Annotated[
        list[Standing],
        doc("The model servers that definitions name, or that the caller has a key for"),
    ]


class CredentialHandler(Handler):
    def set_default_headers(self) -> None:
        super().set_default_headers()
        self.set_header("Cache-Control", "no-store")

    @property
    def accounts(self) -> Accounts:
        return self.service.accounts

    async def listed(self) -> CredentialList:
        sign_ins = self.service.sign_ins
        programs = await asyncio.to_thread(sign_ins.standings, self.person)
        endpoints = await asyncio.to_thread(sign_ins.endpoint_standings, self.person)
        return CredentialList(self.accounts.personal, programs, endpoints)

    async def change(
        self, how: Callable[Concatenate[Person, P], None], *args: P.args, **kwargs: P.kwargs
    ) -> CredentialList:
        await asyncio.to_thread(how, self.person, *args, **kwargs)
        await self.service.credentials_changed()
        return await self.listed()


class All(CredentialHandler, path="/credentials"):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> CredentialList:
        """The caller's credential for each program, without its secret."""
        return await self.listed()


class One(CredentialHandler, path="/credentials/{program}"):
    @route("write")
    async def put(self, program: str, body: Key) -> CredentialList:
        """Store an API key in place of the caller's key or sign-in. Running agents keep theirs."""
        return await self.change(self.accounts.add_key, program_named(program), body.key)

    @route("write")
    async def patch(self, program: str, body: Sharing) -> CredentialList:
        """On a Hub, let everyone who may prompt on this server spend on the caller's credential."""
        return await self.change(self.accounts.share, program_named(program), body.shared)

    @route("write")
    async def delete(self, program: str) -> CredentialList:
        """Remove the caller's stored key or sign-in."""
        return await self.change(self.accounts.remove, program_named(program))


class Start(CredentialHandler, path="/credentials/{program}/sign-in"):
    @route("execute", status=201)
    async def post(self, program: str, body: Way) -> Progress:
        """Start the program's own sign-in, ending any that the caller has under way."""
        sign_in = await self.service.sign_ins.start(
            self.person, program_named(program), body.browser
        )
        return sign_in.view()


class Running(CredentialHandler, path="/sign-ins/{id}"):
    @route("read")
    async def get(self, id: str) -> Progress:
        """How a sign-in stands. Only the person who started it is told its id."""
        return self.service.sign_ins.get(id, self.person).view()

    @route("execute")
    async def delete(self, id: str) -> None:
        """Cancel a sign-in. The earlier credential stays."""
        await self.service.sign_ins.get(id, self.person).cancel()


class Input(CredentialHandler, path="/sign-ins/{id}/input"):
    @route("execute")
    async def post(self, id: str, body: Line) -> Progress:
        """Enter a line in the sign-in's terminal."""
        sign_in = self.service.sign_ins.get(id, self.person)
        sign_in.enter(body.text.strip())
        return sign_in.view()
