"""Gives the agent a turn for a job's result. When it may not have one, the result waits."""

from collections.abc import Callable

from ...agents.events import Notice
from ...core.background import Background
from ...core.errors import Refusal
from ...core.records import Person
from ..briefing import notes
from ..records import Scheduled, TurnRecord
from ..stored import StoredSession
from ..turns.queue import Queue
from ..turns.turn import Turn

MOST_IN_A_ROW = 20  # turns for jobs with no prompt between them, since each may start another job
TAKE_RESULT = (
    "A job that you left running has ended. Say briefly how it went, and carry on with whatever "
    "was waiting for it."
)


class Waker:
    def __init__(
        self,
        stored: StoredSession,
        queue: Queue,
        background: Background,
        turn: Callable[[], Turn | None],
    ) -> None:
        self._stored, self._queue, self._background, self._turn = stored, queue, background, turn
        self._in_a_row = 0
        self._due = False
        stored.turn_observers.append(self._count)

    def wake(self, author: Person, scheduled: Scheduled | None) -> None:
        if not self._due:
            self._due = True
            self._background.start(self._wake(author, scheduled))

    async def _wake(self, author: Person, scheduled: Scheduled | None) -> None:
        record, turn = self._stored.record, self._turn()
        try:
            if turn:  # The agent may yet fetch the result itself.
                await turn.ended.wait()
            halted = record.taken_over or record.archived or (turn and turn.interrupted)
            if halted or not notes.pending_results(record.context):
                return
            if self._in_a_row >= MOST_IN_A_ROW:
                raise Refusal(f"Jobs have woken it {MOST_IN_A_ROW} times in a row.")
            if not self._queue.unheld:  # Any other turn brings the result too.
                await self._queue.add(TAKE_RESULT, author, origin="job", scheduled=scheduled)
        except Refusal as refusal:
            text = f"A job has ended, and the agent will hear of it with the next prompt. {refusal}"
            self._stored.transcript.append(Notice("warning", text))
        finally:
            self._due = False

    def _count(self, turn: TurnRecord) -> None:
        if turn.state == "running" and turn.origin in ("job", "prompt"):
            self._in_a_row = self._in_a_row + 1 if turn.origin == "job" else 0
