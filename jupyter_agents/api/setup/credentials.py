"""Routes for the caller's own credentials and sign-ins. No reply holds a key or a token."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct

from ...agents.credentials.accounts import Payee, program_named
from ...agents.setup.sign_ins import Standing
from ...core.schema import doc
from ..base import Exact, Handler, route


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

    async def reply_with_all(self) -> None:
        sign_ins = self.service.sign_ins
        programs = await asyncio.to_thread(sign_ins.standings, self.person)
        endpoints = await asyncio.to_thread(sign_ins.endpoint_standings, self.person)
        personal = self.service.config.accounts.personal
        self.reply(CredentialList(personal, programs, endpoints))


class All(CredentialHandler):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> None:
        await self.reply_with_all()


class One(CredentialHandler):
    async def payee(self, name: str) -> Payee:
        return program_named(name)

    @route("write")
    async def put(self, name: str) -> None:
        payee, key = await self.payee(name), self.body(Key).key
        await self._change(lambda: self.service.config.accounts.add_key(self.person, payee, key))

    @route("write")
    async def patch(self, name: str) -> None:
        payee, shared = await self.payee(name), self.body(Sharing).shared
        await self._change(lambda: self.service.config.accounts.share(self.person, payee, shared))

    @route("write")
    async def delete(self, name: str) -> None:
        payee = await self.payee(name)
        await self._change(lambda: self.service.config.accounts.remove(self.person, payee))

    async def _change(self, change: Callable[[], None]) -> None:
        await asyncio.to_thread(change)
        await self.service.credentials_changed()
        await self.reply_with_all()


class Start(CredentialHandler):
    @route("execute")
    async def post(self, name: str) -> None:
        program, browser = program_named(name), self.body(Way).browser
        sign_in = await self.service.sign_ins.start(self.person, program, browser)
        self.reply(sign_in.view(), 201)


class Running(CredentialHandler):
    @route("read")
    async def get(self, id: str) -> None:
        self.reply(self.service.sign_ins.get(id, self.person).view())

    @route("execute")
    async def delete(self, id: str) -> None:
        await self.service.sign_ins.get(id, self.person).cancel()
        self.done()


class Input(CredentialHandler):
    @route("execute")
    async def post(self, id: str) -> None:
        sign_in = self.service.sign_ins.get(id, self.person)
        sign_in.enter(self.body(Line).text.strip())
        self.reply(sign_in.view())


ROUTES = [
    ("credentials", All),
    ("credentials/{}", One),
    ("credentials/{}/sign-in", Start),
    ("sign-ins/{}", Running),
    ("sign-ins/{}/input", Input),
]
