"""The Jupyter server extension: its settings, its wiring, and its start and stop."""

import asyncio
import logging
import os
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path
from jupyter_server.extension.application import ExtensionApp
from traitlets import Float, Int, List, Unicode, default

from . import api, history
from .agents.catalog import Catalog
from .agents.credentials.accounts import Accounts
from .agents.environments import Site
from .api import tools
from .api.service import Config, Service
from .core import state
from .hub import activity as hub_activity
from .live.documents.manager import Documents
from .live.documents.notebook_files import NotebookFiles
from .live.kernels.busy import BusyWatch
from .live.kernels.manager import Kernels
from .live.rooms import collaboration
from .live.saves import credit_people
from .sessions.course.audit import Audit
from .sessions.tasks.records import TaskLimits
from .tools.access import Access, Workbench

_DEFAULTS = history.Settings()
_TASKS = TaskLimits()


class Names(List[str]):
    def from_string(self, s: str) -> list[str] | None:
        """`List` would take `--JupyterAgents.allowed_agents=codex` for None, which allows all."""
        return self.from_string_list([s])


class JupyterAgents(ExtensionApp):
    name = "jupyter_agents"

    state_dir = Unicode(
        config=True,
        help="The parent of all projects' sessions and history. "
        "By default `agents` in the Jupyter data folder.",
    )
    history_max_file_size = Int(
        _DEFAULTS.max_file_size,
        min=0,
        config=True,
        help="Bytes. A larger file is listed as unprotected.",
    )
    history_budget = Int(
        _DEFAULTS.budget, min=0, config=True, help="Bytes of disk for one project's history."
    )
    history_exclude = List(
        Unicode(),
        config=True,
        help="More gitignore-style patterns for paths that are not recorded.",
    )
    idle_timeout = Float(
        1800, min=0, config=True, help="Seconds until an idle runtime is stopped; 0 means never."
    )
    allowed_agents = Names(
        Unicode(),
        default_value=None,
        allow_none=True,
        config=True,
        help="The names of the definitions that may be launched. Unset means all.",
    )
    max_runtimes = Int(16, min=1, config=True, help="How many agent processes may run at once.")
    tasks_at_once = Int(
        _TASKS.at_once,
        min=1,
        config=True,
        help="How many background tasks of one conversation run at once.",
    )
    max_tasks = Int(
        _TASKS.count,
        min=1,
        config=True,
        help="How many tasks one conversation may have open, and how many its agent may delegate "
        "between two prompts.",
    )
    max_task_depth = Int(
        _TASKS.depth,
        min=0,
        config=True,
        help="How deep tasks may go; 1 keeps a task from delegating, and 0 allows none.",
    )
    container_engine = Names(
        Unicode(),
        config=True,
        help="The command of Podman or Docker, with any options that go before `run`. "
        "By default `podman` where it is installed, otherwise `docker`.",
    )

    _service: Service | None = None
    _watching: tuple[asyncio.Task[None], ...] = ()

    @default("state_dir")
    def _default_state_dir(self) -> str:
        return str(state.default_state_dir())

    def initialize_handlers(self) -> None:
        assert self.serverapp
        logging.getLogger(__package__).parent = self.serverapp.log
        state_dir = Path(self.state_dir).expanduser().resolve()
        root = Path(self.serverapp.root_dir).resolve()
        server_name = os.environ.get("JUPYTERHUB_SERVER_NAME", "")
        # Binder sets the variable too, but there the Hub does not say who people are.
        on_hub = hasattr(self.serverapp.identity_provider, "hub_auth")
        hub_owner = os.environ.get("JUPYTERHUB_USER", "") if on_hub else None
        exclude = [*self.history_exclude, *history.moved_credentials(root)]
        config = Config(
            root=root,
            state_dir=state_dir,
            server_name=server_name,
            history=history.Settings(
                self.history_max_file_size, self.history_budget, exclude, state_dir
            ),
            documents=Documents(root),
            catalog=Catalog(
                [Path(folder) for folder in jupyter_config_path()],
                self.allowed_agents,
                Site(state_dir, tuple(self.container_engine)),
            ),
            accounts=Accounts(state_dir, f"{server_name}:{root}", hub_owner),
            idle_timeout=self.idle_timeout,
            max_runtimes=self.max_runtimes,
            task_limits=TaskLimits(self.tasks_at_once, self.max_tasks, self.max_task_depth),
            audit=Audit(self.serverapp.event_logger),
            serves_hidden=getattr(self.serverapp.contents_manager, "allow_hidden", False),
        )
        collaboration.move_files(
            self.serverapp, config.documents, state_dir, config.server_name, self.history_budget
        )
        self._service = Service(config, self._follow_people)
        self.handlers.extend(api.handlers(self._service))

    async def _start_jupyter_server_extension(self, serverapp: Any) -> None:
        if self._service:
            documents = self._service.config.documents
            documents.start(serverapp.contents_manager)
            collaboration.adopt_rooms(serverapp, documents)
            self._service.news.tell_pages_of_others(serverapp.web_app.settings)
            self._service.start()

    async def stop_extension(self) -> None:
        for task in self._watching:
            task.cancel()
        if self._service:
            await self._service.stop()

    def current_activity(self) -> bool:
        return self._service is not None and self._service.busy

    def _follow_people(self, recorder: history.History) -> None:
        assert self.serverapp and self._service
        credit_people(self.serverapp.contents_manager, recorder)
        terminals = self.serverapp.web_app.settings.get("terminal_manager")
        busy_watch = BusyWatch(self.serverapp.kernel_manager, terminals, recorder)
        times = self.serverapp.web_app.settings["last_activity_times"]
        reporting = hub_activity.report(self._service.sessions, times)
        self._watching = (asyncio.create_task(busy_watch.run()), asyncio.create_task(reporting))
        self._offer_tools(busy_watch)

    def _offer_tools(self, busy_watch: BusyWatch) -> None:
        server, service = self.serverapp, self._service
        assert server and service
        files = NotebookFiles(service.config.root, service.config.documents)
        workbench = Workbench(files, Kernels(server, busy_watch))
        service.tools = Access(lambda: tools.address(server), workbench)
