"""The settings that a store was last served with, for when it is opened with no server."""

import contextlib
from pathlib import Path

import msgspec

from .settings import Settings


def remember(store: Path, settings: Settings) -> None:
    draft = store / "settings.json.new"
    with contextlib.suppress(OSError):  # On a full disk, the last ones stand.
        draft.write_bytes(msgspec.json.encode(msgspec.structs.replace(settings, state_dir=None)))
        draft.replace(store / "settings.json")


def recall(store: Path) -> Settings:
    settings = Settings()
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        settings = msgspec.json.decode((store / "settings.json").read_bytes(), type=Settings)
    return msgspec.structs.replace(settings, state_dir=store.parent.resolve())
