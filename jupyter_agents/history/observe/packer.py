"""The program behind `subprocesses.packing`, which reads, hashes and compresses small files."""

import marshal
import pickle
import sys
from collections.abc import Iterable

from ...core import disk
from ...core.hashing import digest
from ..store.blobs import MAX_CHUNK, compressor
from . import captures, databases
from .subprocesses import Packed

BATCH = 64


class Packer:
    def __init__(self) -> None:
        self._compress, self._packed = compressor(), b""

    def pack(self, location: str) -> Packed | None:
        found = captures.capture_file(
            location, self, lambda size, _: "large" if size > MAX_CHUNK else None
        )
        return (found, self._packed) if found and found.state.stored and self._packed else None

    def put(self, data: bytes, repair: bool = False) -> bytes:
        self._packed = b"" if data.startswith(databases.MAGIC) else self._compress(data)
        return digest(data)

    def put_stream(self, blocks: Iterable[bytes], repair: bool = False) -> bytes:
        raise AssertionError("A large file is not admitted.")


if __name__ == "__main__":
    packer, (root, paths) = Packer(), marshal.loads(sys.stdin.buffer.read())
    for start in range(0, len(paths), BATCH):
        packed = [packer.pack(disk.locate(root, path)) for path in paths[start : start + BATCH]]
        pickle.dump(packed, sys.stdout.buffer)
        sys.stdout.buffer.flush()
