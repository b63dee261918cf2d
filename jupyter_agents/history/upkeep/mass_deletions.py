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
from ..store.deletions import Summary

MASS = 50  # files
LULL = 10.0  # seconds without a deletion that end a mass deletion


def standing(store: Store) -> list[MassDeletion]:
    summaries = [
        (first, store.deletions.summary(first, last, first))
        for first, last in store.deletions.undismissed()
    ]
    return [found for first, some in summaries if some and (found := _describe(store, first, some))]


class Alarm:
    def __init__(self) -> None:
        self._first = 0  # the version with which the latest series of deletions began
        self._began = self._latest = 0.0
        self._summary: Summary | None = None  # of the series, so that only its growth is counted
        self._counted = 0  # the last version in that summary
        self._shown: dict[str, MassDeletion] | None = None

    def news(self, index: Index, since: int) -> list[MassDeletion]:
        """The mass deletions that began, grew, shrank or ended with the versions after `since`."""
        store = index.store
        if self._shown is None:
            self._shown = {deletion.id: deletion for deletion in standing(store)}
        first, last, returned = store.deletions.since(since)
        if returned:
            self._summary = None
        raised = None if first is None else self._extend(index, first, last)
        dismissed = any(store.deletions.is_dismissed(int(id)) for id in self._shown)
        if not (raised or dismissed or (self._shown and returned)):
            return []
        before = self._shown
        if raised and raised.id in before and not (dismissed or returned):
            self._shown = before | {raised.id: raised}
        else:
            self._shown = {found.id: found for found in standing(store)}
        over = [replace(found, count=0) for id, found in before.items() if id not in self._shown]
        for found in over:
            store.deletions.dismiss(found.id)
        store.commit()
        return over + [found for id, found in self._shown.items() if before.get(id) != found]

    def _extend(self, index: Index, first: int, last: int) -> MassDeletion | None:
        """Add these deletions to the series, and return that if it is now a mass deletion."""
        store, now = index.store, time.time()
        dealt_with = store.deletions.is_dismissed(self._first)
        lapsed = now - self._latest > LULL or now - self._began > LONGEST
        if lapsed or dealt_with or store.activities.checkpoint_before(first) >= self._first:
            self._first, self._began, self._summary = first, now, None
        self._latest = now
        start = self._counted + 1 if self._summary else self._first
        self._summary = _sum(self._summary, store.deletions.summary(self._first, last, start))
        self._counted = last
        if not (self._summary and (found := _describe(store, self._first, self._summary))):
            return None
        everything = found.count > 2 and not index.space.files
        if not (found.count >= MASS or found.repositories or everything):
            return None
        store.deletions.add_mass(self._first, last, now)
        return found


def _sum(earlier: Summary | None, later: Summary | None) -> Summary | None:
    if not (earlier and later):
        return earlier or later
    return Summary(
        earlier.files + later.files,
        earlier.repositories + later.repositories,
        min(earlier.first_path, later.first_path),
        max(earlier.last_path, later.last_path),
        later.newest,
    )


def _describe(store: Store, first: int, summary: Summary) -> MassDeletion | None:
    """The files that went, and are still gone."""
    count, repositories, low, high, newest = summary
    if (end := store.versions.get(newest)) is None:
        return None
    folder = os.path.commonpath([names.split(path)[0] for path in (low, high)])
    return MassDeletion(str(first), iso(end.time), count, folder, store.author(end), repositories)
