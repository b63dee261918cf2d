"""Routes for looking through history: its status, checkpoints, versions, timeline and upkeep."""

import asyncio
import posixpath
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from ...core import names
from ...core.errors import Invalid, Unavailable
from ...core.records import to_json
from ...core.schema import doc
from ...history import records
from ..base import Exact, Handler, Label, route
from . import masked


class NewCheckpoint(Struct):
    label: Label | None = None


class Limited(Struct):
    limit: Annotated[int, doc(minimum=1, maximum=100_000)] = 1000


class OfPath(Struct):
    path: str
    before: Annotated[str | None, doc("The last page's `next`")] = None
    limit: Annotated[int, doc(minimum=1, maximum=100_000)] = 1000


class OfFolder(Struct):
    folder: str = ""


class Shown(Struct):
    masked: Annotated[bool, doc("Hide its secrets, for text that is only to be shown")] = False


class Sides(Struct):
    before: str | None = None
    after: str | None = None


class OfAuthor(Struct):
    author: Annotated[
        str | None, doc("`agent`, `person`, `unknown`, `user:USERNAME` or `session:ID`")
    ] = None
    before: Annotated[str | None, doc("The last page's `next`")] = None
    limit: Annotated[int, doc(minimum=1, maximum=100_000)] = 50
    folder: Annotated[str, doc("Only what changed in it, and named checkpoints")] = ""


class Purging(Exact):
    path: Annotated[str, doc(minLength=1)]
    keep_current: Annotated[bool, doc("Spare the present version")] = False


class Release(Exact):
    paths: Annotated[list[str] | None, doc("Files or folders. Without this, all.")] = None


class CheckpointList(Struct):
    checkpoints: list[records.Checkpoint]


class MadeCheckpoint(Struct):
    id: str


class UnprotectedList(Struct):
    unprotected: list[records.PathReason]


class Status(Handler):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> None:
        try:
            self.reply((await self.history()).status())
        except Unavailable as fault:
            self.reply(records.Status("paused", str(fault)))


class Checkpoints(Handler):
    @route("read")
    async def get(self) -> None:
        history = await self.history()
        self.reply(CheckpointList(await history.checkpoints(self.query(Limited).limit)))

    @route("write")
    async def post(self) -> None:
        workspace, label = await self.workspace(), self.body(NewCheckpoint).label or ""
        id = await workspace.checkpoint(label.strip(), self.person)
        self.service.news.records_changed()
        self.reply(MadeCheckpoint(id), 201)


class Zip(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        folder = names.clean(self.query(OfFolder).folder)
        (visibility := await self.visibility()).require(folder)
        pieces = await (await self.history()).zip(id, folder, visibility.shows)
        name = posixpath.basename(folder) or self.service.config.root.name or "project"
        await self.download(f"{name}-checkpoint-{id}.zip", pieces)


class Versions(Handler):
    @route("read")
    async def get(self) -> None:
        query, history, visibility = (
            self.query(OfPath),
            await self.history(),
            await self.visibility(),
        )
        visibility.require(query.path)
        page = visibility.versions(await history.versions(query.path, query.before, query.limit))
        self.reply(await masked.evidence(await self.sessions(), query.path, page))


class Content(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        history = await self.history()
        version = await history.version(id)
        (await self.visibility()).require(version.path)
        hides, pieces = self.query(Shown).masked, await history.content(id)
        if hides:
            pieces = masked.content(await self.sessions(), version.path, pieces)
        await self.download(posixpath.basename(version.path), pieces)


class Diff(Handler):
    @route("read")
    async def get(self) -> None:
        sides, history, visibility = (
            self.query(Sides),
            await self.history(),
            await self.visibility(),
        )
        for id in filter(None, (sides.before, sides.after)):
            visibility.require((await history.version(id)).path)
        diff = await masked.diff(
            await self.sessions(), await history.diff(sides.before, sides.after)
        )
        self.reply(await asyncio.to_thread(to_json, diff))


class Timeline(Handler):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> None:
        query = self.query(OfAuthor)
        page = await (await self.history()).timeline(
            query.author, query.before, query.limit, query.folder
        )
        self.reply((await self.visibility()).timeline(page))


class Unprotected(Handler):
    @route("read")
    async def get(self) -> None:
        found = await (await self.history()).unprotected(self.query(Limited).limit)
        self.reply(UnprotectedList((await self.visibility()).only(found)))


class DiskUse(Handler):
    @route("read")
    async def get(self) -> None:
        use, visibility = await (await self.history()).disk_use(), await self.visibility()
        kept = replace(
            use.kept, largest=[f for f in use.kept.largest if visibility.changes.shows(f.path)]
        )
        self.reply(replace(use, largest=visibility.only(use.largest), kept=kept))


class ReleaseKept(Handler):
    @route("write")
    async def post(self) -> None:
        kept = await (await self.history()).let_go(self.body(Release).paths)
        self.service.news.records_changed()
        self.reply(kept)


class Purge(Handler):
    @route("admin")
    async def post(self) -> None:
        purge = self.body(Purging)
        if not names.clean(purge.path):
            raise Invalid("Name the file or folder whose versions are to be erased.")
        history, documents = await self.history(), self.service.config.documents
        await documents.purge([names.clean(purge.path)])  # even if history does not cover the path
        purged = await history.purge(purge.path, purge.keep_current)
        await documents.purge(purged.earlier_names)
        self.service.news.records_changed()
        self.reply(purged)


class Check(Handler):
    @route("write")
    async def post(self) -> None:
        self.reply(await (await self.history()).check())


ROUTES = [
    ("history/status", Status),
    ("history/checkpoints", Checkpoints),
    ("history/checkpoints/{}/zip", Zip),
    ("history/versions", Versions),
    ("history/versions/{}/content", Content),
    ("history/diff", Diff),
    ("history/timeline", Timeline),
    ("history/unprotected", Unprotected),
    ("history/disk", DiskUse),
    ("history/kept/release", ReleaseKept),
    ("history/purge", Purge),
    ("history/check", Check),
]
