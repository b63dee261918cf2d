"""How far the guards' journals have been read, and what of them no version accounts for yet."""

from collections.abc import Iterable, Iterator

from .database import Queries


class Journals(Queries):
    def state(self) -> Iterator[bytes]:
        return (piece for (piece,) in self._db.run("SELECT state FROM journals ORDER BY id"))

    def set_state(self, pieces: Iterable[bytes]) -> None:
        self._db.run("DELETE FROM journals")
        self._db.run_for_each("INSERT INTO journals VALUES (?, ?)", enumerate(pieces, 1))
