"""Routes about where agents run, and about a session's private copy."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct, field

from ...agents import environments, policy
from ...agents.environments import kernels
from ...core import paths
from ...core.records import to_json
from ...core.schema import doc
from ...history import records
from ...sessions.runtime import python
from ...sessions.session import Session
from ...sessions.views import SessionView, session_view
from ...sessions.workspace import changes, git_branch
from ..base import Exact, Handler, InPath, Label, route
from ..history import masked
from ..history.restores import IsPreview, Spared


class Merge(Exact):
    overwrite: Annotated[
        list[str],
        doc("Files or folders where the copy's version replaces the project's, with no merge"),
    ] = field(default_factory=list)
    paths: Annotated[list[str] | None, doc("Only these files or folders")] = None
    without: Spared = ()
    preview: IsPreview = False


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


class All(Handler, path="/environments"):
    keeps_server_alive = False

    @route("read")
    async def get(self, query: InFolder) -> EnvironmentList:
        """Where agents can run. It starts a real sandbox and asks the container engine."""
        site = self.service.catalog.site
        rules = await asyncio.to_thread(policy.refresh)
        root, cwd, own = self.service.root, query.cwd, {}
        if cwd is not None:
            own = await asyncio.to_thread(lambda: kernels.of_folder(root, paths.folder(root, cwd)))
        every = await asyncio.to_thread(environments.listings, site, own)
        return EnvironmentList([e for e in every if rules.placed(e.name) == e.name])


class OfSession(Handler, path="/sessions/{session}/environment"):
    @route("execute")
    async def put(self, session: Session, body: EnvironmentChoice) -> SessionView:
        """Restart the agent with another conda or virtual environment, which ends its jobs. A
        session in a sandbox stays in it."""
        await asyncio.to_thread(policy.refresh)
        await session.environment.check_choice(body.environment)
        if not session.environment.isolated:
            await python.remember_choice((await self.sessions()).services.trust, body.environment)
        session.account.asker = self.person
        await session.stop()
        await session.environment.choose(body.environment, self.person)
        await session.restart()
        return session_view(session)


class Copy(Handler, path="/sessions/{session}/copy"):
    keeps_server_alive = False

    @route("read", changes.Summary)
    async def get(self, session: Session) -> None:
        """What a session's private copy holds that the project does not."""
        await self.reply_with_changes(await session.copy.summary())

    @route("write")
    async def delete(self, session: Session, query: Discarding) -> None:
        """Stop the agent and discard the copy for good. The next runtime gets a new one."""
        await session.discard_copy(self.person, query.seen)


class InCopy(InPath):
    since_made: Annotated[bool, doc("Also what the project has been given already")] = False


class CopyDiff(Handler, path="/sessions/{session}/copy/diff"):
    @route("read", records.Diff)
    async def get(self, session: Session, query: InCopy) -> None:
        """What Apply would merge into one of the project's files."""
        hidden = (await self.visibility()).in_place_of_diff(query.path)
        diff = await masked.diff(
            await self.sessions(), hidden or await session.copy.diff(query.path, query.since_made)
        )
        self.reply(await asyncio.to_thread(to_json, diff))


class Apply(Handler, path="/sessions/{session}/copy/apply"):
    @route("write")
    async def post(self, session: Session, body: Merge) -> records.Outcome:
        """Merge the copy's changes into the project, as one restore that can be undone."""
        chosen = body.overwrite, body.paths, body.preview, body.without
        return self.announced(await session.copy.apply(self.person, *chosen))


class Branch(Handler, path="/sessions/{session}/copy/branch"):
    @route("write", status=201)
    async def post(self, session: Session, body: NewBranch) -> git_branch.Branch:
        """Commit the copy's changes on a new git branch. The project's files, index and HEAD stay
        as they are."""
        return await session.copy.branch(self.person, body.name.strip(), body.message)
