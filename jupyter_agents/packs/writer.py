"""Adds blobs to a pack, and makes them its new state by replacing one small file, last of all."""

import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec
import zstandard
from blake3 import blake3
from pyfastcdc import FastCDC

from ..core.errors import Conflict, Unavailable
from ..core.hashing import HASH_SIZE, digest
from . import format
from .format import HEAD, PIECES, Content, Damaged, Head, Lane, Manifest, Piece
from .places import Place
from .reader import Reader

PIECE = 16 << 20  # bytes
SMALL_PIECE, MANY_SMALL = 1 << 20, 16  # so many of these are joined
_AVERAGE_BLOB: dict[Lane, int] = {"contents": 512 << 10, "records": 64 << 10}
_OURS = re.compile(rf"[0-9a-f]{{{2 * HASH_SIZE}}}|\.\w{{8,16}}")  # a piece, or a draft of one


class Writer(Reader):
    """A run is `begin`, then `add`, `put` or `keep` for what the pack needs, then `commit`.

    A quick run only adds. A thorough one is told of all that is needed, and removes the rest.
    """

    def __init__(self, place: Place, stopping: threading.Event) -> None:
        super().__init__(place)
        self.head: Head | None = None  # as last read or written
        self.sent = 0  # bytes, in this run
        self._stopping = stopping
        self._indexes: list[str] = []
        self._unindexed: list[str] = []
        self._found: dict[str, int] = {}  # the size of each piece that is there
        self._needed: set[bytes] = set()
        self._waiting: dict[Lane, dict[bytes, bytes]] = {}
        self._waiting_size: dict[Lane, int] = {}
        self._compress = zstandard.ZstdCompressor(level=1).compress

    @property
    def runs(self) -> int:
        """How many quick runs have followed the last thorough one."""
        return len(self._indexes)

    def load(self, head: Head) -> Manifest | None:
        """Go on from what an earlier writer left. None if that cannot be read."""
        self.head = head
        with suppress(Damaged):
            manifest = self.open(head.manifest)
            self._indexes = manifest.indexes
            return manifest
        return None

    def begin(self, thorough: bool) -> None:
        self._thorough, self.sent, self._needed = thorough, 0, set()
        self._waiting = {"contents": {}, "records": {}}
        self._waiting_size = {"contents": 0, "records": 0}
        if thorough:
            self._found = self.place.sizes(PIECES)
            self._forget([n for n, p in self.pieces.items() if self._found.get(n) != _size(p)])

    def has(self, key: bytes) -> bool:
        """Whether the pack has this blob, which then stays."""
        self._needed.add(key)
        return key in self.where or any(key in lane for lane in self._waiting.values())

    def keep(self, content: Content) -> bool:
        """As `has`, for contents that an earlier run has put."""
        try:
            keys = [*self.keys(content), *filter(None, [content.parts])]
        except Damaged:
            return False
        if whole := all(key in self.where for key in keys):
            self._needed.update(keys)
        return whole

    def add(self, lane: Lane, key: bytes, frame: bytes) -> None:
        """A compressed blob that the pack lacks."""
        self._waiting[lane][key] = frame
        self._waiting_size[lane] += len(frame)
        if self._waiting_size[lane] >= PIECE:
            self._send_waiting(lane)

    def put_blob(self, lane: Lane, data: bytes | memoryview) -> bytes:
        self.check_not_stopping()
        if not self.has(key := digest(data)):
            self.add(lane, key, self._compress(data))
        return key

    def put(self, lane: Lane, blocks: Iterable[bytes]) -> Content:
        average = _AVERAGE_BLOB[lane]
        whole, size, keys, rest = blake3(), 0, [], b""
        for block in blocks:
            whole.update(block)
            size, rest = size + len(block), rest + block
            if len(rest) > 8 * average:
                *chunks, last = (chunk.data for chunk in FastCDC(average).cut_buf(rest))
                keys += [self.put_blob(lane, chunk) for chunk in chunks]
                rest = bytes(last)  # This chunk ends with the block, so it is cut again.
        keys.append(self.put_blob(lane, rest))
        parts = self.put_blob(lane, b"".join(keys)) if len(keys) > 1 else None
        return Content(size, whole.digest(HASH_SIZE), parts)

    def put_record(self, value: object, lane: Lane = "records") -> Content:
        return self.put(lane, [format.encode(value)])

    def commit(self, manifest: Manifest, head_for: Callable[[str], Head]) -> Head:
        if self._thorough:
            self._rewrite_worn_pieces()
        for lane in self._waiting:
            self._send_waiting(lane)
        indexes, listed = ([], self.pieces) if self._thorough else (self._indexes, self._unindexed)
        if listed:
            indexes = [*indexes, self._send_whole({name: self.pieces[name] for name in listed})]
        manifest.indexes = indexes
        before, head = self.head, head_for(self._send_whole(manifest))
        self._require_alone()
        self.place.write(HEAD, msgspec.json.format(msgspec.json.encode(head)) + b"\n")
        self.head, self._indexes, self._unindexed = head, indexes, []
        unneeded = set(self._found) if self._thorough else {before.manifest} if before else set()
        unneeded = unneeded.difference(self.pieces, indexes, [head.manifest])
        if self._thorough and unneeded:  # They may be another writer's.
            self._require_alone()
        for name in unneeded:
            if _OURS.fullmatch(name):
                self.place.delete(f"{PIECES}/{name}")
            self._found.pop(name, None)
        return head

    def check_not_stopping(self) -> None:
        if self._stopping.is_set():
            raise Unavailable("Packing was stopped.")

    def _require_alone(self) -> None:
        if self.place.head() != self.head:
            raise Conflict(f"Something else wrote to {self.place.shown} meanwhile.")

    def _rewrite_worn_pieces(self) -> None:
        """Even one blob that is no longer needed may be what a purge was to erase."""
        needed, where = self._needed, self.where

        def live(name: str, key: bytes) -> bool:
            return key in needed and where[key][0] == name

        worn = [n for n, p in self.pieces.items() if not all(live(n, key) for key, _ in p.blobs)]
        small = [name for name, piece in self.pieces.items() if _size(piece) < SMALL_PIECE]
        worn = list(dict.fromkeys(worn + small if len(small) > MANY_SMALL else worn))
        moving = {n: [key for key, _ in self.pieces[n].blobs if live(n, key)] for n in worn}
        places = {key: where[key] for keys in moving.values() for key in keys}
        for name, keys in moving.items():
            try:
                data = self.piece(name) if keys else b""
            except Damaged:  # The next run sends its blobs again.
                self._forget([name])
                raise
            for key in keys:
                _, start, length = places[key]
                self.add(self.pieces[name].lane, key, data[start : start + length])
        for lane in self._waiting:
            self._send_waiting(lane)
        # A piece may have come out just as it was.
        self._forget(set(worn).difference(self.where[key][0] for key in places))

    def _forget(self, names: Iterable[str]) -> None:
        if gone := set(names):
            left = {name: piece for name, piece in self.pieces.items() if name not in gone}
            self.pieces, self.where = {}, {}
            for name, piece in left.items():
                self.know(name, piece)

    def _send_waiting(self, lane: Lane) -> None:
        if waiting := self._waiting[lane]:
            name = self._send(b"".join(waiting.values()))
            self.know(name, Piece(lane, [(key, len(frame)) for key, frame in waiting.items()]))
            self._unindexed.append(name)
            self._waiting[lane], self._waiting_size[lane] = {}, 0

    def _send_whole(self, value: object) -> str:
        return self._send(self._compress(format.encode(value)))

    def _send(self, data: bytes) -> str:
        self.check_not_stopping()
        name = digest(data).hex()
        if name not in self.pieces and not self._is_there(name, data):
            self.place.write(f"{PIECES}/{name}", data)
            self._found[name] = len(data)
            self.sent += len(data)
        return name

    def _is_there(self, name: str, data: bytes) -> bool:
        """A run that was killed may have sent the piece. A small one is cheap to compare."""
        if self._found.get(name) != len(data):
            return False
        large = len(data) >= SMALL_PIECE
        return large or self.place.read(f"{PIECES}/{name}", 0, len(data)) == data


def _size(piece: Piece) -> int:
    return sum(length for _, length in piece.blobs)
