"""A session's guard: whether its runtime has one, and what that guard asks and tells people."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import replace

from ...agents import policy
from ...agents.drivers.base import Driver
from ...agents.environments import is_isolated, kernels, layers
from ...agents.events import Answer, Notice, Request
from ...agents.guard import places
from ...agents.guard.cells.link import CellGuard
from ...agents.guard.fencing import CopySite
from ...agents.guard.link import Consent, GuardLink, Loss
from ...agents.guard.setting import Setting
from ...agents.guard.tracing import probe
from ...agents.launch import Launch
from ...agents.mcp_servers import own_tools
from ...core.errors import Forbidden, Refusal
from ...core.journal import Status
from ...core.records import Person
from ...core.schema import doc
from ...history import History
from ..briefing import notes
from ..records import Guarding
from ..stored import StoredSession
from ..workspace.private_copy import PrivateCopy
from . import large_files, losses
from .fence import Fence, FencedKernels
from .path_check import PathCheck

_TURNED_OFF = "It has been turned off for this session."
_NO_FENCE = (
    "The guard cannot run here. Python's writes to the project are refused, as are a chat's "
    "commands and edits that name it. Another program could still write there by an absolute path."
)
_DEFINED_OFF = "The agent's definition says `guard = false`."


class GuardView(Struct):
    """The guard of the session's runtime or, while it has none, of its latest."""

    active: bool
    reason: Annotated[str | None, doc("Why not. History then infers who wrote, from timing.")]
    chosen: Annotated[bool, doc("False if a person or the definition has turned it off")]
    changeable: Annotated[bool, doc("Neither the site nor the machine rules out a change")]
    blocked: Annotated[str | None, doc("The latest program that could not run under it")]


