"""One open document, kept in step with its file: writes are merged in, and typing is saved."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from msgspec import Struct

from ..core.errors import Conflict, Invalid, Missing, Refusal
from ..core.records import Person, new_id
from ..history.disk import UNSURE
from . import disk, merging, shared
from .credit import Credit, Writer
from .disk import Seen
from .files import Content, File, copied

log = logging.getLogger(__name__)

TROUBLE = "agents:trouble"  # the key in the document's shared state that browsers show as a bar
STALE_READ = 2.0  # seconds for which a program that is no agent may hold what it read
UNFINISHED = 10.0  # for which a file that is open for writing is left to its writer
GLIMPSE = 0.5  # for which a missing or emptied file may just be on its way
SAVE_PATIENCE = 3.0
MOST_SAVES, MOST_SAVED_BYTES = 30, 64 << 20


class _Saved(Struct):
    """Content that was on disk, which a writer may have read."""

    content: Content
    size: int
    replaced: float | None = None


class OpenDocument:
    def __init__(self, document: Any, file: File, find: Callable[[], File], credit: Credit) -> None:
        """`find` gives a fresh `File`, at the path that the document has by now."""
        self.file = file
        self.unsaved = False
        self.typist: Person | None = None  # who typed last, if any typing is unsaved
        self.autosave: float | None = None  # the delay, while a save is owed
        self.receptive = asyncio.Event()  # Browsers' updates wait while it is clear.
        self.receptive.set()
        self.changing = False  # whether the change being observed is our own
        self._document, self._find, self._credit = document, find, credit
        self._lock = asyncio.Lock()
        self._saves: list[_Saved] = []  # since anyone else last wrote; the last is the base
        self._changes = 0
        self._last_typist: Person | None = None
        self._typed_in: int | None = None  # the cell
        self._unusable: Refusal | None = None  # why the file cannot be merged
        self._unsettled: float | None = None  # since when
        self._timer: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._looking = self._twin_behind = False
        self.watched: dict[str, int | None] = {}  # signatures that need no second look

    async def begin(self) -> None:
        """The document has just been loaded from `file`."""
        self._saves = [_Saved(await shared.snapshot(self._document), self._size)]
        self._watch(self.file.seen)
        await self._announce_file()
        if self._trouble_kind != "conflict":
            self._show(None)

    async def close(self) -> None:
        if self.autosave is not None:
            await self.save_quietly()
        if self._timer:
            self._timer.cancel()

    # What the room tells us

    def changed(self, person: Person | None, cell: int | None) -> None:
        self._changes += 1
        self.unsaved, self.typist = True, person or self.typist
        if person:
            self._last_typist, self._typed_in = person, self._typed_in if cell is None else cell

    def marked(self) -> None:
        """A browser calls the document dirty after any change, even one that came from the file."""

        def correct() -> None:
            if self._document.dirty and not self.unsaved:
                self._mark_saved(self._changes)

        asyncio.get_running_loop().call_soon(correct)

    def save_after(self, delay: float) -> None:
        if self._timer:
            self._timer.cancel()
        self.autosave = delay
        self._timer = asyncio.get_running_loop().call_later(delay, self._spawn, self.save_quietly)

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
        """A person's own Save. It also replaces a file that is broken or gone."""
        async with self._lock:
            await self._save(person, force=True)

    async def save_quietly(self) -> None:
        async with self._lock:
            with contextlib.suppress(Refusal):  # The bar has the cause.
                await self._save(None)

    def forget_saves(self) -> None:
        """Whoever writes next has read the file as it is now, or means to go back."""
        del self._saves[:-1]

    async def edit(self, change: Callable[[Content], Content], turn: str | None) -> Content:
        """Typing is saved first and held back meanwhile, so that each version has one author."""
        async with self._lock, self._alone():
            await (self._save(None) if self.typist else self._catch_up())
            if self._unusable:
                raise self._unusable

            def edited(ours: Content) -> tuple[Content, bool]:
                wanted = merging.labelled(copied(change(copied(ours))), ours)
                return merging.merge(ours, ours, wanted)

            await self._transform(edited)
            self.unsaved = True
            await self._save(turn)
            return self._saves[-1].content

    def show_running(self, cells: Mapping[str, bool]) -> None:
        """For these cells, by id. It is shared with the browsers, but never saved."""

        def show(document: Any) -> None:
            for cell in document.ycells:
                if (running := cells.get(cell.get("id"))) is not None:
                    state = "running" if running else "idle"
                    if cell.get("execution_state", state) != state:
                        cell["execution_state"] = state

        self._apply(show)

    # From the disk

    async def _catch_up(self) -> bool:
        """Merge what is on disk. False if it is still being written."""
        try:
            file = self._find()
        except Missing as deleted:  # Jupyter itself has deleted it, and closes its views.
            self._unusable, self.watched = deleted, {}
            return True
        known = self.file.seen if file.path == self.file.path else {}
        places = {file.location, *known}
        found, signatures = await asyncio.to_thread(_read_all, places)
        if not self._settled(places, found, known):
            return False
        self.watched = signatures
        if _data(found) == _data(known) and (found or self._unusable):
            return True
        file.seen = found
        alone = file.ahead_of_its_twin(known)
        try:
            theirs = await file.load(alone)
        except (Missing, Invalid) as refusal:
            self.file, self._unusable = file, refusal
            if isinstance(refusal, Missing):
                self.forget_saves()
            await self._announce_file()
            await self._report("deleted" if isinstance(refusal, Missing) else "broken", refusal)
            return True
        await self._take(file, theirs)
        if alone and not self.unsaved:
            self._twin_behind = True
            self.save_after(0)
        return True

    def _settled(self, places: set[str], found: dict[str, Seen], known: dict[str, Seen]) -> bool:
        now = time.monotonic()
        patience = max(_patience(found.get(place), known.get(place)) for place in places)
        if self._unusable and not found and not known:
            patience = 0
        self._unsettled = self._unsettled or now
        if now - self._unsettled < patience:
            self.watched = dict.fromkeys(places, UNSURE)
            return False
        self._unsettled = None
        return True

    async def _take(self, file: File, theirs: Content) -> None:
        stale = time.monotonic() - STALE_READ
        agents = self._credit.agents_at_work()
        saves = [s.content for s in self._saves if agents or not s.replaced or s.replaced > stale]
        base = await asyncio.to_thread(merging.starting_point, saves, theirs)
        theirs = await asyncio.to_thread(merging.labelled, theirs, base)
        merged, clashed = await self._transform(lambda ours: merging.merge(base, ours, theirs))
        changes = self._changes  # Nothing has run since the merge was applied.
        self.file, self._unusable = file, None
        self._saves = [_Saved(theirs, self._size)]
        self.watched = {p: self.watched.get(p, s.signature) for p, s in file.seen.items()}
        await self._announce_file()
        if await asyncio.to_thread(merging.same, merged, theirs):
            self._mark_saved(changes)
        else:
            self.unsaved, self.typist = True, self.typist or self._last_typist
            if base is not saves[-1]:  # The writer has overwritten typing that had been saved.
                self.save_after(0)
            elif self.autosave is not None:
                self.save_after(self.autosave)
        if clashed:
            await self._report("conflict")
        elif self._trouble_kind in ("broken", "deleted"):
            self._show(None)

    async def _transform(
        self, merge: Callable[[Content], tuple[Content, bool]]
    ) -> tuple[Content, bool]:
        def work(ours: Content) -> tuple[Content, bool, shared.Change]:
            merged, clashed = merge(ours)
            return merged, clashed, shared.plan(ours, merged, self._typed_in)

        async with self._alone():
            while True:
                ours, changes = await self._snapshot()
                merged, clashed, change = await asyncio.to_thread(work, ours)
                if changes == self._changes:  # The server's own writers are not held back.
                    self._apply(change)
                    return merged, clashed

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
        if self._unusable and not (force and self.watched):
            await self._keep_unsaved()
            raise self._unusable
        if not (self.unsaved or force):
            self._mark_saved(self._changes)
            return
        await self._credit.before_write(file)
        content, changes = await self._snapshot()
        typist = self.typist
        if force or not await asyncio.to_thread(merging.same, content, self._saves[-1].content):
            try:
                await file.save(content, self._credit.noting(typist or writer))
            except Refusal as refusal:
                await self._keep_unsaved()
                await self._report("unsaved", refusal)
                raise
            self._remember(content)
            self._watch(file.seen)
            self._unusable = None
            await self._announce_file()
        if self._trouble_kind not in (None, "conflict"):
            self._show(None)
        self._mark_saved(changes)

    def _remember(self, content: Content) -> None:
        self._saves[-1].replaced = time.monotonic()
        self._saves.append(_Saved(content, self._size))
        while len(self._saves) > 2 and (
            len(self._saves) > MOST_SAVES or sum(s.size for s in self._saves) > MOST_SAVED_BYTES
        ):
            del self._saves[1]  # The first is what an agent read as its turn began.

    def _mark_saved(self, changes: int) -> None:
        if changes == self._changes:
            self.unsaved, self.typist, self.autosave = False, None, None
            if self._document.dirty:
                self._apply(lambda document: setattr(document, "dirty", False))

    async def _announce_file(self) -> None:
        """On Save, a browser warns of a file whose hash it has not been told."""
        if (hash := await self.file.hash()) and hash != self._document.hash:
            self._apply(lambda document: setattr(document, "hash", hash))

    async def _keep_unsaved(self) -> None:
        if self.typist:
            await self._credit.keep_unsaved(self.file, (await self._snapshot())[0], self.typist)

    # The bar

    @property
    def _trouble_kind(self) -> str | None:
        with contextlib.suppress(ValueError, TypeError, KeyError):  # Browsers can write there.
            return str(json.loads(self._document.ystate.get(TROUBLE))["kind"])
        return None

    async def _report(self, kind: str, cause: Refusal | None = None) -> None:
        version = None if kind == "unsaved" else await self._credit.latest(self.file)
        stored = version and not version.deleted and not version.unavailable
        self._show(
            {
                "id": new_id(),
                "kind": kind,
                "cause": cause and str(cause),
                "agent": version and version.author.agent,
                "version": version.id if version and stored else None,
            }
        )
        if version and kind in ("conflict", "broken"):
            self._credit.tell_agent(version, str(cause) if cause else None)

    def _show(self, trouble: dict[str, Any] | None) -> None:
        def show(document: Any) -> None:
            document.ystate[TROUBLE] = trouble and json.dumps(trouble)

        if trouble or self._trouble_kind:
            self._apply(show)

    # Plumbing

    @property
    def _size(self) -> int:
        return sum(len(seen.data) for seen in self.file.seen.values())

    def _watch(self, seen: dict[str, Seen]) -> None:
        self.watched = {place: found.signature for place, found in seen.items()}

    async def _snapshot(self) -> tuple[Content, int]:
        async with self._alone():
            while True:
                changes, content = self._changes, await shared.snapshot(self._document)
                if changes == self._changes:
                    return content, changes

    @contextlib.asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        outermost = self.receptive.is_set()
        self.receptive.clear()
        try:
            yield
        finally:
            if outermost:
                self.receptive.set()

    def _apply(self, change: shared.Change) -> None:
        self.changing = True
        try:
            with self._document.ydoc.transaction():
                change(self._document)
        finally:
            self.changing = False

    def _spawn(self, work: Callable[[], Any]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                log.error("Could not keep %s in step", self.file.path, exc_info=error)

        self._tasks.add(task := asyncio.create_task(work()))
        task.add_done_callback(ended)


def _read_all(places: set[str]) -> tuple[dict[str, Seen], dict[str, int | None]]:
    found, signatures = {}, {}
    for place in places:
        signatures[place] = disk.present_signature(place)
        with contextlib.suppress(OSError):
            found[place] = disk.read(place)
            signatures[place] = found[place].signature
    return found, signatures


def _data(seen: dict[str, Seen]) -> dict[str, bytes]:
    return {place: found.data for place, found in seen.items()}


def _patience(found: Seen | None, known: Seen | None) -> float:
    """How long to wait before believing what was found. Most programs empty a file first."""
    if found is None:
        return GLIMPSE
    if known and found.data == known.data:
        return 0
    if found.writing:
        grew = known is not None and found.data.startswith(known.data)
        return GLIMPSE if grew else UNFINISHED
    if not found.data:
        return GLIMPSE
    if found.writing is None and found.signature == UNSURE:
        return GLIMPSE  # It is trusted once it has been still for a tick.
    return 0
