"""Routes for history: its status, checkpoints, versions and restores."""

import posixpath

from msgspec import Struct

from ..core.errors import Unavailable
from ..history.records import Status as HistoryStatus
from ..sessions import undoing
from .base import Handler, Label, route


class NewCheckpoint(Struct):
    label: Label | None = None


class OfPath(Struct):
    path: str
    before: str | None = None
    limit: int = 1000


class Preview(Struct):
    preview: bool = False


class NewRestore(Preview):
    checkpoint: str | None = None
    version: str | None = None
    paths: list[str] | None = None


class Status(Handler):
    _track_activity = False

    @route("read")
    async def get(self) -> None:
        try:
            self.reply((await self.history()).status())
        except Unavailable as fault:
            self.reply(HistoryStatus("paused", str(fault)))


class Checkpoints(Handler):
    @route("read")
    async def get(self) -> None:
        self.reply({"checkpoints": await (await self.history()).checkpoints()})

    @route("write")
    async def post(self) -> None:
        history, label = await self.history(), self.body(NewCheckpoint).label or ""
        await self.service.news.save_documents()
        self.reply({"id": await history.checkpoint(label.strip(), self.person)}, 201)


class Versions(Handler):
    @route("read")
    async def get(self) -> None:
        query = self.query(OfPath)
        self.reply(await (await self.history()).versions(query.path, query.before, query.limit))


class Content(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        history = await self.history()
        version = await history.version(id)
        await self.download(posixpath.basename(version.path), await history.content(id))


class Restores(Handler):
    @route("write")
    async def post(self) -> None:
        history, new = await self.history(), self.body(NewRestore)
        await self.service.news.save_documents()
        self.reply(
            await history.restore(self.person, new.checkpoint, new.version, new.paths, new.preview)
        )


class UndoRestore(Handler):
    @route("write")
    async def post(self, id: str) -> None:
        preview = self.body(Preview).preview
        self.reply(await undoing.undo_restore(await self.sessions(), id, self.person, preview))


ROUTES = [
    ("history/status", Status),
    ("history/checkpoints", Checkpoints),
    ("history/versions", Versions),
    ("history/versions/{}/content", Content),
    ("history/restores", Restores),
    ("history/restores/{}/undo", UndoRestore),
]
