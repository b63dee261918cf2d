"""jupyter-collaboration's room, with its loading and saving handed to an `OpenDocument`.

The stock room replaces the document when the file changes, and saves over a change that it missed.
There is no hook for either, so this module, and no other, uses that room's private names.
"""

import asyncio
import contextlib
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from jupyter_server_ydoc.rooms import DocumentRoom
from tornado.web import HTTPError

from ...core.errors import Missing
from ...core.records import Person
from ...core.upstream import Upstream
from ..documents import merging, shared
from ..documents.document import OpenDocument
from ..documents.manager import Documents
from ..files.contents import Content, File, copied
from ..people import caller, person_of, socket_opened
from . import chats, rejoining

OF_DOCUMENT_ROOM = (
    *("_maybe_save_document", "_on_document_change", "_on_outofband_change", "_save_to_disc"),
    *("_cleaner", "_document", "_document_load_progressively", "_file", "_save_delay"),
)
OF_Y_ROOM = ("_update_receive_stream",)
YDOC = Upstream("jupyter-server-ydoc", "3.0.4")
_WEBSOCKET = Upstream("pycrdt-websocket", "0.16.9")
_KINDS = {("text", "file"): False, ("json", "notebook"): True}

_DRAIN_STEPS = 300


def fault() -> str | None:
    """Why `Room` cannot be used, with the fix."""
    return YDOC.fault(DocumentRoom, *OF_DOCUMENT_ROOM) or _WEBSOCKET.fault(DocumentRoom, *OF_Y_ROOM)


@dataclass
class _Tab:
    channel: Any
    refused_greeting: bytes | None = None  # the greeting of a tab that cannot rejoin

    @property
    def person(self) -> Person | None:
        user = getattr(self.channel, "current_user", None)
        return person_of(user) if user else None


_tab: ContextVar[_Tab | None] = ContextVar("tab", default=None)


