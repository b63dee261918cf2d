"""Routes for working beside an agent: its edits in a document, and taking over from it."""

from typing import Annotated

from msgspec import Struct

from ...core import names
from ...core.schema import doc
from ...sessions.review import edit_markers
from ...sessions.session import Session
from ...sessions.views import SessionView, session_view
from ..base import Handler, InPath, Label, Nothing, route


class Typed(Struct):
    path: str
    content: str


class Claim(Struct):
    id: Annotated[Label, doc("Of the `save` message")]
    path: str
    modified: Annotated[Label, doc("The file's `last_modified`")]


class ClaimAnswer(Struct):
    """Granted, unless the server has stopped waiting, or that path and time were claimed in the
    last 20 seconds."""

    granted: bool


class MarkerList(Struct):
    """In the document's order."""

    markers: list[edit_markers.Marker]


class EditPlace(Struct):
    edit: edit_markers.Position | None


class Markers(Handler, path="/markers"):
    keeps_server_alive = False

    @route("read")
    async def get(self, query: InPath) -> MarkerList:
        """Agents' edits in a document that nobody has kept or rejected, placed in its present
        content.

        At most 500, from the last 10 turns that changed the file.
        """
        path = names.clean(query.path)
        (await self.visibility()).require(path)
        found = await self.service.markers.unreviewed(await self.sessions(), path)
        return MarkerList(found)


class Unsaved(Handler, path="/history/unsaved"):
    @route("write")
    async def post(self, body: Typed) -> None:
        """Record typing that only a browser holds, as a version that is not on disk.

        Nothing is recorded if the text is what the file holds, or history does not cover the path.
        """
        services = (await self.sessions()).services
        await services.documents.keep_unsaved(body.path, body.content, self.person)
        self.service.news.records_changed()


class SaveClaims(Handler, path="/save-claims"):
    @route("write")
    async def post(self, body: Claim) -> ClaimAnswer:
        """Ask to be the one browser that saves a document which is not shared, in answer to
        `save`."""
        granted = self.service.news.claim_save(body.id, names.clean(body.path), body.modified)
        return ClaimAnswer(granted)


class LastEdit(Handler, path="/sessions/{session}/last-edit"):
    @route("read")
    async def get(self, session: Session) -> EditPlace:
        """Where the agent last edited a text or a notebook."""
        documents = self.service.documents
        edit = await edit_markers.last_edit(session.workspace, documents, session.id)
        return EditPlace(edit if edit and (await self.visibility()).shows(edit.path) else None)


class TakeOver(Handler, path="/sessions/{session}/take-over"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """Interrupt the agent, and hold its queue until someone hands back or sends a prompt, which
        then goes first."""
        await session.take_over(self.person)
        return session_view(session)


class HandBack(Handler, path="/sessions/{session}/hand-back"):
    @route("execute")
    async def post(self, session: Session, body: Nothing) -> SessionView:
        """Have the agent carry on, knowing all that people changed. 409 unless someone took
        over."""
        await session.hand_back(self.person)
        return session_view(session)
