"""What the layers above tell history about who is doing what, without waiting for an answer."""

from msgspec import Struct

from ...core.records import Person
from ..records import Phase, TurnRef


class Named(Struct, frozen=True):
    """A turn's driver named these paths as its edits."""

    turn: str
    paths: list[str]
    time: float
    ahead: bool  # the write is known to be yet to come
    reported: bool = False  # by the agent, rather than written by one of our own tools
    content: bytes | None = None  # what we wrote for the turn, which counts after its end too


class Saved(Struct, frozen=True):
    path: str
    person: Person
    time: float
    content: bytes | None = None
    heard: int = 0  # the last version that was credited before this note arrived


class Busy(Struct, frozen=True):
    """A kernel or terminal began or ended work. With a `turn`, that is the turn's own cell."""

    key: str
    work: str | None  # such as "Terminal 1 was running make"; None once that is over
    time: float
    turn: str | None = None
    code: str = ""  # of that cell
    person: Person | None = None  # whose cell it is. These notes come beside the kernel's own.


class Unguarded(Struct, frozen=True):
    """The guard has failed in the middle of this turn."""

    turn: str


class Unprotected(Struct, frozen=True):
    """A turn may be running although its checkpoint failed."""

    turn: TurnRef
    cause: str


class Ended(Struct, frozen=True):
    """A turn ended while nothing could be stored."""

    turn: str
    time: float


class Doing(Struct, frozen=True):
    """All the phases of a turn's agent, in order, as far as they are known."""

    turn: str
    phases: list[Phase]
    until: float
    sure: bool  # If not, being idle only rules the agent out in favour of one that was at work.


Note = Named | Saved | Busy | Unprotected | Ended | Doing | Unguarded
