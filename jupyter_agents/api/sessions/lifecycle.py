"""Routes for sessions: their life, their transcripts and their requests."""

from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from ...agents.definitions import Command, Permissions
from ...core.errors import Invalid, Missing
from ...sessions.session import Session
from ...sessions.tasks import tree
from ...sessions.views import session_view
from ..base import Handler, Label, route

Seq = Annotated[int, Meta(ge=0, le=1 << 62)]


class Nothing(Struct):
    pass


class Look(Struct):
    """A window on a terminal."""

    columns: Annotated[int, Meta(ge=2, le=500)] | None = None
    rows: Annotated[int, Meta(ge=1, le=200)] | None = None
    dark: bool = False


class NewSession(Struct):
    agent: str
    cwd: str | None = None
    title: Label | None = None
    environment: Label | None = None
    command: Command | None = None
    window: Look | None = None
    temporary: bool = False


class SessionEdit(Struct):
    title: Label | UnsetType = UNSET
    model: Label | UnsetType | None = UNSET
    effort: Label | UnsetType | None = UNSET
    permissions: Permissions | UnsetType = UNSET


class Page(Struct):
    after: Seq | None = None
    before: Seq | None = None
    limit: Annotated[int, Meta(ge=1, le=5000)] = 1000


class Choice(Struct):
    option: str
    also: list[str] = []
    text: str | None = None


class Call(Struct):
    call: str


class SessionHandler(Handler):
    async def reply_with(self, session: Session, status: int = 200) -> None:
        await session.transcript.flush()
        self.reply(session_view(session), status)


class All(SessionHandler):
    @route("read")
    async def get(self) -> None:
        self.reply({"sessions": [session_view(s) for s in (await self.sessions()).all()]})

    @route("execute")
    async def post(self) -> None:
        new, sessions = self.body(NewSession), await self.sessions()
        title = (new.title or "").strip()
        session = await sessions.create(
            new.agent,
            self.person,
            new.cwd or "",
            title,
            new.environment,
            new.command,
            is_temporary=new.temporary,
        )
        if look := new.window:
            session.terminal.start_as(look.columns, look.rows, look.dark)
        self.reply(session_view(session), 201)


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
        if action in ("restart", "rebuild", "reset"):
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
            case "fork":
                fork = await (await self.sessions()).fork(session, self.person)
                return await self.reply_with(fork, 201)
        return await self.reply_with(session)


class Jobs(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        session = await self.session(id)
        jobs = await session.driver.jobs() if session.driver else []
        self.reply({"jobs": session.transcript.mask.within(msgspec.to_builtins(jobs))})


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
        self.reply(
            b'{"events":[%s],"more":%s}' % (b",".join(events), b"true" if more else b"false")
        )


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
    ("sessions/{}/(interrupt|stop|resume|restart|reset|rebuild|fork)", Life),
    ("sessions/{}/jobs", Jobs),
    ("sessions/{}/events", Events),
    ("sessions/{}/output", Output),
    ("sessions/{}/requests/{}", Requests),
]
