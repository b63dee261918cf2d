"""Puts what a turn did to kernels' variables into its record and the transcript."""

import asyncio
import contextlib

from ...core.background import Background
from ...live.kernels.variables.keeper import Keeper
from ..records import TurnRecord, VariablesChanged
from ..stored import StoredSession

_PATIENCE = 20.0  # seconds for which a turn's end waits; a very large kernel is reported later


class VariableReporter:
    def __init__(self, stored: StoredSession, keeper: Keeper, background: Background) -> None:
        self._transcript, self._keeper, self._background = stored.transcript, keeper, background

    async def report(self, turn: TurnRecord) -> None:
        """A run that outlasts the turn is reported again when it ends."""
        if self._keeper.used_in(turn.id):
            reported = asyncio.Event()
            self._background.start(self._follow(turn, reported))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(reported.wait(), _PATIENCE)

    async def _follow(self, turn: TurnRecord, reported: asyncio.Event) -> None:
        while True:
            ending = self._keeper.next_ending(turn.id)
            try:
                await self._list(turn)
            finally:
                reported.set()
            if ending is None:
                return
            await ending.wait()

    async def _list(self, turn: TurnRecord) -> None:
        found = await self._keeper.changes(turn.id)
        if found == (turn.variables, turn.unkept_kernels):
            return
        turn.variables, turn.unkept_kernels = found
        self._transcript.append(VariablesChanged(*found), turn.id)
        if turn.state != "running":  # Its stored record may have gained more since the turn ended.
            for stored in await self._transcript.turns(turn.id):
                stored.variables, stored.unkept_kernels = found
                self._transcript.save_turn(stored)
