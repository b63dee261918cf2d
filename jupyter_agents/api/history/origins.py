"""Routes that say how a file or an output was made, and who wrote each line."""

import asyncio
import contextlib
from typing import Annotated, Any

from jupyter_core.utils import ensure_async
from msgspec import Struct

from ...core import names
from ...core.errors import Forbidden, Refusal
from ...core.schema import doc
from ...history import History, records
from ...hub.roles import may
from ...sessions.review import origin_notebook, origins
from ..base import Exact, Handler, route
from . import links, masked

Version = Annotated[str | None, doc("By default, the present one")]
CellName = Annotated[str | None, doc("A cell's id, or its number from 1, to ask about its output")]


class OfResult(Exact):
    path: str
    cell: CellName = None
    version: Version = None


class OfResultQuery(Struct):
    path: str
    cell: CellName = None
    version: Version = None


class OfLines(Struct):
    path: str
    version: Version = None
    typed: Annotated[
        bool, doc("Count lines as the open document has them. What is not saved has no span.")
    ] = False


class Exported(Struct):
    path: Annotated[str, doc("The new notebook")]


async def _locate(handler: Handler, path: str, version: str | None) -> tuple[History, str, str]:
    """The history of a path that the person may see. Also gives the path in two parts: what leads
    to a private copy, if it lies in one, and the rest."""
    history, path = await handler.history(), names.clean(path)
    copy, inner = handler.service.documents.mounts.find(path) or (None, path)
    history, visibility = copy.history if copy else history, await handler.visibility()
    visibility.require(inner)
    real = await links.followed(history, copy.root if copy else handler.service.root, inner)
    visibility.require(real)
    if version:
        visibility.require((await history.version(version)).path)
    return history, path.removesuffix(inner), real


async def _origin(handler: Handler, asked: OfResult | OfResultQuery) -> records.Origin:
    sessions, visibility = await handler.sessions(), await handler.visibility()
    history, prefix, path = await _locate(handler, asked.path, asked.version)
    recorder = handler.service.runs
    if recorder:
        await recorder.store()
    found = await origins.find(sessions, history, path, asked.version, asked.cell)
    edits = await may(handler, "write")

    def shows(path: str) -> bool:
        return edits if path.startswith("/") else visibility.shows(path)

    mask = await masked.mask_for(sessions, [path, found.notebook or ""])
    sight = origins.Sight(shows, edits or bool(recorder and recorder.settings.for_viewers))
    shown = await asyncio.to_thread(origins.as_shown, found, mask, sight)
    return origins.with_prefix(shown, prefix)


class Origin(Handler, path="/history/origin"):
    @route("read")
    async def get(self, query: OfResultQuery) -> records.Origin:
        """How a file, or a cell's output, was made.

        Viewers get the code of people's own runs only if `show_runs_to_viewers` is set.
        """
        return await _origin(self, query)


class OriginNotebook(Handler, path="/history/origin/notebook"):
    @route("write", status=201)
    async def post(self, body: OfResult) -> Exported:
        """Write the runs that made it as a new notebook, in the folder where they ran."""
        if not await may(self, "write", "contents"):
            raise Forbidden("You may not write this server's files.")
        origin = await _origin(self, body)
        contents: Any = self.contents_manager
        model = {"type": "notebook", "content": origin_notebook.document(origin)}
        folder_exists = await ensure_async(contents.dir_exists(origin.folder))
        for path in origin_notebook.paths_for(origin, folder_exists):
            if not await ensure_async(contents.exists(path)):
                break
        await ensure_async(contents.save(model, path))
        return Exported(path)


class Blame(Handler, path="/history/blame"):
    keeps_server_alive = False

    @route("read")
    async def get(self, query: OfLines) -> records.Blame:
        """Who wrote each line of a text, or of a notebook's cells, under its earlier names too."""
        history, _, path = await _locate(self, query.path, query.version)
        typed = None
        if query.typed:
            with contextlib.suppress(Refusal):  # History says better what is wrong.
                typed = await self.service.documents.read(names.clean(query.path))
        return await history.blame(path, query.version, typed)
