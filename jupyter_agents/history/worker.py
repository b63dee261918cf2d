"""The one thread that touches the store: runs jobs in order, and the routine in between."""

import asyncio
import logging
import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from ..core.errors import Refusal, Unavailable
from .authors.notes import Busy, Note
from .observe.guard.intake import Mask
from .observe.index import Index
from .observe.recorder import Recorder, Vouch
from .records import Notice, Status, StatusChanged
from .restore import restores
from .settings import Settings
from .store import salvage
from .store.blobs import Damaged
from .upkeep import format_1, integrity, kept_files
from .upkeep.notices import Announcer
from .upkeep.routine import Routine

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

RETRY = 2.0  # seconds before a paused history first tries again
PROGRESS_EVERY = 0.25
PATIENCE = 0.1  # seconds of other work, after which readers are let in
BEING_SALVAGED = "History's store is damaged, and is being salvaged. Try again in a moment."
STOPPED = "History is not running."


class Job(NamedTuple):
    run: Callable[[Recorder], Any]
    future: Future[Any]
    hurried: bool  # It needs no whole scan before it, or makes its own.


class _Stopping(BaseException):
    """Ends a long scan early."""


class Worker:
    def __init__(
        self,
        root: Path,
        folder: Path,
        settings: Settings,
        notify: Callable[[Notice], None],
        mask: Mask,
        vouch: Vouch,
    ) -> None:
        self._root, self._folder, self._settings, self._notify = root, folder, settings, notify
        self.status = Status("indexing", budget=settings.budget)
        self._mask, self._vouch = mask, vouch
        self._wake = threading.Event()
        self._reads: deque[Job] = deque()
        self._writes: deque[Job] = deque()
        self._notes: deque[Note] = deque(maxlen=100_000)
        self._thread: threading.Thread | None = None
        self._recorder: Recorder | None = None
        self._running = self._on_demand = False

    # On the event loop

    @property
    def scan_owed(self) -> bool:
        return bool((recorder := self._recorder) and recorder.index.scan_owed)

    def start_on_demand(self) -> None:
        """The next job starts the thread."""
        self._on_demand, self.status = True, Status("indexing", budget=self._settings.budget)

    def start(self, watch: bool) -> None:
        if self._thread is None:
            self._loop, self._watch, self._running = asyncio.get_running_loop(), watch, True
            self.status = Status("indexing", budget=self._settings.budget)
            self._thread = threading.Thread(target=self._run, name="history", daemon=True)
            self._thread.start()

    async def stop(self) -> None:
        self._on_demand = False
        if thread := self._thread:
            self._running = False
            self._wake.set()
            await asyncio.to_thread(thread.join)
            self._thread = None
            self.status = Status("paused", STOPPED, budget=self._settings.budget)

    def note(self, note: Note) -> None:
        self._notes.append(note)
        if not isinstance(note, Busy) or len(self._notes) > 1000:
            self._wake.set()

    async def read(
        self, job: Callable[Concatenate[Recorder, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a job that stores nothing, perhaps in the middle of a long scan."""
        return await self._submit(self._reads, lambda recorder: job(recorder, *args, **kwargs))

    async def write(
        self, job: Callable[Concatenate[Recorder, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a job once history has caught up with the disk, and commit what it stored."""
        return await self._submit(self._writes, lambda recorder: job(recorder, *args, **kwargs))

    async def hurry(
        self, job: Callable[Concatenate[Recorder, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """As `write`, but a sweep of a large project gives way to it, as does first indexing."""
        return await self._submit(
            self._writes, lambda recorder: job(recorder, *args, **kwargs), hurried=True
        )

    async def _submit(
        self, queue: deque[Job], job: Callable[[Recorder], T], hurried: bool = False
    ) -> T:
        if self._on_demand:
            self.start(watch=True)
        if not self._running:
            raise Unavailable(STOPPED)
        future: Future[T] = Future()
        queue.append(Job(job, future, hurried))
        self._wake.set()
        return await asyncio.wrap_future(future)

    # On the thread

    def _run(self) -> None:
        self._recorder = None
        self._fault: str | None = None
        self._caught_up = self._loaded = self._damaged = self._salvaged = False
        self._retry_at = self._shown_at = 0.0
        self._routine = Routine(self._wake.set)
        try:
            while self._running:
                self._wake.clear()
                self._step()
                if not (self._reads or self._writes) and self._running:
                    self._wake.wait(max(0, min(self._next_due() - time.monotonic(), 3600)))
            self._record_last_saves()
        except _Stopping:
            pass
        except Exception as error:
            self.status = Status("paused", f"{_refusal(error, self._folder)} Restart the server.")
            self._send(StatusChanged(self.status))
        finally:
            self._running = False
            self._routine.stop()
            if self._recorder:
                self._recorder.store.close()
            for _, future, _ in (*self._reads, *self._writes):
                if future.set_running_or_notify_cancel():
                    future.set_exception(Unavailable(STOPPED))
            self._reads.clear()
            self._writes.clear()

    def _next_due(self) -> float:
        if not self._caught_up:
            return self._retry_at
        return (
            self._routine.next_due(self._recorder) if self._recorder and self._watch else math.inf
        )

    def _step(self) -> None:
        # Only jobs that are already waiting, so that each comes after the notes sent before it.
        self._reads_due, write, self._stepped_at = (
            len(self._reads),
            bool(self._writes),
            time.monotonic(),
        )
        if self._caught_up or time.monotonic() >= self._retry_at:
            with suppress(Refusal):
                self._guarded(self._keep_watch)
        while self._reads_due > 0 and self._reads:
            self._serve_read()
        if write:
            try:  # The job stays first in line meanwhile, for `_hurried_job`.
                self._serve(self._writes[0], lambda job: self._guarded(job, urgent=True))
            finally:
                self._writes.popleft()

    def _keep_watch(self, recorder: Recorder) -> None:
        recorder.space.require_room()
        recorder.record_noted()
        if self._watch and self._caught_up:
            self._routine.run_what_is_due(recorder)

    def _record_last_saves(self) -> None:
        """A save just before the server stops keeps its author."""
        if self._caught_up:
            with suppress(Refusal):
                self._guarded(Recorder.record_noted)

    def _guarded(self, job: Callable[[Recorder], T], urgent: bool = False) -> T:
        """Run `job` on a store that has caught up. A fault pauses history; a refusal does not."""
        began = time.monotonic()
        try:
            recorder = self._open()
            if not self._caught_up:
                self._catch_up(recorder, urgent)
            result = job(recorder)
            recorder.store.commit()
            self._announcer.announce(recorder)
            return result
        except Exception as error:
            if isinstance(error, Refusal) and not isinstance(error, Unavailable):
                raise
            if isinstance(error, Damaged):
                raise _refusal(error, self._folder) from error
            refusal = _refusal(error, self._folder)
            self._fault, self._caught_up = str(refusal), False
            self._retry_at = time.monotonic() + max(RETRY, 20 * (time.monotonic() - began))
            self._roll_back()
            if self._is_new_damage(error) or (urgent and self._found_room(error)):
                return self._guarded(job, urgent)
            raise refusal from error
        finally:
            self._show_status()

    def _is_new_damage(self, error: Exception) -> bool:
        """If so, the store is salvaged on the next opening. Salvage is tried only once."""
        if type(error) is not sqlite3.DatabaseError or self._salvaged:
            return False
        self._damaged, self._caught_up, self._retry_at = True, False, 0
        return True

    def _found_room(self, error: Exception) -> bool:
        """Under a quota the disk looks free, and only a failed write says otherwise."""
        no_room = isinstance(error, OSError | sqlite3.OperationalError)
        return no_room and bool(self._recorder and self._recorder.space.release_spare())

    def _open(self) -> Recorder:
        if self._damaged:
            if self._recorder:
                self._recorder.store.close()
            self._recorder, self._loaded, self._damaged, self._salvaged = None, False, False, True
            salvage.rebuild(self._folder)
        if self._recorder is None:
            index = Index(self._root, self._folder, self._settings)
            recorder = Recorder(
                index, self._notes, self._let_readers_in, self._hurried_job, self._mask, self._vouch
            )
            self._recorder, self._announcer = recorder, Announcer(recorder.store.last, self._send)
        if not self._loaded:
            self._recorder.load()
            self._loaded = True
        return self._recorder

    def _catch_up(self, recorder: Recorder, urgent: bool) -> None:
        # Someone may be waiting to undo or prune, which is how the disk gets its space back.
        with recorder.space.using_reserve(urgent):
            kept_files.make_room(recorder.index)
            recorder.space.require_room()
            restores.credit_unfinished(recorder.index)
            format_1.migrate(recorder.index)
            if not recorder.sweep():
                return
            if self._salvaged:
                integrity.check(recorder)  # This stores again what the project still has.
                self._salvaged = False
        self._caught_up, self._fault = True, None
        self._routine.restart()

    def _roll_back(self) -> None:
        if recorder := self._recorder:
            recorder.index.progress = None
            recorder.authorship.read_notes()
            with suppress(sqlite3.Error):
                recorder.store.roll_back()
            self._loaded = self._loaded and not recorder.index.touched  # Memory is ahead.

    def _let_readers_in(self) -> None:
        if not self._running:
            raise _Stopping
        # The command line wants answers that have caught up, however long that takes.
        while self._watch and self._reads and time.monotonic() - self._stepped_at > PATIENCE:
            self._serve_read()
        if time.monotonic() - self._shown_at > PROGRESS_EVERY:
            self._show_status()

    def _hurried_job(self) -> Job | None:
        """A sweep asks this as it goes. Reads need not wait for one, only for notes."""
        while self._watch and self._reads and not self._notes:
            self._serve_read()
        first = self._writes[0] if self._writes and not self._fault else None
        return first if first and first.hurried else None

    def _serve_read(self) -> None:
        self._reads_due -= 1
        self._serve(self._reads.popleft(), self._read)

    def _read(self, job: Callable[[Recorder], T]) -> T:
        try:
            return job(self._recorder if self._recorder and self._loaded else self._open())
        except Exception as error:
            if self._is_new_damage(error):
                self._wake.set()
                raise Unavailable(BEING_SALVAGED) from error
            raise _refusal(error, self._folder) from error

    def _serve(self, queued: Job, run: Callable[[Callable[[Recorder], Any]], Any]) -> None:
        job, future, _ = queued
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(run(job))
            except Refusal as refusal:
                future.set_exception(refusal)
            except _Stopping:
                future.set_exception(Unavailable(STOPPED))
                raise

    def _show_status(self) -> None:
        self._shown_at, recorder, status = time.monotonic(), self._recorder, self.status
        if recorder is None:
            status = Status("paused", self._fault, budget=self._settings.budget)
        else:
            with suppress(sqlite3.Error):
                status = self._routine.status(recorder, self._fault, self._caught_up)
        if status != self.status:
            self.status = status
            self._send(StatusChanged(status))

    def _send(self, notice: Notice) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._notify, notice)


def _refusal(error: Exception, folder: Path) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, Damaged):
        return Unavailable(str(error))
    if type(error) is sqlite3.DatabaseError:
        return Unavailable(
            f"History's store is damaged ({error}), and nothing in it can be read. Stop the "
            f"server and move {folder} aside to start a new one."
        )
    if isinstance(error, OSError | sqlite3.OperationalError):
        return Unavailable(
            f"History cannot record: {error}. Check the space, quota and permissions of "
            f"{folder}; it resumes by itself."
        )
    log.error("History failed", exc_info=error)
    return Unavailable(f"History failed with {error!r}. The server's log has the details.")
