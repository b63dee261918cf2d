"""The prompts that wait for a session's agent. Each is stored before it is acknowledged."""

import asyncio
import itertools
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from ...core.errors import Conflict, Invalid, Missing, TooLarge
from ...core.records import Person, new_id
from ...core.text import TITLE, one_line
from ..briefing import references
from ..briefing.references import Reference
from ..records import Prompt, TurnChanged, TurnRecord
from ..store.database import put_turn
from ..tasks.records import results_among
from .holds import Hold, Holds
from .turn import set_state

if TYPE_CHECKING:
    from ..session import Session

MAX_PROMPT = 1 << 20
MAX_QUEUED = 100


class Queue:
    def __init__(self, session: "Session") -> None:
        self.turns: list[TurnRecord] = []  # in the order in which they will run
        self.holds = Holds()
        self.lock = asyncio.Lock()  # Held while a change is stored, so that no turn starts stale.
        self._session = session

    @property
    def unheld(self) -> list[TurnRecord]:
        """The turns ahead of the first held one. Those behind it may build on it, so they wait."""
        return list(itertools.takewhile(lambda turn: not self.holds.on(turn.id), self.turns))

    @property
    def next(self) -> TurnRecord | None:
        """The first turn, unless it has to wait for a person."""
        if not self.turns or self._session.record.taken_over:
            return None
        first = self.turns[0]
        return None if self.holds.on(first.id) or self.holds.editors(first.id) else first

    def take(self) -> TurnRecord | None:
        """Remove the next turn, to run or end it. The caller has the lock."""
        return self.turns.pop(0) if self.next else None

    def hold(self, hold: Hold) -> None:
        """What is queued now waits until someone resumes it. Later prompts go ahead."""
        self.holds.hold((turn.id for turn in self.turns), hold)

    def resume(self) -> None:
        self.holds.release_all()
        self._go_on()

    def begin_edit(self, id: str, window: Hashable, person: Person) -> bool:
        """False when that prompt is no longer queued."""
        if queued := any(turn.id == id for turn in self.turns):
            self.holds.begin_edit(id, window, person)
            self._session.changed()
        return queued

    def end_edit(self, id: str, window: Hashable, *, finished: bool) -> None:
        self.holds.end_edit(id, window, finished=finished)
        if finished:
            self._go_on()
        else:
            self._session.changed()

    async def add(
        self,
        text: str,
        author: Person,
        context: Sequence[Reference] = (),
        *,
        origin: Literal["prompt", "task"] = "prompt",
    ) -> TurnRecord:
        session, turn = self._session, TurnRecord(new_id(), author, checked(text), origin=origin)
        turn.context = await session.files.attach(references.checked(context), turn.id)
        async with self.lock:
            await session.account.hide_renewed(printed=False)  # before its title is made
            await session.services.enforcer.admit_prompt(session, author)
            if len(self.turns) >= MAX_QUEUED:
                raise Conflict(f"{MAX_QUEUED} prompts are waiting already. Withdraw one, or wait.")
            await session.services.store.write(put_turn(session.id, turn))
            # After Take Over a prompt hands back, and is what the agent should carry on with.
            self.turns.insert(0 if session.record.taken_over else len(self.unheld), turn)
        session.transcript.append(TurnChanged("queued"), turn.id)
        if origin == "prompt":
            session.record.context.delegated = 0
        if session.record.title is None:
            session.record.title = one_line(session.transcript.mask(text), TITLE)
        session.save()
        session.wake()
        return turn

    async def edit(self, id: str, text: str, author: Person) -> None:
        async with self.lock:
            index = await self._index(id)
            text = self._session.transcript.mask.restore(self.turns[index].prompt, checked(text))
            edited = replace(self.turns[index], prompt=text, author=author, origin="prompt")
            await self._session.services.store.write(put_turn(self._session.id, edited))
            self.turns[index] = edited
        self._session.changed()

    async def withdraw(self, id: str) -> None:
        async with self.lock:
            session, index = self._session, await self._index(id)
            withdrawn = replace(self.turns[index], state="cancelled")
            await session.services.store.write(put_turn(session.id, withdrawn))
            set_state(session, self._remove(index), "cancelled")
        self._go_on()

    async def send_now(self, id: str) -> None:
        """Steer the running turn with it, or else interrupt that turn and go next."""
        session = self._session
        async with self.lock:
            index, running = await self._index(id), session.turn
            paid = session.account.covers(self.turns[index].author)
            # A task's result goes with the start of a turn, so steering would bring none.
            steers = paid and self.turns[index].origin != "task"
            steered = running is not None and steers and await running.steer(self.turns[index])
            turn = self._remove(index)
            if running and steered:
                prompt = Prompt(turn.prompt, turn.author, turn.context)
                session.transcript.append(prompt, running.record.id)
                turn.joined = running.record.id
                set_state(session, turn, "completed")
                return
            self.turns.insert(0, turn)
        session.wake()
        if running and session.turn is running:
            await session.interrupt()

    async def drop_spent(self) -> None:
        """Drop the next turn if it is for a task's result, and the agent has had that already."""
        session = self._session
        if self.turns and self.turns[0].origin == "task":
            async with self.lock:
                spent = not results_among(session.record.context.notes)
                while spent and self.turns and self.turns[0].origin == "task":
                    set_state(session, self._remove(0), "cancelled")

    def _remove(self, index: int) -> TurnRecord:
        turn = self.turns.pop(index)
        self.holds.forget(turn.id)
        return turn

    def _go_on(self) -> None:
        """The runtime may have been reclaimed, or have crashed, while the queue waited."""
        if self.next:
            self._session.wake()
        else:
            self._session.changed()

    async def _index(self, id: str) -> int:
        for index, turn in enumerate(self.turns):
            if turn.id == id:
                return index
        if await self._session.transcript.turns(id):
            raise Conflict("That prompt is no longer queued.")
        raise Missing(f"This session has no turn {id!r}.")


def checked(text: str) -> str:
    if not text.strip():
        raise Invalid("The prompt is empty.")
    if len(text.encode()) > MAX_PROMPT:
        raise TooLarge("A prompt is at most 1 MiB. Put long text in a file, and name the file.")
    return text
