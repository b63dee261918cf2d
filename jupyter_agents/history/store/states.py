"""What one path holds at one moment, and the reasons why its contents may not be stored."""

from typing import Literal

from msgspec import Struct

from ...core.hashing import digest
from ..records import EntryType

Gap = Literal[
    "large",
    "budget",
    "disk",
    "unreadable",
    "special",
    "outside",
    "excluded",
    "environment",
    "pruned",
    "purged",
    "lost",
]

REASONS: dict[Gap, str] = {
    "large": "It is too large to record (history_max_file_size).",
    "budget": "History's budget has no room for it (history_budget).",
    "disk": "The disk has no room for a copy of it.",
    "unreadable": "It cannot be read.",
    "special": "It is a socket, a pipe or a device, which history does not record.",
    "outside": "It is a link that leads outside the project; what lies there is not recorded.",
    "excluded": "It is excluded from history.",
    "environment": "It is an environment or a cache, which history does not record.",
    "pruned": "That version was pruned to keep history within its budget.",
    "purged": "Its contents were purged from history.",
    "lost": "That version was lost when history's store was damaged.",
}
NOT_KEPT = "No copy of it was kept, or the copy has been let go."
TOO_BIG = ("large", "budget", "disk")
BY_DESIGN = ("excluded", "environment")  # not covered, and not worth a warning


class State(Struct, frozen=True, gc=False):
    """A `gap` is why the contents are not stored. `hash` then only tells such files apart."""

    type: EntryType | None = None  # None: the path does not exist
    mode: int = 0
    size: int = 0
    hash: bytes | None = None
    gap: Gap | None = None

    @property
    def content(self) -> tuple[EntryType | None, bytes | None]:
        return self.type, self.hash

    @property
    def lacking(self) -> str | None:
        """Why this state could not be written back from the store."""
        return None if self.gap is None or self.gap == "outside" else REASONS[self.gap]

    @property
    def stored(self) -> bytes | None:
        """The hash of its contents in the store."""
        return None if self.lacking else self.hash

    def same(self, other: "State") -> bool:
        return self.hash == other.hash and self.type == other.type and self.mode == other.mode


ABSENT = State()


class Stamp(Struct, frozen=True, gc=False):
    """What comes back with a file, although a change of it alone makes no version."""

    mtime: int  # nanoseconds
    inode: int
    linked: bool  # The file has, or had, another name.


def identity(inode: int, size: int, mtime: int) -> bytes:
    """Stands in for the hash of a file that is not stored. A rename or a chmod keeps it."""
    return digest(f"{inode} {size} {mtime}".encode())


def storable_inode(inode: int) -> int:
    """As a `Stamp` has it. SQLite holds 63 bits, and some file systems use all 64."""
    return inode % 2**63
