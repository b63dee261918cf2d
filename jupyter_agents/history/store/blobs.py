"""Contents, addressed by hash: cut where the data says, compressed, and checked when read."""

import sqlite3
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

import zstandard
from blake3 import blake3
from pyfastcdc import FastCDC

from ...core.hashing import HASH_SIZE, digest
from .database import Database, Queries

AVERAGE_CHUNK = 8 * 1024
MAX_CHUNK = 64 * 1024  # contents up to this size are one row
_UNREADABLE = (zstandard.ZstdError, sqlite3.DatabaseError, TypeError)


class Damaged(Exception):
    def __init__(self) -> None:
        super().__init__("Its stored version is damaged or missing.")


def compressor() -> Callable[[bytes | memoryview], bytes]:
    return zstandard.ZstdCompressor(level=1).compress


class Blobs(Queries):
    """A row of `chunks` has either `data` or `parts`, the ids of the rows that make it up."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._compress = compressor()
        self._decompress = zstandard.ZstdDecompressor().decompress
        self._cutter = FastCDC(AVERAGE_CHUNK, max_size=MAX_CHUNK)

    def put(self, data: bytes, repair: bool = False) -> bytes:
        """Store `data` and return its hash. `repair` distrusts what is already stored."""
        if len(data) > MAX_CHUNK:
            return self.put_stream([data], repair)
        key = digest(data)
        if repair:
            self._put_chunk(key, data, repair)
        else:
            self.put_packed(key, self._compress(data))
        return key

    def put_packed(self, key: bytes, packed: bytes) -> None:
        """A chunk is nearly always new, so looking for it first would cost more than it saves."""
        self._db.run("INSERT OR IGNORE INTO chunks (hash, data) VALUES (?, ?)", key, packed)

    def put_stream(self, blocks: Iterable[bytes], repair: bool = False) -> bytes:
        whole, ids, rest = blake3(), [], b""
        for block in blocks:
            whole.update(block)
            rest += block
            if len(rest) > MAX_CHUNK:
                *chunks, last = (chunk.data for chunk in self._cutter.cut_buf(rest))
                ids += [self._put_chunk(digest(chunk), chunk, repair) for chunk in chunks]
                rest = bytes(last)  # This chunk ends with the block, so it is cut again.
        if not ids:
            return self.put(rest, repair)
        ids.append(self._put_chunk(digest(rest), rest, repair))
        key = whole.digest(HASH_SIZE)
        self._db.run(
            "INSERT INTO chunks (hash, parts) VALUES (?, ?)"
            " ON CONFLICT (hash) DO UPDATE SET parts = excluded.parts, data = NULL",
            *(key, self._compress(struct.pack(f"<{len(ids)}q", *ids))),
        )
        return key

    def pieces(self, key: bytes) -> Iterator[bytes]:
        """The contents. They can be trusted only once this ends without raising `Damaged`."""
        whole = blake3()
        try:
            for packed in self._packed(key):
                whole.update(piece := self._unpacked(packed))
                yield piece
        except _UNREADABLE as error:
            raise Damaged from error
        if whole.digest(HASH_SIZE) != key:
            raise Damaged

    def get(self, key: bytes) -> bytes:
        return b"".join(self.pieces(key))

    def get_small(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Of these few, those that one query finds whole and sound. Ask `pieces` for the others."""
        with suppress(Damaged, *_UNREADABLE):
            found = {key: self._unpacked(packed) for key, packed in self.chunks(keys).items()}
            return {key: data for key, data in found.items() if digest(data) == key}
        return {}

    def intact(self, key: bytes) -> bool:
        try:
            for _ in self.pieces(key):
                pass
        except Damaged:
            return False
        return True

    def cost(self, key: bytes) -> int:
        """The bytes that these contents would take if they shared nothing with others."""
        query = "SELECT parts, length(data) FROM chunks WHERE hash = ?"
        parts, own = self._db.run(query, key).fetchone() or (None, 0)
        if parts is None:
            return int(own or 0)
        query = (
            "SELECT total(length(data)) FROM chunks WHERE id IN (SELECT value FROM json_each(?))"
        )
        return len(parts) + int(self._db.value(query, str([*self.ids_in(parts)])))

    def chunks(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Those of these few that are stored as one row, compressed and unchecked."""
        query = f"SELECT hash, data FROM chunks WHERE hash IN ({','.join('?' * len(keys))})"
        return {key: data for key, data in self._db.run(query, *keys) if data is not None}

    def parts_of(self, keys: Sequence[bytes]) -> dict[bytes, list[bytes] | None]:
        """Those of these few that are stored in parts, with the parts' hashes. None is damage."""
        lists = f"parts NOT NULL AND hash IN ({','.join('?' * len(keys))})"
        query = (
            "SELECT hash FROM json_each(?) j LEFT JOIN chunks ON chunks.id = value ORDER BY j.key"
        )
        found = {}
        for key, parts in self._db.run(f"SELECT hash, parts FROM chunks WHERE {lists}", *keys):
            hashes = [part for (part,) in self._db.run(query, str([*self.ids_in(parts)]))]
            found[key] = hashes if hashes and all(hashes) else None
        return found

    def sweep(self, wanted: set[bytes]) -> None:
        """Delete every row that is no part of the contents in `wanted`."""
        live: set[int] = set()
        # Both queries use an index, so the contents themselves are not read.
        for key, parts in self._db.run("SELECT hash, parts FROM chunks WHERE parts NOT NULL"):
            live.update(self.ids_in(parts) if key in wanted else ())
        rows = self._db.run("SELECT id, hash FROM chunks")
        dead = [(id,) for id, key in rows if key not in wanted and id not in live]
        self._db.run_for_each("DELETE FROM chunks WHERE id = ?", dead)

    def _put_chunk(self, key: bytes, data: bytes | memoryview, repair: bool) -> int:
        row = self._db.run("SELECT id FROM chunks WHERE hash = ?", key).fetchone()
        if row is None:
            insert = "INSERT INTO chunks (hash, data) VALUES (?, ?)"
            return self._db.run(insert, key, self._compress(data)).lastrowid or 0
        if repair:
            update = "UPDATE chunks SET data = ?, parts = NULL WHERE id = ?"
            self._db.run(update, self._compress(data), row[0])
        return int(row[0])

    def _unpacked(self, packed: bytes) -> bytes:
        if not 0 <= zstandard.frame_content_size(packed) <= MAX_CHUNK:
            raise Damaged
        return self._decompress(packed)

    def _packed(self, key: bytes) -> Iterator[bytes]:
        row = self._db.run("SELECT parts, data FROM chunks WHERE hash = ?", key).fetchone()
        if row is None:
            raise Damaged
        if row[0] is None:
            yield row[1]
        for id in self.ids_in(row[0]):
            part = self._db.run("SELECT data FROM chunks WHERE id = ?", id).fetchone()
            if part is None:
                raise Damaged
            yield part[0]

    @staticmethod
    def ids_in(parts: bytes | None) -> tuple[int, ...]:
        """A damaged list names nothing, which the check of the whole then reports."""
        if parts is None:
            return ()
        try:
            packed = zstandard.ZstdDecompressor().decompressobj().decompress(parts)
            return struct.unpack(f"<{len(packed) // 8}q", packed)
        except (zstandard.ZstdError, struct.error, TypeError):
            return ()
