"""Routes for sessions that have piled up: search, archive and export."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...core.schema import doc
from ...sessions import export
from ...sessions.session import Session
from ...sessions.store import search
from ...sessions.views import SessionView
from ..base import Exact, Handler, route
from ..operation import BYTES
from .lifecycle import stored_view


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


class Search(Handler, path="/search"):
    @route("read")
    async def get(self, query: Query) -> search.Found:
        """The titles, prompts, replies, questions, answers, tool calls and errors of all sessions
        that hold every word, newest first."""
        sessions = await self.sessions()
        store = sessions.services.store
        titles = {s.id: s.record.title or s.record.agent_title for s in sessions.all()}
        found = await search.search(store, titles, query.query, query.start, query.limit)
        found.matches = [m for m in found.matches if m.session not in store.damaged.sessions]
        for match in found.matches:
            session = sessions.find(match.session)
            match.rewound = session is not None and match.turn in session.record.abandoned
        return found


class Archive(Handler, path="/sessions/{session}/archive"):
    @route("execute")
    async def post(self, session: Session, body: Archiving) -> SessionView:
        """Stop a session and put it away, or bring it back. A prompt or a restart also brings it
        back."""
        if body.archived:
            await (await self.tasks()).stop(session, self.person)
        # A prompt may have come while the session was stopping.
        session.record.archived = body.archived and session.state in ("stopped", "failed")
        session.save()
        return await stored_view(session)


class Export(Handler, path="/sessions/{session}/export"):
    @route("read", BYTES)
    async def get(self, session: Session, query: Format) -> None:
        """The conversation as Markdown, or `{session, turns, events}` as JSON."""
        named = (await self.visibility()).changes
        if query.format == "json":
            await self.download(export.file_name(session, "json"), export.as_json(session, named))
        else:
            await self.download(export.file_name(session, "md"), export.as_markdown(session, named))
