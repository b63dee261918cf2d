"""All the wiring: makes the extension's parts for one project, connects them, and ends them."""

import asyncio
import logging
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from jupyter_server.serverapp import ServerApp

from . import history
from .agents.catalog import Catalog
from .agents.credentials.accounts import Accounts
from .agents.definitions import McpServer
from .agents.environments import Site
from .api import state_notes, tools
from .api.history import masked
from .api.messages import BackupChanged, NotificationsChanged, PolicyChanged, SchedulesChanged
from .api.news import News
from .api.public_address import public_address
from .api.service import Service
from .core import state
from .core.background import Background
from .core.errors import Refusal
from .core.records import now
from .history.records import Changed, Notice, WroteLate
from .hub import activity as hub_activity
from .hub import unattended
from .live import mounts as copy_mounts
from .live import server_internals
from .live.documents.manager import Documents
from .live.documents.notebook_files import NotebookFiles
from .live.files.signatures import Signer
from .live.kernels import enclosed
from .live.kernels.busy import BusyWatch
from .live.kernels.manager import Kernels
from .live.kernels.recording import Place, RunRecorder, RunSettings
from .live.kernels.variables.keeper import Keeper
from .live.kernels.variables.snapshots import Allowance
from .live.rooms import collaboration
from .live.saves import credit_people
from .packs.backup import Backup, BackupSettings
from .packs.stores import Stores
from .sessions.course.audit import Audit
from .sessions.course.enforcer import Enforcer
from .sessions.manager import Sessions
from .sessions.notifications.addresses import AddressBook
from .sessions.notifications.notifier import Notifier
from .sessions.notifications.outbox import Outbox
from .sessions.records import TaskLimits
from .sessions.services import Services
from .sessions.session import Session
from .sessions.workspace.project import ProjectWorkspace
from .tools.access import Access, Workbench
from .tools.notebooks import copy_kernels
from .tools.notebooks.unattended import UnattendedCells

_RETRY = 3.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    root: Path
    state_dir: Path
    history: history.Settings
    allowed_agents: list[str] | None
    container_engine: tuple[str, ...]
    idle_timeout: float
    max_runtimes: int
    guard_max_copy: int
    task_limits: TaskLimits
    snapshots: Allowance
    runs: RunSettings
    backup: BackupSettings
    notify_urls: tuple[str, ...] = ()
    public_url: str = ""


