"""One turn from end to end: a checkpoint, the agent's work, and the changes that it made."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from ...agents.definitions import Permissions
from ...agents.drivers.base import AgentError, Driver, Exited, Finished
from ...agents.events import Notice, Option, Request, Tool
from ...core.errors import Refusal
from ...core.records import now
from ...core.text import one_line
from ...history.records import TurnChanges, TurnRef
from ..briefing import earlier, notes, recap, references
from ..briefing.briefing import Briefing
from ..briefing.quoting import project_note
from ..files.exchange import SessionFiles
from ..gates import Gates
from ..git.watch import GitWatch
from ..records import Mark, Prompt, TurnRecord, TurnState, Withdrawn
from ..runtime.guard import SessionGuard
from ..runtime.runtime import Runtime
from ..store import bookmarks
from ..store.database import put_turn
from ..stored import StoredSession
from ..workspace.base import Workspace
from .changes import ChangeReporter, opening
from .late_files import LateFiles
from .phases import Phases
from .planning import GO_AHEAD, Planning, for_driver
from .requests import Requests
from .variables import VariableReporter

_UNATTENDED = "Do it now, and do not schedule it again. Nobody may be here to answer questions."
_UNPROTECTED = [
    Option("go", "Go on without undo", "allow_once"),
    Option("cancel", "Cancel the turn", "reject_once"),
]

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Turn:
    record: TurnRecord
    workspace: Workspace
    stored: StoredSession
    runtime: Runtime
    guard: SessionGuard
    gates: Gates
    briefing: Briefing
    requests: Requests
    phases: Phases
    files: SessionFiles
    late_files: LateFiles
    changes: ChangeReporter
    variables: VariableReporter
    git: GitWatch
    watched: Callable[[], bool]  # whether anyone is there to answer a request
    with_tasks: Callable[[], bool]  # whether the session is an open task, or has one

    def __post_init__(self) -> None:
        self.began, self.ended = now(), asyncio.Event()
        self.interrupted = False
        self.mode: Permissions | None = None  # once the agent has the prompt
        self.planning: Planning | None = None  # likewise
        self._driver: Driver | None = None  # while the agent has a prompt
        self._work: asyncio.Task[None] | None = None
        self._steering: list[TurnRecord] = []
        self._first_seq = self.stored.transcript.next_seq

    def begin(self) -> None:
        writer, record = self.stored.writer, self.record
        writer.turn = record.id
        if not self.stored.record.capabilities.terminal:
            bookmark = earlier.bookmark(self.stored)
            self.stored.transcript.save(bookmarks.put(self.stored.record.id, record.id, bookmark))
        if record.prompt and not record.for_result:
            writer.write(Prompt(record.prompt, record.author, record.context))
        elif record.origin == "job" or not (record.prompt or record.hidden):
            writer.write(opening(record))
        if record.scheduled:
            writer.write(Notice("info", record.scheduled.words))
        self.stored.set_state(record, "running")

    async def run(self, driver: Driver) -> None:
        state: TurnState = "completed"
        error = None
        calls, guarded = self.stored.writer.open_calls, self.guard.active
        self.phases.begin(self.record.id, driver, calls, self.with_tasks(), guarded)
        self._work = asyncio.create_task(self._protect_and_prompt(driver))
        await asyncio.wait([self._work])
        failure = None if self._work.cancelled() else self._work.exception()
        if failure and not isinstance(failure, AgentError | Refusal):
            log.error("A turn failed", exc_info=failure)
            failure = Exited(f"{driver.title} sent something that we cannot follow: {failure!r}")
        if self.interrupted or self._work.cancelled():
            state = "interrupted"
        elif failure and not isinstance(failure, Finished):
            state, error = "failed", str(failure)
        # An agent that we have stopped following must not go on writing after the last scan.
        held = self._driver is None and driver.awake and not driver.decline_work()
        abandoned = held or (self._work.cancelled() and self._driver)
        if abandoned or isinstance(failure, Exited):
            await self.runtime.end(error)
        await self.finish(state, error)

    async def interrupt(self, patience: float) -> None:
        """Ask the agent to stop; when it has not after `patience` seconds, end its runtime."""
        self.interrupted = True
        if self._work is None:
            return
        if self._driver and not self._work.done():
            asking = asyncio.create_task(_ask_to_stop(self._driver))
            await asyncio.wait([self._work], timeout=patience)
            asking.cancel()
        self._work.cancel()
        await self.ended.wait()

    async def steer(self, prompt: TurnRecord) -> bool:
        if self._driver is None or self.interrupted or self._work is None or self._work.done():
            return False
        self.gates.admit_steering(prompt.author)
        try:
            async with asyncio.timeout(5):
                steered = await self._driver.steer(await self._blocks(prompt))
        except (AgentError, TimeoutError):
            return False
        if steered:
            self._steering.append(prompt)
            self.gates.count_steering(prompt.author)
        return steered

    def answered_by(self, model: str) -> None:
        name = one_line(self.stored.transcript.mask(model), 200)
        if name and name != self.record.model:
            self.record.model = name
            self.stored.transcript.save_turn(self.record)

    async def finish(self, state: TurnState, error: str | None) -> None:
        stored, record = self.stored, self.record
        self.requests.withdraw_all(lasting_too=state != "completed")
        stored.writer.end_turn("background" if state == "completed" else "interrupted")
        if state != "completed":  # Agents drop what they had not read yet.
            notes.add(stored.record.context, *map(recap.cut_short, self._steering))
        await self.late_files.turn_ends(record.id, self.phases.ran_commands)
        await self.files.collect(record.id)
        self.phases.end()
        await self.guard.flush()
        await self._report(await self.workspace.end_turn(record.id))
        await self.variables.report(record)
        stored.set_state(record, state, error)
        self.ended.set()

    async def close_after_kill(self) -> None:
        """End a turn that was running when the server was killed."""
        transcript, id = self.stored.transcript, self.record.id
        events = await transcript.events_of(id, "request", "answer", "withdrawn", "tool")
        requests = {event["request"]: event["type"] for event in events if "request" in event}
        for request, last in requests.items():
            if last == "request":
                transcript.append(Withdrawn(request), id)
        for event in {event["call"]: event for event in events if event["type"] == "tool"}.values():
            if event["status"] == "running":
                transcript.append(msgspec.convert({**event, "status": "interrupted"}, Tool), id)
        await self.files.collect(id)
        await self._report(await self.workspace.end_turn(id, server_was_killed=True))
        self.stored.set_state(self.record, "interrupted", "The server stopped during this turn.")

    async def _report(self, found: TurnChanges | None) -> None:
        self.record.git = await self.git.end_turn(self.record, found, self.guard.active)
        if found:
            await self.changes.report(self.record, found)

    async def _protect_and_prompt(self, driver: Driver) -> None:
        stored, record = self.stored, self.record
        await self.gates.admit_turn(record)
        await asyncio.gather(
            self._protect(), self.git.begin_turn(), driver.settle(), self.gates.store_counts()
        )
        await self.guard.begin_turn(record.id, driver)
        blocks, briefing_given = await self.briefing.for_turn(record, driver, self._first_seq)
        if record.prompt:
            blocks += await self._blocks(record)
        stored.set_conversation(driver.conversation)
        stored.record.context.mark = None  # After a kill, where this turn ended is not known.
        stored.save()
        await stored.store.flush()  # After a kill, the turn must read as begun, or it would rerun.
        if record.prompt:
            if stored.store.fault:
                await stored.store.write(put_turn(stored.record.id, record))
            briefing_given()
        self._driver, self.mode = driver, stored.record.settings.permissions
        record.program = driver.program
        try:
            await self._prompt(driver, blocks)
        finally:
            record.program = driver.program  # Some programs say it only during a turn.
            stored.set_conversation(driver.conversation)
            if isinstance(driver.conversation, str) and isinstance(driver.last_entry, str):
                stored.record.context.mark = Mark(driver.conversation, driver.last_entry)

    async def _prompt(self, driver: Driver, blocks: list[str]) -> None:
        """A plan's review, and what follows from it, belong to the same turn."""
        planning = self.planning = Planning(
            self.stored, self.requests.ask, self.stored.record.settings
        )
        while True:
            self._driver, driver.plan = driver, None
            await driver.prompt(planning.told(driver, blocks), for_driver(planning.settings))
            if self.interrupted or not (driver.plan or planning.needs_telling(driver, blocks)):
                return
            self._driver = None  # An interrupt need not wait for an agent that is at rest.
            verdict = await driver.while_alive(planning.review(driver.plan))
            if not (answer := GO_AHEAD if verdict.settings else verdict.remarks):
                return
            blocks = [answer]

    async def _blocks(self, turn: TurnRecord) -> list[str]:
        cwd = await self.workspace.real_folder(self.stored.record.cwd) if turn.context else ""
        pointed = references.as_blocks(turn.context, turn.author, cwd)
        told = [project_note(turn.scheduled.words, _UNATTENDED)] if turn.scheduled else []
        return told + pointed + await self.files.blocks(turn)

    async def _protect(self) -> None:
        session, turn = self.stored.record, self.record
        ref = TurnRef(
            session.id, turn.id, session.agent_title, session.cwd, turn.author, self.guard.active
        )
        try:
            await self.workspace.begin_turn(ref)
        except Refusal as refusal:
            cause = f"No checkpoint could be made, so this turn could not be undone. {refusal}"
            if not self.watched():
                raise AgentError(cause) from None
            request = Request("approval", "Go on unprotected?", _UNPROTECTED, detail=cause)
            if not (await self.requests.ask(request)).allowed:
                raise AgentError(cause) from None
            with contextlib.suppress(Refusal):  # Someone may have made room meanwhile.
                await self.workspace.begin_turn(ref)


async def _ask_to_stop(driver: Driver) -> None:
    with contextlib.suppress(AgentError):
        await driver.interrupt()
