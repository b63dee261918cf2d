"""The one interface that every driver has, and what it may ask of its session."""

import asyncio
import contextlib
import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, TypeVar

import msgspec
from msgspec import Struct

from ...core.background import Background
from ...core.paths import within
from ...core.records import Person
from ...core.schema import doc
from ..events import Answer, Event, Request
from ..launch import Launch, Settings
from ..mcp_servers import checks
from ..mcp_servers.health import McpStatus
from ..processes.json_lines import Process
from ..processes.tree import Job, ProcessTree

if TYPE_CHECKING:
    from ..terminal.console import Console

T = TypeVar("T")
# What began a turn: a prompt, the agent itself, Enter in its terminal, or its program's start.
Origin = Literal["prompt", "agent", "keys", "launch"]

# What reading a well-formed message of the wrong shape raises.
MALFORMED = (
    LookupError,
    TypeError,
    AttributeError,
    ValueError,
    ArithmeticError,
    RecursionError,
    OSError,
    msgspec.ValidationError,
)


class AgentError(Exception):
    """The agent failed. The message gives the cause and, where we know it, the fix."""


class Exited(AgentError):
    """The agent's process has gone."""


class Finished(Exited):
    """The agent's process has gone, and that is no failure."""


class ConversationGone(AgentError):
    """The agent cannot resume the conversation that it was asked to."""


class ToolsFailed(AgentError):
    """The agent will not start with our own MCP server, but may without it."""


class Model(Struct):
    id: str
    label: str
    efforts: list[str]
    default: Annotated[bool, doc("The one in use while `settings.model` is null")]


def well_typed(kind: type[T], values: Iterable[T]) -> list[T]:
    """The values whose fields have the declared types. Others could be stored, but not read."""
    kept = []
    for value in values:
        with contextlib.suppress(*MALFORMED):
            kept.append(msgspec.convert(msgspec.to_builtins(value), kind))
    return kept


class Command(Struct):
    """What a prompt that starts with `/name` asks for."""

    name: str
    description: str
    hint: Annotated[str | None, doc("What may follow the name")] = None


class Capabilities(Struct, frozen=True):
    steer: bool = False
    resume: bool = False
    terminal: bool = False  # The agent shows in a console, and `prompt` types the person's text.


class Woken(Struct, frozen=True):
    by: Origin = "agent"
    person: Person | None = None


class Verdict(Struct, frozen=True):
    """A person's answer to a plan."""

    settings: Settings | None  # with which to carry it out, if it is approved
    remarks: str | None = None  # what should change. With neither, the turn should end.


class Host(Protocol):
    def emit(self, event: Event) -> None: ...

    async def ask(self, request: Request) -> Answer:
        """Wait for a person. The wait is cancelled when the turn ends first."""

    async def review_plan(self, plan: str) -> Verdict:
        """Wait for a person, as `ask` does."""

    def began_planning(self) -> Settings:
        """The agent has chosen to plan first. These settings hold until its plan is approved."""

    def edited(self, paths: list[str]) -> None:
        """The agent's own edit tool writes these project paths."""

    def answered_by(self, model: object) -> None:
        """The model behind the running turn's reply, as the program names it. The last one holds,
        and anything but a name is ignored. A sub-agent's model does not count."""

    def woke(self) -> None:
        """The agent is `awake`."""

    def remember(self, conversation: str | None) -> None:
        """The agent's id for its conversation, where that is only learned during a turn."""

    async def console(self) -> "Console":
        """The session's terminal."""