@dataclass(eq=False)
class SessionGuard:
    stored: StoredSession
    history: History
    root: Callable[[], Path]  # of the session's workspace
    project: Path
    copy: PrivateCopy
    state_dir: Path
    own_folder: Path  # the session's environment
    largest_copy: int
    ask: Callable[[Request], Awaitable[Answer]]

    def __post_init__(self) -> None:
        self._record = self.stored.record
        self._link: GuardLink | None = None
        self._endangered: Callable[[str], dict[str, int]] = lambda _: {}
        self._check: PathCheck | None = None  # of a private copy that has no guard
        self._cells: CellGuard | None = None  # It outlives a runtime, as a cell does.
        self.kernels: FencedKernels | None = None  # the private copy's, once it has had one
        self._blocked: str | None = None
        self._told: set[tuple[str | None, ...]] = set()  # notices that this runtime has caused

    @property
    def active(self) -> bool:
        return self._link is not None and self._link.fault is None

    @property
    def _fences(self) -> bool:
        """Whether the guard is all that keeps the agent in its private copy."""
        return self._record.in_copy and not is_isolated(self._record.runs_in)

    @property
    def _required(self) -> bool:
        return self._fences or policy.current().require_guard

    def fence(self) -> Fence:
        site = CopySite(self.copy.folder, self.copy.root, (self.project,))
        return Fence(site, self.copy, self.state_dir, self.largest_copy)

    def view(self) -> GuardView:
        guarding = self._record.guarding
        obstacle = guarding.obstacle or probe.wrong_system()
        off = _TURNED_OFF if guarding.choice is False else _DEFINED_OFF
        reason = obstacle or (self._link and self._link.fault) or (None if guarding.wanted else off)
        fixed = bool(obstacle) or (guarding.wanted and self._required)
        return GuardView(reason is None, reason, guarding.wanted, not fixed, self._blocked)

    def check_choice(self, enabled: bool) -> None:
        if not enabled and policy.current().require_guard:
            raise Forbidden("This site does not allow agents to run without the guard.")
        if not enabled and self._fences:
            raise Forbidden("In a private copy, the guard keeps the agent from the project.")

    def choose(self, enabled: bool, person: Person) -> None:
        """The choice holds from the next launch, whatever the definition says."""
        record = self._record
        record.guarding = replace(record.guarding, choice=enabled, wanted=enabled)
        how = "with" if enabled else "without"
        self.stored.transcript.append(
            Notice("info", f"{person.name} restarted the agent {how} the guard.")
        )
        works = "cannot run" if enabled else "can now run"
        told = f"You were restarted {how} Jupyter's guard, so `sudo` and debuggers {works}."
        notes.add(record.context, notes.about_project(told))
        self.stored.save()

    async def provide(self, launch: Launch, borrowed: contextlib.ExitStack) -> Launch:
        """Give the launch a guard, if it is wanted and can run."""
        choice = self._record.guarding.choice
        wanted = launch.definition.guard if choice is None else choice
        wanted |= self._required
        obstacle = await asyncio.to_thread(probe.obstacle) or launch.place.hidden_from_guard
        self._record.guarding = Guarding(choice, wanted, obstacle)
        pythons = [launch.place.path] if isinstance(launch.place, kernels.Prefix) else []
        self._check = None
        if launch.project:
            launch = self.fence().around(launch, guarded=not obstacle)
        if launch.project and obstacle:
            setting = await asyncio.to_thread(self._setting, launch, pythons)
            self._check = PathCheck(launch, setting)
            launch = replace(launch, env=launch.env | layers.unguarded(setting))
            if launch.conversation is None or launch.fork:
                self.stored.transcript.append(Notice("warning", f"{_NO_FENCE} {obstacle}"))
        if obstacle or not wanted:
            return launch
        self._link = GuardLink(await asyncio.to_thread(self._setting, launch, pythons), self)
        borrowed.callback(self._forget)
        return replace(launch, guard=self._link)

    async def begin_turn(self, turn: str, driver: Driver) -> None:
        """With no guard, the driver is to ask before a command that names a large file, or that
        names the project from a private copy."""
        launch, check, sizes = driver.launch, self._check, {}
        if self._link:
            history = self.history
            await wait_for_scan_if_needed(history, driver)
            owed = history.scan_owed and history.status().state != "paused"
            await self._link.begin_turn(turn, history.record_ahead if owed else None)
        if not (self.active or launch.place.disposable):
            with contextlib.suppress(Refusal):
                paths = [each.path for each in await self.history.unprotected()]
                sizes = await asyncio.to_thread(large_files.sizes, launch.root, paths)

        def endangered(command: str) -> dict[str, int]:
            named = large_files.named(command, launch.cwd, sizes) if sizes else []
            return {file: sizes[file] for file in named}

        def must_ask(command: str) -> bool:
            return bool(endangered(command) or (check and check.named(command)))

        self._endangered, driver.at_risk = endangered, must_ask if sizes or check else None

    def trespass(self, request: Request) -> tuple[Answer, str] | None:
        """The refusal of what would reach the project from a private copy, with words for the
        agent. Where there is a guard, that refuses the write itself."""
        rejections = [option for option in request.options if option.kind == "reject_once"]
        told = self._check.refusal(request) if self._check and rejections else None
        return (Answer(rejections[:1]), told) if told else None

    async def vet(self, request: Request, ask: Callable[[Request], Awaitable[Answer]]) -> Answer:
        """Put a driver's request to people, with a warning if its command names a large file."""
        if not (request.command and (files := self._endangered(request.command))):
            return await ask(request)
        rejections = [option for option in request.options if option.kind == "reject_once"]
        if self._record.settings.permissions == "auto" and rejections:
            self._tell_all(losses.refusal_of_command(request.command, files))
            return Answer(rejections[:1])
        return await ask(losses.with_warning(request, files))

    async def flush(self) -> None:
        if self._link:
            await self._link.flush()
        if self._cells:
            await self._cells.link.flush()
        if self.kernels:
            await self.kernels.flush()

    def for_cells(
        self, folder: Path, background: Callable[[Coroutine[Any, Any, None]], object]
    ) -> Path | None:
        """A socket in `folder` at which a kernel reaches the guard, if the session has one."""
        if not (self._link and self.active):
            return None
        if not (self._cells and self._cells.address.parent == folder):
            self._cells = CellGuard(folder, self._link.setting, self)
            background(self._cells.serve())
        self._cells.rest(False)
        return self._cells.address

    def _setting(self, launch: Launch, pythons: list[Path]) -> Setting:
        own = filter(None, [self.own_folder, launch.outbox, launch.attachments])
        if launch.project:
            return self.fence().setting(launch.env, own, pythons)
        return Setting(
            project=str(self.root().resolve()),
            state=str(self.state_dir.resolve()),
            history=str(self.history.folder.resolve()),
            zoning=places.zoning(self.root(), self.state_dir, own, launch.env),
            largest_copy=self.largest_copy,
            contained=not launch.place.shows_processes,
        )

    def _forget(self) -> None:
        """The link closes by itself: processes that are being ended may still change files."""
        self._link, self._blocked, self._told = None, None, set()
        if self._cells:
            self._cells.rest()

    def _tell_all(self, text: str) -> None:
        self.stored.writer.write(Notice("warning", text))
        told = f"The people here were told: {self.stored.transcript.mask(text)}"
        notes.add(self._record.context, notes.about_project(told))
        self.stored.save()

    def _is_news(self, *notice: str | None) -> bool:
        known = notice in self._told
        self._told.add(notice)
        return not known

    # What the guard may ask: its link's `Listener`

    async def history_has(self, path: str, status: Status) -> bool:
        with contextlib.suppress(Refusal):
            return await self.history.has(path, status)
        return False

    async def consent(self, loss: Loss) -> Consent:
        if self._record.settings.permissions != "auto":
            return losses.consent_in(await self.ask(losses.request(loss)))
        if self._is_news(loss.turn, loss.command):
            self._tell_all(losses.refusal(loss))
        return "unasked"

    def fault_changed(self) -> None:
        if self._link and (fault := self._link.fault):
            if turn := self.stored.writer.turn:
                self.history.note_unguarded(turn)
            if self._is_news(fault):
                self.stored.writer.write(Notice("warning", f"The guard is not active. {fault}"))
        elif self._cells and (fault := self._cells.link.fault) and self._is_news(fault):
            self.stored.writer.write(Notice("warning", f"Cells are not guarded. {fault}"))
        self.stored.changed()

    def cannot_run(self, program: str) -> None:
        self._blocked = program = self.stored.transcript.mask(losses.as_code(program))
        if self._is_news("cannot run", program):
            text = f"`{program}` cannot run under the guard, which keeps what the agent destroys."
            if self._required:
                notice = Notice("warning", f"{text} Run it yourself in a terminal.")
            else:
                notice = Notice("warning", text, offer="unguard")
            self.stored.writer.write(notice)
            told = f"{notice.text} The people here have been told, so look for no way around it."
            notes.add(self._record.context, notes.about_project(told))
        self.stored.save()

    def cannot_see(self, program: str) -> None:
        if self._is_news("cannot see", program := losses.as_code(program)):
            text = f"`{program}` hides from the guard, so Undo leaves any files that it changes."
            self.stored.writer.write(Notice("info", text))


async def wait_for_scan_if_needed(history: History, driver: Driver) -> None:
    """An MCP server can write for the agent from outside the guard, which could not hold that."""
    if not history.scan_owed:
        return
    if driver.lists_own_servers and all(
        server.name == own_tools.SERVER for server in await driver.mcp_servers()
    ):
        return
    with contextlib.suppress(Refusal):
        await history.finish_scan()
