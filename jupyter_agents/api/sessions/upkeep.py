"""Routes for sessions that have piled up: search, archive and export."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...core.schema import doc
from ...sessions import export
from ...sessions.store import search
from ..base import Exact, Handler, route
from .lifecycle import SessionHandler


class Query(Struct):
    query: Annotated[
        str, Meta(max_length=1000), doc("Beginnings of words, and phrases in double quotes")
    ]
    start: Annotated[
        Annotated[str, Meta(max_length=100)] | None, doc("An earlier page's `next`")
    ] = None
    limit: Annotated[int, Meta(ge=1, le=200)] = 30


class Archiving(Exact):
    archived: Annotated[bool, doc("True unless given")] = True


class Format(Struct):
    format: Literal["markdown", "json"] = "markdown"


class Search(Handler):
    @route("read")
    async def get(self) -> None:
        asked, sessions = self.query(Query), await self.sessions()
        store = sessions.services.store
        titles = {s.id: s.record.title or s.record.agent_title for s in sessions.all()}
        found = await search.search(store, titles, asked.query, asked.start, asked.limit)
        found.matches = [m for m in found.matches if m.session not in store.damaged.sessions]
        self.reply(found)


class Archive(SessionHandler):
    @route("execute")
    async def post(self, id: str) -> None:
        session, archived = await self.session(id), self.body(Archiving).archived
        if archived:
            await (await self.tasks()).stop(session, self.person)
        # A prompt may have come while the session was stopping.
        session.record.archived = archived and session.state in ("stopped", "failed")
        session.save()
        await self.reply_with(session)


class Export(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        session, named = await self.session(id), (await self.visibility()).changes
        if self.query(Format).format == "json":
            await self.download(export.file_name(session, "json"), export.as_json(session, named))
        else:
            await self.download(export.file_name(session, "md"), export.as_markdown(session, named))


ROUTES = [("search", Search), ("sessions/{}/archive", Archive), ("sessions/{}/export", Export)]
