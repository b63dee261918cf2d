"""The Jupyter server extension: its settings, and its start and stop."""

import asyncio
import logging
from pathlib import Path
from typing import Any

from jupyter_server.extension.application import ExtensionApp
from traitlets import Bool, Float, Int, List, Unicode, default, validate

from . import api, history
from .api import copy_files
from .core import allocator, state
from .live.kernels.recording import RunSettings
from .live.kernels.variables.snapshots import Allowance
from .packs.backup import BackupSettings
from .project import Project, Settings
from .sessions.records import TaskLimits

_DEFAULTS = history.Settings()
_TASKS = TaskLimits()
_SNAPSHOTS = Allowance()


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
        help="Bytes. A larger file gets no versions, and is kept only from agents under the guard.",
    )
    history_budget = Int(
        _DEFAULTS.budget, min=0, config=True, help="Bytes of disk for one project's history."
    )
    history_kept_size = Int(
        _DEFAULTS.kept_size,
        min=0,
        config=True,
        help="Bytes. The allowance of the large files and environments that agents have deleted or "
        "overwritten, which are kept whole. Those of the last day stay even beyond it.",
    )
    history_kept_days = Float(
        _DEFAULTS.kept_days, min=0, config=True, help="Days for which each of those is kept."
    )
    history_exclude = List(
        Unicode(),
        config=True,
        help="More gitignore-style patterns for paths that are not recorded.",
    )
    record_peoples_runs = Bool(
        True,
        config=True,
        help="Whether history notes the code that people run in kernels, masked, once the project "
        "has an agent session.",
    )
    show_runs_to_viewers = Bool(
        False, config=True, help="Whether viewers see the code of people's own runs."
    )
    backup_url = Unicode(
        config=True,
        help="A folder or an fsspec address, where the project is backed up with its history and "
        "sessions after each turn and daily. `{project}` stands for the name of its folder. "
        "The backup is not encrypted.",
    )
    backup_peoples_runs = Bool(
        False, config=True, help="Whether the backup has the cells that people ran themselves."
    )
    guard_max_copy = Int(
        4 << 30,
        min=0,
        config=True,
        help="Bytes. Before an agent overwrites a larger file that cannot be cloned, a person is "
        "asked, and no copy is made.",
    )
    snapshot_memory = Float(
        _SNAPSHOTS.share,
        min=0,
        max=1,
        config=True,
        help="The share of the machine's or the container's memory that snapshots of kernels may "
        "hold. With 0 none is taken, and variables cannot be undone.",
    )
    snapshot_lifetime = Float(
        _SNAPSHOTS.lifetime,
        min=0,
        config=True,
        help="Seconds for which a snapshot outlives its kernel's restart or crash.",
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
    notify_urls = Names(
        Unicode(),
        config=True,
        help="Apprise addresses that are told when work which nobody is watching ends, fails or "
        "needs an answer. They are secrets, so set them in a file and not on the command line.",
    )
    public_url = Unicode(
        config=True,
        help="The address at which people reach this server, for the links in notifications. "
        "By default the Hub's, or else the one that the server listens on.",
    )

    _project: Project | None = None
    _trimming: asyncio.Task[None] | None = None

    @validate("public_url")
    def _check_public_url(self, proposal: Any) -> str:
        url = str(proposal["value"]).strip()
        return url if not url or "://" in url else f"https://{url}"

    @default("state_dir")
    def _default_state_dir(self) -> str:
        return str(state.default_state_dir())

    def initialize_handlers(self) -> None:
        assert self.serverapp
        logging.getLogger(__package__).parent = self.serverapp.log
        allocator.share_arenas()
        state_dir = Path(self.state_dir).expanduser().resolve()
        root = Path(self.serverapp.root_dir).resolve()
        exclude = [*self.history_exclude, *history.moved_credentials(root)]
        settings = Settings(
            root,
            state_dir,
            history.Settings(
                self.history_max_file_size,
                self.history_budget,
                exclude,
                state_dir,
                kept_size=self.history_kept_size,
                kept_days=self.history_kept_days,
            ),
            self.allowed_agents,
            tuple(self.container_engine),
            self.idle_timeout,
            self.max_runtimes,
            self.guard_max_copy,
            TaskLimits(self.tasks_at_once, self.max_tasks, self.max_task_depth),
            Allowance(self.snapshot_memory, self.snapshot_lifetime),
            RunSettings(self.record_peoples_runs, self.show_runs_to_viewers),
            notify_urls=tuple(self.notify_urls),
            public_url=self.public_url,
            backup=BackupSettings(self.backup_url, self.backup_peoples_runs),
        )
        self._project = Project(self.serverapp, settings)
        self.handlers.extend(api.handlers(self._project.service))
        mounts = self._project.service.documents.mounts
        self.handlers.append((copy_files.PATH, copy_files.CopyFiles, {"mounts": mounts}))

    async def _start_jupyter_server_extension(self, serverapp: Any) -> None:
        if self._project:
            self._project.start()
        self._trimming = asyncio.create_task(allocator.keep_trimming())

    async def stop_extension(self) -> None:
        if self._trimming:
            self._trimming.cancel()
        if self._project:
            await self._project.stop()

    def current_activity(self) -> bool:
        sessions = self._project.service.opened if self._project else None
        return sessions is not None and sessions.busy
