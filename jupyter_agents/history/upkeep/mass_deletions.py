"""The alarm when a great many files go at once."""

import os
import time

from msgspec.structs import replace

from ...core import names
from ...core.records import iso
from ..observe.index import Index
from ..records import MassDeletion
from ..restore.deletions import LONGEST
from ..store import Store

MASS = 50  # files
LULL = 10.0  # seconds without a deletion that end a mass deletion


def standing(store: Store) -> list[MassDeletion]:
    return [found for span in store.deletions.undismissed() if (found := _describe(store, *span))]


class Alarm:
    def __init__(self) -> None:
        self._first = 0  # the version with which the latest series of deletions began
        self._began = self._latest = 0.0
        self._shown: dict[str, MassDeletion] | None = None

    def news(self, index: Index, since: int) -> list[MassDeletion]:
        """The mass deletions that began, grew, shrank or ended with the versions after `since`."""
        store = index.store
        if self._shown is None:
            self._shown = {deletion.id: deletion for deletion in standing(store)}
        first, last, returned = store.deletions.since(since)
        raised = first is not None and self._extend(index, first, last)
        dismissed = any(store.deletions.is_dismissed(int(id)) for id in self._shown)
        if not (raised or dismissed or (self._shown and returned)):
            return []
        before, self._shown = self._shown, {found.id: found for found in standing(store)}
        over = [replace(found, count=0) for id, found in before.items() if id not in self._shown]
        for found in over:
            store.deletions.dismiss(found.id)
        store.commit()
        return over + [found for id, found in self._shown.items() if before.get(id) != found]

    def _extend(self, index: Index, first: int, last: int) -> bool:
        """Add these deletions to the series, and say whether that is now a mass deletion."""
        store, now = index.store, time.time()
        dealt_with = store.deletions.is_dismissed(self._first)
        lapsed = now - self._latest > LULL or now - self._began > LONGEST
        if lapsed or dealt_with or store.activities.checkpoint_before(first) >= self._first:
            self._first, self._began = first, now
        self._latest = now
        found = _describe(store, self._first, last)
        if found is None:
            return False
        everything = found.count > 2 and not index.space.files
        if not (found.count >= MASS or found.repositories or everything):
            return False
        store.deletions.add_mass(self._first, last, now)
        return True


def _describe(store: Store, first: int, last: int) -> MassDeletion | None:
    """The files that went, and are still gone."""
    count, repositories, low, high, newest = store.deletions.summary(first, last)
    if (end := store.versions.get(newest)) is None:
        return None
    folder = os.path.commonpath([names.split(path)[0] for path in (low, high)])
    return MassDeletion(str(first), iso(end.time), count, folder, store.author(end), repositories)
