"""What a site can set, with its defaults. A store remembers them, for use with no server."""

import contextlib
from pathlib import Path

import msgspec
from msgspec import Struct

from ..core import stored
from ..core.errors import Newer

MIB = 1 << 20
FORMAT = 1
ID_SPAN = 10**9  # ids that each history has to itself: the project's, and each private copy's
_FILE = "settings.json"


class Settings(Struct, frozen=True):
    max_file_size: int = 256 * MIB
    budget: int = 5120 * MIB
    exclude: list[str] = []  # gitignore-style patterns
    state_dir: Path | None = None  # never recorded, nor anything under it
    keep_free: int | None = None  # bytes of disk to leave; by default 5%, at most 5 GiB
    kept_size: int = 100 * 1024 * MIB  # the allowance of files that are kept whole
    kept_days: float = 14
    number: int = 0  # of a private copy


def of_copy(project: Settings, number: int) -> Settings:
    """The project's history has the data already, so a copy's stores little of it."""
    return msgspec.structs.replace(
        project,
        max_file_size=min(project.max_file_size, 32 * MIB),
        budget=min(project.budget, 1024 * MIB),
        state_dir=None,
        number=number,
    )


def number_of(id: str) -> int:
    """Of the private copy whose history has this version, restore or checkpoint. Otherwise 0."""
    return int(id) // ID_SPAN if id.isascii() and id.isdigit() and len(id) < 19 else 0


def remember_settings(store: Path, settings: Settings) -> None:
    fields = msgspec.structs.asdict(settings) | {"state_dir": None, "format": FORMAT}
    del fields["number"]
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
