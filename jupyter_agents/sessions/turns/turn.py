"""One turn from end to end: a checkpoint, the agent's work, and the changes that it made."""

import asyncio
import contextlib
import heapq
import logging
from typing import TYPE_CHECKING

import msgspec

from ...agents.definitions import Permissions
from ...agents.drivers.base import AgentError, Driver, Exited, Finished
from ...agents.events import Notice, Option, Request, Tool
from ...core.errors import Refusal
from ...history.records import TurnChanges, TurnRef
from .. import attention, take_over
from ..briefing import memory_notes, recap, references
from ..records import Changes, Prompt, TurnChanged, TurnRecord, TurnState, Withdrawn
from ..store.database import put_turn
from ..tasks.records import results_among
from ..transcript import titles
from . import mishaps

if TYPE_CHECKING:
    from ..session import Session

LISTED = 200  # changes in an event; the turn's record has them all
_KINDS = ("modified", "added", "deleted")
_RETRY = 1.0
_UNPROTECTED = [
    Option("go", "Go on without undo", "allow_once"),
    Option("cancel", "Cancel the turn", "reject_once"),
]

log = logging.getLogger(__name__)


class Turn:
    def __init__(self, session: "Session", record: TurnRecord) -> None:
        self.record = record
        self.ended = asyncio.Event()
        self.mode: Permissions | None = None  # once the agent has the prompt
        self._session, self._services = session, session.services
        self._driver: Driver | None = None  # once the agent has the prompt
        self._work: asyncio.Task[None] | None = None
        self._checkpoint: asyncio.Task[str] | None = None
        self._interrupted = False
        self._steering: list[TurnRecord] = []
        self._first_seq = session.transcript.next_seq

    @property
    def interrupted(self) -> bool:
        return self._interrupted

    @property
    def protected(self) -> bool:
        """Whether its checkpoint has been asked for, after which the agent may read files."""
        return self._checkpoint is not None

    def begin(self) -> None:
        session, record = self._session, self.record
        session.writer.turn = record.id
        if record.prompt and record.origin != "task":
            session.writer.write(Prompt(record.prompt, record.author, record.context))
        elif not (record.prompt or record.hidden):
            session.writer.write(_opening(record))
        set_state(session, record, "running")

    async def run(self, driver: Driver) -> None:
        state: TurnState = "completed"
        error = None
        session = self._session
        with_tasks = session.at_a_task or bool(session.tasks.tree.unfinished(session))
        session.phases.begin(self.record.id, driver, session.writer.open_calls, with_tasks)
        self._work = asyncio.create_task(self._protect_and_prompt(driver))
        await asyncio.wait([self._work])
        failure = None if self._work.cancelled() else self._work.exception()
        if failure and not isinstance(failure, AgentError | Refusal):
            log.error("A turn failed", exc_info=failure)
            failure = Exited(f"{driver.title} sent something that we cannot follow: {failure!r}")
        if self._interrupted or self._work.cancelled():
            state = "interrupted"
        elif failure and not isinstance(failure, Finished):
            state, error = "failed", str(failure)
        # An agent that we have stopped following must not go on writing after the last scan.
        held = self._driver is None and driver.awake and not driver.decline_work()
        abandoned = held or (self._work.cancelled() and self._driver)
        if abandoned or isinstance(failure, Exited):
            await self._session.end_runtime(error)
        await self.finish(state, error)

    async def interrupt(self, patience: float) -> None:
        """Ask the agent to stop; when it has not after `patience` seconds, end its runtime."""
        self._interrupted = True
        if self._work is None:
            return
        if self._driver and not self._work.done():
            asking = asyncio.create_task(self._ask_to_stop(self._driver))
            await asyncio.wait([self._work], timeout=patience)
            asking.cancel()
        self._work.cancel()
        await self.ended.wait()

    async def steer(self, prompt: TurnRecord) -> bool:
        if self._driver is None or self._interrupted or self._work is None or self._work.done():
            return False
        self._services.enforcer.admit_steering(prompt)
        try:
            async with asyncio.timeout(5):
                steered = await self._driver.steer(await self._blocks(prompt))
        except (AgentError, TimeoutError):
            return False
        if steered:
            self._steering.append(prompt)
            self._services.enforcer.count_turn(prompt.author)
        return steered

    async def finish(self, state: TurnState, error: str | None) -> None:
        session, record = self._session, self.record
        session.requests.withdraw_all()
        session.writer.end_turn("background" if state == "completed" else "interrupted")
        if state != "completed":  # Agents drop what they had not read yet.
            session.record.context.notes += map(recap.cut_short, self._steering)
        await session.files.follow_jobs(record.id)
        await session.files.collect(record.id)
        session.phases.end()
        if self._checkpoint and self._checkpoint.done():
            await record_changes(session, record)
        elif self._checkpoint:  # It is still waiting for first indexing, and nothing has run.
            session.background(self._close_later(self._checkpoint), outlives=True)
        set_state(session, record, state, error)
        self.ended.set()

    async def _protect_and_prompt(self, driver: Driver) -> None:
        session, context = self._session, self._session.record.context
        await self._services.enforcer.admit_turn(session, self.record)
        await asyncio.gather(
            self._protect(), driver.settle(), self._services.enforcer.store_counts()
        )
        blocks: list[str] = []
        notes = list(context.notes)
        # A command such as `/compact` may never show its context to the model.
        held = results_among(notes) if driver.command_in([self.record.prompt]) else []
        if driver.capabilities.terminal:
            held = notes
            driver.tell(notes, lambda: self._forget(notes))
        if self.record.prompt:
            retell = context.recap and not driver.capabilities.terminal
            until = self._first_seq
            story = retell and await recap.retell(session.transcript, context, until, notes)
            if story:
                blocks.append(recap.as_context(story))
                text = f"{driver.title} does not have this conversation, so it was given a recap."
                session.writer.write(Notice("info", text))
            blocks += await memory_notes.blocks(session, self.record)
            blocks += await take_over.notes(session, self.record)
            blocks += [note for note in notes if note not in held]
            blocks += await self._blocks(self.record)
        session.remember(driver.conversation)
        session.save()
        store = self._services.store
        await store.flush()  # After a kill, the turn must read as begun, or it would run again.
        if self.record.prompt:
            if store.fault:
                await store.write(put_turn(session.id, self.record))
            context.recap, context.notes = False, held + context.notes[len(notes) :]
            session.save()
        self._driver, self.mode = driver, session.record.settings.permissions
        try:
            await driver.prompt(blocks, session.record.settings)
        finally:
            session.remember(driver.conversation)

    def _forget(self, told: list[str]) -> None:
        context = self._session.record.context
        context.notes = [note for note in context.notes if not any(note is each for each in told)]
        self._session.save()

    async def _blocks(self, turn: TurnRecord) -> list[str]:
        cwd = self._session.record.cwd
        pointed = references.as_blocks(turn.context, turn.author, cwd)
        return pointed + await self._session.files.blocks(turn)

    async def _protect(self) -> None:
        session = self._session
        if session.environment.disposable:
            return
        try:
            await self._make_checkpoint()
        except Refusal as refusal:
            cause = f"No checkpoint could be made, so this turn could not be undone. {refusal}"
            if not session.watchers:
                raise AgentError(cause) from None
            request = Request("approval", "Go on unprotected?", _UNPROTECTED, detail=cause)
            if not (await session.requests.ask(request)).allowed:
                raise AgentError(cause) from None
            with contextlib.suppress(Refusal):  # Someone may have made room meanwhile.
                await self._make_checkpoint()

    async def _make_checkpoint(self) -> None:
        record = self._session.record
        await self._services.save_documents(checkpoint=True)
        ref = TurnRef(record.id, self.record.id, record.agent_title, record.cwd, self.record.author)
        self._checkpoint = asyncio.create_task(self._services.history.begin_turn(ref))
        await asyncio.shield(self._checkpoint)

    async def _ask_to_stop(self, driver: Driver) -> None:
        with contextlib.suppress(AgentError):
            await driver.interrupt()

    async def _close_later(self, checkpoint: asyncio.Task[str]) -> None:
        """A turn that history holds open would make all later changes ambiguous."""
        with contextlib.suppress(Refusal):
            await checkpoint
        await self._services.history.end_turn(self.record.id)


