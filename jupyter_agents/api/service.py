"""The running extension for one project: its store, history and sessions, or why there are none."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from .. import history
from ..agents import variables
from ..agents.catalog import Catalog
from ..agents.credentials.accounts import SERVED, Accounts, lie_inside
from ..agents.definitions import Definition, McpServer
from ..agents.setup.sign_ins import SignIns
from ..core import state
from ..core.errors import Refusal, Unavailable
from ..history.records import Changed, Notice
from ..live.documents.manager import Documents
from ..sessions import take_over
from ..sessions.course.audit import Audit
from ..sessions.course.enforcer import Enforcer
from ..sessions.files.storage import Storages
from ..sessions.manager import Sessions
from ..sessions.review.edit_markers import Markers
from ..sessions.services import Services
from ..sessions.session import Session
from ..sessions.store.database import SessionStore
from ..sessions.tasks.records import TaskLimits
from ..tools.access import Access
from .news import News

_RETRY = 3.0
_DATABASES = {"sessions.db": "its sessions have", "history/history.db": "its history has"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Config:
    root: Path
    state_dir: Path
    server_name: str
    history: history.Settings
    documents: Documents
    catalog: Catalog
    accounts: Accounts
    idle_timeout: float
    max_runtimes: int
    task_limits: TaskLimits
    audit: Audit
    serves_hidden: bool


class Service:
    """Opening never raises: a fault becomes `fault`, and opening is tried again until it works."""

    def __init__(self, config: Config, opened: Callable[[history.History], None]) -> None:
        self.config = config
        self.news = News(config.documents)
        self.markers = Markers()
        self.enforcer = Enforcer(config.audit, lambda: self.news.tell({"type": "policy"}))
        self.sign_ins = SignIns(config.accounts, config.catalog, self.credentials_changed)
        self.notes: list[str] = []
        self.tools: Access | None = None  # `opened` sets it
        self._opened = opened
        self._fault: str | None = None
        self._sessions: Sessions | None = None
        self._store: state.Store | None = None
        self._lock: state.Lock | None = None
        self._rescuing = asyncio.Lock()
        self._tried = asyncio.Event()
        self._opening: asyncio.Task[None] | None = None
        self._stopping: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._sessions is not None and self._sessions.busy

    def start(self) -> None:
        self._opening = asyncio.create_task(self._keep_opening())

    async def stop(self) -> None:
        """Jupyter calls this once for each signal that it gets."""
        self._stopping = self._stopping or asyncio.create_task(self._stop())
        await self._stopping

    async def _stop(self) -> None:
        await self.sign_ins.close()
        await self.config.documents.stop()
        if self._opening:
            await self._tried.wait()
            self._opening.cancel()
        if self._sessions:
            await self._rescue()
            await self._sessions.close()
            if self.tools:
                await self.tools.close()
            await self._sessions.services.history.stop()
        if self._lock:
            self._lock.release()

    async def fault(self) -> str | None:
        await self._tried.wait()
        return self._sessions.services.store.fault if self._sessions else self._fault

    @property
    def damage(self) -> list[str]:
        return self._sessions.services.store.damaged.notes if self._sessions else []

    async def sessions(self) -> Sessions:
        await self._tried.wait()
        if self._sessions is None:
            raise Unavailable(self._fault)
        return self._sessions

    async def credentials_changed(self) -> None:
        """Mask the new one at once, and let panels offer a restart."""
        secrets = await asyncio.to_thread(self.config.accounts.secrets, os.environ)
        if self._sessions:
            self._sessions.hide(secrets | variables.secrets(Definition("codex")))

    def _lend_tools(self, session: Session) -> AbstractContextManager[McpServer]:
        assert self.tools
        return self.tools.lend(session)

    def _from_history(self, notice: Notice) -> None:
        self.news.from_history(notice)
        if isinstance(notice, Changed) and self._sessions:
            self._sessions.files_changed(notice.paths)

    async def _keep_opening(self) -> None:
        while True:
            try:
                await self._open()
                break
            except Exception as error:
                fault = str(error)
                if not isinstance(error, Refusal):
                    fault = (
                        f"The state folder {self.config.state_dir} cannot be used: {error}. "
                        "Free some space, or set `JupyterAgents.state_dir`."
                    )
                if fault != self._fault:
                    log.warning("%s", fault, exc_info=not isinstance(error, Refusal | OSError))
                self._fault = fault
            finally:
                self._tried.set()
            await asyncio.sleep(_RETRY)
        while True:
            await asyncio.sleep(_RETRY)
            await asyncio.shield(self._rescue())

    async def _rescue(self) -> None:
        """A store that is deleted under us is still open, so its databases can be written again."""
        assert self._store and self._sessions
        async with self._rescuing:
            store, services = self._store, self._sessions.services
            missing = await asyncio.to_thread(_missing, store)
            if not (missing and services.history.status().bytes):  # It may not be made yet.
                return
            try:
                await asyncio.to_thread(state.make_again, store)
                if "lock" in missing and self._lock:
                    deleted, self._lock = self._lock, await asyncio.to_thread(state.Lock, store)
                    deleted.release()
                if "sessions.db" in missing:
                    await services.store.open(store.folder / "sessions.db")
                await services.history.write_out_again()
                await asyncio.to_thread(
                    history.remember_settings, store.folder, self.config.history
                )
            except (OSError, Refusal) as error:
                log.warning("%s was deleted, and cannot be written again: %s", store.folder, error)
                return
            news = (
                f"Files in {store.folder} were deleted while the server ran. Sessions and history "
                "were written out again, whole; attachments, private copies and keys may be gone."
            )
            await asyncio.to_thread(state.tell, store, news)
            self.notes = [news, *(note for note in self.notes if note != news)]

    async def _open(self) -> None:
        config = self.config
        found = await asyncio.to_thread(
            state.for_project, config.state_dir, config.root, config.server_name
        )
        self._lock = self._lock or await asyncio.to_thread(state.Lock, found)
        notes = await asyncio.to_thread(_notes, found, config.serves_hidden)
        self.notes = notes + config.documents.notes
        await asyncio.to_thread(history.remember_settings, found.folder, config.history)
        recorder = history.History(
            config.root, found.folder / "history", config.history, self._from_history
        )
        services = Services(
            config.root,
            SessionStore(),
            recorder,
            config.documents,
            config.catalog,
            self.news.save_documents,
            config.idle_timeout,
            config.max_runtimes,
            storages=Storages(found.folder / "files"),
            accounts=config.accounts,
            state=found.folder,
            lend_tools=self._lend_tools,
            task_limits=config.task_limits,
            enforcer=self.enforcer,
        )
        sessions = Sessions(services, self.news.session_changed)
        await asyncio.to_thread(config.accounts.vault.sweep)
        await recorder.start()
        try:
            await sessions.open(found.folder / "sessions.db")
        except BaseException:
            await sessions.close()
            await recorder.stop()
            raise
        self._store, self._sessions = found, sessions
        await self.credentials_changed()
        take_over.connect(sessions)
        self._opened(recorder)


def _missing(store: state.Store) -> list[str]:
    return [
        name for name in ("store.json", "lock", *_DATABASES) if not (store.folder / name).exists()
    ]


def _notes(store: state.Store, serves_hidden: bool) -> list[str]:
    if history.was_served(store.folder):
        for name, what in _DATABASES.items():
            if not ((file := store.folder / name).exists() and file.stat().st_size):
                state.tell(store, f"{file} was found missing or empty, so {what} started afresh.")
    notes = state.news(store)
    for folder in state.unlabelled(store.folder.parent):
        notes.append(
            f"{folder / 'store.json'} is damaged, so it is not known whose sessions and history "
            "lie there. If this project's are missing, stop Jupyter and run "
            f"`jupyter agents adopt {folder.name}` in it."
        )
    for relation, other in state.related(store):
        if relation == "moved":
            notes.append(
                f"This project may have been moved from {other.root}. To have its sessions and "
                f"history here, stop Jupyter and run `jupyter agents adopt {other.id}` in it."
            )
        else:
            notes.append(
                f"{other.root}, {relation} this folder, has sessions and history of its own. "
                "Start Jupyter there to see them."
            )
    if store.folder.is_relative_to(store.root):
        notes.append(
            f"History is kept inside this project, in {store.folder.parent}, with any keys that "
            "you add, so deleting the project deletes them and a copy of it holds them. "
            "`JupyterAgents.state_dir` moves them."
        )
    if serves_hidden and lie_inside(store.root, store.folder):
        notes.append(SERVED)
    return notes
