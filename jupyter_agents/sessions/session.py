"""One shared conversation. It owns its runtime and its running turn, and outlives both."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any

from ..agents import policy
from ..agents.drivers.base import AgentError, Command, Driver, Finished
from ..agents.events import Answer, Event, Notice, Request, Tool, Usage
from ..agents.launch import Settings
from ..core.background import Background
from ..core.errors import Refusal
from ..core.records import Person, new_id, now
from .files.exchange import Exchange
from .records import Context, SessionRecord, SessionState, TurnRecord
from .runtime.account import Account
from .runtime.browser import Browser
from .runtime.environment import SessionEnvironment
from .runtime.launcher import Launcher
from .runtime.terminal import Terminal
from .services import Services
from .store.database import put_session
from .transcript.log import Transcript
from .transcript.writer import TranscriptWriter, checked
from .turns.holds import Hold
from .turns.phases import Phases
from .turns.queue import Queue
from .turns.requests import Requests
from .turns.turn import Turn, close_cut_short

if TYPE_CHECKING:
    from ..agents.terminal.console import Console
    from .tasks.lifecycle import Tasks

INTERRUPT_PATIENCE = 5.0
STOP_PATIENCE = 2.0

log = logging.getLogger(__name__)
_outliving = Background()


class Session:
    def __init__(
        self,
        services: Services,
        record: SessionRecord,
        last_seq: int,
        changed: Callable[["Session"], None],
        make_room: Callable[["Session"], Awaitable[None]],
        tasks: "Tasks",
    ) -> None:
        self.id = record.id
        self.services, self.record = services, record
        self.changed: Callable[[], None] = lambda: changed(self)
        self.transcript = Transcript(services.store, self.id, last_seq)
        self.transcript.heard = lambda event, turn: services.enforcer.heard(self, event, turn)
        self.writer = TranscriptWriter(self.transcript, self.id)
        self.requests = Requests(self.id, self.writer.write, self.changed)
        self.queue = Queue(self)
        self.terminal = Terminal(self)
        self.tasks = tasks
        self.phases = Phases(services.history, services.at_work, self.transcript.mask)
        self.environment = SessionEnvironment(self)
        self.account = Account(self)
        self.files = Exchange(self)
        self.browser = Browser(self)
        self.launcher = Launcher(self, make_room)
        self.watchers: Counter[Person] = Counter()
        self.driver: Driver | None = None
        self.turn: Turn | None = None
        self.commands: list[Command] = []  # the latest driver's own list, which it keeps fresh
        self.last_active = time.monotonic()
        self._wanted = False  # whether there should be a runtime
        self._worker: asyncio.Task[None] | None = None
        self._launch: asyncio.Task[None] | None = None
        self._recovery: asyncio.Task[None] | None = None
        self._burial: asyncio.Task[None] | None = None  # of a runtime that has exited
        self._lifecycle = asyncio.Lock()
        self._lent = contextlib.ExitStack()  # what ends with the runtime
        self._background = Background()

    @property
    def state(self) -> SessionState:
        if self.driver and self.terminal.attention is not None:
            return "waiting"
        if self.requests.pending:
            return "waiting"
        if self.turn:
            return "working"
        if self.driver:
            due = self.queue.next or self.driver.awake
            return "working" if self._wanted and due else "idle"
        if self._wanted:
            return "starting"
        return "failed" if self.record.error else "stopped"

    @property
    def at_a_task(self) -> bool:
        return self.record.task is not None and self.record.task.open

    def save(self, news: bool = True) -> None:
        """Without `news`, it keeps its place among the most recently active."""
        self.last_active = time.monotonic()
        if news:
            self.record.updated = now()
        self.transcript.save(put_session(self.record))
        self.changed()

    def background(
        self, work: Coroutine[Any, Any, None], outlives: bool = False
    ) -> asyncio.Task[None]:
        """It is cancelled when the session is closed, unless it `outlives` that."""
        return (_outliving if outlives else self._background).start(work)

    def recover(self, unfinished: list[TurnRecord]) -> None:
        """Take up the turns that the last server left queued or running."""
        self.queue.turns = [turn for turn in unfinished if turn.state == "queued"]
        self.queue.hold(Hold("server"))

        async def close() -> None:
            for turn in unfinished:
                if turn.state == "running":
                    await close_cut_short(self, turn)

        self._recovery = self.background(close())

    # What people do

    def wake(self) -> None:
        """Have a runtime, and work through the queue."""
        self._wanted, self.record.error, self.record.taken_over = True, None, None
        if self.record.archived:
            self.record.archived = False
            self.save()
        self._keep_working()

    def _keep_working(self) -> None:
        if self._worker is None or self._worker.done():
            self._worker = self.background(self._work())
        self.changed()

    def configure(self, settings: Settings, person: Person) -> None:
        """They hold from the next turn. Others see who changed the permissions."""
        if settings.permissions != self.record.settings.permissions:
            policy.current().check_permissions(settings.permissions)
            mode = policy.MODE_NAMES[settings.permissions]
            when = " from the next turn" if self.turn else ""
            text = f"{person.name} set the permissions to “{mode}”{when}."
            self.transcript.append(Notice("info", text))
        self.record.settings = settings
        self.save()

    async def interrupt(self) -> None:
        if self.state == "starting" and not self.record.taken_over:
            await self._interrupt_launch()
        elif self.turn:
            await self.turn.interrupt(INTERRUPT_PATIENCE)
        else:
            self.requests.withdraw_all()

    async def stop(self, patience: float = STOP_PATIENCE) -> None:
        async with self._lifecycle:
            self._wanted = False
            if self._launch:
                self._launch.cancel()
                await asyncio.wait([self._launch])
            if self.turn:
                await self.turn.interrupt(patience)
            await self.end_runtime()
        if self._wanted:  # A prompt came meanwhile.
            self.wake()

    async def restart(self) -> None:
        """To restart a stopped agent is to take the stop back, so its queue goes on."""
        if self.state in ("stopped", "failed"):
            self.queue.holds.release_all()
        await self.stop()
        self.wake()

    async def reset(self, person: Person) -> None:
        await self.stop()
        self.record.context = Context(since=self.transcript.next_seq)
        if self.record.usage:
            self.record.usage.context_used = None
        self.transcript.append(Notice("info", f"{person.name} cleared the agent's context."))
        self.save()
        self.wake()

    async def close(self) -> None:
        await self.stop()
        self._background.cancel()

    # The runtime

    async def end_runtime(self, error: str | None = None) -> None:
        if driver := self.driver:
            self.driver = None
            self._lent.close()
            if error:
                self._fail(error)
            elif not self.queue.next:
                self._wanted = False
            try:
                await driver.stop()
            except Exception:  # The turn must end all the same, or nothing could stop it.
                log.exception("%s did not stop cleanly", driver.title)
            if self.driver is None:
                self.requests.withdraw_all()
            self.writer.end_runtime()
            await self.terminal.store()
            await self.browser.close()
        self.changed()

    def _fail(self, error: str) -> None:
        """Prompts that are waiting get a new runtime."""
        if not self.queue.next:
            self._wanted, self.record.error = False, self.transcript.mask(error)
        self.save()

    async def _work(self) -> None:
        if self._recovery:
            await asyncio.wait([self._recovery])
        while self._wanted and not self._lifecycle.locked():
            await self.queue.drop_spent()
            if await self.account.make_way() or not self._wanted or self._lifecycle.locked():
                continue
            if self.driver is None:
                self._launch = asyncio.create_task(self._start_runtime())
                await asyncio.wait([self._launch])
            elif self.driver.awake:
                await self._run_unprompted(self.driver)
            elif self.queue.next:
                async with self.queue.lock:
                    due = self.queue.next if self.driver and self._wanted else None
                    turn = self.queue.take() if due and self.account.covers(due.author) else None
                if turn and self.driver:
                    await self._run(turn, self.driver)
                    if self._burial and not self._burial.done():  # The next needs a new runtime.
                        await asyncio.wait([self._burial])
            else:
                return

    async def _run_unprompted(self, driver: Driver) -> None:
        origin, title = driver.woken.by, self.record.agent_title
        author = self.record.owner if origin == "launch" else driver.woken.person
        turn = TurnRecord(new_id(), author or Person("", title), "", origin=origin)
        await self._run(turn, driver)
        if origin == "launch" and self.driver is None and self._wanted and self.queue.next:
            await self._launch_failed(turn.error or f"{title} ended before it took the prompt.")

    async def _run(self, record: TurnRecord, driver: Driver) -> None:
        record.payer = self.account.payer
        self.turn = Turn(self, record)
        try:
            self.turn.begin()
            await self.turn.run(driver)
        finally:
            self.turn = None
            self.account.turn_ended(record.error)
            self.changed()

    async def _start_runtime(self) -> None:
        record = self.record
        try:
            driver = self.driver = await self.launcher.launch(self._lent)
        except AgentError as error:
            await self._launch_failed(str(error))
            return
        self.commands = driver.commands
        record.driver = driver.launch.definition.driver
        record.models, record.capabilities = driver.models, driver.capabilities
        record.context.recap |= driver.launch.conversation is None
        self.background(self._watch(driver))
        self.save(news=False)  # Someone may only have opened it to read.

    async def _interrupt_launch(self) -> None:
        """The prompt that would run first does not. The launch goes on only for any others."""
        async with self.queue.lock:
            if self.turn is None and (first := self.queue.take()):
                turn = Turn(self, first)
                turn.begin()
                await turn.finish("interrupted", None)
        if self.turn:  # It began meanwhile.
            await self.turn.interrupt(INTERRUPT_PATIENCE)
        elif self.state == "starting" and not self.queue.next:
            await self.stop()

    async def _launch_failed(self, error: str) -> None:
        async with self.queue.lock:
            failed = list(iter(self.queue.take, None))
        for record in failed:
            turn = Turn(self, record)
            turn.begin()
            await turn.finish("failed", error)
        self._fail(error)

    async def _watch(self, driver: Driver) -> None:
        exited = await driver.exit()
        self._burial = asyncio.current_task()
        if self.turn:
            await self.turn.ended.wait()
        if self.driver is driver:
            await self.end_runtime(None if isinstance(exited, Finished) else str(exited))

    # What the driver may ask

    def emit(self, event: Event) -> None:
        match sound := checked(event):
            case Usage():
                self.services.enforcer.spent(self, sound)
                self.record.usage = sound = _add(self.record.usage, sound)
                self.writer.write(sound)
                self.changed()
            case Tool():
                self.phases.saw(sound)
                self.writer.write(sound)
            case Event():
                self.writer.write(sound)

    async def ask(self, request: Request) -> Answer:
        sound = checked(request)
        if not isinstance(sound, Request):
            raise ValueError("a malformed request")
        with self.phases.asking(sound.call):
            return await self.requests.ask(sound)

    def edited(self, paths: list[str]) -> None:
        if self.turn:
            with contextlib.suppress(Refusal):
                self.services.history.name_paths(self.turn.record.id, paths)

    async def console(self) -> "Console":
        return await self.terminal.open()

    def woke(self) -> None:
        # Taking over holds the agent back, but not a person's own keys.
        typed = self.driver is not None and self.driver.woken.by == "keys"
        if self._wanted and (typed or not self.record.taken_over):
            self._keep_working()

    def remember(self, conversation: str | None) -> None:
        """A fork stays one until it has an id of its own, and a failed start forgets nothing."""
        context = self.record.context
        if conversation not in (None, context.conversation):
            context.conversation, context.fork = conversation, False
            self.save()


def _add(total: Usage | None, spent: Usage) -> Usage:
    total = total or Usage(0, 0)
    return Usage(
        total.input_tokens + spent.input_tokens,
        total.output_tokens + spent.output_tokens,
        spent.context_used or total.context_used,
        spent.context_size or total.context_size,
        total.cost if spent.cost is None else round((total.cost or 0) + spent.cost, 6),
    )
