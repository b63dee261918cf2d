"""The prompts that wait for a session's agent. Each is stored before it is acknowledged."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Literal

from msgspec.structs import replace

from ...core.errors import Conflict, Invalid, Missing, TooLarge
from ...core.records import Person, new_id
from ...core.text import TITLE, one_line
from ..briefing import notes, references
from ..files.exchange import SessionFiles
from ..records import Reference, Scheduled, TurnChanged, TurnRecord
from ..store.database import Write, put_turn
from ..stored import StoredSession
from .holds import Hold, Holds

MAX_PROMPT = 1 << 20
MAX_QUEUED = 100


class Queue:
    def __init__(
        self,
        stored: StoredSession,
        files: SessionFiles,
        admit: Callable[[Person], Awaitable[None]],
        wake: Callable[[], None],
    ) -> None:
        """`admit` may refuse a person's prompt, and `wake` has the next turn run."""
        self.turns: list[TurnRecord] = []  # in the order in which they will run
        self.holds = Holds()
        self.lock = asyncio.Lock()  # Held while a change is stored, so that no turn starts stale.
        self._stored, self._files, self._admit, self._wake = stored, files, admit, wake

    @property
    def unheld(self) -> list[TurnRecord]:
        """The turns ahead of the first held one. Later ones may build on it, so they wait."""
        return list(itertools.takewhile(lambda turn: not self.holds.on(turn.id), self.turns))

    @property
    def next(self) -> TurnRecord | None:
        """The first turn, unless it has to wait for a person."""
        if not self.turns or self._stored.record.taken_over:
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
            self._stored.changed()
        return queued

    def end_edit(self, id: str, window: Hashable, *, finished: bool) -> None:
        self.holds.end_edit(id, window, finished=finished)
        if finished:
            self._go_on()
        else:
            self._stored.changed()

    async def add(
        self,
        text: str,
        author: Person,
        context: Sequence[Reference] = (),
        *,
        origin: Literal["prompt", "task", "job"] = "prompt",
        scheduled: Scheduled | None = None,
    ) -> TurnRecord:
        turn = TurnRecord(new_id(), author, checked(text), origin=origin, scheduled=scheduled)
        turn.context = await self._files.attach(references.checked(context), turn.id)
        return await self.put(turn)

    async def put(self, turn: TurnRecord, *also: Write) -> TurnRecord:
        """`also` is stored in the same transaction as the turn, or not at all."""
        stored = self._stored
        async with self.lock:
            await self._admit(turn.author)
            if turn.scheduled and (person := stored.record.taken_over):
                raise Conflict(f"{person.name} has taken over from this agent. Hand back first.")
            if len(self.turns) >= MAX_QUEUED:
                raise Conflict(f"{MAX_QUEUED} prompts are waiting already. Withdraw one, or wait.")
            await stored.store.write(put_turn(stored.record.id, turn), *also)
            # After Take Over a prompt hands back, and is what the agent should carry on with.
            self.turns.insert(0 if stored.record.taken_over else len(self.unheld), turn)
        stored.transcript.append(TurnChanged("queued"), turn.id)
        if turn.origin == "prompt":
            stored.record.context.delegated = 0
        if stored.record.title is None:
            stored.record.title = one_line(stored.transcript.mask(turn.prompt), TITLE)
        stored.save()
        self._wake()
        return turn

    async def edit(
        self, id: str, text: str, author: Person, scheduled: Scheduled | None = None
    ) -> None:
        async with self.lock:
            index = await self.index(id)
            text = self._stored.transcript.mask.restore(self.turns[index].prompt, checked(text))
            edited = replace(self.turns[index], prompt=text, author=author, origin="prompt")
            edited.scheduled = scheduled  # Other words do not keep a schedule's permissions.
            await self._stored.store.write(put_turn(self._stored.record.id, edited))
            self.turns[index] = edited
        self._stored.changed()

    async def withdraw(self, id: str, *also: Write) -> None:
        async with self.lock:
            stored, index = self._stored, await self.index(id)
            withdrawn = replace(self.turns[index], state="cancelled")
            await stored.store.write(put_turn(stored.record.id, withdrawn), *also)
            stored.set_state(self.remove(index), "cancelled")
        self._go_on()

    async def drop_needless_result_turns(self) -> None:
        """Drop the next turn if it is for a result, and the agent has had that already."""
        stored = self._stored
        if self.turns and self.turns[0].for_result:
            async with self.lock:
                spent = not notes.pending_results(stored.record.context)
                while spent and self.turns and self.turns[0].for_result:
                    stored.set_state(self.remove(0), "cancelled")

    def remove(self, index: int) -> TurnRecord:
        turn = self.turns.pop(index)
        self.holds.forget(turn.id)
        return turn

    def _go_on(self) -> None:
        """The runtime may have been reclaimed, or have crashed, while the queue waited."""
        if self.next:
            self._wake()
        else:
            self._stored.changed()

    async def index(self, id: str) -> int:
        for index, turn in enumerate(self.turns):
            if turn.id == id:
                return index
        if await self._stored.transcript.turns(id):
            raise Conflict("That prompt is no longer queued.")
        raise Missing(f"This session has no turn {id!r}.")


def checked(text: str) -> str:
    if not text.strip():
        raise Invalid("The prompt is empty.")
    if len(text.encode()) > MAX_PROMPT:
        raise TooLarge("A prompt is at most 1 MiB. Put long text in a file, and name the file.")
    return text
