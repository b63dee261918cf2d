"""Forgetting: thinning, holding the budget, and purging. Present versions are never pruned."""

import time
from bisect import bisect_left
from contextlib import suppress

from msgspec import Struct

from ...core.errors import Missing
from ..observe import ignore_file, repository
from ..observe.recorder import Recorder
from ..records import Purged
from ..store import Store, salvage
from ..store.blobs import Damaged
from ..store.rows import Row
from ..store.space import TARGET
from ..store.states import TOO_BIG
from . import kept_files, runs

ALWAYS_KEPT = 20  # newest versions of a path that thinning spares
SPACING = 24  # thinning keeps versions about a 24th of their age apart
RECENT = 20  # turns and restores that count as recent


class _Needs:
    """Which old versions are still needed, by checkpoints and by undo."""

    def __init__(self, store: Store) -> None:
        self._store = store
        found = store.activities.oldest_first()
        self._edges = sorted({a.start for a in found} | {a.finish or a.start for a in found})
        self._named = sorted(a.start for a in found if a.kind == "checkpoint")
        self._kinds = {a.id: a.kind for a in found}
        self._checkpoints = sorted(a.start for a in found if a.kind in ("found", "turn"))
        undoable = [a for a in found if a.kind in ("turn", "restore")]
        self._recent = min((a.start for a in undoable[-RECENT:]), default=store.last)
        latest = {a.kind: a for a in undoable}.values()
        self._needed_to_undo = sorted(a.start for a in undoable if a.finish is None or a in latest)
        self._scans = sorted((a.whole_at, a.start) for a in found if a.whole_at > a.start)

    def _spans(self, row: Row, moments: list[int]) -> bool:
        """Whether `row` was the present version at one of these moments.

        What a checkpoint's scan found after the turn had begun was there at the turn's start.
        """
        since, scan = row.id, bisect_left(self._scans, (row.id,))
        if scan < len(self._scans) and not row.witnessed:
            since = min(since, self._scans[scan][1])
        index = bisect_left(moments, since)
        return index < len(moments) and (row.until is None or moments[index] < row.until)

    def intermediate(self, row: Row) -> bool:
        """A step on the way to its author's next version, which no checkpoint or undo needs."""
        special = row.unsaved or row.origin or row.path == ignore_file.NAME
        if special or self._spans(row, self._edges):
            return False
        following = self._store.versions.get(row.until)
        if not (row.state.type and following and following.state.stored):
            return False
        return (following.activity, following.certainty) == (row.activity, row.certainty)

    def pinned(self, row: Row) -> bool:
        """Only a purge takes what a named checkpoint has, or what an agent may have deleted."""
        if self._spans(row, self._named) or row.path == ignore_file.NAME:
            return True
        store = self._store
        last = store.versions.get(row.until)
        if last is None or row.unsaved or self._kinds.get(last.activity) not in ("turn", "unknown"):
            return False
        # What came and went, such as a job's rotating files, is nobody's only copy.
        older = self._spans(row, self._checkpoints)
        if not (older or (row.certainty == "exact" and row.activity != last.activity)):
            return False
        return self._ends_in_deletion(last)

    def _ends_in_deletion(self, first: Row) -> bool:
        """Whether this version's author went on to delete the file, under whatever name."""
        store, row = self._store, first
        while row.activity == first.activity:
            if row.state.type and not row.note:  # The file may have been emptied first.
                following = store.versions.get(row.until)
                if following is None:
                    return False
            elif (following := store.versions.moved(row.parent)) is None:
                return True
            row = following
        return False

    def rank(self, row: Row) -> int | None:
        """The order in which versions go; None for one that stays whatever happens."""
        if self._spans(row, self._needed_to_undo) or self.pinned(row):
            return None
        if self.intermediate(row):
            return 0
        if (row.until or 0) > self._recent:
            return 2
        return 1 if self._store.past.any_stored_after(row) else 2


class _Candidate(Struct, order=True, gc=False):
    rank: int
    worth: float
    id: int
    size: int


def tidy(recorder: Recorder) -> None:
    store, budget = recorder.store, recorder.index.settings.budget
    kept_files.expire(recorder.index)
    needs = _Needs(store)
    trimmed = runs.trim(recorder)
    if _thin(store, needs) > store.bytes() / 20 or trimmed or store.bytes() > budget:
        _collect(recorder)
    if store.bytes() > budget:
        _prune(recorder, needs)
    recorder.space.pinned = 0
    if store.bytes() > budget / 3:  # Below that, `pinned` keeps no file out.
        present = store.upkeep.present_hashes()
        files = (row for row in store.upkeep.stored_earlier() if row.state.type == "file")
        costs = {
            r.state.hash: r.cost for r in files if r.state.hash not in present and needs.pinned(r)
        }
        recorder.space.pinned = min(sum(costs.values()), store.bytes())


