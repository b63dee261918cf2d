"""What every route has: authorization, typed bodies, and refusals that name their cause."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import msgspec
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web
from tornado.iostream import StreamClosedError

from ..core import disk, shapes
from ..core.errors import Forbidden, Invalid, Missing, Refusal, TooLarge, Unavailable
from ..core.records import Person, to_json
from ..history import History
from ..history.records import Outcome
from ..hub.roles import role_of
from ..live.people import person_of
from ..sessions.manager import Sessions
from ..sessions.session import Session
from ..sessions.tasks.lifecycle import Tasks
from ..sessions.workspace.project import ProjectWorkspace
from .operation import Routed, documented
from .service import Service
from .visibility import Visibility

T = TypeVar("T")
AnyOutcome = TypeVar("AnyOutcome", bound=Outcome)
Method = Callable[..., Awaitable[Any]]
Label = Annotated[str, msgspec.Meta(max_length=200)]
Seq = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]  # an event's number

RESOURCE = "agents"
MAX_BODY = 8 << 20  # A prompt of 1 MiB can grow sixfold as JSON.


class Exact(msgspec.Struct, forbid_unknown_fields=True):
    """A body that changes files. Ignoring a misspelt `paths` or `preview` would do far more."""


class Nothing(msgspec.Struct):
    """A body that says nothing, but must be a JSON object if it is sent."""


class InPath(msgspec.Struct):
    path: str


class Refused(msgspec.Struct):
    message: str


def decoded(given: str | bytes, shape: type[T], what: str) -> T:
    try:
        with contextlib.suppress(msgspec.ValidationError):
            return msgspec.json.decode(given, type=shape)
        value = msgspec.json.decode(given)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise Invalid(f"The {what} is not right: it cannot be read as JSON in UTF-8.") from None
    return _shaped(value, shape, what)


def _shaped(value: object, shape: type[T], what: str, strict: bool = True) -> T:
    """A field's fault gets no preface, since a form may show the message beside that field."""
    try:
        return shapes.convert(value, shape, strict)
    except shapes.Misfit as misfit:
        raise Invalid(
            str(misfit) if misfit.keys else f"The {what} is not right. {misfit}"
        ) from None


def guarded(action: str) -> Callable[[Method], Method]:
    """Authenticate, ask Jupyter's authorizer, and answer a refusal with its message.

    `action` is `read`, `write` or `execute`; or `admin`, which is `write` for admins alone.
    """

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        async def refusing(self: "Handler", *args: str) -> None:
            try:
                if action == "admin":
                    await self.require_admin()
                await method(self, *args)
            except Refusal as refusal:
                self.refuse(refusal)
            except OSError as error:
                if error.errno not in disk.NO_ROOM:
                    raise
                said = f"That could not be finished: {error.strerror}. Make room, and try again."
                self.refuse(Unavailable(said))

        asked = "write" if action == "admin" else action
        checked: Any = web.authenticated(authorized(asked, RESOURCE)(refusing))
        return checked  # type: ignore[no-any-return]

    return decorate


def route(
    action: str, reply: Any = None, status: int = 200, **fields: Any
) -> Callable[[Method], Method]:
    """A `guarded` and `documented` method, whose signature says what it takes and gives.

    Its parameters are those of the path, with a `session` looked up, then a `query` or a `body`.
    What it returns is the reply, and `None` is a 204. One that writes its own names it as `reply`.
    """

    def decorate(method: Method) -> Method:
        types = method.__annotations__

        @functools.wraps(method)
        async def answer(self: "Handler", *in_path: str) -> None:
            args: list[object] = list(in_path)
            if "session" in types:
                args[0] = await self.session(in_path[0])
            if "query" in types:
                args.append(self.query(types["query"]))
            if "body" in types:
                args.append(self.body(types["body"]))
            value = await method(self, *args)
            if value is not None:
                self.reply(value, status)
            elif reply is None:
                self.set_status(204)
                self.finish()

        sent = reply or types["return"]
        said = {"query": types.get("query"), "body": types.get("body"), **fields}
        if action == "admin":
            said["role"] = "admin"
        return documented(sent, status=status if sent else 204, **said)(guarded(action)(answer))

    return decorate