class Driver(ABC):
    """One runtime of one agent. It is started once, and prompted one turn at a time."""

    capabilities = Capabilities()
    # True when the agent has begun to work unprompted, as after a background job. It touches
    # nothing until `prompt` is called, with no blocks.
    awake = False
    woken = Woken()
    # Set while files are at risk for want of a guard: says whether a command names one.
    at_risk: Callable[[str], bool] | None = None
    # True when the agent has a planning mode of its own, which follows `Settings.planning`. The
    # driver then awaits `host.review_plan`, or leaves `plan` for the turn to take after `prompt`.
    plans = False
    plan: str | None = None
    # True when the driver says how a command in the background ends, and has `stop_job`.
    follows_jobs = False
    reports_jobs = False  # The program itself tells its model of that end, and wakes for it.
    lists_own_servers = False  # `mcp_servers` has those from the program's own settings too.

    def __init__(self, launch: Launch, host: Host) -> None:
        self.launch = launch
        self.host = host
        self.title = launch.definition.title
        self.settings = launch.settings
        self.program: str | None = None  # its name and version, which each turn records
        self.conversation: str | None = None
        # The program's id for the end of the conversation so far, if it can fork from there.
        self.last_entry: str | None = None
        self.models: list[Model] = []
        self.commands: list[Command] = []  # Change the list in place: the session holds it too.
        self.withheld: dict[str, str] = {}  # MCP servers that the agent cannot be given, and why
        self._process: Process | None = None
        self.background = Background()  # These tasks are cancelled when the runtime stops.

    @abstractmethod
    async def start(self) -> None:
        """Start the agent and open its conversation, setting `conversation` and `models`."""

    @abstractmethod
    async def prompt(self, blocks: list[str], settings: Settings) -> None:
        """Run one turn to its end. The last block is the person's text; others are context."""

    @abstractmethod
    async def interrupt(self) -> None:
        """Ask the agent to end its turn, so that `prompt` returns."""

    async def steer(self, blocks: list[str]) -> bool:
        """Add to the running turn. False when that cannot be done, or no longer."""
        return False

    async def must_restart_for(self, settings: Settings) -> bool:
        """Whether something could keep its earlier permissions in a turn with these settings."""
        return False

    def decline_work(self) -> bool:
        """Give up the work that it is `awake` for. False when only `stop` can prevent that."""
        return False

    def tell(self, notes: list[str], told: Callable[[], None]) -> None:  # noqa: B027
        """For a terminal, where not every turn is a prompt: notes to pass on if the next one is."""

    def files_changed(self, paths: Iterable[str]) -> None:  # noqa: B027
        """These project paths have just changed on disk, whoever wrote them."""

    async def stop(self) -> None:
        """End every process of this runtime."""
        if self._process:
            await self._process.close()
        self.background.cancel()

    async def mcp_servers(self) -> list[McpStatus]:
        """The definition's servers, and any from the program's own settings."""
        return await asyncio.gather(*map(self._mcp_status, self.launch.definition.mcp_servers))

    async def _mcp_status(self, name: str) -> McpStatus:
        if reason := self.withheld.get(name):
            return McpStatus(name, "failed", reason)
        return await checks.examine(self.launch, self.tree, name)

    @property
    def tree(self) -> ProcessTree | None:
        return self._process.tree if self._process else None

    async def jobs(self) -> list[Job]:
        return await self._process.tree.jobs() if self._process else []

    async def stop_job(self, call: str) -> None:
        """End the command that this call left running. No more is said of the call."""
        raise AgentError(f"{self.title} cannot end a single command.")

    async def settle(self) -> None:
        """Note which processes are the agent's own, so that later ones count as jobs."""
        await self.process.tree.settle()

    async def exit(self) -> Exited:
        """Wait until the agent's processes have gone."""
        return Exited(f"{self.title} {await asyncio.shield(self.process.exited)}")

    @property
    def process(self) -> Process:
        assert self._process
        return self._process

    async def spawn(self, arguments: list[str], env: dict[str, str]) -> None:
        command, env = await wrapped(self.launch, arguments, env)
        self._process = await Process.start(command, self.launch.cwd, env, self.launch.guard)
        self._process.on_stderr = self.launch.progress.log

    async def while_alive(self, work: Awaitable[T]) -> T:
        """Await something that only the agent can bring about, unless the agent dies first."""
        task = asyncio.ensure_future(work)
        try:
            either: list[asyncio.Future[Any]] = [task, self.process.exited]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([task], timeout=0.2)  # Last messages may still be on their way.
            if not task.done():
                raise await self.exit()
            return task.result()
        finally:
            task.cancel()

    async def failure(self, error: Exception) -> AgentError:
        """Name a library's error. When the agent is dying, its death is the real cause."""
        await asyncio.wait([self.process.exited], timeout=3)
        if self.process.exited.done():
            return await self.exit()
        return AgentError(f"{self.title} failed: {error}")

    def path(self, path: str) -> str:
        """A path as events name it: relative to the project, or absolute when outside it."""
        absolute = self.launch.cwd / path
        if self.launch.shared_link(absolute):
            return os.path.relpath(absolute, self.launch.root)
        inside = within(self.launch.root, absolute)
        return os.path.normpath(absolute) if inside is None else inside

    def command_in(self, blocks: list[str]) -> str | None:
        """The name of the agent's command that a prompt starts with."""
        word = blocks[-1][:300].split(maxsplit=1)[:1] if blocks else []
        return next((c.name for c in self.commands if [f"/{c.name}"] == word), None)

    def may_edit(self, paths: list[str]) -> bool:
        """Whether the permission mode lets an edit of these paths through unasked."""
        if self.settings.permissions == "edit":
            return bool(paths) and all(_is_plain_edit(p) or self._in_outbox(p) for p in paths)
        return self.settings.permissions == "auto"

    def must_ask(self, command: str | None, edited: Iterable[str] = ()) -> bool:
        """Whether the host must be asked about a command or an edit, whatever the mode."""
        if self.at_risk is None:
            return False
        astray = any(self.launch.in_copy(self.launch.root / path) for path in edited)
        return astray or bool(command and self.at_risk(command))

    def _in_outbox(self, path: str) -> bool:
        outbox = self.launch.outbox
        return outbox is not None and within(outbox, self.launch.root / path) is not None

    def report_edits(self, paths: Iterable[str]) -> None:
        self.host.edited([path for path in paths if not os.path.isabs(path)])


async def wrapped(
    launch: Launch, arguments: list[str], env: dict[str, str], terminal: bool = False
) -> tuple[list[str], dict[str, str]]:
    """The whole command and its variables, as the launch's place runs them."""
    command, env = [*launch.command, *arguments], {**env, "PWD": str(launch.cwd)}
    return await asyncio.to_thread(launch.place.wrap, launch, command, env, terminal)


def _is_plain_edit(path: str) -> bool:
    """Inside the project, and not a way to run code: git's hooks, or an agent's own settings."""
    guarded = {".git", ".codex", ".claude", ".agents", ".jupyter", ".ssh"}
    return not os.path.isabs(path) and guarded.isdisjoint(path.lower().split("/"))
