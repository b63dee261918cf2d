"""One open document, kept in step with its file: writes are merged in, and typing is saved."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, TypeVar

from ...core.background import Background
from ...core.errors import Conflict, Invalid, Missing, Refusal
from ...core.records import Person
from ..files import disk, file_watch
from ..files.contents import Content, File, copied
from . import merging, shared
from .attribution import Attribution, Writer
from .bar import Bar
from .bases import Bases

log = logging.getLogger(__name__)

SAVE_PATIENCE = 3.0

T = TypeVar("T")


class OpenDocument:
    def __init__(
        self, document: Any, file: File, find: Callable[[], File], attribution: Attribution
    ) -> None:
        """`find` gives a fresh `File`, at the path that the document has by now."""
        self.file = file
        self.unsaved = False
        self.typist: Person | None = None  # who typed last, if any typing is unsaved
        self.autosave: float | None = None  # the delay, while a save is owed
        self.accepts_updates = asyncio.Event()  # Browsers' updates wait until this is set.
        self.accepts_updates.set()
        self.changing = False  # whether the change being observed is our own
        self._document, self._find, self._attribution = document, find, attribution
        self._lock = asyncio.Lock()
        self._bar = Bar(document, self._apply, attribution)
        self._changes = 0
        self._last_typist: Person | None = None
        self._typed_in: dict[str, str] = {}  # each person's cell, the latest last
        self._unusable: Refusal | None = None  # why the file cannot be merged
        self._timer: asyncio.TimerHandle | None = None
        self._background = Background()
        self._looking = self._twin_behind = False
        self.watch, self.bases = file_watch.FileWatch(), Bases()

    async def begin(self, saved: Content | None) -> None:
        """The document has just been loaded. `saved` is the file's content, if typing is ahead."""
        self.bases.reset(
            await shared.snapshot(self._document) if saved is None else saved, self.file
        )
        self.watch.follow(self.file.seen)
        await self._announce_file()
        self._bar.clear("broken", "deleted", "unsaved")
        if saved is None:
            self._mark_saved(self._changes)
        else:
            self.unsaved = True
            self.save_after(0)

    async def close(self, in_use: bool) -> None:
        """With autosave off, closing the last tab discards typing. So does a laptop's falling
        asleep, which looks the same, so history gets the typing first."""
        if in_use or self.autosave is not None:
            await self.save_quietly()
        elif self.unsaved:
            async with self._lock:
                await self._keep_unsaved()
        if not in_use:
            self._mark_saved(self._changes)
        if self._timer:
            self._timer.cancel()

    # What the room tells us

    def changed(self, person: Person | None, cell: str | None) -> None:
        self._changes += 1
        self.unsaved, self.typist = True, person or self.typist
        self._last_typist = person or self._last_typist
        if person and cell:
            self._typed_in.pop(person.username, None)
            self._typed_in[person.username] = cell
        self.dirty_flag_changed()

    def dirty_flag_changed(self) -> None:
        """A browser calls the document dirty after any change, even one that came from the file."""
        asyncio.get_running_loop().call_soon(self._show_dirty)

    def save_after(self, delay: float) -> None:
        if self._timer:
            self._timer.cancel()
        self.autosave = delay
        self._timer = asyncio.get_running_loop().call_later(delay, self._spawn, self.save_quietly)

    async def take_typing(self, typed: Content, hash: str | None, person: Person) -> None:
        """From a tab that cannot rejoin. `hash` is of the file that the tab last knew: if the file
        is still that one, the typing is merged. History always gets the typing."""
        async with self._lock:
            await self._catch_up()
            await self._attribution.keep_unsaved(self.file, typed, person)
            if hash != self._document.hash:
                return
            base = self.bases.last

            def merge(ours: Content) -> tuple[shared.Change, None]:
                return shared.plan(ours, merging.merge(base, ours, typed)[0]), None

            await self._transform(merge)
            self.changed(person, None)
            self.save_after(0)

    def look(self) -> None:
        """The file may have changed."""

        async def look() -> None:
            try:
                async with self._lock:
                    await self._catch_up()
            finally:
                self._looking = False

        if not self._looking:
            self._looking = True
            self._spawn(look)

    # What others ask

    async def content(self) -> Content:
        async with self._lock:
            await self._catch_up()
            return (await self._snapshot())[0]

    async def save(self, person: Person | None) -> None:
        """A person's own Save, which also replaces a file that is broken or gone."""
        async with self._lock:
            await self._save(person, force=True)

    async def save_quietly(self) -> None:
        async with self._lock:
            with contextlib.suppress(Refusal):  # The bar has the cause.
                await self._save(None)

    async def edit(self, change: Callable[[Content], Content], turn: str | None) -> Content:
        """Typing is saved first and held back meanwhile, so that each version has one author."""
        async with self._lock, self._updates_held():
            await (self._save(None) if self.typist else self._catch_up())
            if self._unusable:
                raise self._unusable

            typed_in = self._cells_in_use

            def edited(ours: Content) -> tuple[shared.Change, None]:
                wanted = merging.with_ids(copied(change(copied(ours))), ours)
                return shared.plan(ours, merging.merge(ours, ours, wanted)[0], typed_in), None

            await self._transform(edited)
            self.unsaved = True
            await self._save(turn)
            return self.bases.last

    def running_cells(self) -> set[str]:
        """The ids of the cells that show `[*]`."""
        cells = self._document.ycells
        return {cell.get("id") for cell in cells if cell.get("execution_state") == "running"}

    def show_running(self, cells: Mapping[str, bool]) -> None:
        """Mark these cells, by id, as running or idle. Browsers see that, but it is not saved."""

        def show(document: Any) -> None:
            for cell in document.ycells:
                if (running := cells.get(cell.get("id"))) is not None:
                    state = "running" if running else "idle"
                    if cell.get("execution_state", state) != state:
                        cell["execution_state"] = state

        self._apply(show)

    # From the disk

    async def _catch_up(self) -> bool:
        """Merge what is on disk. False if the file is still being written."""
        try:
            file = self._find()
        except Missing as deleted:  # Jupyter itself has deleted the file, and closes its views.
            self._unusable, self.watch.watched = deleted, {}
            return True
        known = self.file.seen if file.path == self.file.path else {}
        found = await self.watch.read(file.location, known, bool(self._unusable and not known))
        if found is None:
            return False
        if file_watch.alike(found, known) and (found or self._unusable):
            return True
        file.seen = found
        alone = file.ahead_of_its_twin(known)
        try:
            theirs = await file.load(alone)
        except (Missing, Invalid) as refusal:
            self.file, self._unusable = file, refusal
            if isinstance(refusal, Missing):
                self.bases.forget()
            await self._announce_file()
            gone = isinstance(refusal, Missing)
            await self._bar.report("deleted" if gone else "broken", file, refusal)
            return True
        await self._take(file, theirs)
        if alone and not self.unsaved:
            self._twin_behind = True
            self.save_after(0)
        return True

    async def _take(self, file: File, written: Content) -> None:
        bases, before = self.bases.possible(self._attribution.agents_at_work()), self.file
        typed_in, stale = self._cells_in_use, False

        def merge(ours: Content) -> tuple[shared.Change, tuple[Content, bool, bool]]:
            nonlocal stale
            base = merging.starting_point(bases, written)
            theirs, stale = merging.with_ids(written, base), base is not bases[-1]
            if not before.holds_outputs():
                theirs = merging.with_outputs(theirs, base)
            merged, clashed = merging.merge(base, ours, theirs)
            change = shared.plan(ours, merged, typed_in)
            return change, (theirs, clashed, merging.same(merged, theirs))

        theirs, clashed, saved = await self._transform(merge)
        changes = self._changes  # Nothing has run since the merge was applied.
        self.file, self._unusable = file, None
        self.bases.reset(theirs, file)
        watched = self.watch.watched
        self.watch.watched = {p: watched.get(p, s.signature) for p, s in file.seen.items()}
        await self._announce_file()
        if saved:
            self._mark_saved(changes)
        else:
            self.unsaved, self.typist = True, self.typist or self._last_typist
            if stale:  # The writer has overwritten typing that had been saved.
                self.save_after(0)
            elif self.autosave is not None:
                self.save_after(self.autosave)
        if clashed:
            await self._bar.report("conflict", file)
        else:
            self._bar.clear("broken", "deleted")

    async def _transform(self, work: Callable[[Content], tuple[shared.Change, T]]) -> T:
        """Apply the change that `work` plans, on a thread, for the document as it is."""
        async with self._updates_held():
            while True:
                ours, changes = await self._snapshot()
                change, result = await asyncio.to_thread(work, ours)
                if changes == self._changes:  # The server's own writers are not held back.
                    self._apply(change)
                    return result

    # To the disk

    async def _save(self, writer: Writer, force: bool = False) -> None:
        deadline = time.monotonic() + SAVE_PATIENCE
        while True:
            with contextlib.suppress(disk.Overtaken):
                if await self._catch_up():
                    return await self._write(writer, force)
            if time.monotonic() > deadline:
                self.save_after(self.autosave or 1.0)
                await self._keep_unsaved()
                raise Conflict(f"{self.file.path} is being written by another program.")
            await asyncio.sleep(0.01)

    async def _write(self, writer: Writer, force: bool) -> None:
        file, force = self.file, force or (self._twin_behind and not self._unusable)
        self._twin_behind = False
        if self._unusable and not (force and self.watch.watched):
            await self._keep_unsaved()
            raise self._unusable
        if not (self.unsaved or force):
            self._mark_saved(self._changes)
            return
        await self._attribution.before_write(file)
        content, changes = await self._snapshot()
        typist = self.typist
        if force or await asyncio.to_thread(merging.worth_saving, content, self.bases.last):
            try:
                await file.save(content, self._attribution.crediting(typist or writer), force)
            except Refusal as refusal:
                await self._keep_unsaved()
                await self._bar.report("unsaved", file, refusal)
                raise
            await self.bases.add(content, file, by_agent=isinstance(typist or writer, str))
            self.watch.follow(file.seen)
            self._unusable = None
            await self._announce_file()
        self._bar.clear("broken", "deleted", "unsaved")
        self._mark_saved(changes)

    def _mark_saved(self, changes: int) -> None:
        if changes == self._changes:
            self.unsaved, self.typist, self.autosave = False, None, None
            self._show_dirty()

    def _show_dirty(self) -> None:
        """Tabs show this flag, and after a crash it says that the file is behind."""
        if bool(self._document.dirty) != self.unsaved:
            self._apply(lambda document: setattr(document, "dirty", self.unsaved))

    async def _announce_file(self) -> None:
        """On Save, a browser warns of a file whose hash it has not been told."""
        if (hash := await self.file.hash()) and hash != self._document.hash:
            self._apply(lambda document: setattr(document, "hash", hash))

    async def _keep_unsaved(self) -> None:
        if self.typist:
            await self._attribution.keep_unsaved(
                self.file, (await self._snapshot())[0], self.typist
            )

    # Plumbing

    @property
    def _cells_in_use(self) -> list[str]:
        return [*reversed(self._typed_in.values())]

    async def _snapshot(self) -> tuple[Content, int]:
        async with self._updates_held():
            while True:
                changes, content = self._changes, await shared.snapshot(self._document)
                if changes == self._changes:
                    return content, changes

    @contextlib.asynccontextmanager
    async def _updates_held(self) -> AsyncIterator[None]:
        outermost = self.accepts_updates.is_set()
        self.accepts_updates.clear()
        try:
            yield
        finally:
            if outermost:
                self.accepts_updates.set()

    def _apply(self, change: shared.Change) -> None:
        self.changing = True
        try:
            with self._document.ydoc.transaction():
                change(self._document)
        finally:
            self.changing = False

    def _spawn(self, work: Callable[[], Any]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()):
                log.error("Could not keep %s in step", self.file.path, exc_info=error)

        self._background.start(work()).add_done_callback(ended)
