"""Reads a pack's pieces and the blobs in them. Nothing is handed on before its hash is checked."""

from collections.abc import Iterator
from typing import TypeVar

import zstandard
from blake3 import blake3

from ..core.hashing import HASH_SIZE, digest
from . import format
from .format import (
    MAX_BLOB,
    MAX_PIECE,
    MAX_RECORD,
    PIECES,
    Content,
    Damaged,
    Index,
    Manifest,
    Piece,
)
from .places import Place

T = TypeVar("T")


class Reader:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.pieces: dict[str, Piece] = {}
        self.where: dict[bytes, tuple[str, int, int]] = {}  # each blob's piece, start and length
        self._zstd = zstandard.ZstdDecompressor()

    def open(self, name: str) -> Manifest:
        """Read the manifest in this piece, and learn where each of its blobs lies."""
        manifest = self._whole(name, Manifest, "its manifest")
        for index in dict.fromkeys(manifest.indexes):
            for name, piece in self._whole(index, Index, "an index").items():
                self.know(name, piece)
        return manifest

    def know(self, name: str, piece: Piece) -> None:
        self.pieces[name], start = piece, 0
        for key, length in piece.blobs:
            self.where[key] = name, start, length
            start += length

    def piece(self, name: str) -> bytes:
        data = self.place.read(f"{PIECES}/{name}", 0, MAX_PIECE)
        if data is None:
            raise Damaged(f"the piece {name} is missing")
        if digest(data).hex() != name:
            raise Damaged(f"the piece {name} is not as it was written")
        return data

    def blob(self, key: bytes) -> bytes:
        if key not in self.where:
            raise Damaged(f"no piece has the blob {key.hex()}")
        name, start, length = self.where[key]
        frame = self.place.read(f"{PIECES}/{name}", start, min(length, MAX_PIECE))
        data = format.decompress(frame or b"", MAX_BLOB, self._zstd)
        if data is None or digest(data) != key:
            raise Damaged(f"a blob in the piece {name} is not what its hash says")
        return data

    def keys(self, content: Content) -> list[bytes]:
        """The blobs that make up these contents, in order."""
        if content.parts is None:
            return [content.hash]
        listed = self.blob(content.parts)
        return [listed[start : start + HASH_SIZE] for start in range(0, len(listed), HASH_SIZE)]

    def stream(self, content: Content) -> Iterator[bytes]:
        """The contents, which are whole only once this ends without raising."""
        whole, size = blake3(), 0
        for key in self.keys(content):
            data = self.blob(key)
            if (size := size + len(data)) > content.size:
                break
            whole.update(data)
            yield data
        if (size, whole.digest(HASH_SIZE)) != (content.size, content.hash):
            raise Damaged(f"the contents {content.hash.hex()} are not what their hash says")

    def read(self, content: Content, most: int = MAX_RECORD) -> bytes:
        if content.size > most:
            raise Damaged(f"the contents {content.hash.hex()} are too large for what they are")
        return b"".join(self.stream(content))

    def record(self, content: Content, shape: type[T], what: str) -> T:
        return format.decode(self.read(content), shape, what)

    def _whole(self, name: str, shape: type[T], what: str) -> T:
        data = format.decompress(self.piece(name), MAX_RECORD, self._zstd)
        return format.decode(data or b"", shape, what)
