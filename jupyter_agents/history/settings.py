"""What a site can set, with its defaults. A store remembers them, for use with no server."""

import contextlib
from pathlib import Path

import msgspec
from msgspec import Struct

from ..core import stored
from ..core.errors import Newer

MIB = 1 << 20
FORMAT = 1
_FILE = "settings.json"


class Settings(Struct, frozen=True):
    max_file_size: int = 256 * MIB
    budget: int = 5120 * MIB
    exclude: list[str] = []  # gitignore-style patterns
    state_dir: Path | None = None  # never recorded, nor anything under it
    keep_free: int | None = None  # bytes of disk to leave; by default 5%, at most 5 GiB
    kept_size: int = 100 * 1024 * MIB  # the allowance of files that are kept whole
    kept_days: float = 14


def remember_settings(store: Path, settings: Settings) -> None:
    fields = msgspec.structs.asdict(settings) | {"state_dir": None, "format": FORMAT}
    with contextlib.suppress(OSError, Newer):  # Then the last ones stand.
        last_settings(store)
        stored.write(store / _FILE, msgspec.json.encode(fields))


def was_served(store: Path) -> bool:
    return (store / _FILE).exists()


def last_settings(store: Path) -> Settings:
    settings = Settings()
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        settings = stored.read(store / _FILE, Settings, FORMAT)
    return msgspec.structs.replace(settings, state_dir=store.parent.resolve())
