"""Keeps a pack at `backup_url` up to date: soon after each turn, and thoroughly once a day."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from ..core.errors import Refusal
from ..core.records import iso
from ..core.schema import doc
from ..core.tables import Choice
from ..sessions.session import Session
from ..sessions.workspace.unapplied import Unapplied
from . import places
from .copies import Copies
from .packer import Packed, Packer
from .stores import Stores, in_own_thread

DAY = 86400.0
GATHER = 1.0  # seconds for which a run waits, since one change seldom comes alone
FIRST_RETRY, LAST_RETRY = 5.0, 900.0  # seconds after a fault
STOP_PATIENCE = 10.0  # seconds for which a stopping server waits for its last run
NAMED = 3  # warnings

log = logging.getLogger(__name__)


class BackupSettings(Struct, frozen=True):
    url: str = ""
    peoples_runs: bool = False


class BackupStatus(Struct, frozen=True):
    time: Annotated[str | None, doc("The moment that the last whole backup has")] = None
    running: Annotated[bool, doc("A run is under way, or about to be")] = False
    fault: Annotated[str | None, doc("Why the last run failed. It is tried again.")] = None
    warning: Annotated[str | None, doc("Files that the last backup does not have whole")] = None


class Backup:
    def __init__(
        self,
        stores: Stores,
        settings: BackupSettings,
        changed: Callable[[BackupStatus], None],
        sessions: Callable[[], Iterable[Session]],
    ) -> None:
        self._stores, self._settings, self._changed = stores, settings, changed
        self._copies = Copies(sessions)
        self.status = BackupStatus(running=True)
        self._packer: Packer | None = None
        self._turns: dict[str, str] = {}  # by session, those that were last seen running
        self._due, self._at_rest = asyncio.Event(), asyncio.Event()
        self._thorough_at = 0.0  # by the calendar's clock, which goes on while a laptop sleeps
        self._task = asyncio.create_task(self._keep_up())
        self.soon()

    def soon(self, thorough: bool = False) -> None:
        """A thorough run looks at the whole project, and erases what has been purged or deleted."""
        if thorough:
            self._thorough_at = 0
        self._due.set()
        self._at_rest.clear()
        self._show(running=True)

    def session_changed(self, id: str, session: Session | None) -> None:
        """None for one that has been deleted."""
        turn = session.turn.record.id if session and session.turn else None
        if session is None or self._turns.get(id) not in (None, turn):
            self.soon(thorough=session is None)
        if turn:
            self._turns[id] = turn
        else:
            self._turns.pop(id, None)

    async def stop(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._at_rest.wait(), STOP_PATIENCE)
        if self._packer:
            self._packer.stopping.set()
        self._task.cancel()

    async def _keep_up(self) -> None:
        retry = FIRST_RETRY
        while True:
            await asyncio.sleep(GATHER)
            self._due.clear()
            self._at_rest.clear()
            thorough = time.time() >= self._thorough_at
            if thorough:
                self._thorough_at = time.time() + DAY
            if not (whole := await self._try(thorough)):
                self._thorough_at = 0
            if not self._due.is_set():
                self._at_rest.set()
            wake_at = self._thorough_at if whole else time.time() + retry
            retry = FIRST_RETRY if whole else min(2 * retry, LAST_RETRY)
            while not self._due.is_set() and (left := wake_at - time.time()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._due.wait(), min(left, 60))
            self._show(running=True)

    async def _try(self, thorough: bool) -> bool:
        try:
            if thorough:  # After a turn, history has only just looked.
                await self._stores.history.refresh()
            copies = await self._copies.look(thorough)  # first, as one may be applied meanwhile
            await self._stores.sessions.flush()
            packed = await in_own_thread(lambda: self._run(thorough, copies))
        except Exception as error:
            fault = str(error)
            if not isinstance(error, Refusal):
                fault = f"It failed with {error!r:.200}. The server's log has the details."
            if fault != self.status.fault:
                log.warning("No backup. %s", fault, exc_info=not isinstance(error, Refusal))
            last = self._packer and self._packer.last_time
            known = iso(last) if last else self.status.time
            self._show(time=known, running=self._due.is_set(), fault=fault)
            return False
        more = len(packed.warnings) - NAMED
        warning = " ".join([*packed.warnings[:NAMED], *[f"And {more:,} more."] * (more > 0)])
        running = self._due.is_set()
        self._show(time=iso(packed.time), running=running, fault=None, warning=warning or None)
        return True

    def _run(self, thorough: bool, copies: Mapping[str, Unapplied | str]) -> Packed:
        if self._packer is None:
            place = places.at(self._settings.url.replace("{project}", self._stores.root.name))
            choice = Choice(None, self._settings.peoples_runs)
            self._packer = Packer(self._stores, place, "backup", choice)
        return self._packer.run(thorough, copies)

    def _show(self, **news: object) -> None:
        if (status := replace(self.status, **news)) != self.status:
            self.status = status
            self._changed(status)
