"""Routes for sessions: their life, their transcripts and their requests."""

import asyncio
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from ...agents import policy
from ...agents.definitions import Command, Permissions
from ...agents.processes.tree import Job
from ...core import paths
from ...core.errors import Invalid, Missing
from ...core.schema import doc
from ...sessions import outside
from ...sessions.records import SessionRecord
from ...sessions.runtime import python
from ...sessions.session import Session
from ...sessions.tasks import tree
from ...sessions.views import SessionView, session_view
from ..base import Handler, Label, Nothing, Seq, route
from ..history import masked
from ..operation import TEXT


class Look(Struct):
    """The size that would fit a window on a terminal, and whether its theme is dark."""

    columns: Annotated[int, Meta(ge=2, le=500)] | None = None
    rows: Annotated[int, Meta(ge=1, le=200)] | None = None
    dark: bool = False


class NewSession(Struct):
    agent: Annotated[str, doc("A definition's name. Only a `conversation` needs none.")] = ""
    conversation: Annotated[
        str | None,
        doc("For admins: go on, in its own folder, with a copy of one that `conversations` lists"),
    ] = None
    cwd: Annotated[str | None, doc("A folder of the project")] = None
    title: Label | None = None
    environment: Label | None = None
    notebook: Annotated[
        str | None,
        doc(
            "The notebook at hand, whose kernel's environment is the default. If absent, the one "
            "in `cwd` whose kernel was last at work."
        ),
    ] = None
    command: Annotated[
        Command | None,
        doc("For the agent `command`: the program to run in a terminal, and its arguments"),
    ] = None
    window: Look | None = None
    private: Annotated[bool, doc("Work on a private copy of the project, in any environment")] = (
        False
    )
    temporary: Annotated[
        bool, doc("Delete it soon after the last subscriber to its events has left")
    ] = False


class SessionEdit(Struct):
    title: Annotated[Label | UnsetType, doc(minLength=1)] = UNSET
    model: Annotated[Label | UnsetType | None, doc("Null is the agent's default")] = UNSET
    effort: Label | UnsetType | None = UNSET
    permissions: Permissions | UnsetType = UNSET
    planning: bool | UnsetType = UNSET


class Page(Struct):
    after: Seq | None = None
    before: Seq | None = None
    limit: Annotated[int, Meta(ge=1, le=5000)] = 1000


class Choice(Struct):
    option: str
    also: Annotated[list[str], doc("More options, where the request is `multiple`")] = []
    text: Annotated[str | None, doc("The person's words, for an option of kind `allow_text`")] = (
        None
    )


class Call(Struct):
    call: str


class ForkPoint(Struct):
    turn: Annotated[
        str | None, doc("The fork knows the conversation up to just before this turn")
    ] = None


class GuardChoice(Struct):
    enabled: bool


class SessionList(Struct):
    sessions: list[SessionView]


class JobList(Struct):
    jobs: list[Job]


class EventPage(Struct):
    events: list[msgspec.Raw]
    more: bool


class JobChoice(Struct):
    call: Annotated[str, doc("Of one of the session's own `jobs`")]


class JobOutput(Struct):
    output: Annotated[str, doc("It may hold ANSI colours")]


async def stored_view(session: Session) -> SessionView:
    """The session, once the events of what was just done to it are stored."""
    await session.transcript.flush()
    return session_view(session)


async def default_python(handler: Handler, new: NewSession) -> python.Default:
    if new.environment and not new.environment.endswith("sandbox"):
        return python.Default()
    services, cwd = (await handler.sessions()).services, paths.clean(new.cwd or "")
    folder = await asyncio.to_thread(paths.folder, services.root, cwd)
    wanted = new.notebook and paths.clean(new.notebook)
    running = [
        each["kernel"]
        for each in await handler.settings["session_manager"].list_sessions()
        if each["type"] == "notebook"
        and each["kernel"]
        and (each["path"] == wanted if wanted else each["path"].rpartition("/")[0] == cwd)
    ]
    kernel = max(running, key=lambda each: each["last_activity"])["name"] if running else None
    if wanted and not kernel:
        kernel = await asyncio.to_thread(python.kernel_of, services.root / wanted)
    return await python.default(services.trust, services.root, folder, kernel)