class Project:
    """Opening never raises: routes show the fault, and opening is tried again until it works."""

    def __init__(self, server: ServerApp, settings: Settings) -> None:
        self._server, self._settings = server, settings
        root, state_dir = settings.root, settings.state_dir
        self._server_name = name = os.environ.get("JUPYTERHUB_SERVER_NAME", "")
        # Binder sets the variable too, but there the Hub does not say who people are.
        on_hub = hasattr(server.identity_provider, "hub_auth")
        hub_owner = os.environ.get("JUPYTERHUB_USER", "") if on_hub else None
        self._documents = documents = Documents(root)
        catalog = Catalog(
            [Path(folder) for folder in jupyter_config_path()],
            settings.allowed_agents,
            Site(state_dir, settings.container_engine),
        )
        accounts = Accounts(state_dir, f"{name}:{root}", hub_owner)
        news = News(documents)
        enforcer = Enforcer(Audit(server.event_logger), lambda: news.tell(PolicyChanged()))
        collaboration.share_only_with_merging(server, documents)
        collaboration.move_files(server, documents, state_dir, name, settings.history.budget)
        outbox = Outbox(
            AddressBook(accounts.vault.folder),
            settings.notify_urls,
            partial(public_address, server, settings.public_url, on_hub),
            lambda: news.tell(NotificationsChanged()),
        )
        self.service = Service(root, documents, catalog, accounts, news, enforcer, outbox)
        self._started = now()
        self._notifier: Notifier | None = None
        self._store: state.Store | None = None
        self._lock: state.Lock | None = None
        self._rescuing = asyncio.Lock()
        self._watching = Background()
        self._opening: asyncio.Task[None] | None = None
        self._stopping: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._documents.start(self._server.contents_manager)
        collaboration.adopt_rooms(self._server, self._documents)
        enclosed.divert(self._server.session_manager, self._is_in_a_copy, self._start_in_copy)
        self.service.news.tell_pages_of_others(self._server.web_app.settings)
        self._opening = asyncio.create_task(self._keep_opening())

    async def stop(self) -> None:
        """Jupyter calls this once for each signal that it gets."""
        self._watching.cancel()
        if self._notifier:
            self._notifier.close()
        self._stopping = self._stopping or asyncio.create_task(self._stop())
        await self._stopping

    async def _stop(self) -> None:
        service = self.service
        await service.sign_ins.close()
        await self._documents.stop()
        if self._opening:
            await service.tried.wait()
            self._opening.cancel()
        if sessions := service.opened:
            await self._rescue()
            if service.runs:
                await service.runs.store()
            if service.backup:
                await service.backup.stop()
            await sessions.close()
            if service.tools:
                await service.tools.close()
            sessions.services.workspace.variables.close()
            await sessions.services.history.stop()
        if self._lock:
            self._lock.release()

    async def _keep_opening(self) -> None:
        while True:
            try:
                await self._open()
                break
            except Exception as error:
                fault = str(error)
                if not isinstance(error, Refusal):
                    fault = (
                        f"The state folder {self._settings.state_dir} cannot be used: {error}. "
                        "Free some space, or set `JupyterAgents.state_dir`."
                    )
                if fault != self.service.why_closed:
                    log.warning("%s", fault, exc_info=not isinstance(error, Refusal | OSError))
                self.service.why_closed = fault
            finally:
                self.service.tried.set()
            await asyncio.sleep(_RETRY)
        while True:
            await asyncio.sleep(_RETRY)
            await asyncio.shield(self._rescue())

    async def _open(self) -> None:
        settings, service = self._settings, self.service
        store = await asyncio.to_thread(
            state.for_project, settings.state_dir, settings.root, self._server_name
        )
        self._lock = self._lock or await asyncio.to_thread(state.Lock, store)
        serves_hidden = getattr(self._server.contents_manager, "allow_hidden", False)
        notes = await asyncio.to_thread(state_notes.at_start, store, serves_hidden)
        service.notes = notes + self._documents.notes
        await asyncio.to_thread(history.remember_settings, store.folder, settings.history)
        recorder = history.History(
            settings.root,
            store.folder / "history",
            settings.history,
            self._from_history,
            self._mask,
            Signer(lambda: self._documents.manager).vouch,
        )
        services = Services(
            ProjectWorkspace(
                settings.root, recorder, service.news.save_documents, Keeper(settings.snapshots)
            ),
            self._documents,
            service.catalog,
            service.accounts,
            store.folder,
            settings.idle_timeout,
            settings.max_runtimes,
            settings.guard_max_copy,
            settings.task_limits,
            service.news.from_history,
        )
        sessions = Sessions(services, service.enforcer, self._session_changed, self._lend_tools)
        await asyncio.to_thread(service.accounts.vault.sweep)
        await recorder.start()
        try:
            await sessions.open(store.folder / "sessions.db")
        except BaseException:
            await sessions.close()
            await recorder.stop()
            raise
        self._store, service.opened = store, sessions
        service.stores = Stores(
            settings.root, store.folder, recorder, services.store, service.secrets
        )
        if settings.backup.url:
            service.backup = Backup(
                service.stores,
                settings.backup,
                lambda status: service.news.tell(BackupChanged(status)),
                sessions.all,
            )
        await service.credentials_changed()
        self._connect(sessions)
        self._work_unattended(sessions)

    def _connect(self, sessions: Sessions) -> None:
        """Join history and the sessions to Jupyter's documents, kernels and terminals."""
        server, workspace = self._server, sessions.services.workspace
        attribution, mounts = self._documents.attribution, self._documents.mounts
        attribution.history = workspace.history
        attribution.agents_at_work = lambda: (
            workspace.agents_at_work or any(copy.agents_at_work for copy in mounts.all())
        )
        attribution.tell_agent = sessions.tell_of_clash
        credit_people(server.contents_manager, workspace.history, mounts)
        terminals = server.web_app.settings.get("terminal_manager")
        busy_watch = BusyWatch(server.kernel_manager, terminals, workspace.history)
        times = server.web_app.settings["last_activity_times"]
        self._watching.start(busy_watch.run())
        self._watching.start(hub_activity.report(self.service.sessions, times))
        files = NotebookFiles(self._documents)
        kernels = Kernels(server, busy_watch)
        if fault := server_internals.connections_fault():
            log.warning("A cell's outputs will be lost when its tab is closed. %s", fault)
        else:
            kernels.run_log.listener = unattended = UnattendedCells(files, kernels, self._watching)
            server_internals.hear_of_cells(server.web_app.settings, unattended.sent)
        kernels.run_log.recorder = self._record_runs(sessions)
        workspace.variables.observers.append(kernels.run_log.note_restore)
        workspace.variables.restore_observers.append(self.service.news.variables_restored)
        self._watching.start(kernels.run_log.follow())
        server_internals.hear_of_connections(server.web_app.settings, kernels.run_log.look)
        workbench = Workbench(sessions, files, kernels)
        self.service.tools = Access(lambda: tools.address(server), workbench)

    def _is_in_a_copy(self, path: str) -> bool:
        """Also before the copies are known, as when a page comes back after a restart."""
        top = copy_mounts.TOP
        named = path.lstrip("/").startswith(f"{top}/") and not (self._settings.root / top).exists()
        return named or self._documents.mounts.find(path) is not None

    async def _start_in_copy(self, path: str, name: str | None, id: str | None) -> str:
        sessions = await self.service.sessions()
        assert self.service.tools
        return await copy_kernels.start(
            sessions, self.service.tools.workbench.kernels, path, name, id
        )

    def _record_runs(self, sessions: Sessions) -> RunRecorder:
        def place_of(path: str) -> Place:
            project = sessions.services.workspace
            workspace, inner = self._documents.mounts.find(path) or (project, path)
            return Place(workspace.root, workspace.history, inner)

        self.service.runs = recorder = RunRecorder(
            self._server,
            self._settings.runs,
            place_of,
            lambda paths: masked.mask_for(sessions, paths),
            lambda: bool(sessions.all()),
        )
        self._watching.start(recorder.keep_storing())
        return recorder

    def _work_unattended(self, sessions: Sessions) -> None:
        """Run the schedules, and tell people what happens."""
        service, schedules = self.service, sessions.schedules
        if self._stopping:
            return
        if hub_auth := getattr(self._server.identity_provider, "hub_auth", None):
            schedules.may_edit = partial(unattended.may_edit, hub_auth)
            if url := os.environ.get(unattended.WAKE_URL):
                service.wake_call = unattended.WakeCall(hub_auth, url, schedules)
                self._watching.start(service.wake_call.keep_told())
        schedules.observers.append(lambda: service.news.tell(SchedulesChanged()))
        self._notifier = Notifier(sessions, service.outbox, self._started)
        self._watching.start(schedules.keep_looking())

    def _session_changed(self, id: str) -> None:
        service = self.service
        service.news.session_changed(id)
        if service.backup and service.opened:
            service.backup.session_changed(id, service.opened.find(id))

    def _lend_tools(self, session: Session) -> AbstractContextManager[McpServer]:
        assert self.service.tools
        return self.service.tools.lend(session)

    def _from_history(self, notice: Notice) -> None:
        self.service.news.from_history(notice)
        sessions = self.service.opened
        if sessions and isinstance(notice, Changed):
            sessions.files_changed(notice.paths)
        elif sessions and isinstance(notice, WroteLate) and (own := sessions.find(notice.session)):
            own.late_changes.heard_of(notice.turn)

    def _mask(self, session: str, command: str) -> str | None:
        """History calls this on its own thread, before it stores an agent's command."""
        found = self.service.opened.find(session) if self.service.opened else None
        return found.transcript.mask(command) if found else None

    async def _rescue(self) -> None:
        """A store that is deleted under us is still open, so its databases can be written again."""
        assert self._store and self.service.opened
        async with self._rescuing:
            store, services = self._store, self.service.opened.services
            missing = await asyncio.to_thread(state_notes.missing, store)
            if not (missing and services.history.status().bytes):  # History may be yet to begin.
                return
            try:
                await asyncio.to_thread(state.make_again, store)
                if "lock" in missing and self._lock:
                    deleted, self._lock = self._lock, await asyncio.to_thread(state.Lock, store)
                    deleted.release()
                if "sessions.db" in missing:
                    await services.store.open(store.folder / "sessions.db")
                await services.history.write_out_again()
                settings = self._settings.history
                await asyncio.to_thread(history.remember_settings, store.folder, settings)
            except (OSError, Refusal) as error:
                log.warning("%s was deleted, and cannot be written again: %s", store.folder, error)
                return
            news = (
                f"Files in {store.folder} were deleted while the server ran. Sessions and history "
                "were written out again, whole; attachments, private copies and keys may be gone."
            )
            await asyncio.to_thread(state.tell, store, news)
            self.service.notes = [news, *(note for note in self.service.notes if note != news)]
