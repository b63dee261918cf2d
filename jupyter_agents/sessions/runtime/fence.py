"""Keeps work in a private copy inside that copy: the agent's, and that of the copy's kernels."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ...agents.environments import layers
from ...agents.events import Tool
from ...agents.guard import fencing, places
from ...agents.guard.cells.link import CellGuard
from ...agents.guard.fencing import CopySite
from ...agents.guard.link import Consent, Listener, Loss
from ...agents.guard.setting import Setting
from ...agents.guard.tracing import probe
from ...agents.launch import Launch, Wrapped
from ...core.background import Background
from ...core.journal import Status
from ...core.text import one_line
from ...live.kernels.manager import Execution, Prelude
from ..workspace.base import Workspace

_TOLD = (
    "Your copy is {copy}. Change nothing in the project itself, {project}: use the same path in "
    "your copy instead, and only relative paths in what you write. Install packages with plain "
    "`pip install`, or `%pip install` in a cell, whatever else you were told: they go into a layer "
    "of your copy's own, which is not applied with your changes, so say which ones your work needs."
)
_OF_LINKS = (
    "Large files are links to the project's, and become your own when you write to them by their "
    "paths in your copy. Do not resolve those paths, and follow the links where a program would "
    "not: `tar -h`, `cp -L`, `rsync -L`, `find -L`."
)


@dataclass(frozen=True)
class Fence:
    site: CopySite
    workspace: Workspace  # whose history records what is written
    state_dir: Path
    largest_copy: int

    def setting(
        self, env: Mapping[str, str], own: Iterable[Path] = (), pythons: Iterable[Path] = ()
    ) -> Setting:
        """`own` are the agent's folders in the state folder. This reads the disk."""
        setting = Setting(
            project=str(self.workspace.root.resolve()),
            state=str(self.state_dir.resolve()),
            history=str(self.workspace.history.folder.resolve()),
            zoning=places.zoning(self.site.originals[0], self.state_dir, own, env),
            largest_copy=self.largest_copy,
            contained=False,
        )
        home = Path(env.get("HOME") or os.path.expanduser("~"))
        return fencing.fenced(setting, self.site, [*layers.shared(env), *pythons], home)

    def around(self, launch: Launch, guarded: bool) -> Launch:
        """The launch with the copy's own Python, and with words for the agent."""
        told = _TOLD.format(copy=self.site.root, project=self.site.originals[0])
        told += f" {_OF_LINKS}" * guarded
        told = "\n\n".join(filter(None, [launch.definition.instructions, told]))
        definition = replace(launch.definition, instructions=told)
        return replace(launch, definition=definition, place=layers.Layered(launch.place, self.site))


def misdirected(tool: Tool, launch: Launch) -> str | None:
    """Words for an agent whose own edit tool failed on the project's file, and did not say why."""
    if (tool.kind, tool.status) != ("edit", "failed"):
        return None
    own = [str(path) for each in tool.paths if (path := launch.in_copy(launch.root / each))]
    told = "That edit named the project's files, and this is a private copy. Use {} instead."
    return told.format(", ".join(own)) if own else None


class _Nobody:
    """For kernels that only people use, whose guard keeps nothing and so asks nothing."""

    async def history_has(self, path: str, status: Status) -> bool:
        return False

    async def consent(self, loss: Loss) -> Consent:
        return "unasked"

    def fault_changed(self) -> None: ...

    def cannot_run(self, program: str) -> None: ...

    def cannot_see(self, program: str) -> None: ...


@dataclass(eq=False)
class FencedKernels:
    """What all the kernels of one copy run in. Its guard outlives the agent's runtime."""

    fence: Fence
    listener: Listener | None = None
    beneath: CopySite | None = None  # another copy, whose packages these kernels have too
    own: tuple[Path, ...] = ()  # the agent's folders in the state folder
    news: list[str] = field(default_factory=list)  # for the agent

    def __post_init__(self) -> None:
        self._guard: CellGuard | None = None
        self._background, self._starting = Background(), asyncio.Lock()

    @property
    def root(self) -> Path:
        return self.fence.site.root

    async def wrap(self, command: list[str], env: dict[str, str]) -> Wrapped:
        """Where no guard can run, a copy shares nothing with the project."""
        guard = None if await asyncio.to_thread(probe.obstacle) else await self._guarding(env)
        if guard is None:
            env = env | layers.unguarded(await asyncio.to_thread(self.fence.setting, env, self.own))
        for site in filter(None, (self.beneath, self.fence.site)):
            command, env = await asyncio.to_thread(layers.around_kernel, site, command, env)
        return guard.around(command) if guard else command, env

    @property
    def guarded(self) -> bool:
        return self._guard is not None

    def prelude(self, turn: str, execution: Execution) -> Prelude:
        """Makes what an execution in a Python kernel writes the turn's."""
        assert self._guard
        whose = str(self._guard.address), turn, one_line(execution.code, 300)
        inside = self.fence.workspace.variables.inside
        return lambda client: inside.code("guarding", "around_traced_run", client, *whose)

    def take_news(self) -> list[str]:
        news, self.news = self.news, []
        return news + (self._guard.link.take_refusals() if self._guard else [])

    async def flush(self) -> None:
        if self._guard:
            await self._guard.link.flush()

    def close(self) -> None:
        """This ends what the kernels have left running."""
        self._background.cancel()

    async def _guarding(self, env: dict[str, str]) -> CellGuard:
        async with self._starting:
            folder = await self.fence.workspace.variables.inside.open()
            if self._guard is None or not await asyncio.to_thread(self._guard.address.exists):
                setting = await asyncio.to_thread(self.fence.setting, env, self.own)
                self._guard = CellGuard(folder, setting, self.listener or _Nobody())
                self._background.start(self._guard.serve())
            return self._guard
