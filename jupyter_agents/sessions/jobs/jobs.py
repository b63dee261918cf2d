"""A session's running jobs: what they are, how one is stopped, and what the agent hears of each."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ...agents.drivers.base import AgentError, Driver
from ...agents.events import Event, Notice, Tool, ToolOutput
from ...agents.processes import detached
from ...core.background import Background
from ...core.errors import Conflict, Missing
from ...core.records import Person, new_id, now
from ...core.secrets.shapes import LONGEST
from ...core.text import one_line, shortened
from ..briefing import notes
from ..records import Scheduled, TurnChanged
from ..stored import StoredSession

TOLD = 8000  # characters from the end of a command's output
_LOOK = 1.0  # seconds between looks at a detached process
_START = 0.3  # seconds for `nohup` and its like to become the program that they start


@dataclass(eq=False)
class Job:
    tool: Tool  # its row in the chat
    kind: Literal[
        "command", "process", "cell"
    ]  # A command is one that the agent's program follows.
    stop: Callable[[], Awaitable[None]]
    author: Person  # whose prompt led to it
    since: str = field(default_factory=now)
    stopped_by: Person | None = None
    wakes: bool = True
    note: notes.AgentNote | None = None  # of its end
    scheduled: Scheduled | None = None  # the run that left it


class _Cause(NamedTuple):
    """Of a process that is found only after its turn has ended."""

    turn: str | None
    author: Person
    scheduled: Scheduled | None


class Jobs:
    def __init__(
        self,
        stored: StoredSession,
        background: Background,
        driver: Callable[[], Driver | None],
        asker: Callable[[], Person],
        scheduled: Callable[[], Scheduled | None],
        wake: Callable[[Person, Scheduled | None], None],
    ) -> None:
        self.running: dict[str, Job] = {}  # by the id of the call
        self._stored, self._background = stored, background
        self._driver, self._asker, self._scheduled, self._wake = driver, asker, scheduled, wake
        self._commands: set[str] = set()  # that the running turn has given to a shell
        self._pids: set[int] = set()  # of the jobs that are processes
        stored.transcript.observers.append(self._observe)

    def add(self, job: Job) -> Job:
        """A job of the running turn."""
        job.scheduled = self._scheduled()
        return self._keep(job)

    def _keep(self, job: Job) -> Job:
        self.running[job.tool.call] = job
        self._stored.changed()
        return job

    def ended(self, job: Job, state: str, output: str, exit_code: int | None = None) -> None:
        """Tell the agent. Only a job that ended by itself is a reason to wake it."""
        stored, driver = self._stored, self._driver()
        if self.running.pop(job.tool.call, None) is None:
            return
        self._stored.changed()
        stopped = job.stopped_by is not None or state == "interrupted"
        if job.kind == "command" and driver and driver.reports_jobs and not job.stopped_by:
            return
        hide = stored.transcript.mask.without_guessing
        told = {
            "job": shortened(hide(job.tool.title if job.kind == "cell" else _words(job)), 1000),
            "state": "stopped" if stopped else state,
            "stopped_by": job.stopped_by and job.stopped_by.name,
            "exit_code": exit_code,
            "output": hide(output) if job.kind == "cell" else hide(output)[-TOLD:],
        }
        job.note = notes.job_result({k: v for k, v in told.items() if v not in (None, "")})
        notes.add(stored.record.context, job.note)
        stored.save()
        if job.wakes and not stopped:
            self._wake(job.author, job.scheduled)

    def collected(self, job: Job) -> None:
        """The agent has fetched the job's result itself, so it need not be told."""
        if self.running.pop(job.tool.call, None):
            self._stored.changed()
        if job.note:
            notes.remove(self._stored.record.context, [job.note])
            self._stored.save()

    def get(self, call: str) -> Job:
        if job := self.running.get(call):
            return job
        raise Missing("That job is not running. It may have just ended.")

    async def stop(self, call: str, person: Person) -> None:
        job = self.get(call)
        first, job.stopped_by = job.stopped_by is None, person
        try:
            await job.stop()
        except AgentError as error:
            job.stopped_by = None
            raise Conflict(f"The job could not be stopped. {error}") from None
        if first:
            what = one_line(self._stored.transcript.mask(job.tool.title), 100).replace("`", "'")
            self._stored.transcript.append(Notice("info", f"{person.name} stopped `{what}`."))

    def silence(self) -> None:
        """A person has stopped the session, so what still runs must not start it again."""
        for job in self.running.values():
            job.wakes = False

    def _observe(self, event: Event, turn: str | None) -> None:
        if isinstance(event, Tool) and event.command and event.language is None:
            self._saw(event)
        elif isinstance(event, TurnChanged) and event.state not in ("queued", "cancelled"):
            commands, self._commands = self._commands, set()
            if commands and event.state != "running" and (driver := self._driver()):
                cause = _Cause(turn, self._asker(), self._scheduled())
                self._background.start(self._find_detached(driver, commands, cause))

    def _saw(self, tool: Tool) -> None:
        job, driver = self.running.get(tool.call), self._driver()
        if job and tool.status not in ("running", "background"):
            unknown = job.kind == "process" and tool.status == "completed"
            printed = tool.output or self._stored.writer.tail(tool.call, ended=True)
            output = printed[-TOLD - LONGEST :]
            self.ended(job, "ended" if unknown else tool.status, output, tool.exit_code)
        elif job or not driver or driver.capabilities.terminal:
            return
        elif tool.status == "background" and driver.follows_jobs:
            tool = replace(tool, output=None)  # It will have printed more by its end.
            stop = partial(self._stop_command, driver, tool)
            self.add(Job(tool, "command", stop, self._asker()))
        elif tool.kind == "command" and tool.status in ("completed", "failed", "background"):
            self._commands.add(tool.command or "")

    async def _stop_command(self, driver: Driver, tool: Tool) -> None:
        await driver.stop_job(tool.call)
        if tool.call in self.running:
            self._stored.writer.write(replace(tool, status="interrupted"))

    async def _find_detached(self, driver: Driver, commands: set[str], cause: _Cause) -> None:
        await asyncio.sleep(_START)
        if not driver.tree or not (pids := await driver.tree.started_since_settling()):
            return
        followed = [_words(job) for job in self.running.values() if job.kind == "command"]
        for process in await asyncio.to_thread(
            detached.find, pids, commands, followed, set(self._pids)
        ):
            self._background.start(self._follow(driver, process, cause))

    async def _follow(self, driver: Driver, process: detached.Detached, cause: _Cause) -> None:
        writer, pid, words = self._stored.writer, process.process.pid, process.command
        tool = Tool(new_id(), "command", words, "background", command=words)
        stop = partial(asyncio.to_thread, process.end)
        job = Job(tool, "process", stop, cause.author, scheduled=cause.scheduled)
        if pid in self._pids or self._driver() is not driver:
            return process.close()
        self._pids.add(pid)
        try:
            self._keep(job)
            writer.reopen(tool, cause.turn)
            writer.write(replace(tool))
            while True:
                alive, text = await asyncio.to_thread(lambda: (process.alive, process.read()))
                if self._driver() is not driver:  # The runtime's end has ended the job.
                    return None
                if text:
                    writer.write(ToolOutput(tool.call, text))
                if not alive:
                    break
                await asyncio.sleep(_LOOK)
            writer.write(replace(tool, status="interrupted" if job.stopped_by else "completed"))
        finally:
            self._pids.discard(pid)
            process.close()


def _words(job: Job) -> str:
    return job.tool.command or job.tool.title
