"""Which files hold nothing but what the runtime wrote in one turn, and so need no keeping."""

from typing import Literal

from ...core.journal import Status
from .calls import Call

# The turn made the file; or the turn rewrote it, and what it held before is kept already.
Origin = Literal["made", "rewritten"]

_LARGE = 1 << 20
_MOST = 10_000  # files of each size in each of two generations. One that is forgotten is kept.
_RECENT = 64


class Origins:
    """A file is known by its inode, size and time, so anyone else's write makes it a stranger."""

    def __init__(self) -> None:
        self._closed: dict[bool, list[dict[int, Origin]]] = {False: [{}, {}], True: [{}, {}]}
        self._open: dict[tuple[str | None, str], tuple[Origin, int]] = {}  # with a count of opens
        self._recent: dict[tuple[str | None, int], Origin] = {}  # by inode alone
        self._in_scratch: list[set[int]] = [set(), set()]  # by path, as no call there is followed

    def of(self, call: Call, path: str, status: Status) -> Origin | None:
        turn = call.turn
        # An open that has just ended early, for a rename or a deletion, may have written on since.
        written_on = (call.resumed or call.still_open) and path == call.path
        if written_on and (origin := self._recent.get((turn, status.inode))):
            return origin
        new, old = self._closed[status.size > _LARGE]
        key = _key(turn, status)
        if origin := new.get(key) or old.get(key):
            return origin
        origin = self._open.get((turn, path), (None,))[0]
        # Someone else may have written to a file that is open, and a small one is cheap to keep.
        return origin if origin == "made" or status.size > _LARGE else None

    def opened(self, turn: str | None, path: str, origin: Origin) -> None:
        first, count = self._open.get((turn, path), (origin, 0))
        self._open[turn, path] = first, count + 1

    def closed(self, turn: str | None, path: str) -> None:
        origin, count = self._open.pop((turn, path))
        if count > 1:
            self._open[turn, path] = origin, count - 1

    def note(self, turn: str | None, status: Status, origin: Origin) -> None:
        generations = self._closed[status.size > _LARGE]
        if len(generations[0]) >= _MOST:
            generations[:] = {}, generations[0]
        generations[0][_key(turn, status)] = origin
        self._recent[turn, status.inode] = origin
        if len(self._recent) > _RECENT:
            del self._recent[next(iter(self._recent))]

    def made_in_scratch(self, turn: str | None, path: str) -> None:
        if len(self._in_scratch[0]) >= _MOST:
            self._in_scratch = [set(), self._in_scratch[0]]
        self._in_scratch[0].add(hash((turn, path)))

    def leaves_scratch(self, turn: str | None, path: str, status: Status) -> None:
        if any(hash((turn, path)) in generation for generation in self._in_scratch):
            self.note(turn, status, "made")

    def forget(self, turn: str | None, inode: int) -> None:
        """The file has changed or gone. `note` follows if it is still the turn's alone."""
        self._recent.pop((turn, inode), None)


def _key(turn: str | None, status: Status) -> int:
    return hash((turn, status.inode, status.size, status.mtime))
