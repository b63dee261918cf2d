"""Routes for looking through history: its status, checkpoints, versions, timeline and upkeep."""

import asyncio
import contextlib
import posixpath
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from ...core import names
from ...core.errors import Invalid, Missing, Unavailable
from ...core.records import to_json
from ...core.schema import doc
from ...history import records
from ..base import Exact, Handler, Label, route
from ..operation import BYTES
from . import links, masked

Limit = Annotated[int, doc(minimum=1, maximum=100_000)]
Before = Annotated[str | None, doc("The last page's `next`")]


class NewCheckpoint(Struct):
    label: Label | None = None


class Limited(Struct):
    limit: Limit = 1000


class OfPath(Struct):
    path: str
    before: Before = None
    limit: Limit = 1000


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
    before: Before = None
    limit: Limit = 50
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


class Status(Handler, path="/history/status"):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> records.Status:
        """Whether history is recording."""
        try:
            return (await self.history()).status()
        except Unavailable as fault:
            return records.Status("paused", str(fault))


class Checkpoints(Handler, path="/history/checkpoints"):
    @route("read")
    async def get(self, query: Limited) -> CheckpointList:
        """Checkpoints, newest first. All named ones, and the starts of the last `limit` turns."""
        history = await self.history()
        return CheckpointList(await history.checkpoints(query.limit))

    @route("write", status=201)
    async def post(self, body: NewCheckpoint) -> MadeCheckpoint:
        """Record the state of the whole project."""
        workspace, label = await self.workspace(), body.label or ""
        id = await workspace.checkpoint(label.strip(), self.person)
        self.service.news.records_changed()
        return MadeCheckpoint(id)


class Zip(Handler, path="/history/checkpoints/{checkpoint}/zip"):
    @route("read", BYTES)
    async def get(self, id: str, query: OfFolder) -> None:
        """The project or one folder at a checkpoint, as a download.

        What history does not hold is listed in a file inside the archive.
        """
        folder = names.clean(query.folder)
        (visibility := await self.visibility()).require(folder)
        workspace = (await self.sessions()).workspace_of(id)
        real = await links.followed(workspace.history, workspace.root, folder)
        visibility.require(real)
        pieces = await workspace.history.zip(id, real, visibility.shows)
        name = posixpath.basename(folder) or self.service.root.name or "project"
        await self.download(f"{name}-checkpoint-{id}.zip", pieces)


class Versions(Handler, path="/history/versions"):
    @route("read")
    async def get(self, query: OfPath) -> records.Versions:
        """A path's versions, newest first, under its earlier names too."""
        copy, path = self.service.documents.mounts.find(query.path) or (None, query.path)
        history, visibility = (
            copy.history if copy else await self.history(),
            await self.visibility(),
        )
        visibility.require(path)
        path = await links.followed(history, copy.root if copy else self.service.root, path)
        visibility.require(path)
        page = visibility.versions(await history.versions(path, query.before, query.limit))
        return await masked.evidence(await self.sessions(), path, page)


class Content(Handler, path="/history/versions/{version}/content"):
    @route("read", BYTES)
    async def get(self, id: str, query: Shown) -> None:
        """A version's bytes, as a download."""
        history = await self.history(id)
        version = await history.version(id)
        (await self.visibility()).require(version.path)
        pieces = await history.content(id)
        if query.masked:
            pieces = masked.content(await self.sessions(), version.path, pieces)
        await self.download(posixpath.basename(version.path), pieces)


class Diff(Handler, path="/history/diff"):
    @route("read", records.Diff)
    async def get(self, query: Sides) -> None:
        """Compare two versions. A side that is left out counts as no file."""
        history = await self.history(query.after or query.before)
        visibility = await self.visibility()
        for id in filter(None, (query.before, query.after)):
            visibility.require((await history.version(id)).path)
        diff = await masked.diff(
            await self.sessions(), await history.diff(query.before, query.after)
        )
        self.reply(await asyncio.to_thread(to_json, diff))


class Timeline(Handler, path="/history/timeline"):
    keeps_server_alive = False

    @route("read")
    async def get(self, query: OfAuthor) -> records.Timeline:
        """Turns, saves, restores and named checkpoints, newest first."""
        history = await self.history()
        folder = await links.followed(history, self.service.root, query.folder)
        page = await history.timeline(query.author, query.before, query.limit, folder)
        return (await self.visibility()).timeline(page)


class Unprotected(Handler, path="/history/unprotected"):
    @route("read")
    async def get(self, query: Limited) -> UnprotectedList:
        """Paths of which history holds no copy, each with the reason."""
        found = await (await self.history()).unprotected(query.limit)
        return UnprotectedList((await self.visibility()).only(found))


class DiskUse(Handler, path="/history/disk"):
    @route("read")
    async def get(self) -> records.DiskUse:
        """What the store takes on disk."""
        use, visibility = await (await self.history()).disk_use(), await self.visibility()
        kept = replace(
            use.kept, largest=[f for f in use.kept.largest if visibility.changes.shows(f.path)]
        )
        return replace(use, largest=visibility.only(use.largest), kept=kept)


class ReleaseKept(Handler, path="/history/kept/release"):
    @route("write")
    async def post(self, body: Release) -> records.Kept:
        """Let go of files that are kept whole. What needs them can no longer be undone."""
        kept = await (await self.history()).let_go(body.paths)
        self.service.news.records_changed()
        return kept


class Purge(Handler, path="/history/purge"):
    @route("admin")
    async def post(self, body: Purging) -> records.Purged:
        """Erase the versions of a file or folder for good. The project is not touched."""
        if not names.clean(body.path):
            raise Invalid("Name the file or folder whose versions are to be erased.")
        history, documents = await self.history(), self.service.documents
        if self.service.runs:
            await self.service.runs.before_purge()
        path = await links.followed(history, self.service.root, body.path)
        # Even if history does not cover the path.
        await documents.purge([*{names.clean(body.path), names.clean(path)}])
        purged = await history.purge(path, body.keep_current)
        await documents.purge(purged.earlier_names)
        for copy in documents.mounts.all():  # Its own file is there until the copy is discarded.
            with contextlib.suppress(Missing):
                await copy.history.purge(path, keep_current=True)
        self.service.news.records_changed()
        if self.service.backup:
            self.service.backup.soon(thorough=True)
        return purged


class Check(Handler, path="/history/check"):
    @route("write")
    async def post(self) -> records.Integrity:
        """Read back everything stored, and repair what the project's files still hold."""
        return await (await self.history()).check()
