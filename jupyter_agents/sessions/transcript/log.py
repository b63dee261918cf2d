"""A session's append-only, numbered events. An event is stored before anyone can read it."""

import asyncio
import copy
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from ...agents.events import Event, Text, Tool, ToolOutput
from ...core.errors import Missing
from ...core.records import now, to_json
from ..records import Reference, TurnRecord
from ..store.database import SessionStore, Write, put_event, put_output, put_turn
from .masking import Mask

_LONGEST_PIECE = 64 << 10


@dataclass
class _Entry:
    event: Event
    turn: str | None
    time: str


class Transcript:
    def __init__(self, store: SessionStore, session: str, last_seq: int) -> None:
        self.last_seq = last_seq  # of the stored events
        self.mask = Mask(())
        # Brings `mask` up to date, given whether a tool's output is about to be stored.
        self.renew_mask: Callable[[bool], Awaitable[None]] | None = None
        self.observers: list[Callable[[Event, str | None], None]] = []  # get each event and turn
        self.session, self._store = session, store
        self._taken = last_seq
        self._entries: list[_Entry] = []
        self._writes: list[Write] = []
        self._outputs: list[tuple[str, str, Mask | None]] = []  # and what each was masked with
        self._unstored: dict[str, TurnRecord] = {}
        self._newest: list[bytes] = []  # What every viewer who keeps up asks for next.
        self._grew = asyncio.Event()

    @property
    def next_seq(self) -> int:
        return self._taken + len(self._entries) + 1

    def append(self, event: Event, turn: str | None = None) -> None:
        if not (self._entries and _extend(self._entries[-1], event, turn)):
            self._entries.append(_Entry(event, turn, now()))
        self._store.write_soon(self)
        for observer in self.observers:
            observer(event, turn)

    def hide(self, secrets: set[str]) -> None:
        if not secrets.issubset(self.mask.secrets):
            self.mask = self.mask.knowing(secrets)

    def save(self, write: Write) -> None:
        """Store this in the same transaction as the events around it."""
        self._writes.append(write)
        self._store.write_soon(self)

    def save_output(self, call: str, output: str) -> None:
        """The whole of an output that is too long for its event."""
        self._outputs.append((call, output, None))
        self._store.write_soon(self)

    def save_turn(self, turn: TurnRecord) -> None:
        # A later server may no longer know what to mask.
        turn = copy.copy(turn) if turn.state == "queued" else self.masked(turn)
        self._unstored[turn.id] = turn
        self.save(put_turn(self.session, turn))

    def masked(self, turn: TurnRecord) -> TurnRecord:
        context = self.mask.within(msgspec.to_builtins(turn.context))
        references = msgspec.convert(context, list[Reference])
        return msgspec.structs.replace(turn, prompt=self.mask(turn.prompt), context=references)

    async def turns(self, id: str | None = None) -> list[TurnRecord]:
        """One turn, or all but the hidden, oldest first: as they are, even if the disk is full."""
        await self._store.flush()
        late = dict(self._unstored) if self._store.fault else {}
        stored = {turn.id: turn for turn in await self._store.turns(self.session, id=id)}
        turns = (stored | late).values()
        return [turn for turn in turns if (turn.id == id if id else not turn.hidden)]

    async def turns_after(self, id: str | None, limit: int | None) -> list[TurnRecord]:
        """A stretch of `turns`. No others are read, unless the disk is full."""
        await self._store.flush()
        if not self._store.fault:
            found = await self._store.turns_after(self.session, id, limit)
        else:
            every = await self.turns()
            starts = {turn.id: place for place, turn in enumerate(every, 1)} | {None: 0}
            found = every[starts[id] :][:limit] if id in starts else None
        if found is None:
            raise Missing(f"This session has no turn {(id or '')[:80]!a}.")
        return found

    async def turns_as_run(self) -> list[TurnRecord]:
        """In the order in which they ran, which Send now can change."""
        turns, moves = await self.turns(), await self._store.last_moves(self.session)
        return sorted(turns, key=lambda t: (t.state == "queued", moves.get(t.id) or math.inf))

    async def events_of(self, turn: str, *kinds: str) -> list[dict[str, Any]]:
        return await self._store.events_of(turn, *kinds)

    async def output(self, call: str) -> bytes | None:
        return await self._store.output(self.session, call)

    async def flush(self) -> None:
        await self._store.flush()

    async def prepare(self) -> None:
        def printed() -> bool:
            return any(isinstance(entry.event, Tool | ToolOutput) for entry in self._entries)

        if self.renew_mask and self._entries:
            if not printed():
                await self.renew_mask(False)
            if printed():  # perhaps meanwhile
                await self.renew_mask(True)
        for number, (call, text, used) in enumerate(self._outputs):
            if used is not (mask := self.mask):
                self._outputs[number] = call, await asyncio.to_thread(mask, text), mask

    def take(self) -> tuple[list[Write], Callable[[], None]]:
        writes, encoded = self._writes, []
        outputs, self._outputs = self._outputs, []
        for call, text, mask in outputs:
            whole = text if mask is self.mask else self.mask(text)
            writes.append(put_output(self.session, call, whole.encode(errors="replace")))
        for entry in self._entries:
            self._taken += 1
            fields = self.mask.within(msgspec.to_builtins(entry.event))
            encoded.append(
                to_json({"seq": self._taken, "time": entry.time, "turn": entry.turn, **fields})
            )
            writes.append(
                put_event(self.session, self._taken, entry.turn, fields["type"], encoded[-1])
            )
        self._entries, self._writes, last = [], [], self._taken
        turns = list(self._unstored.values()) if writes else []

        def stored() -> None:
            for turn in turns:
                if self._unstored.get(turn.id) is turn:
                    del self._unstored[turn.id]
            if encoded:
                self.last_seq, self._newest = last, encoded
                self._grew.set()
                self._grew = asyncio.Event()

        return writes, stored

    async def after(self, seq: int, limit: int) -> list[bytes]:
        if (behind := self.last_seq - seq) <= 0:
            return []
        if behind <= min(len(self._newest), limit):
            return self._newest[-behind:]
        return await self._store.page(self.session, seq, limit, backward=False)

    async def before(self, seq: int, limit: int) -> list[bytes]:
        return (await self._store.page(self.session, seq, limit, backward=True))[::-1]

    async def wait_past(self, seq: int) -> None:
        while self.last_seq <= seq:
            await self._grew.wait()


def _extend(last: _Entry, event: Event, turn: str | None) -> bool:
    """Pieces of one stream that come faster than the disk takes them become one event."""
    if not isinstance(last.event, Text | ToolOutput) or type(event) is not type(last.event):
        return False
    assert isinstance(event, Text | ToolOutput)
    same = last.turn == turn and getattr(event, "call", None) == getattr(last.event, "call", None)
    if not same or len(last.event.text) > _LONGEST_PIECE:
        return False
    last.event.text += event.text
    return True