def _opening(turn: TurnRecord) -> Notice:
    did = {"keys": "began a turn", "launch": "started the program"}
    return Notice("info", f"{turn.author.name} {did.get(turn.origin, 'carried on by itself')}.")


def set_state(
    session: "Session", turn: TurnRecord, state: TurnState, error: str | None = None
) -> None:
    turn.state, turn.error = state, error and session.transcript.mask(error)
    session.transcript.save_turn(turn)
    attention.turn_changed(session, turn)
    if not turn.hidden:
        session.transcript.append(TurnChanged(state, error), turn.id)
    session.save()


async def record_changes(session: "Session", turn: TurnRecord) -> None:
    found = await session.services.history.end_turn(turn.id)
    _list_changes(session, turn, found)
    await mishaps.warn(session, turn)
    if not found.whole:
        session.background(_complete_changes(session, turn))


async def _complete_changes(session: "Session", turn: TurnRecord) -> None:
    """History was paused at the turn's end, and finds the rest of its changes when it resumes."""
    history = session.services.history
    while True:
        await asyncio.sleep(_RETRY)
        if history.status().state != "paused" and (found := await history.end_turn(turn.id)).whole:
            break
    if not turn.hidden:
        _list_changes(session, turn, found)
        session.transcript.save_turn(turn)


def _list_changes(session: "Session", turn: TurnRecord, found: TurnChanges) -> None:
    opened = not turn.hidden
    turn.changes, turn.unprotected = found.changes, found.unprotected
    if turn.hidden:
        return
    if not opened:
        session.transcript.append(_opening(turn), turn.id)
    # A deleted folder's many files must not push an edit out of sight.
    first = heapq.nsmallest(LISTED, found.changes, key=lambda change: _KINDS.index(change.kind))
    listed = Changes(first, found.unprotected[:LISTED], len(found.changes))
    if title := titles.of_turn(turn):
        listed.title, listed.author = title, turn.author
    session.transcript.append(listed, turn.id)


async def close_cut_short(session: "Session", turn: TurnRecord) -> None:
    """End a turn that was running when the server was killed."""
    events = await session.services.store.events_of(
        turn.id, "request", "answer", "withdrawn", "tool"
    )
    requests = {event["request"]: event["type"] for event in events if "request" in event}
    for request, last in requests.items():
        if last == "request":
            session.transcript.append(Withdrawn(request), turn.id)
    for event in {event["call"]: event for event in events if event["type"] == "tool"}.values():
        if event["status"] == "running":
            tool = msgspec.convert({**event, "status": "interrupted"}, Tool)
            session.transcript.append(tool, turn.id)
    await session.files.collect(turn.id)
    if not session.environment.disposable:
        await record_changes(session, turn)
    set_state(session, turn, "interrupted", "The server stopped during this turn.")
