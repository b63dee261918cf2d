"""Changes that were ambiguous only because several turns were open, and who is left to credit.

A driver's reports lag behind the disk, so this is weighed when a turn ends, not when it writes.
"""

from bisect import bisect_right
from collections.abc import Iterator

from msgspec import Struct

from .ledger import Ledger, Row

Spells = list[tuple[float, float]]


class Still(Struct, frozen=True):
    """A turn's agent cannot have written anything in these spells, which are in order."""

    turn: str
    spells: Spells


class Contest(Struct, frozen=True):
    path: str
    after: int  # It is the version that follows this one.
    earliest: float
    latest: float
    turns: list[str]


class Contests:
    def __init__(self, ledger: Ledger) -> None:
        self.still: dict[str, Spells] = {}
        self._ledger = ledger
        self._open: list[Contest] = []

    def add(self, path: str, earliest: float, latest: float, turns: list[str]) -> None:
        self._open.append(Contest(path, self._ledger.last, earliest, latest, turns))

    def decide(self, ended: str) -> Iterator[tuple[Row, str]]:
        """Each version from this turn's time for which all the open turns but one were still."""
        due = [contest for contest in self._open if ended in contest.turns]
        self._open = [contest for contest in self._open if ended not in contest.turns]
        for contest in due:
            left = [turn for turn in contest.turns if not self._was_still(turn, contest)]
            if len(left) == 1:
                row = self._ledger.first("path = ? AND id = ?", contest.path, contest.after + 1)
                if row and row.certainty == "ambiguous":
                    yield row, left[0]
        self.still.pop(ended, None)

    def _was_still(self, turn: str, contest: Contest) -> bool:
        spells = self.still.get(turn, [])
        place = bisect_right(spells, contest.earliest, key=lambda spell: spell[0])
        return place > 0 and contest.latest <= spells[place - 1][1]
