"""Changes that were credited by their time alone, held until we know what each agent was doing.

A driver's reports lag behind the disk, so this cannot be weighed when the change is recorded.
"""

from bisect import bisect_right
from collections.abc import Iterator

from msgspec import Struct

from ...core.records import Person
from .notes import Doing


class Guess(Struct, frozen=True, gc=False):
    version: int
    path: str
    earliest: float
    latest: float
    turns: tuple[str, ...]  # that were open
    rivalled: bool  # Something other than an agent was at work too.
    person: Person | None  # whose cell that was, if it was nothing else


class Guesses:
    def __init__(self) -> None:
        self._doing: dict[str, Doing] = {}
        self._waiting: list[Guess] = []
        self._news = False

    def add(self, guess: Guess) -> None:
        self._waiting.append(guess)

    def learn(self, doing: Doing) -> None:
        self._doing[doing.turn], self._news = doing, True

    def due(self, ended: str | None = None) -> Iterator[tuple[Guess, dict[str, str]]]:
        """Each guess that can now be weighed, with what the agents that were not idle were doing.

        That is empty text for an agent of which we cannot tell.
        """
        if not (self._news or ended):
            return
        waiting, self._waiting, self._news = self._waiting, [], False
        for guess in waiting:
            if ended in guess.turns or all(
                self._known(t, guess) and self._doing[t].sure for t in guess.turns
            ):
                work = {turn: self._work(turn, guess) for turn in guess.turns}
                busy = {turn: what for turn, what in work.items() if what is not None}
                yield guess, busy or {turn: "" for turn in work if not self._doing[turn].sure}
            else:
                self._waiting.append(guess)
        self._doing.pop(ended or "", None)

    def _known(self, turn: str, guess: Guess) -> bool:
        return turn in self._doing and guess.latest <= self._doing[turn].until

    def _work(self, turn: str, guess: Guess) -> str | None:
        if not self._known(turn, guess):
            return ""
        phases = self._doing[turn].phases
        first, last = (
            bisect_right(phases, moment, key=lambda phase: phase.start)
            for moment in (guess.earliest, guess.latest)
        )
        busy = [phase.work for phase in phases[max(first - 1, 0) : last] if phase.work is not None]
        return busy[-1] if busy else None if first else ""
