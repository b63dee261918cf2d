"""jupyter-collaboration's room, with its loading and saving handed to an `OpenDocument`.

Its own replaces the document when the file changes, and saves over a change that it missed.
There is no hook for either, so this overrides private methods; `SEAMS` lists them.
"""

import asyncio
import contextlib
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar

from jupyter_server_ydoc.rooms import DocumentRoom

from ..core.errors import Missing
from ..core.records import Person
from . import merging, shared
from .document import OpenDocument
from .files import File, copied
from .people import caller, person_of

if TYPE_CHECKING:
    from .documents import Documents

SEAMS = ("_maybe_save_document", "_on_document_change", "_on_outofband_change", "_save_to_disc")
_KINDS = {("text", "file"): False, ("json", "notebook"): True}

_DRAIN_STEPS = 300

_typist: ContextVar[Person | None] = ContextVar("typist", default=None)


class Room(DocumentRoom):  # type: ignore[misc]
    documents: ClassVar["Documents"]
    live: OpenDocument | None = None  # None for other kinds of document, such as chats
    _stopping: asyncio.Task[None] | None = None

    async def initialize(self) -> None:
        # A thread that anyio starts lives as long as the task that needed it. A socket's own task
        # never ends if its tab is still open when the server stops, which then could not exit.
        await asyncio.create_task(self._initialize())

    async def _initialize(self) -> None:
        if self.ready or (self.file_format, self.file_type) not in _KINDS:
            await super().initialize()
            return
        self._document_load_progressively = False  # A merge needs the whole document.
        self._document.aset = self._catch_up_with_file
        # The store is not given the room's first update, and could then apply none of its later
        # ones: they would be made again after a restart, and a waking tab would have both.
        first, file = self.ydoc.get_update(), self._find()
        with file.noting():
            await super().initialize()
        del self._document.aset
        await self.ydoc_observed.wait()
        if self.ystore:
            self.create_task(self.ystore.write(first))
        live = OpenDocument(self._document, file, self._find, self.documents.credit)
        await live.begin()
        self.live, self.on_message = live, self._hold_back
        self.documents.opened(live, self)

    async def serve(self, channel: Any) -> None:
        """Each browser's updates are applied in a task of its own, which tells us who typed."""
        user = getattr(channel, "current_user", None)
        _typist.set(person_of(user) if user else None)
        await super().serve(channel)

    async def stop(self) -> None:
        self._stopping = self._stopping or asyncio.create_task(self._stop())
        await asyncio.shield(self._stopping)

    async def _stop(self) -> None:
        if self.live:
            await self._drain()
            await self.live.close()
            self.documents.closed(self.live)
            await self._drain()
        await super().stop()
        if self.ystore:
            # Left running, it keeps a thread that stops the server from exiting.
            with contextlib.suppress(RuntimeError):
                await self.ystore.stop()

    async def _drain(self) -> None:
        """Stopping would drop updates that are on their way to the store."""
        lock = getattr(self.ystore, "lock", None)
        for _ in range(_DRAIN_STEPS):
            await asyncio.sleep(0.01)
            queued = self._update_receive_stream.statistics().current_buffer_used
            if not (queued or (lock and lock.locked())):
                break

    def _find(self) -> File:
        try:
            path = self._file.path
        except RuntimeError:
            raise Missing("The file has been deleted.") from None
        return File(self.documents.manager, path, _KINDS[self.file_format, self.file_type])

    async def _catch_up_with_file(self, value: Any) -> None:
        """The stored document is from before the file last changed."""
        ours = await shared.snapshot(self._document)

        def plan() -> shared.Change:
            theirs = merging.labelled(copied(value), ours)
            return shared.plan(ours, merging.merge(ours, ours, theirs)[0])

        change = await asyncio.to_thread(plan)
        with self.ydoc.transaction():
            change(self._document)
            self._document.dirty = False

    async def _hold_back(self, message: bytes) -> bool:
        while self.live and not self.live.receptive.is_set():
            await self.live.receptive.wait()
        return False

    def _on_document_change(self, target: str, event: Any) -> None:
        if self.live and self.live.changing:
            return
        if self.live and target == "state":
            self.live.marked()
            return
        if self.live:
            self.live.changed(_typist.get(), _cell_typed_in(target, event))
        super()._on_document_change(target, event)

    async def _on_outofband_change(self) -> None:
        if self.live:
            self.live.look()
        elif (self.file_format, self.file_type) not in _KINDS:
            await super()._on_outofband_change()

    async def _maybe_save_document(
        self, saving_document: asyncio.Task[None] | None, save_now: bool = False
    ) -> None:
        if self.live is None:
            if (self.file_format, self.file_type) not in _KINDS:
                await super()._maybe_save_document(saving_document, save_now)
        elif save_now:
            await asyncio.shield(self.live.save(caller()))
        elif self._save_delay is not None:
            self.live.save_after(self._save_delay)


def _cell_typed_in(target: str, events: Any) -> int | None:
    if target != "cells":
        return None
    return next((event.path[0] for event in events if event.path[1:] == ["source"]), None)