class All(Handler, path="/sessions"):
    @route("read")
    async def get(self) -> SessionList:
        """All sessions, most recently active first."""
        return SessionList([session_view(s) for s in (await self.sessions()).all()])

    @route("execute", status=201)
    async def post(self, body: NewSession) -> SessionView:
        """Start a session.

        A launch that fails, for a missing program or sign-in, leaves the session `failed`.
        """
        sessions = await self.sessions()
        title = (body.title or "").strip()
        continuing = prepare = None
        if body.conversation is not None:
            await self.require_admin()
            found = await outside.find(sessions, body.conversation, body.agent)
            body.agent, body.cwd = found.agent, found.saved.cwd
            mask = await masked.mask_for(sessions, [f"{body.cwd}/"])
            root = sessions.services.root
            continuing, prepare = await outside.opening(root, found, self.person, mask)
        if not body.agent:
            raise Invalid("The request's body is not right. It lacks `agent`.")
        default = await default_python(self, body)

        def adapt(record: SessionRecord) -> None:
            record.python, record.private = default.name, body.private
            if continuing:
                continuing(record)

        session = await sessions.create(
            body.agent,
            self.person,
            body.cwd or "",
            title,
            body.environment,
            body.command,
            adapt,
            body.temporary,
            prepare,
        )
        if default.offer and session.record.runs_in == "project":
            session.transcript.append(default.offer)
        if look := body.window:
            session.terminal.start_as(look.columns, look.rows, look.dark)
        return session_view(session)


class One(Handler, path="/sessions/{session}"):
    @route("read")
    async def get(self, session: Session) -> SessionView:
        """One session."""
        return session_view(session)

    @route("execute")
    async def patch(self, session: Session, body: SessionEdit) -> SessionView:
        """Rename a session, or change the settings of its next turns."""
        given = msgspec.to_builtins(body)
        if picks_mode := "permissions" in given:
            (await self.tasks()).check_permissions(session, given["permissions"])
        if "title" in given:
            if not (title := given.pop("title").strip()):
                raise Invalid("The title is empty.")
            session.record.title = title
        settings = msgspec.structs.replace(session.record.settings, **given)
        session.configure(settings, self.person, picks_mode=picks_mode)
        if picks_mode:
            await (await self.tasks()).lower(session, self.person)
        return await stored_view(session)

    @route("write", role="owner")
    async def delete(self, session: Session) -> None:
        """Stop a session and erase its transcript, its tasks and their notes in memory for good.
        File history stays."""
        await self.require_admin(unless=session.record.owner)
        await (await self.sessions()).delete(session)


