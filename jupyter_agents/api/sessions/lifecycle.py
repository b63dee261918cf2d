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
from ...sessions.records import SessionRecord
from ...sessions.runtime import python
from ...sessions.session import Session
from ...sessions.tasks import tree
from ...sessions.views import SessionView, session_view
from ..base import Handler, Label, Seq, route


class Nothing(Struct):
    pass


class Look(Struct):
    """The size that would fit a window on a terminal, and whether its theme is dark."""

    columns: Annotated[int, Meta(ge=2, le=500)] | None = None
    rows: Annotated[int, Meta(ge=1, le=200)] | None = None
    dark: bool = False


class NewSession(Struct):
    agent: Annotated[str, doc("A definition's name")]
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


class GuardChoice(Struct):
    enabled: bool


class SessionList(Struct):
    sessions: list[SessionView]


class JobList(Struct):
    jobs: list[Job]


class EventPage(Struct):
    events: list[msgspec.Raw]
    more: bool


class SessionHandler(Handler):
    async def reply_with(self, session: Session, status: int = 200) -> None:
        await session.transcript.flush()
        self.reply(session_view(session), status)


class All(SessionHandler):
    @route("read")
    async def get(self) -> None:
        self.reply(SessionList([session_view(s) for s in (await self.sessions()).all()]))

    @route("execute")
    async def post(self) -> None:
        new, sessions = self.body(NewSession), await self.sessions()
        title = (new.title or "").strip()
        default = await self._default_python(new)

        def adapt(record: SessionRecord) -> None:
            record.python = default.name

        session = await sessions.create(
            new.agent,
            self.person,
            new.cwd or "",
            title,
            new.environment,
            new.command,
            adapt,
            new.temporary,
        )
        if default.offer and session.record.runs_in == "project":
            session.transcript.append(default.offer)
        if look := new.window:
            session.terminal.start_as(look.columns, look.rows, look.dark)
        self.reply(session_view(session), 201)

    async def _default_python(self, new: NewSession) -> python.Default:
        if new.environment and not new.environment.endswith("sandbox"):
            return python.Default()
        services, cwd = (await self.sessions()).services, paths.clean(new.cwd or "")
        folder = await asyncio.to_thread(paths.folder, services.root, cwd)
        wanted = new.notebook and paths.clean(new.notebook)
        running = [
            each["kernel"]
            for each in await self.settings["session_manager"].list_sessions()
            if each["type"] == "notebook"
            and each["kernel"]
            and (each["path"] == wanted if wanted else each["path"].rpartition("/")[0] == cwd)
        ]
        kernel = max(running, key=lambda each: each["last_activity"])["name"] if running else None
        if wanted and not kernel:
            kernel = await asyncio.to_thread(python.kernel_of, services.root / wanted)
        return await python.default(services.trust, services.root, folder, kernel)


class One(SessionHandler):
    @route("read")
    async def get(self, id: str) -> None:
        self.reply(session_view(await self.session(id)))

    @route("execute")
    async def patch(self, id: str) -> None:
        session, given = await self.session(id), msgspec.to_builtins(self.body(SessionEdit))
        if "permissions" in given:
            (await self.tasks()).check_permissions(session, given["permissions"])
        if "title" in given:
            if not (title := given.pop("title").strip()):
                raise Invalid("The title is empty.")
            session.record.title = title
        session.configure(msgspec.structs.replace(session.record.settings, **given), self.person)
        await (await self.tasks()).lower(session, self.person)
        await self.reply_with(session)

    @route("write")
    async def delete(self, id: str) -> None:
        session = await self.session(id)
        await self.require_admin(unless=session.record.owner)
        await (await self.sessions()).delete(session)
        self.done()


class Life(SessionHandler):
    @route("execute")
    async def post(self, id: str, action: str) -> None:
        session = await self.session(id)
        self.body(Nothing)
        if action in ("restart", "rebuild", "reset", "review-trust"):
            session.account.asker = self.person
        match action:
            case "interrupt":
                await session.interrupt()
            case "stop":
                await (await self.tasks()).stop(session, self.person)
            case "resume":
                session.queue.resume()
            case "restart":
                await session.restart()
            case "rebuild":
                await session.rebuild(self.person)
            case "reset":
                await session.reset(self.person)
            case "review-trust":
                await session.review_trust()
            case "fork":
                fork = await (await self.sessions()).fork(session, self.person)
                return await self.reply_with(fork, 201)
        return await self.reply_with(session)


class Guard(SessionHandler):
    @route("execute")
    async def put(self, id: str) -> None:
        session, enabled = await self.session(id), self.body(GuardChoice).enabled
        await asyncio.to_thread(policy.refresh)
        session.account.asker = self.person
        await session.set_guard(enabled, self.person)
        await self.reply_with(session)


class Jobs(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        session = await self.session(id)
        jobs = await session.driver.jobs() if session.driver else []
        self.reply(JobList(session.transcript.mask.within(msgspec.to_builtins(jobs))))


class Events(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        session, page = await self.session(id), self.query(Page)
        transcript = session.transcript
        await session.transcript.flush()
        if page.before is None:
            after = page.after or 0
            events = await transcript.after(after, page.limit)
            more = after + len(events) < transcript.last_seq
        elif page.after is None:
            before = min(page.before, transcript.last_seq + 1)
            events = await transcript.before(before, page.limit)
            more = before - len(events) > 1
        else:
            raise Invalid("Give either `after` or `before`.")
        events = (await self.visibility()).changes.events(events)
        self.reply(EventPage(list(map(msgspec.Raw, events)), more))


class Output(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        session, call = await self.session(id), self.query(Call).call
        output = await session.transcript.output(call)
        if output is None:
            raise Missing(f"No further output is kept for the tool call {call[:80]!r}.")
        self.finish(output, set_content_type="text/plain; charset=utf-8")


class Requests(SessionHandler):
    @route("execute")
    async def post(self, id: str, request: str) -> None:
        session, choice = await self.session(id), self.body(Choice)
        asker = tree.asker(session, request)
        asker.requests.answer(request, [choice.option, *choice.also], choice.text, self.person)
        await self.reply_with(session)


ROUTES = [
    ("sessions", All),
    ("sessions/{}", One),
    ("sessions/{}/(interrupt|stop|resume|restart|reset|rebuild|review-trust|fork)", Life),
    ("sessions/{}/guard", Guard),
    ("sessions/{}/jobs", Jobs),
    ("sessions/{}/events", Events),
    ("sessions/{}/output", Output),
    ("sessions/{}/requests/{}", Requests),
]