class Room(DocumentRoom):  # type: ignore[misc]
    documents: ClassVar[Documents]
    live: OpenDocument | None = None  # None for other kinds of document, such as chats
    _stopping: asyncio.Task[None] | None = None

    @cached_property
    def _sent_away(self) -> set[bytes]:
        """The greetings of the tabs that have been told to reload."""
        return set()

    @property
    def is_ours(self) -> bool:
        """Whether the document is of a kind that we merge."""
        return (self.file_format, self.file_type) in _KINDS

    @property
    def cleaner(self) -> asyncio.Task[None] | None:
        """A new tab cancels this task. Once the room is stopping, the task must finish."""
        return None if self._stopping else self._cleaner

    @cleaner.setter
    def cleaner(self, task: asyncio.Task[None]) -> None:
        self._cleaner = task

    async def initialize(self) -> None:
        if self.ready:
            return
        if not self.is_ours:
            await super().initialize()
            if (self.file_format, self.file_type) == chats.KIND:
                chats.mark_loaded(self._document)
            return
        let_file_be_missing(self._file)
        self._document_load_progressively = False  # A merge needs the whole document.
        saved: Content | None = None

        async def catch_up(content: Any) -> None:
            nonlocal saved
            saved = await self._catch_up(file, content)

        self._document.aset = catch_up
        # The store is not given the room's first update, and could then apply none of its later
        # ones: they would be made again after a restart, and a waking tab would have both.
        first, file = self.ydoc.get_update(), self._find()
        with file.in_use():
            await super().initialize()
        del self._document.aset
        await self.ydoc_observed.wait()
        if self.ystore:
            await self.ystore.write(first)
        live = OpenDocument(self._document, file, self._find, self.documents.attribution)
        await live.begin(saved)
        self.live, self.on_message = live, self._hold_back
        self.documents.opened(live, self)

    async def serve(self, channel: Any) -> None:
        """Each browser's updates are applied in a task of its own, which tells us who typed."""
        socket_opened(channel)
        _tab.set(_Tab(channel))
        if self.cleaner:  # The last tab closed while this one was opening.
            self.cleaner.cancel()
        await super().serve(channel)

    async def stop(self) -> None:
        self._stopping = self._stopping or asyncio.create_task(self._stop())
        await asyncio.shield(self._stopping)

    async def _stop(self) -> None:
        if self.live:
            await self._drain()
            try:
                # The last tab's socket starts the cleaner a moment before it leaves `clients`.
                abandoned = self._cleaner is not None and not self._cleaner.cancelling()
                await self.live.close(in_use=bool(self.clients) and not abandoned)
            finally:
                self.documents.closed(self.live)
            await self._drain()
        await super().stop()
        if self.ystore:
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
        return self.documents.file_at(path, _KINDS[self.file_format, self.file_type])

    async def _catch_up(self, file: File, content: Any) -> Content | None:
        """The stored document differs from its file. If the server died with typing unsaved, that
        stays, and the file's content is returned. Otherwise the file has changed since."""
        ours = await shared.snapshot(self._document)
        theirs = await asyncio.to_thread(lambda: merging.with_ids(copied(content), ours))
        if self._document.dirty and self._document.hash == await file.hash():
            return theirs
        change = await asyncio.to_thread(
            lambda: shared.plan(ours, merging.merge(ours, ours, theirs)[0])
        )
        with self.ydoc.transaction():
            change(self._document)
            self._document.dirty = False
        return None

    async def _hold_back(self, message: bytes) -> bool:
        """Waits while a merge needs the document to stand still. True drops the message."""
        tab = _tab.get()
        if tab and await self._turn_away(tab, message):
            return True
        while self.live and not self.live.accepts_updates.is_set():
            await self.live.accepts_updates.wait()
        return False

    async def _turn_away(self, tab: _Tab, message: bytes) -> bool:
        """A tab that cannot rejoin hands its typing over, and is then told to reload. It connects
        again at once, and is ignored from then on, so that it asks its person only once."""
        if tab.refused_greeting is None:
            if message.startswith(rejoining.GREETING) and rejoining.cannot_rejoin(
                message, self.ydoc
            ):
                send, tab.channel.send, tab.refused_greeting = (
                    tab.channel.send,
                    _send_nothing,
                    message,
                )
                if message not in self._sent_away:
                    await send(rejoining.request_for_everything())
        elif (
            self.live
            and tab.refused_greeting not in self._sent_away
            and (theirs := rejoining.whole_document(tab.refused_greeting, message, self._document))
        ):
            if theirs.dirty and tab.person:
                await self.live.take_typing(await shared.snapshot(theirs), theirs.hash, tab.person)
            self._sent_away.add(tab.refused_greeting)
            tab.channel.close(*rejoining.RELOAD)
        return tab.refused_greeting is not None

    def _on_document_change(self, target: str, event: Any) -> None:
        if self.live is None:
            if not self.is_ours:
                super()._on_document_change(target, event)
        elif self.live.changing:
            return
        elif target == "state":
            self.live.dirty_flag_changed()
        else:
            tab = _tab.get()
            self.live.changed(tab.person if tab else None, self._cell_typed_in(target, event))
            super()._on_document_change(target, event)

    async def _on_outofband_change(self) -> None:
        if self.live:
            self.live.look()
        elif not self.is_ours:
            await super()._on_outofband_change()

    async def _maybe_save_document(
        self, saving_document: asyncio.Task[None] | None, save_now: bool = False
    ) -> None:
        if self.live is None:
            if not self.is_ours:
                await super()._maybe_save_document(saving_document, save_now)
        elif save_now:
            await asyncio.shield(self.live.save(caller()))
        elif self._save_delay is not None:
            self.live.save_after(self._save_delay)

    def _cell_typed_in(self, target: str, events: Any) -> str | None:
        for event in events if target == "cells" else ():
            if event.path[1:] == ["source"]:
                return str(self._document.ycells[event.path[0]].get("id"))
        return None


def let_file_be_missing(loader: Any) -> None:
    """The stock watcher logs a deleted file as an error, with a traceback. Our bar tells of it."""
    if "maybe_notify" in vars(loader) or not (notify := getattr(loader, "maybe_notify", None)):
        return

    async def notify_if_there() -> None:
        try:
            _ = loader.path
        except RuntimeError:  # It was deleted through Jupyter.
            return
        try:
            await notify()
        except HTTPError as error:
            if error.status_code != 404:
                raise

    loader.maybe_notify = notify_if_there


async def _send_nothing(message: bytes) -> None:
    """The room's updates would garble a tab that cannot rejoin."""
