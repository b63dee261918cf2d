"""Routes about where agents run, and about a disposable session's copy."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct, field

from ...agents import environments, policy
from ...agents.environments import kernels
from ...core import paths
from ...core.schema import doc
from ...sessions.runtime import python
from ...sessions.views import session_view
from ..base import Exact, Handler, Label, route


class Merge(Exact):
    overwrite: Annotated[
        list[str],
        doc("Files or folders where the copy's version replaces the project's, with no merge"),
    ] = field(default_factory=list)


class Discarding(Struct):
    seen: Annotated[
        str | None,
        doc(
            "The copy's `fingerprint`. If something else would be lost once the agent has "
            "stopped, the copy stays and the answer is 409."
        ),
    ] = None


class NewBranch(Exact):
    name: Label
    message: Annotated[
        Annotated[str, Meta(max_length=10_000)] | None, doc("By default the session's title")
    ] = None


class InFolder(Struct):
    cwd: Annotated[str | None, doc("A folder of the project, whose own are listed too")] = None


class EnvironmentChoice(Exact):
    environment: Annotated[
        str, Meta(max_length=paths.MAX_PATH), doc("`project`, `kernel:NAME` or `prefix:PATH`")
    ]


class EnvironmentList(Struct):
    environments: list[environments.Listing]


class All(Handler):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> None:
        site = self.service.config.catalog.site
        rules = await asyncio.to_thread(policy.refresh)
        root, cwd, own = self.service.config.root, self.query(InFolder).cwd, {}
        if cwd is not None:
            own = await asyncio.to_thread(lambda: kernels.of_folder(root, paths.folder(root, cwd)))
        every = await asyncio.to_thread(environments.listings, site, own)
        self.reply(EnvironmentList([e for e in every if rules.placed(e.name) == e.name]))


class OfSession(Handler):
    @route("execute")
    async def put(self, id: str) -> None:
        session, name = await self.session(id), self.body(EnvironmentChoice).environment
        await asyncio.to_thread(policy.refresh)
        await session.environment.check_choice(name)
        if not session.environment.isolated:
            await python.remember_choice((await self.sessions()).services.trust, name)
        session.account.asker = self.person
        await session.stop()
        await session.environment.choose(name, self.person)
        await session.restart()
        self.reply(session_view(session))


class Copy(Handler):
    keeps_server_alive = False

    @route("read")
    async def get(self, id: str) -> None:
        await self.reply_with_changes(await (await self.session(id)).copy.summary())

    @route("write")
    async def delete(self, id: str) -> None:
        await (await self.session(id)).discard_copy(self.person, self.query(Discarding).seen)
        self.done()


class Apply(Handler):
    @route("write")
    async def post(self, id: str) -> None:
        copy = (await self.session(id)).copy
        self.reply_with_outcome(await copy.apply(self.person, self.body(Merge).overwrite))


class Branch(Handler):
    @route("write")
    async def post(self, id: str) -> None:
        copy, new = (await self.session(id)).copy, self.body(NewBranch)
        self.reply(await copy.branch(self.person, new.name.strip(), new.message), 201)


ROUTES = [
    ("environments", All),
    ("sessions/{}/environment", OfSession),
    ("sessions/{}/copy", Copy),
    ("sessions/{}/copy/apply", Apply),
    ("sessions/{}/copy/branch", Branch),
]
