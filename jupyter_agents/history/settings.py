"""What a site can set, with its defaults."""

from pathlib import Path

from msgspec import Struct

MIB = 1 << 20


class Settings(Struct, frozen=True):
    max_file_size: int = 256 * MIB
    budget: int = 5120 * MIB
    exclude: list[str] = []  # gitignore-style patterns
    state_dir: Path | None = None  # never recorded, nor anything under it
    keep_free: int | None = None  # bytes of disk to leave; by default 5%, at most 5 GiB
