"""One call of a tool: what it may reach, how it shows in the chat, and who must allow it."""

import asyncio
import os
import pathlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from ..agents.definitions import Permissions
from ..agents.drivers.base import Driver
from ..agents.events import ALLOW, ALWAYS, REJECT, Patch, Request, Tool, ToolKind, ToolOutput
from ..content.notebooks import is_notebook
from ..core import paths
from ..core.errors import Conflict, Forbidden, Invalid
from ..core.records import Person, new_id
from ..sessions.jobs.jobs import Job
from .access import Grant
from .result import Result

Path = Annotated[
    str, Meta(max_length=paths.MAX_PATH, description="Absolute, or from your working directory")
]


class Declined(Forbidden):
    """The permission mode or a person said no."""


class Call:
    def __init__(self, grant: Grant, driver: Driver, name: str) -> None:
        self.grant, self.session = grant, grant.session
        self.sessions, self.services = grant.workbench.sessions, grant.workbench.sessions.services
        self.files, self.kernels = grant.workbench.files, grant.workbench.kernels
        self.prefix = ""  # of Jupyter's paths
        if (copy := self.session.copy).active:
            self.prefix, self.files = f"{copy.prefix}/", self.files.within(copy.prefix)
            self.kernels = self.kernels.within(copy.prefix, copy.root)
        self._driver, self._shown_in = driver, self.session.writer.turn
        self._tool = Tool(new_id(), "other", name.replace("_", " ").capitalize(), "running")

    @property
    def turn(self) -> str:
        return self._require_turn()

    @property
    def id(self) -> str:
        return self._tool.call

    @property
    def root(self) -> pathlib.Path:
        """Where the agent finds the project's files."""
        return self._driver.launch.root

    @property
    def author(self) -> Person:
        """Whose prompt led to this call."""
        self._require_turn()
        assert self.session.turn
        author = self.session.turn.record.author
        return author if author.username else self.session.gates.asked_last

    @property
    def permissions(self) -> Permissions:
        return self._driver.settings.permissions

    def _require_turn(self) -> str:
        """Nothing is changed outside a turn, since only a turn has a checkpoint."""
        if self.session.turn is None:
            raise Conflict("No turn is running in this session, so nothing may be changed.")
        return self.session.turn.record.id

    async def _require_checkpoint(self) -> None:
        """No guard holds what the server does, so the turn's checkpoint must be whole by now."""
        self._require_turn()
        await self.session.history.finish_scan()

    async def path(self, given: str) -> str:
        """The project path of a file that the agent named."""
        launch = self._driver.launch
        try:
            os.fsencode(given)
            path = await asyncio.to_thread(self._within, os.path.join(launch.cwd, given))
        except ValueError:
            path = None
        if not path:
            raise Invalid(f"{given[:200]!r} is not a file inside the project, {launch.root}.")
        if not launch.place.may_read(launch.root / path):
            raise Forbidden(f"{path} is hidden from this session.")
        return path

    def _within(self, given: str) -> str | None:
        launch, copy, plain = self._driver.launch, self.session.copy, os.path.normpath(given)
        if not self.prefix:
            return paths.within(launch.root, given)
        if launch.project is None:  # Isolated, so the copy covers the project's folder.
            inside = pathlib.Path(plain).is_relative_to(launch.cwd)
            seen = str(launch.place.outside(pathlib.Path(plain)))
            return paths.within(copy.root, seen) if inside else paths.within(launch.root, given)
        if launch.shared_link(pathlib.Path(plain)):
            return os.path.relpath(plain, launch.root)
        if (path := paths.within(launch.root, given)) is None and (
            theirs := paths.within(launch.project, given)
        ):
            raise Forbidden(
                f"{given} is the project's, and you work in a private copy. "
                f"Use {launch.root / theirs} instead."
            )
        return path

    def may_read(self, path: str) -> bool:
        """For a path of the project, or an absolute one. This reads the disk."""
        launch = self._driver.launch
        return launch.place.may_read(launch.root / path)

    async def notebook(self, given: str) -> str:
        path, launch = await self.path(given), self._driver.launch
        if self.prefix and not (launch.project or (launch.root / path).is_relative_to(launch.cwd)):
            raise Forbidden(
                f"{path} is outside your copy, {launch.cwd}. Read it with your own tools."
            )
        if not is_notebook(path):
            raise Invalid(f"{path} is not an .ipynb file. Use your own tools for other files.")
        return path

    def show(self, kind: ToolKind, title: str, path: str | None, **more: Any) -> None:
        """Put the call in the chat, or say more about it."""
        self._tool = replace(
            self._tool, kind=kind, title=title, paths=[path] if path else [], **more
        )
        self.session.emit(self._tool)

    def print(self, text: str) -> None:
        self.session.writer.write(ToolOutput(self.id, text))

    def leave_running(self, stop: Callable[[], Awaitable[None]]) -> Job:
        session = self.session
        return session.jobs.add(Job(self._tool, "cell", stop, session.gates.asked_last))

    def add_news(self, result: Result) -> None:
        """What a private copy's kernels began with, and what its fence has refused them."""
        if fenced := self.session.guard.kernels:
            news = [each for each in fenced.take_news() if each not in result.text]
            result.text = "\n".join([result.text, *news])

    def finish(self, result: Result) -> None:
        tool = replace(self._tool, status=result.status)
        if not result.quiet:
            tool.output = result.text
            tool.images = [f"data:{kind};base64,{data}" for kind, data in result.images]
        self.session.writer.reopen(tool, self._shown_in)
        self.session.emit(tool)

    async def permit_edit(self, path: str, patches: Sequence[Patch]) -> None:
        await self._require_checkpoint()
        await self._require_writable(path)
        if not self._driver.may_edit([path]):
            await self._ask(("edit", path), "edits of this notebook", patches=list(patches))
            await self._require_writable(path)  # A link may have taken its place meanwhile.

    async def _require_writable(self, path: str) -> None:
        launch = self._driver.launch
        if launch.place.isolated:
            real = await self.path(str(launch.root / path))
            if real != path or not launch.place.may_write(launch.root / path):
                raise Forbidden(f"{path} is outside what this session may change.")

    async def permit_run(self, path: str, detail: str | None = None) -> None:
        """Using a kernel is running code. With a `detail`, a person is asked every time."""
        await self._require_checkpoint()
        if self._driver.settings.permissions != "auto":
            rule = None if detail else ("run", path)
            shown = {"command": self._tool.command, "language": self._tool.language}
            await self._ask(rule, "code in this notebook's kernel", detail=detail, **shown)

    async def permit_browse(self, site: str, detail: str | None) -> bool:
        """A page can send data out, or act for whoever is signed in. True if a person was asked."""
        await self._require_checkpoint()
        if self._driver.settings.permissions == "auto":
            return False
        rule = ("browse", site) if site.startswith("http") else None
        known = rule in self.grant.always
        await self._ask(rule, f"the browser to use {site}", detail=detail)
        return not known

    async def permit_note(self, text: str) -> None:
        self._require_turn()
        if self.permissions not in ("edit", "auto"):
            await self._ask(("remember", ""), "notes in memory", detail=text)

    async def _ask(self, rule: tuple[str, str] | None, covers: str, **more: Any) -> None:
        if self._driver.settings.permissions == "read-only":
            raise Declined("This session is read-only. Do not change or run anything.")
        if rule in self.grant.always:
            return
        always = replace(ALWAYS, description=f"Allow {covers} until the agent restarts")
        options = [ALLOW, always, REJECT] if rule else [ALLOW, REJECT]
        tool = self._tool
        request = Request(
            "approval", f"{tool.title}?", options, call=tool.call, cells=tool.cells, **more
        )
        answer = await self.session.ask(request)
        if not answer.allowed:
            raise Declined("The person rejected this.")
        if rule and answer.options[0].kind == "allow_always":
            self.grant.always.add(rule)