class Handler(Routed, APIHandler):
    auth_resource = RESOURCE
    keeps_server_alive = True  # False for what an open page asks for by itself

    def initialize(self, service: Service) -> None:
        self.service = service

    def update_api_activity(self) -> None:
        if self.keeps_server_alive:
            super().update_api_activity()

    @property
    def person(self) -> Person:
        return person_of(self.current_user)

    async def require_admin(self, unless: Person | None = None) -> None:
        """Refuse all but an admin and the person in `unless`, who owns what is at stake."""
        if (unless and unless.username == self.person.username) or await role_of(self) == "admin":
            return
        others = f"{unless.name}, " if unless else ""
        raise Forbidden(f"Only {others}this server's owner or an admin may do that.")

    async def visibility(self) -> Visibility:
        return await Visibility.of(self)

    def on_finish(self) -> None:
        route = self.request.path.partition("api/agents/")[2][:300]
        # Agents' calls to `mcp` are in the trail as tool calls.
        if self.request.method not in ("GET", "HEAD", "OPTIONS") and route != "mcp":
            self.service.enforcer.audit.record(
                "action",
                user=getattr(self.current_user, "username", None),
                method=self.request.method,
                route=route,
                status=self.get_status(),
            )

    async def sessions(self) -> Sessions:
        return await self.service.sessions()

    async def session(self, id: str) -> Session:
        return (await self.sessions()).get(id)

    async def history(self, of: str | None = None) -> History:
        """The project's, unless it is to be that `of` a private copy's version or restore."""
        return (await self.sessions()).workspace_of(of).history

    async def workspace(self) -> ProjectWorkspace:
        return (await self.sessions()).services.workspace

    async def tasks(self) -> Tasks:
        return (await self.sessions()).tasks

    def body(self, shape: type[T]) -> T:
        if len(self.request.body) > MAX_BODY:
            raise TooLarge("The request's body is over 8 MiB.")
        return decoded(self.request.body.strip() or b"{}", shape, "request's body")

    def query(self, shape: type[T]) -> T:
        given = {
            name: self.get_query_argument(name, strip=False)
            for name in self.request.query_arguments
        }
        return _shaped(given, shape, "query", strict=False)

    def get_query_argument(self, name: str, default: Any = None, strip: bool = True) -> Any:
        """Tornado's own turns control characters into spaces, and file names may hold them."""
        values = self.request.query_arguments.get(name)
        return self.decode_argument(values[-1], name) if values else default

    def reply(self, value: msgspec.Struct | bytes, status: int = 200) -> None:
        """Bytes are a struct that was encoded off the event loop."""
        self.set_status(status)
        self.finish(value if isinstance(value, bytes) else to_json(value))

    def refuse(self, refusal: Refusal) -> None:
        self.reply(Refused(str(refusal)), refusal.status)

    async def reply_with_changes(self, value: msgspec.Struct) -> None:
        """For whatever lists a turn's changes, which may be very many."""
        named = (await self.visibility()).changes
        self.reply(await asyncio.to_thread(lambda: to_json(named.within(value))))

    def announced(self, outcome: AnyOutcome) -> AnyOutcome:
        """Tell every browser of an outcome that changed something."""
        if outcome.id is not None:
            self.service.news.records_changed()
        return outcome

    async def download(self, name: str, pieces: AsyncIterator[bytes]) -> None:
        """Always an attachment, so that no stored file runs as a page on Jupyter's origin."""
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header(
            "Content-Disposition", f"attachment; filename*=utf-8''{quote(name, safe='')}"
        )
        begun = False
        try:
            async for piece in pieces:
                begun = True
                self.write(piece)
                await self.flush()
        except StreamClosedError:
            return
        except Refusal:
            if not begun:
                raise
            self.detach().close()  # The client must see a broken download, not a short file.
            return
        self.finish(set_content_type="application/octet-stream")

    def unknown(self) -> Refusal:
        return Missing(f"There is no route {self.request.method} {self.request.path[:200]}.")
