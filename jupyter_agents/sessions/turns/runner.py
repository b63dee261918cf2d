"""Works through a session's queue, one turn at a time, and launches the runtime when it must."""

import asyncio
from collections.abc import Callable

from ...agents.drivers.base import Driver
from ...core.background import Background
from ...core.errors import Refusal
from ...core.records import Person, new_id
from ..records import Prompt, Scheduled, SessionState, TurnRecord, TurnState
from ..runtime.account import Account
from ..runtime.runtime import Runtime
from ..stored import StoredSession
from . import modes
from .holds import Hold
from .planning import for_driver
from .queue import Queue
from .requests import Requests
from .turn import Turn

INTERRUPT_PATIENCE = 5.0
STOP_PATIENCE = 2.0


class Runner:
    def __init__(
        self,
        stored: StoredSession,
        queue: Queue,
        requests: Requests,
        runtime: Runtime,
        account: Account,
        background: Background,
        new_turn: Callable[[TurnRecord], Turn],
    ) -> None:
        self.turn: Turn | None = None
        self._stored, self._record = stored, stored.record
        self._queue, self._requests = queue, requests
        self._runtime, self._account = runtime, account
        self._background, self._new_turn = background, new_turn
        self._working: asyncio.Task[None] | None = None
        self._recovering: asyncio.Task[None] | None = None
        self._passed_on: Scheduled | None = None  # by the latest turn, should its agent wake itself

    @property
    def state(self) -> SessionState:
        runtime = self._runtime
        if self._requests.pending:
            return "waiting"
        if self.turn:
            return "working"
        if runtime.driver:
            due = self._queue.next or runtime.driver.awake
            return "working" if runtime.wanted and due else "idle"
        if runtime.wanted:
            return "starting"
        return "failed" if self._record.error else "stopped"

    @property
    def starting(self) -> bool:
        """Also while the launch waits for a person, when the state is `waiting`."""
        return self._runtime.wanted and not (self._runtime.driver or self.turn)

    def recover(self, unfinished: list[TurnRecord]) -> None:
        """Take up the turns that the last server left queued or running."""
        self._queue.turns = [turn for turn in unfinished if turn.state == "queued"]
        self._queue.hold(Hold("server"))
        modes.take_back(self._stored)

        async def close() -> None:
            for turn in unfinished:
                if turn.state == "running":
                    await self._new_turn(turn).close_after_kill()

        self._recovering = self._background.start(close())

    def wake(self) -> None:
        """Have a runtime, and work through the queue."""
        self._runtime.wanted, self._record.error, self._record.taken_over = True, None, None
        if self._record.archived:
            self._record.archived = False
            self._stored.save()
        self._keep_working()

    def agent_woke(self) -> None:
        """Taking over holds the agent back, but not a person's own keys."""
        driver = self._runtime.driver
        typed = driver is not None and driver.woken.by == "keys"
        if self._runtime.wanted and (typed or not self._record.taken_over):
            self._keep_working()

    async def interrupt(self) -> None:
        if self.turn is None:
            async with self._queue.lock:  # A prompt may be just about to become the turn.
                pass
        if self.starting and not self._record.taken_over:
            await self._interrupt_launch()
        elif self.turn:
            await self.turn.interrupt(INTERRUPT_PATIENCE)
        else:
            self._requests.withdraw_all()

    async def stop(self, patience: float = STOP_PATIENCE) -> None:
        async def end_turn() -> None:
            if self.turn:
                await self.turn.interrupt(patience)

        await self._runtime.stop(end_turn)
        if self._runtime.wanted:  # A prompt came meanwhile.
            self.wake()

    async def send_now(self, id: str) -> None:
        """Steer the running turn with a queued prompt, or else interrupt that turn and go next."""
        queue = self._queue
        async with queue.lock:
            index, running = await queue.index(id), self.turn
            paid = self._account.covers(queue.turns[index].author)
            # A result goes with the start of a turn, so steering would bring none.
            # A scheduled run has permissions of its own.
            steers = paid and not (queue.turns[index].for_result or queue.turns[index].scheduled)
            steered = running is not None and steers and await running.steer(queue.turns[index])
            turn = queue.remove(index)
            if running and steered:
                prompt = Prompt(turn.prompt, turn.author, turn.context)
                self._stored.transcript.append(prompt, running.record.id)
                turn.joined = running.record.id
                self._stored.set_state(turn, "completed")
                return
            queue.turns.insert(0, turn)
        self.wake()
        if running and self.turn is running:
            await self.interrupt()

    def _keep_working(self) -> None:
        if self._working is None or self._working.done():
            self._working = self._background.start(self._work())
        self._stored.changed()

    async def _work(self) -> None:
        runtime, queue = self._runtime, self._queue
        if self._recovering:
            await asyncio.wait([self._recovering])
        while runtime.may_work:
            await queue.drop_needless_result_turns()
            if await self._switch_account() or not runtime.may_work:
                continue
            if runtime.driver is None:
                await runtime.launch(self._launch_failed, self._turn_over)
            elif runtime.driver.awake:
                await self._run_unprompted(runtime.driver)
            elif queue.next:
                if not await self._review_trust(runtime.driver):
                    continue
                async with queue.lock:
                    if runtime.driver and await self._must_restart(runtime.driver):
                        await runtime.end()
                    due = queue.next if runtime.driver and runtime.wanted else None
                    turn = queue.take() if due and self._account.covers(due.author) else None
                if turn and runtime.driver:
                    await self._run(turn, runtime.driver)
                    await runtime.finish_cleaning_up()  # A dead agent must not get the next prompt.
            else:
                return

    async def _review_trust(self, driver: Driver) -> bool:
        """False when a question was withdrawn. After an Interrupt, its prompt does not run."""
        if await self._runtime.launcher.trust.review_beside_jobs(driver):
            return True
        async with self._queue.lock:
            interrupted = self._runtime.may_work and self._runtime.driver is driver
            if interrupted and (first := self._queue.take()):
                await self._end_unrun(first, "interrupted", None)
        return False

    async def _must_restart(self, driver: Driver) -> bool:
        changed = await self._runtime.launcher.trust.calls_for_restart(driver)
        settings = modes.for_turn(self._record, self._queue.next)
        return changed or await driver.must_restart_for(for_driver(settings))

    async def _run_unprompted(self, driver: Driver) -> None:
        runtime, origin, title = self._runtime, driver.woken.by, self._record.agent_title
        author = self._record.owner if origin == "launch" else driver.woken.person
        turn = TurnRecord(new_id(), author or Person("", title), "", origin=origin)
        turn.scheduled = self._passed_on if origin == "agent" else None
        await self._run(turn, driver)
        if origin == "launch" and runtime.driver is None and runtime.wanted and self._queue.next:
            await self._launch_failed(turn.error or f"{title} ended before it took the prompt.")

    async def _run(self, record: TurnRecord, driver: Driver) -> None:
        record.payer = self._account.payer
        modes.lend(self._record, record)
        self._passed_on = modes.passed_on(record)
        self.turn = self._new_turn(record)
        try:
            self.turn.begin()
            await self.turn.run(driver)
        finally:
            self.turn = None
            modes.take_back(self._stored)
            self._account.turn_ended(record.error)
            self._stored.changed()

    async def _end_unrun(self, record: TurnRecord, state: TurnState, error: str | None) -> None:
        turn = self._new_turn(record)
        turn.begin()
        await turn.finish(state, error)

    async def _turn_over(self) -> None:
        if self.turn:
            await self.turn.ended.wait()

    async def _interrupt_launch(self) -> None:
        """The prompt that would run first does not. The launch goes on only for any others."""
        async with self._queue.lock:
            if self.turn is None and (first := self._queue.take()):
                await self._end_unrun(first, "interrupted", None)
        if self.turn:  # The launch ended meanwhile.
            await self.turn.interrupt(INTERRUPT_PATIENCE)
        elif self.starting and not self._queue.next:
            await self.stop()

    async def _launch_failed(self, error: str) -> None:
        async with self._queue.lock:
            failed = list(iter(self._queue.take, None))
        for record in failed:
            await self._end_unrun(record, "failed", error)
        self._runtime.fail(error)

    async def _switch_account(self) -> bool:
        """End a runtime that the next prompt's author may not spend on. True if anything changed.

        When the author can have no runtime, only that prompt fails, and other people's runtime
        and prompts are left as they are.
        """
        queue, account = self._queue, self._account
        turn, driver = queue.next, self._runtime.driver
        if not account.personal or turn is None:
            return False
        if driver and (driver.awake or account.covers(turn.author)):
            return False
        try:
            await account.check_switch(turn.author, driver)
        except Refusal as refusal:
            if driver is None and len(queue.unheld) == 1:
                return False  # The launch fails, and the session says why.
            async with queue.lock:
                if queue.next == turn:
                    queue.take()
                    await self._end_unrun(turn, "failed", str(refusal))
            return True
        if driver and self._runtime.driver is driver and queue.next == turn:
            await self._runtime.end()
        return driver is not None or queue.next != turn
