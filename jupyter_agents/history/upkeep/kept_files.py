"""Holds the files that are kept whole to their allowance and age, and lets go of them."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from ...core import disk
from ...core.records import iso
from ...core.shelves import is_short
from ..observe import captures
from ..observe.index import Index
from ..records import Kept, KeptFile
from ..store.shelf import Shelved

DAY = 86400.0
LARGEST = 20


def summary(index: Index) -> Kept:
    entries, settings = index.store.shelf.taking_room(), index.settings
    sizes, times = Counter[str](), {entry.path: entry.time for entry in entries}
    for entry in entries:
        sizes[entry.path] += _size(entry)
    largest = [KeptFile(path, size, iso(times[path])) for path, size in sizes.most_common(LARGEST)]
    return Kept(sizes.total(), len(entries), settings.kept_size, settings.kept_days, largest)


def let_go(index: Index, paths: Sequence[str] | None) -> Kept:
    shelf = index.store.shelf
    for path in [""] if paths is None else paths:
        shelf.drop(shelf.under(path))
    index.store.commit()
    return summary(index)


def make_room(index: Index) -> None:
    """What an agent made itself goes as soon as room is short, so that its job can go on."""
    shelf, allowance = index.store.shelf, index.settings.kept_size
    own = shelf.own()
    excess = sum(entry.size for entry in own) - allowance / 2
    for entry in own:
        if excess > 0 or is_short(entry.file or "", 2 * entry.size):
            excess -= entry.size
            shelf.files.remove(entry.file or "")  # first, as the disk may have no room for a commit
            shelf.drop([entry])


def expire(index: Index) -> None:
    """The allowance never takes what was destroyed within the last day: it had its room before."""
    shelf, now = index.store.shelf, time.time()
    shelf.drop(shelf.older_than(now - index.settings.kept_days * DAY))
    entries = sorted(shelf.taking_room(), key=lambda entry: entry.why != "own")
    excess = sum(map(_size, entries)) - index.settings.kept_size
    for entry in entries:
        if excess > 0 and (entry.why == "own" or entry.time < now - DAY):
            excess -= _size(entry)
            shelf.drop([entry])
    index.store.commit()
    known = shelf.locations()
    for folder in {shelf.files.home, *map(os.path.dirname, known)}:
        with suppress(OSError):
            for name in os.listdir(folder):  # A guard that was killed may have left one.
                made = name.partition("-")[0]
                if made.isdecimal() and int(made) < now - DAY and f"{folder}/{name}" not in known:
                    shelf.files.remove(f"{folder}/{name}")


def clone_large(index: Index) -> None:
    """Before a turn with no guard. Only a file system that shares blocks can do it for free."""
    shelf, refusing = index.store.shelf, set[int]()
    for row in list(index.store.coverage.too_big()):
        if not (row.state.type == "file" and row.state.hash and row.stamp):
            continue
        entry, device = shelf.get(row.state.hash), None
        with suppress(OSError):
            if entry is None:
                location = disk.locate(index.root, row.path)
                if (device := os.lstat(location).st_dev) in refusing:
                    continue
                refusing.add(device)
                file = shelf.files.clone(location)
                refusing.discard(device)
                if captures.identity(os.lstat(location)) != row.state.hash:
                    shelf.files.remove(file)
                    continue
                entry = Shelved(row.state.hash, row.path, row.state.size, row.stamp.mtime, file)
                entry.why = "clone"
            shelf.add(entry)


def _size(entry: Shelved) -> int:
    if entry.base and entry.file:  # only the end of a file
        with suppress(OSError):
            return os.lstat(entry.file).st_size
    return entry.size
