"""The settings that a store was last served with, for when it is opened with no server."""

import contextlib
from pathlib import Path

import msgspec

from ..core import stored
from ..core.errors import Newer
from .settings import Settings

FORMAT = 1
_FILE = "settings.json"


def remember(store: Path, settings: Settings) -> None:
    fields = msgspec.structs.asdict(settings) | {"state_dir": None, "format": FORMAT}
    with contextlib.suppress(OSError, Newer):  # Then the last ones stand.
        recall(store)
        stored.write(store / _FILE, msgspec.json.encode(fields))


def was_served(store: Path) -> bool:
    return (store / _FILE).exists()


def recall(store: Path) -> Settings:
    settings = Settings()
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        settings = stored.read(store / _FILE, Settings, FORMAT)
    return msgspec.structs.replace(settings, state_dir=store.parent.resolve())
