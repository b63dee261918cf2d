"""Versions and activities as the store holds them. An activity is what made some versions."""

from typing import Literal, NamedTuple

from msgspec import Struct

from ...core.errors import Missing
from ..records import Author, Certainty, RestoreKind
from .states import ABSENT, Stamp, State, identity

NEWEST = 1 << 62  # later than any version or activity
OWED = 1 << 61  # stands for the moment of a scan that has yet to end
FOUND = 0  # the activity of versions that nobody made: history merely came to see them
Kind = Literal["found", "turn", "save", "restore", "checkpoint", "unknown"]


class Credit(NamedTuple):
    activity: int
    certainty: Certainty | None
    cause: str | None = None  # why we are not sure
    command: str | None = None  # the agent's, which the guard saw write it


NOBODY = Credit(FOUND, None)


class Row(Struct, frozen=True, gc=False):
    """A version. `until` is the id of the next one or, for unsaved typing, its own."""

    id: int
    path: str
    parent: int | None
    until: int | None
    time: float
    activity: int
    certainty: Certainty | None
    origin: int | None  # the version that was renamed to this one
    state: State
    cost: int  # the bytes that its contents take in the store, or would
    cause: str | None
    note: str | None  # what a repository lost with this version
    stamp: Stamp | None
    command: str | None

    @property
    def unsaved(self) -> bool:
        return self.until == self.id

    @property
    def witnessed(self) -> bool:
        """Whether history heard of it as it was written, rather than coming upon it later."""
        return self.certainty == "exact" or self.command is not None

    @property
    def identity(self) -> bytes | None:
        """What the file would be known by on the shelf."""
        stamp = self.stamp
        return identity(stamp.inode, self.state.size, stamp.mtime) if stamp else None


class Activity(Struct, frozen=True):
    """`start` and `finish` are the newest versions at those moments; no finish yet means open."""

    id: int
    kind: Kind
    time: float
    start: int
    finish: int | None
    label: str  # for a turn that has no checkpoint: why
    username: str | None
    name: str | None
    session: str | None
    turn: str | None
    agent: str | None
    cwd: str | None
    action: RestoreKind | None
    target: int | None  # the restore that this one takes back
    guarded: bool | None = None  # No ambiguous version of another turn's can be this turn's.
    scanned: int | None = None  # when its checkpoint's scan ended, if the turn did not wait for it

    @property
    def whole_at(self) -> int:
        """The moment by which all that its checkpoint holds had been recorded."""
        return self.start if self.scanned is None else self.scanned

    def span(self, now: int) -> tuple[int, int]:
        return self.start, now if self.finish is None else self.finish

    def author(self, certainty: Certainty | None = "exact") -> Author:
        if self.kind in ("found", "unknown"):
            return Author("unknown")
        return Author(
            "agent" if self.kind == "turn" else "person",
            certainty,
            self.session,
            self.turn,
            self.agent,
            self.username,
            self.name,
            str(self.id) if self.kind == "restore" else None,
        )


def state_of(row: Row | None) -> State:
    return row.state if row else ABSENT


def number(id: str, what: str) -> int:
    """An id that someone sent. `what` names its kind, for the refusal."""
    if not (id.isascii() and id.isdigit() and len(id) < 19):
        raise Missing(f"There is no {what} {id[:40]!a}.")
    return int(id)
