"""How far the guards' journals have been read, and what of them no version accounts for yet."""

from .database import Queries


class Journals(Queries):
    def state(self) -> bytes | None:
        state: bytes | None = self._db.value("SELECT state FROM journals")
        return state

    def set_state(self, state: bytes) -> None:
        self._db.run("INSERT OR REPLACE INTO journals VALUES (1, ?)", state)
