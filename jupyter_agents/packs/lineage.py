"""Which history may write over a pack: the one that wrote it, or one that was unpacked from it."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from ..core import state, stored
from ..core.errors import Newer
from .format import Head

FORMAT = 1
_FILE = "unpacked.json"


class _Unpacked(msgspec.Struct):
    manifest: str
    format: int = FORMAT


def owner(store: Path, began: float) -> str:
    """A history that has begun afresh in the same store must not replace the old one's backup."""
    return f"{store.name}-{began:.0f}"


def note_unpacked(store: Path, head: Head) -> None:
    stored.write(store / _FILE, msgspec.json.encode(_Unpacked(head.manifest)))


def is_heir(store: Path, head: Head) -> bool:
    """A trial of a backup, unpacked beside the project that still exists, is no heir."""
    first = (each for each in state.stores(store.parent) if head.owner.startswith(f"{each.id}-"))
    # A store that has made way for an unpacked one is labelled with a folder of the state's.
    if any(os.path.isdir(each.root) and each.root.parent != store.parent for each in first):
        return False
    with suppress(OSError, msgspec.DecodeError, Newer):
        return stored.read(store / _FILE, _Unpacked, FORMAT).manifest == head.manifest
    return False
