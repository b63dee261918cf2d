"""The sessions that try one prompt. Each one's record says which it belongs to."""

from dataclasses import dataclass
from typing import Self

from ...core.errors import Missing
from ..manager import Sessions
from ..records import Attempt
from ..session import Session


def attempt_of(session: Session) -> Attempt:
    assert session.record.attempt
    return session.record.attempt


@dataclass(frozen=True)
class Rivals:
    id: str
    sessions: list[Session]  # in order, without any that have been deleted

    @classmethod
    def all(cls, sessions: Sessions) -> list[Self]:
        """Newest first."""
        found: dict[str, list[Session]] = {}
        for session in sorted(sessions.all(), key=lambda each: each.record.created, reverse=True):
            if attempt := session.record.attempt:
                found.setdefault(attempt.id, []).append(session)
        return [
            cls(id, sorted(some, key=lambda each: attempt_of(each).number))
            for id, some in found.items()
        ]

    @classmethod
    def get(cls, sessions: Sessions, id: str) -> Self:
        for rivals in cls.all(sessions):
            if rivals.id == id:
                return rivals
        raise Missing(f"There are no attempts {id[:80]!a}. Their sessions may have been deleted.")

    @property
    def kept(self) -> Session | None:
        return next((each for each in self.sessions if attempt_of(each).kept), None)

    def one(self, session: str) -> Session:
        for each in self.sessions:
            if each.id == session:
                return each
        raise Missing(f"The session {session[:80]!a} is not one of these attempts.")
