"""The shapes of what a pack holds. docs/pack-format.md describes them for other programs."""

from typing import Annotated, Literal, TypeVar

import msgspec
import zstandard
from msgspec import Meta, Struct

from ..core.errors import Invalid
from ..core.hashing import HASH_SIZE
from ..core.tables import Count, Id, Integer, Path, Time
from ..history import State
from ..sessions.files.storage import File

T = TypeVar("T")

FORMAT = 1
HEAD = "pack.json"
PIECES = "pieces"
MAX_HEAD = 1 << 16
MAX_BLOB = 64 << 20  # bytes, before compression
MAX_PIECE = 256 << 20
MAX_RECORD = 1 << 30  # of anything that is decoded as a whole

Hash = Annotated[bytes, Meta(min_length=HASH_SIZE, max_length=HASH_SIZE)]
PieceName = Annotated[str, Meta(pattern=rf"\A[0-9a-f]{{{2 * HASH_SIZE}}}\Z")]
Kind = Literal["pack", "backup"]
# Records are soon replaced, and contents seldom. Apart, no contents are sent again for a record.
Lane = Literal["contents", "records"]


class Damaged(Invalid):
    def __init__(self, what: str) -> None:
        super().__init__(f"This pack is damaged, or was tampered with: {what}.")


class Head(Struct, frozen=True):
    """`pack.json`, the one file that is ever replaced. Every format keeps `format`."""

    format: int
    kind: Kind
    owner: Annotated[str, Meta(max_length=100)]  # the history that wrote it
    time: Time
    manifest: PieceName


class Content(Struct, frozen=True, array_like=True, gc=False):
    """Bytes of any length: the blob with this `hash`, or those that the blob `parts` lists."""

    size: Count
    hash: Hash
    parts: Hash | None = None


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """A file, link or folder that is no version of its own."""

    path: Path
    type: Literal["file", "link", "folder"]
    mode: Annotated[int, Meta(ge=0, le=0o7777)]
    content: Content | None = None
    mtime: Integer | None = None
    identity: Hash | None = None  # of the file that was read, if it held still meanwhile


class Repository(Struct, frozen=True):
    born: Integer  # the time of its `description`, by which history knows it
    entries: list[Entry]  # each folder before what it holds


class CopyChange(Struct, frozen=True, array_like=True):
    """What a private copy has at a path that the project has not been given."""

    path: Path
    base: State  # that the change began from
    now: Entry | None  # None if it is deleted


class Unrecorded(Struct):
    """What has no contents in history's database."""

    files: list[Entry] = []
    repositories: dict[Path, Repository] = {}
    earlier: list[Entry] = []  # versions of large files, by `identity`
    attached: dict[Id, list[tuple[File, Entry]]] = {}  # by session
    copies: dict[Id, list[CopyChange]] = {}  # likewise, and only in a backup


class PackedTable(Struct):
    columns: list[str]
    pages: list[Content]


class Piece(Struct, frozen=True, array_like=True):
    lane: Lane
    blobs: list[tuple[Hash, Count]]  # in order, each with its length in the piece


Index = dict[PieceName, Piece]


class Manifest(Struct):
    name: str  # of the project's folder
    indexes: list[PieceName]
    history: dict[str, PackedTable]
    sessions: dict[str, PackedTable]
    unrecorded: Content


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, order="deterministic")


def decode(data: bytes, shape: type[T], what: str) -> T:
    try:
        return msgspec.msgpack.decode(data, type=shape)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise Damaged(f"{what} cannot be read ({str(error)[:200]!a})") from None


def decompress(frame: bytes, most: int, using: zstandard.ZstdDecompressor) -> bytes | None:
    """None for a frame that is broken, or that would take more than `most` bytes."""
    try:
        fits = 0 <= zstandard.frame_content_size(frame) <= most
        return using.decompress(frame) if fits else None
    except (zstandard.ZstdError, TypeError):
        return None
