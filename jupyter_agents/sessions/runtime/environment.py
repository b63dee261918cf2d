"""A session's environment over its life: prepared for each runtime, rebuilt, forked and erased."""

import asyncio
import shutil
from pathlib import Path

from msgspec.structs import replace

from ...agents import environments, policy
from ...agents.catalog import Catalog, typed_command
from ...agents.definitions import Container, Isolation
from ...agents.environments import SessionSetup, kernels, layout
from ...agents.events import Notice
from ...agents.guard.tracing import probe
from ...agents.launch import Launch, Place
from ...agents.progress import Progress
from ...core import paths
from ...core.errors import Conflict, Invalid, Refusal
from ...core.records import Person
from ...core.removal import remove
from ..briefing import notes
from ..records import TurnRecord
from ..stored import StoredSession
from ..workspace.filling import Manner
from ..workspace.private_copy import PrivateCopy

_NOT_ISOLATED = (
    "This agent is not isolated. Its definition's [container] and [isolation] apply only when its "
    "`environment` is a container or a sandbox."
)
_IN_A_COPY = (
    "You work on a private copy of the project. The project gets your changes only once people "
    "apply them."
)
_SANDBOXES = ("sandbox", "disposable-sandbox")


class SessionEnvironment:
    def __init__(
        self, stored: StoredSession, folder: Path, catalog: Catalog, copy: PrivateCopy
    ) -> None:
        self._stored, self._record = stored, stored.record
        self._folder, self._catalog, self._copy = folder, catalog, copy
        self._rebuild = False
        self._sandboxed_python: Path | None = None  # of the latest launch
        self._offered = False  # Typing a prompt tries a launch, and sending it tries another.
        stored.turn_observers.append(self._offer_again)

    def _offer_again(self, turn: TurnRecord) -> None:
        self._offered &= turn.state in ("queued", "running")

    @property
    def isolated(self) -> bool:
        return environments.is_isolated(self._record.runs_in)

    @property
    def disposable(self) -> bool:
        """Whether the agent works on a private copy."""
        return self._record.in_copy

    async def keep_isolation(self) -> None:
        """Before a launch: a definition that was edited or deleted must not let the agent out."""
        record = self._record
        if record.environment or not self.isolated or policy.current().environment:
            return
        wanted = (await asyncio.to_thread(self._catalog.get, record.agent)).environment
        if environments.at_least(wanted, record.runs_in):
            return
        if await asyncio.to_thread(self._folder.exists):
            record.environment = record.runs_in
            text = f"This session stays in `{record.runs_in}`. To use `{wanted}`, start a new one."
        else:  # The session has never started, and the edit may be the person's remedy.
            text = f"This session no longer runs in `{record.runs_in}`."
        self._stored.transcript.append(
            Notice("warning", f"The definition now says `{wanted}`. {text}")
        )
        self._stored.save()

    async def check_python(self) -> None:
        """Before a launch: a conda or virtual environment that has gone calls for another."""
        named = await self._named()
        name = self._record.python if _takes_python(named) else named
        if name and name not in environments.ENVIRONMENTS:
            try:
                await asyncio.to_thread(environments.check, name, self._catalog.site)
            except Refusal:
                text = "This session's environment is missing. It can go on in another."
                if not self._offered:
                    self._stored.transcript.append(Notice("warning", text, offer="environment"))
                self._offered = True
                raise

    async def check_choice(self, name: str) -> None:
        """Only the Python can change: no session leaves its sandbox, or enters one."""
        if environments.is_isolated(name):
            raise Invalid("Only a new session can run in a sandbox or a container.")
        if self.isolated and self._record.runs_in not in _SANDBOXES:
            raise Conflict("A container has its image's Python.")
        if not self.isolated:
            policy.current().check_environment(name)
        await asyncio.to_thread(environments.check, name, self._catalog.site)

    async def choose(self, name: str, person: Person) -> None:
        """It holds from the next launch."""
        record, prefix = self._record, await asyncio.to_thread(kernels.named, name)
        if await self._named() not in environments.ENVIRONMENTS:
            record.environment = "project"
        record.python = name if prefix else None
        title = f"the environment `{prefix.title}`" if prefix else "the server's Python"
        self._stored.transcript.append(Notice("info", f"{person.name} gave the agent {title}."))
        told = _about(prefix) if prefix else "Your `python` and `pip` are the Jupyter server's."
        notes.add(record.context, notes.about_project(f"Your environment has changed. {told}"))
        self._stored.save()

    async def _named(self) -> str:
        record = self._record
        if record.environment:
            return record.environment
        return (await asyncio.to_thread(self._catalog.get, record.agent)).environment

    async def _with_python(self, launch: Launch) -> Launch:
        """A definition's program has been found by now, so no environment can stand in for it."""
        definition, place = launch.definition, launch.definition.environment
        self._sandboxed_python = None
        name = self._record.python if _takes_python(place) else place
        if not (name and (prefix := await asyncio.to_thread(kernels.named, name))):
            return launch
        needed: list[Path] = []
        if place in _SANDBOXES:
            prefix, needed = await asyncio.to_thread(_for_sandbox, prefix, launch.root)
        told = "\n\n".join(filter(None, [definition.instructions, _about(prefix)]))
        definition = replace(definition, instructions=told)
        if place not in _SANDBOXES:
            self._record.runs_in = name
            return replace(launch, definition=replace(definition, environment=name))
        readable = [*definition.isolation.readable, *map(str, needed)]
        definition = replace(definition, isolation=replace(definition.isolation, readable=readable))
        self._sandboxed_python = await asyncio.to_thread(layout.real, prefix.path / "bin/python")
        return replace(launch, definition=definition, env=prefix.activated(launch.env, bare=True))

    def check_sandboxed_python(self, place: Place) -> None:
        """After a start: a shell passes over a link to nowhere, and runs the next `python`."""
        if (real := self._sandboxed_python) and not place.may_read(real):
            text = (
                f"The agent's `python` is not its environment's, which is a link to {real}, "
                f"hidden in the sandbox. Add {real.parent.parent} to the definition's `readable`, "
                "or make the environment outside the project."
            )
            self._stored.transcript.append(Notice("warning", text))

    async def prepare(self, launch: Launch) -> Launch:
        """The launch, with its place made ready. Progress goes to `launch.progress`."""
        definition = launch.definition
        self._record.runs_in = definition.environment
        meant = (definition.container, definition.isolation) != (Container(), Isolation())
        first = launch.conversation is None and self._record.environment is None
        if meant and first and not self.isolated:
            self._stored.transcript.append(Notice("warning", _NOT_ISOLATED))
        launch = await self._with_python(launch)
        definition = launch.definition
        setup = SessionSetup(self._catalog.site, self._folder, rebuild=self._rebuild)
        launch.progress.step("environment")
        await asyncio.to_thread(environments.check, definition.environment, setup.site)
        if self.disposable:
            copy, self._record.copy_put_away = self._copy, None
            await copy.ensure(await self._manner(), launch.progress)
            cwd = copy.root / launch.cwd.relative_to(launch.root)
            await asyncio.to_thread(cwd.mkdir, parents=True, exist_ok=True)
            if await asyncio.to_thread(cwd.resolve) != cwd:
                raise Conflict(f"In the copy, {self._record.cwd} is a link. Discard the copy.")
            if self.isolated:
                setup = replace(setup, copy=cwd)
            else:
                launch = replace(launch, root=copy.root, cwd=cwd, project=launch.root)
            told = "\n\n".join(filter(None, [definition.instructions, _IN_A_COPY]))
            launch = replace(launch, definition=replace(definition, instructions=told))
        if launch.one_off:
            launch = replace(launch, command=await asyncio.to_thread(typed_command, launch))
        place = await environments.prepare(launch, setup)
        self._rebuild = False
        return replace(launch, place=place)

    async def make_copy(
        self, like: PrivateCopy | None = None, before_turn: str | None = None
    ) -> None:
        """Ahead of the first launch: of the project or the copy that it is to be `like`, as that is
        now or was before one of its turns."""
        await self._copy.ensure(await self._manner(), Progress(), like, before_turn)

    async def _manner(self) -> Manner:
        if self.isolated:
            return "mounted"
        return "alone" if await asyncio.to_thread(probe.obstacle) else "guarded"

    def rebuild_next_time(self, person: Person) -> None:
        if self.isolated:
            self._rebuild = True
            self._stored.transcript.append(Notice("info", f"{person.name} asked for a rebuild."))

    async def copy_for_fork(self, id: str) -> None:
        """Give a fork, before it starts, the agent's saved conversation."""
        folder = self._folder.with_name(id)
        try:
            await asyncio.to_thread(_copy_home, self._folder / "home", folder / "home")
        except BaseException:
            await asyncio.to_thread(remove, folder)
            raise

    async def erase(self) -> None:
        await self._copy.erase()
        await asyncio.to_thread(remove, self._folder)


def _takes_python(place: str) -> bool:
    return place in _SANDBOXES or (place == "project" and policy.current().environment is None)


def _for_sandbox(prefix: kernels.Prefix, root: Path) -> tuple[kernels.Prefix, list[Path]]:
    """The environment by the path at which a sandbox has it, and what else that must show."""
    path = paths.under_root(root, prefix.path)
    if not path.is_relative_to(root):
        return prefix, list(filter(None, [prefix.path, prefix.base()]))
    # An agent can edit an environment in the project, so that must reveal nothing outside.
    # Its scripts may name their Python through a link to the project.
    by_link = path != prefix.path and path.resolve() == path
    return prefix.at(path), [prefix.path] if by_link else []


def _about(prefix: kernels.Prefix) -> str:
    return f"Your `python` is that of the environment {prefix.path}. Install packages there."


def _copy_home(home: Path, target: Path) -> None:
    if home.is_dir():
        target.parent.mkdir(mode=0o700, parents=True)
        try:
            shutil.copytree(home, target, symlinks=True, ignore=shutil.ignore_patterns(".cache"))
        except shutil.Error:
            return  # All but sockets and the like was copied. At worst, the fork gets a recap.
