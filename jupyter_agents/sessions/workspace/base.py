"""What a turn asks of the files that it works on."""

from abc import ABC, abstractmethod

from ...history.records import TurnChanges, TurnRef


class Workspace(ABC):
    @abstractmethod
    async def begin_turn(self, turn: TurnRef) -> None:
        """Keep what the turn could destroy. Call `end_turn` later even if this refuses."""

    @abstractmethod
    async def end_turn(self, turn: str, *, server_was_killed: bool = False) -> TurnChanges | None:
        """What the turn changed, or None if nothing was recorded of it. This never refuses."""
