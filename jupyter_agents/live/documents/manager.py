"""The project's documents, open or not: what they hold now, and agents' edits to them."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ...content import notebooks
from ...core import paths
from ...core.errors import Conflict, Invalid, Unavailable
from ...core.records import Person
from .. import server_internals
from ..files import contents, disk, layout
from ..files.contents import Content, File
from ..files.stored_notebooks import RecentNotebooks
from ..mounts import Mounts
from . import merging
from .attribution import Attribution
from .journal import Journal

if TYPE_CHECKING:  # This would load pycrdt, which only an open document needs.
    from .document import OpenDocument

log = logging.getLogger(__name__)

POLL = 0.01  # seconds between looks at the files of open documents; a watcher is deaf on NFS
_TRIES = 5


class Room(Protocol):
    """Where browsers share one open document."""

    @property
    def clients(self) -> Collection[object]: ...

    async def stop(self) -> None: ...


class Documents:
    """A text's content is a string with "\\n" endings. A notebook's is a plain dict as nbformat
    reads it: sources are strings, and a code cell's `metadata.trusted` says whether its outputs
    may run. Every method raises a `core.errors` refusal that names the cause.
    """

    def __init__(self, root: Path) -> None:
        self.manager: Any = None  # Jupyter's contents manager, if it keeps documents in files
        self.mounts = Mounts(root)
        self.attribution = Attribution(self.mounts)
        self.notes: list[str] = []  # for the status
        self.journal: Journal | None = None  # unless the site has chosen a store of its own
        self.after_stop: Callable[[], Awaitable[None]] | None = None
        self._no_manager = "This server does not keep its documents in files."
        self._open: dict[OpenDocument, Room] = {}
        self._left_running: dict[str, set[str]] = {}  # by closed notebook
        self._recent = RecentNotebooks()
        self._closed_edits = asyncio.Lock()
        self._polling: threading.Event | None = None  # set to stop

    def start(self, manager: Any) -> None:
        """Once all extensions have loaded, since Jupytext's replaces the contents manager."""
        if server_internals.keeps_files(manager):
            contents.take_over(manager)
            self.mounts.serve(manager, contents.take_over)
            self.manager = manager
        elif fault := server_internals.manager_fault(manager):
            self._no_manager = f"Agents cannot use the notebook tools. {fault}"
            self.notes.append(self._no_manager)

    async def read(self, path: str) -> Content:
        """What the document holds now, unsaved typing included. Trust may be left out."""
        file = await self._file(path)
        document, file.needs_trust = await self._find(file), False
        return await (document.content() if document else file.load())

    async def edit(self, path: str, change: Callable[[Any], Content], turn: str | None) -> Content:
        """Apply an agent's edit, and return the new content, which is then on disk.

        `change` gets a copy of the present content and returns the new one. It runs on another
        thread, and again if someone got in first; what it raises is passed on. The version is
        credited exactly to `turn`, along with whatever the server has put into the shared
        document since the last save, such as outputs. Unsaved typing is saved before it, under
        its own author. The file keeps its line endings, indentation and format.
        """
        for _ in range(_TRIES):
            file = await self._file(path)
            if document := await self._find(file):
                return await asyncio.shield(document.edit(change, turn))
            async with self._closed_edits:
                with contextlib.suppress(disk.Overtaken):
                    return await self._edit_closed(file, change, turn)
        raise Conflict(f"{path} is being written by another program.")

    def file_at(self, path: str, notebook: bool) -> File:
        return File(self.manager, path, notebook, self._recent)

    async def find(self, path: str) -> OpenDocument | None:
        return await self._find(await self._file(path))

    async def running_cells(self, path: str) -> set[str]:
        """The ids of a notebook's cells that show `[*]`, or that did when its last tab went."""
        document = await self.find(path)
        return document.running_cells() if document else self._left_running.get(path, set())

    async def save_all(self, checkpoint: bool) -> None:
        """Before a checkpoint or a restore. Typing that cannot be saved is put into history."""

        async def save(document: OpenDocument, room: Room) -> None:
            # With autosave off and its last view closed, the person chose to discard it.
            if document.unsaved and (room.clients or document.autosave is not None):
                await document.save_quietly()
            # An agent that is in the midst of its turn may still hold what it read earlier.
            if not (checkpoint and self.attribution.agents_at_work()):
                document.bases.forget()

        await asyncio.gather(*(save(document, room) for document, room in self._open.items()))

    async def keep_unsaved(self, path: str, text: str, person: Person) -> None:
        """Put into history what only a browser holds, laid out as it would be saved."""
        file = await self._file(path)

        def laid_out() -> bytes:
            data = text.encode(errors="replace")
            with contextlib.suppress(OSError):
                return data if file.notebook else layout.like(disk.read(file.location).data, data)
            return data

        history, known_as = self.attribution.recorded(file.path)
        if history:
            data = await asyncio.to_thread(laid_out)
            await history.record_unsaved(known_as, data, person)

    async def purge(self, paths: Sequence[str]) -> None:
        if self.journal:
            await self.journal.purge(paths, self.mounts.real)

    async def stop(self) -> None:
        """This never raises: Jupyter would then go on running."""
        stopping = (room.stop() for room in self._open.values())
        errors = await asyncio.gather(*stopping, return_exceptions=True)
        if self.after_stop:
            errors += await asyncio.gather(self.after_stop(), return_exceptions=True)
        if self.journal:
            await self.journal.close()
        for error in filter(None, errors):
            log.error("Could not close a document", exc_info=error)

    def opened(self, document: OpenDocument, room: Room) -> None:
        self._open[document] = room
        if document.file.notebook:
            self._left_running.pop(document.file.path, None)
        if self._polling is None:
            self._polling = threading.Event()
            args = (asyncio.get_running_loop(), self._polling)
            threading.Thread(target=self._poll, args=args, name="documents", daemon=True).start()

    def closed(self, document: OpenDocument) -> None:
        self._open.pop(document, None)
        if document.file.notebook and (running := document.running_cells()):
            self._left_running[document.file.path] = running
        if self._polling and not self._open:
            self._polling.set()
            self._polling = None

    def _poll(self, loop: asyncio.AbstractEventLoop, stopped: threading.Event) -> None:
        pause = POLL
        while not stopped.wait(pause):
            began = time.thread_time()
            for document in list(self._open):
                if document.watch.may_have_changed():
                    with contextlib.suppress(RuntimeError):  # The loop has closed.
                        loop.call_soon_threadsafe(document.look)
            pause = min(max(POLL, 100 * (time.thread_time() - began)), 1)

    async def _file(self, path: str) -> File:
        path = paths.clean(path)
        if self.manager is None:
            raise Unavailable(self._no_manager)
        if not await asyncio.to_thread(self.mounts.stays_inside, path):
            raise Invalid(f"{path!r} is a link that leads outside the project.")
        return self.file_at(path, notebooks.is_notebook(path))

    async def _find(self, file: File) -> OpenDocument | None:
        """The document that is open at this path, or else at another that leads to the file."""
        alike = [(d, d.file.path) for d in self._open if d.file.notebook == file.notebook]

        def by_link() -> list[OpenDocument]:
            real = self.mounts.real(file.path)
            return [document for document, path in alike if self.mounts.real(path) == real]

        found = [document for document, path in alike if path == file.path]
        if alike and not found:
            found = await asyncio.to_thread(by_link)
        return next((each for each in found if each in self._open and each.watch.watched), None)

    async def _edit_closed(
        self, file: File, change: Callable[[Any], Content], turn: str | None
    ) -> Content:
        before = await file.load(convert=False)
        after = await asyncio.to_thread(lambda: change(contents.copied(before)))
        if await asyncio.to_thread(merging.worth_saving, after, before):
            await self.attribution.before_write(file)
            await file.save(after, self.attribution.crediting(turn))
        return after