def _prune(recorder: Recorder, needs: _Needs) -> None:
    store, budget = recorder.store, recorder.index.settings.budget
    now = time.time()

    def worth(row: Row) -> float:
        """Large and long since replaced is worth least. Old data deleted today is not old."""
        replaced = (store.versions.get(row.until) or row).time
        return -(row.cost + 4096) * (now - replaced + 1)

    queue = sorted(
        _Candidate(rank, worth(row), row.id, row.cost)
        for row in store.upkeep.stored_earlier()
        if (rank := needs.rank(row)) is not None
    )[::-1]
    # Versions share chunks, so what one frees is known only afterwards.
    eagerness = 1.0
    while queue and (excess := store.bytes() - budget * TARGET) > 0:
        rank, wanted = queue[-1].rank, excess * eagerness
        if rank == 2 and store.bytes() <= budget:
            break
        while queue and queue[-1].rank == rank and wanted > 0:
            candidate = queue.pop()
            wanted -= candidate.size + 100
            if (row := store.versions.get(candidate.id)) and needs.intermediate(row):
                store.upkeep.remove(row)
            elif row:  # The row stays, so that the version never looks as if it had not been.
                store.upkeep.mark_pruned(row.id)
        _collect(recorder)
        freed = excess - (store.bytes() - budget * TARGET)
        same_rank = queue and queue[-1].rank == rank
        eagerness = eagerness * 2 if same_rank and freed < excess / 2 else 1.0


def _thin(store: Store, needs: _Needs) -> int:
    """Space out versions of files that keep changing, but not saves. Returns the size dropped."""
    now, thinned = time.time(), 0
    for path in store.upkeep.paths_with_more_than(ALWAYS_KEPT):
        rows = store.past.newest_first(path)
        kept = rows[ALWAYS_KEPT - 1].time
        for old in rows[ALWAYS_KEPT:]:
            close = abs(kept - old.time) < max(60, (now - old.time) / SPACING)
            is_save = old.certainty == "exact" and not old.command
            row = store.versions.get(old.id) if close and not is_save else None
            if row and needs.intermediate(row):
                store.upkeep.remove(row)
                thinned += row.state.size
            else:
                kept = old.time
    return thinned


def _collect(recorder: Recorder) -> None:
    """Delete the contents that no version or unfinished restore needs, and give the space back."""
    store = recorder.store
    wanted = store.upkeep.stored_hashes() | set(store.uncovered.link_hashes())
    states = [row.state for row in store.upkeep.stored_repositories()]
    for state in states + [step.target for step in store.steps.of_every_restore()]:
        with suppress(Damaged):
            wanted.update(repository.hashes(store.blobs, state))
    store.blobs.sweep(wanted)
    store.commit()
    store.upkeep.give_space_back()
    recorder.let_readers_in()


def purge(recorder: Recorder, path: str, keep_current: bool) -> Purged:
    store = recorder.store
    with recorder.space.using_reserve():
        recorder.look([path])
    paths = store.upkeep.paths_under(path)
    whole = store.shelf.under(path)
    store.shelf.drop(whole)
    ran = runs.purge(store, path, {name for inner in paths for name in store.past.names(inner)})
    if not (paths or whole or ran):
        raise Missing(f"History has no record of {path!r}.")
    rows = {
        row.id: row
        for inner in paths
        for name, upto in store.past.names(inner).items()
        for row in store.past.with_hashes(name, upto)
        if (row.state.stored or row.state.gap == "pruned") and (row.until or not keep_current)
    }
    for row in rows.values():
        recorder.index.erase(row)
    for inner in paths:  # A backup holds a deleted large file for as long as its version is known.
        for name, upto in store.past.names(inner).items():
            for row in list(store.past.with_hashes(name, upto)):
                if row.until and row.state.gap in TOO_BIG:
                    recorder.index.erase(row)
    store.steps.remove_paths(paths)
    erased = {row.state.hash for row in rows.values() if row.state.size}
    copies = {row.path for row in store.upkeep.stored() if row.state.hash in erased}
    _collect(recorder)
    salvage.forget(store.folder)  # A damaged store that was set aside has them too.
    tidy(recorder)
    store.upkeep.rewrite_file()
    store.shelf.wait_for_removals()  # Spare links have the contents too.
    earlier_names = sorted({row.path for row in rows.values()} - paths)
    return Purged(len(rows) + len(whole), sorted(copies), earlier_names, ran)