class Interrupt(Handler, path="/sessions/{session}/interrupt"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """End the running turn. The queue then goes on.

        An agent that has not stopped after five seconds has its runtime ended. While the agent is
        starting, the first waiting prompt ends as `interrupted`, and the launch is cancelled unless
        others wait.
        """
        await session.interrupt()
        return await stored_view(session)


class Stop(Handler, path="/sessions/{session}/stop"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """End the runtime and all its processes, and cancel its tasks. Queued prompts are held.

        Later prompts go ahead of the held ones, which run after `resume`, or after `restart` while
        the agent is stopped.
        """
        await (await self.tasks()).stop(session, self.person)
        return await stored_view(session)


class Resume(Handler, path="/sessions/{session}/resume"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """Let the held prompts run, starting the agent if need be."""
        session.queue.resume()
        return await stored_view(session)


class Restart(Handler, path="/sessions/{session}/restart"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """Start a new runtime from the definition as it is now, resuming the conversation."""
        session.account.asker = self.person
        await session.restart()
        return await stored_view(session)


class Reset(Handler, path="/sessions/{session}/reset"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """Restart with the agent's context cleared. The transcript stays."""
        session.account.asker = self.person
        await session.reset(self.person)
        return await stored_view(session)


class Rebuild(Handler, path="/sessions/{session}/rebuild"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """Build or pull the image again, drop what the agent installed, and restart. Files, the
        copy and the conversation stay."""
        session.account.asker = self.person
        await session.rebuild(self.person)
        return await stored_view(session)


class ReviewTrust(Handler, path="/sessions/{session}/review-trust"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """Forget whether the session's folder is trusted, and restart, which asks again."""
        session.account.asker = self.person
        await session.review_trust()
        return await stored_view(session)


class Fork(Handler, path="/sessions/{session}/fork"):
    @route("execute", status=201)
    async def post(self, session: Session, body: ForkPoint) -> SessionView:
        """A new session whose agent knows this conversation. No file goes back."""
        sessions = await self.sessions()
        return await stored_view(await sessions.fork(session, self.person, body.turn))


class Guard(Handler, path="/sessions/{session}/guard"):
    @route("execute")
    async def put(self, session: Session, body: GuardChoice) -> SessionView:
        """Restart the agent with or without the guard, which ends its jobs. The choice stays with
        the session. A site's policy may refuse it."""
        await asyncio.to_thread(policy.refresh)
        session.account.asker = self.person
        await session.set_guard(body.enabled, self.person)
        return await stored_view(session)


class Jobs(Handler, path="/sessions/{session}/jobs"):
    @route("read")
    async def get(self, session: Session) -> JobList:
        """Processes that the agent left running, which a stop or a restart would end."""
        jobs = await session.driver.jobs() if session.driver else []
        return JobList(session.transcript.mask.within(msgspec.to_builtins(jobs)))


class JobTail(Handler, path="/sessions/{session}/jobs/output"):
    keeps_server_alive = False

    @route("read")
    async def get(self, session: Session, query: JobChoice) -> JobOutput:
        """The latest 16,000 characters that a running job has printed."""
        return JobOutput(session.writer.tail(session.jobs.get(query.call).tool.call))


class StopJob(Handler, path="/sessions/{session}/jobs/stop"):
    @route("execute")
    async def post(self, session: Session, body: JobChoice) -> SessionView:
        """End one command or cell that was left running. The agent hears with its next prompt."""
        await session.jobs.stop(body.call, self.person)
        return await stored_view(session)


class Events(Handler, path="/sessions/{session}/events"):
    @route("read")
    async def get(self, session: Session, query: Page) -> EventPage:
        """A page of the transcript, oldest first.

        With `after`, the first events that follow it. With `before`, the last events that precede
        it. `more` says whether the transcript goes on in that direction. A page may hold fewer than
        `limit` events, since it also stops at about 4 MiB.
        """
        transcript = session.transcript
        await session.transcript.flush()
        if query.before is None:
            after = query.after or 0
            events = await transcript.after(after, query.limit)
            more = after + len(events) < transcript.last_seq
        elif query.after is None:
            before = min(query.before, transcript.last_seq + 1)
            events = await transcript.before(before, query.limit)
            more = before - len(events) > 1
        else:
            raise Invalid("Give either `after` or `before`.")
        events = (await self.visibility()).changes.events(events)
        return EventPage(list(map(msgspec.Raw, events)), more)


class Output(Handler, path="/sessions/{session}/output"):
    @route("read", TEXT)
    async def get(self, session: Session, query: Call) -> None:
        """The whole output of a tool call that is marked `truncated`."""
        output = await session.transcript.output(query.call)
        if output is None:
            raise Missing(f"No further output is kept for the tool call {query.call[:80]!r}.")
        self.finish(output, set_content_type="text/plain; charset=utf-8")


class Requests(Handler, path="/sessions/{session}/requests/{request}"):
    @route("execute")
    async def post(self, session: Session, request: str, body: Choice) -> SessionView:
        """Answer an approval or a question. The first answer counts, and later ones get 409."""
        asker = tree.asker(session, request)
        asker.requests.answer(request, [body.option, *body.also], body.text, self.person)
        return await stored_view(session)
