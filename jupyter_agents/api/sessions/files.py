"""Routes for a session's files: uploading, listing, previewing, downloading and saving."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from tornado import web
from tornado.iostream import StreamClosedError

from ...core.errors import Invalid, Refusal
from ...core.schema import doc
from ...sessions.files import previews, saving
from ...sessions.files.storage import MAX_FILE, PIECE, Draft, File, Role, Storage
from ...sessions.session import Session
from ..base import Exact, Handler, guarded, route
from ..operation import BYTES, HTML

# `sandbox` gives the page an origin of its own, however it is opened. A still page also runs
# nothing and fetches nothing, since it is shown unasked and an address can carry secrets out.
_POLICIES = {
    "still": "sandbox; default-src data:; style-src 'unsafe-inline' data:",
    "active": "sandbox allow-scripts; default-src 'unsafe-inline' 'unsafe-eval' data: blob: https:",
}


class Named(Struct):
    name: Annotated[str, Meta(max_length=4096)]


class Listing(Struct):
    role: Role | None = None


class Lines(Struct):
    lines: Annotated[int, Meta(ge=1, le=2000)] = 10


class Mode(Struct):
    mode: Annotated[
        Literal["still", "active"], doc("`active` lets it run scripts and load from HTTPS sites")
    ] = "still"


class Destination(Exact):
    path: str
    overwrite: bool = False


class Uploaded(Struct):
    file: File
    location: Annotated[str, doc("The absolute path at which the agent finds it")]


class FileList(Struct):
    files: list[File]


class SavedFile(Struct):
    path: str


@web.stream_request_body
class Upload(Handler, path="/sessions/{session}/attachments"):
    """The body goes to disk piece by piece, and only once the caller may send it."""

    _draft: Draft | None = None
    _refusal: Refusal | None = None

    def set_default_headers(self) -> None:
        super().set_default_headers()
        self.set_header("Connection", "close")  # as Tornado does after an early reply

    async def prepare(self) -> None:  # type: ignore[override]
        await super().prepare()
        if self.request.method == "POST":
            await self._begin(*self.path_args)

    @guarded("execute")
    async def _begin(self, id: str) -> None:
        length = self.request.headers.get("Content-Length", "")
        size = int(length[:18]) if length.isascii() and length.isdigit() else 0
        try:
            self._storage, name = (await self.session(id)).files.storage, self.query(Named).name
            self._draft = await asyncio.to_thread(self._storage.draft, name, size)
        except Refusal as refusal:
            self._refuse(refusal, size)

    async def data_received(self, chunk: bytes) -> None:
        if draft := self._draft:
            try:
                await asyncio.to_thread(draft.write, chunk)
            except Refusal as refusal:
                self._refuse(refusal, draft.size)

    def _refuse(self, refusal: Refusal, size: int) -> None:
        """Browsers read no reply until they have sent the body, so one within the limit may end."""
        self._discard()
        if size <= MAX_FILE:
            self._refusal = refusal
        else:
            self.refuse(refusal)

    @route("execute", Uploaded, status=201, query=Named, body=BYTES)
    async def post(self, id: str) -> None:
        """Upload a file of at most 100 MiB, for a prompt's `context` to name."""
        draft, self._draft = self._draft, None
        if draft:
            try:
                file = await asyncio.to_thread(self._storage.keep, draft, "attachment")
            finally:
                await asyncio.to_thread(draft.discard)
            self.reply(Uploaded(file, str(self._storage.location(file))), 201)
        elif self._refusal:
            raise self._refusal

    def on_finish(self) -> None:
        self._discard()
        super().on_finish()

    def _discard(self) -> None:
        draft, self._draft = self._draft, None
        if draft:
            asyncio.get_running_loop().run_in_executor(None, draft.discard)

    def on_connection_close(self) -> None:
        super().on_connection_close()
        self._discard()


class All(Handler, path="/sessions/{session}/files"):
    @route("read")
    async def get(self, session: Session, query: Listing) -> FileList:
        """The session's artifacts and its prompts' attachments, oldest first."""
        return FileList(await session.files.all(query.role))


async def _find(session: Session, file: str) -> tuple[Storage, File]:
    storage = session.files.storage
    return storage, await asyncio.to_thread(storage.get, file)


class One(Handler, path="/sessions/{session}/files/{file}"):
    @route("read")
    async def get(self, session: Session, file: str) -> File:
        """One attachment or artifact."""
        return (await _find(session, file))[1]

    @route("execute")
    async def delete(self, session: Session, file: str) -> None:
        """Remove an upload that no prompt has taken; 409 for any other file."""
        await asyncio.to_thread(session.files.storage.withdraw, file)


class Content(Handler, path="/sessions/{session}/files/{file}/content"):
    @route("read", BYTES)
    async def get(self, session: Session, file: str) -> None:
        """The bytes, as a download."""
        storage, found = await _find(session, file)
        await self.download(found.name, _pieces(storage, found))


class Page(Handler, path="/sessions/{session}/files/{file}/page"):
    @route("read", HTML)
    async def get(self, session: Session, file: str, query: Mode) -> None:
        """An HTML file as a page, sandboxed in an origin of its own."""
        storage, found = await _find(session, file)
        if found.preview != "html":
            raise Invalid(f"“{found.name}” is not an HTML page.")
        # Added, not set: a site's own policy, which may say who can frame us, holds as well.
        if "Content-Security-Policy" not in self.settings.get("headers", {}):
            self.set_header("Content-Security-Policy", "frame-ancestors 'self'")
        self.add_header("Content-Security-Policy", _POLICIES[query.mode])
        self.set_header("Referrer-Policy", "no-referrer")
        self.set_header("Content-Type", media := "text/html; charset=utf-8")
        try:
            async for piece in _pieces(storage, found):
                self.write(piece)
                await self.flush()
        except StreamClosedError:
            return
        self.finish(set_content_type=media)


class Preview(Handler, path="/sessions/{session}/files/{file}/preview"):
    @route("read")
    async def get(self, session: Session, file: str, query: Lines) -> previews.Start:
        """The first rows of a table, or the first lines of a text."""
        storage, found = await _find(session, file)
        if found.preview not in ("table", "text"):
            raise Invalid(f"“{found.name}” is neither a table nor text.")

        def read() -> previews.Start:
            with storage.open(found) as source:
                start_of = previews.text if found.preview == "text" else previews.table
                return start_of(source, query.lines)

        mask = session.transcript.mask
        return await asyncio.to_thread(
            lambda: previews.Start(**mask.within(msgspec.to_builtins(read())))
        )


class Save(Handler, path="/sessions/{session}/files/{file}/save"):
    @route("write", status=201)
    async def post(self, session: Session, file: str, body: Destination) -> SavedFile:
        """Save it into the project, as the caller's change. 409 when the path is taken, unless
        `overwrite`."""
        storage, found = await _find(session, file)
        services = (await self.sessions()).services
        project, state = services.workspace, services.state.parent
        path = await saving.save(
            project, state, storage, found, body.path, body.overwrite, self.person
        )
        return SavedFile(path)


async def _pieces(storage: Storage, file: File) -> AsyncIterator[bytes]:
    with await asyncio.to_thread(storage.open, file) as source:
        while piece := await asyncio.to_thread(source.read, PIECE):
            yield piece
