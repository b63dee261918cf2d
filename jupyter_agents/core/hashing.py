"""The hash that names contents. Stored ids depend on it, so it never changes."""

from blake3 import blake3

HASH_SIZE = 20


def digest(data: bytes | memoryview) -> bytes:
    return blake3(data).digest(HASH_SIZE)
