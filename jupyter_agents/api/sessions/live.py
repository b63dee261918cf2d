"""Routes for working beside an agent: its edits in a document, and taking over from it."""

from typing import Annotated

from msgspec import Struct

from ...core import names
from ...core.schema import doc
from ...sessions.review import edit_markers
from ...sessions.views import session_view
from ..base import Handler, InPath, Label, route
from .lifecycle import Nothing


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


class Markers(Handler):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> None:
        path = names.clean(self.query(InPath).path)
        (await self.visibility()).require(path)
        found = await self.service.markers.unreviewed(await self.sessions(), path)
        self.reply(MarkerList(found))


class Unsaved(Handler):
    @route("write")
    async def post(self) -> None:
        typed, services = self.body(Typed), (await self.sessions()).services
        await services.documents.keep_unsaved(typed.path, typed.content, self.person)
        self.service.news.records_changed()
        self.done()


class SaveClaims(Handler):
    @route("write")
    async def post(self) -> None:
        claim = self.body(Claim)
        granted = self.service.news.claim_save(claim.id, names.clean(claim.path), claim.modified)
        self.reply(ClaimAnswer(granted))


class LastEdit(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        session, documents = await self.session(id), self.service.config.documents
        edit = await edit_markers.last_edit(await self.history(), documents, session.id)
        self.reply(EditPlace(edit if edit and (await self.visibility()).shows(edit.path) else None))


class TakeOver(Handler):
    @route("execute")
    async def post(self, id: str) -> None:
        session = await self.session(id)
        self.body(Nothing)
        await session.take_over(self.person)
        self.reply(session_view(session))


class HandBack(Handler):
    @route("execute")
    async def post(self, id: str) -> None:
        session = await self.session(id)
        self.body(Nothing)
        await session.hand_back(self.person)
        self.reply(session_view(session))


ROUTES = [
    ("markers", Markers),
    ("history/unsaved", Unsaved),
    ("save-claims", SaveClaims),
    ("sessions/{}/last-edit", LastEdit),
    ("sessions/{}/take-over", TakeOver),
    ("sessions/{}/hand-back", HandBack),
]
