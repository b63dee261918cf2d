"""Puts together all that goes before a prompt: a recap, memory, people's edits and notes."""

from collections.abc import Callable

from ...agents.drivers.base import Driver
from ...agents.events import Notice
from ...history import History
from ..records import Context, TurnRecord
from ..stored import StoredSession
from . import earlier, notes, people_edits, recap
from .memory_notes import MemoryNotes


class Briefing:
    def __init__(self, stored: StoredSession, history: History, memory: MemoryNotes) -> None:
        self._stored, self._history, self.memory = stored, history, memory

    async def for_turn(
        self, turn: TurnRecord, driver: Driver, first_seq: int
    ) -> tuple[list[str], Callable[[], None]]:
        """The blocks, and what to call once the agent is sure to get them."""
        stored, context = self._stored, self._stored.record.context
        waiting, results = notes.pending(context), notes.pending_results(context)
        # A command such as `/compact` may never show its context to the model.
        held = results if driver.command_in([turn.prompt]) else []

        def told_by_driver() -> None:
            notes.remove(stored.record.context, waiting)
            stored.save()

        def given() -> None:
            context.recap = False
            notes.replace_oldest(context, len(waiting), held)
            stored.save()

        if driver.capabilities.terminal:
            held = waiting
            driver.tell([note.text for note in waiting], told_by_driver)
        blocks: list[str] = []
        if turn.prompt:
            retell = context.recap and not driver.capabilities.terminal
            if story := retell and await recap.retell(
                stored.transcript, context, first_seq, results
            ):
                blocks.append(recap.as_context(story))
                text = f"{driver.title} does not have this conversation, so it was given a recap."
                stored.writer.write(Notice("info", text))
            blocks += await self.memory.for_turn(turn)
            blocks += await people_edits.since_last_turn(self._history, stored.record, turn)
            blocks += [note.text for note in waiting if note not in held]
        return blocks, given

    async def for_fork(self, turn: str | None = None) -> Context:
        """What a fork's agent knows, and has yet to be told: all, or what came before `turn`."""
        stored = self._stored
        start = await earlier.before(stored, turn) if turn is not None else earlier.bookmark(stored)
        known = start.context
        fork = Context(known.conversation, known.conversation is not None, known.until, known.mark)
        fork.recap = known.recap
        notes.add(fork, *notes.pending(known))
        results = notes.pending_results(known)
        fork.inherited = await recap.retell(stored.transcript, known, start.seq, results)
        await self.memory.pass_to(fork, known)
        return fork

    async def changed_from(self, turn: str) -> list[notes.AgentNote]:
        """For a fork that shares the files, and knows neither this turn nor the later ones."""
        turns = await self._stored.transcript.turns_as_run()
        changed: list[str] = []
        for each in turns[[each.id for each in turns].index(turn) :]:
            if each.id not in self._stored.record.abandoned:
                changed += [change.path for change in (*each.changes, *each.outside)]
                changed += [f"the variable `{v.name}` in {v.notebook}" for v in each.variables]
        return notes.listing("Another conversation has changed these since.", changed)
