"""Forgetting: thinning, holding the budget, and purging. Present versions are never pruned."""

import os
import sqlite3
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from ...core import disk
from ...core.errors import Missing
from ...core.hashing import HASH_SIZE
from ..changes import browse
from ..observe import captures, ignore_file, repository
from ..observe.recorder import Recorder
from ..records import Purged
from ..restore import restores
from ..store import salvage
from ..store.blobs import Damaged
from ..store.ledger import STORED, Ledger, Row, under
from ..store.space import TARGET
from ..store.states import State

ALWAYS_KEPT = 20  # newest versions of a path that thinning spares
SPACING = 24  # thinning keeps versions about a 24th of their age apart
RECENT = 20  # turns and restores that count as recent


class _Needs:
    """What holds on to old versions."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        found = ledger.activities("1 ORDER BY id")
        self._edges = sorted({a.start for a in found} | {a.finish or a.start for a in found})
        self._named = sorted(a.start for a in found if a.kind == "checkpoint")
        self._kinds = {a.id: a.kind for a in found}
        self._checkpoints = sorted(a.start for a in found if a.kind in ("found", "turn"))
        undoable = [a for a in found if a.kind in ("turn", "restore")]
        self._recent = min((a.start for a in undoable[-RECENT:]), default=ledger.last)
        latest = {a.kind: a for a in undoable}.values()
        self._vital = sorted(a.start for a in undoable if a.finish is None or a in latest)

    def passing(self, row: Row) -> bool:
        """A step on the way to its author's next version, which no checkpoint or undo needs."""
        if row.unsaved or row.origin or row.path == ignore_file.NAME or _spans(row, self._edges):
            return False
        following = self._ledger.row(row.until)
        if not (row.state.type and following and following.state.stored):
            return False
        return (following.activity, following.certainty) == (row.activity, row.certainty)

    def pinned(self, row: Row) -> bool:
        """Only a purge takes what a named checkpoint has, or what an agent may have deleted."""
        if _spans(row, self._named) or row.path == ignore_file.NAME:
            return True
        ledger = self._ledger
        last = ledger.row(row.until)
        if last is None or row.unsaved or self._kinds.get(last.activity) not in ("turn", "unknown"):
            return False
        # What came and went, such as a job's rotating files, is nobody's only copy.
        older = _spans(row, self._checkpoints)
        if not (older or (row.certainty == "exact" and row.activity != last.activity)):
            return False
        return self._ends_in_deletion(last)

    def _ends_in_deletion(self, first: Row) -> bool:
        """Whether this version's author went on to delete the file, under whatever name."""
        ledger, row = self._ledger, first
        while row.activity == first.activity:
            if row.state.type and not row.note:  # The file may have been emptied first.
                following = ledger.row(row.until)
                if following is None:
                    return False
            elif (following := ledger.first("origin = ?", row.parent)) is None:
                return True
            row = following
        return False

    def rank(self, row: Row) -> int | None:
        """The order in which versions go; None for one that stays whatever happens."""
        if _spans(row, self._vital) or self.pinned(row):
            return None
        if self.passing(row):
            return 0
        if (row.until or 0) > self._recent:
            return 2
        later = self._ledger.first(
            f"path = ? AND id > ? AND {STORED} AND until IS NOT id", row.path, row.id
        )
        return 1 if later else 2


class _Candidate(Struct, order=True, gc=False):
    rank: int
    worth: float
    id: int
    size: int


def _spans(row: Row, moments: list[int]) -> bool:
    """Whether `row` was the present version at one of these moments."""
    index = bisect_left(moments, row.id)
    return index < len(moments) and (row.until is None or moments[index] < row.until)


def tidy(recorder: Recorder) -> None:
    ledger, budget = recorder.ledger, recorder.settings.budget
    needs = _Needs(ledger)
    if _thin(ledger, needs) > ledger.bytes() / 20 or ledger.bytes() > budget:
        _collect(recorder)
    if ledger.bytes() > budget:
        _prune(recorder, needs)
    recorder.space.pinned = 0
    if ledger.bytes() > budget / 3:  # Below that, it cannot decide whether a file has room.
        present = {
            key for (key,) in ledger.db.execute("SELECT hash FROM versions WHERE until IS NULL")
        }
        earlier = ledger.rows(f"until IS NOT NULL AND {STORED} AND type = 'file'")
        costs = {
            r.state.hash: r.cost for r in earlier if r.state.hash not in present and needs.pinned(r)
        }
        recorder.space.pinned = min(sum(costs.values()), ledger.bytes())


def _prune(recorder: Recorder, needs: _Needs) -> None:
    ledger, budget = recorder.ledger, recorder.settings.budget
    now = time.time()

    def worth(row: Row) -> float:
        """Large and long since replaced is worth least. Old data deleted today is not old."""
        replaced = (ledger.row(row.until) or row).time
        return -(row.cost + 4096) * (now - replaced + 1)

    queue = sorted(
        _Candidate(rank, worth(row), row.id, row.cost)
        for row in ledger.rows(f"until IS NOT NULL AND {STORED}")
        if (rank := needs.rank(row)) is not None
    )[::-1]
    # Versions share chunks, so what one frees is known only afterwards.
    eagerness = 1.0
    while queue and (excess := ledger.bytes() - budget * TARGET) > 0:
        rank, wanted = queue[-1].rank, excess * eagerness
        if rank == 2 and ledger.bytes() <= budget:
            break
        while queue and queue[-1].rank == rank and wanted > 0:
            candidate = queue.pop()
            wanted -= candidate.size + 100
            if row := ledger.row(candidate.id):
                _drop(ledger, row, needs.passing(row))
        _collect(recorder)
        freed = excess - (ledger.bytes() - budget * TARGET)
        same_rank = queue and queue[-1].rank == rank
        eagerness = eagerness * 2 if same_rank and freed < excess / 2 else 1.0


def _thin(ledger: Ledger, needs: _Needs) -> int:
    """Space out versions of files that keep changing, but not saves. Returns the size dropped."""
    now, thinned = time.time(), 0
    crowded = ledger.db.execute(
        "SELECT path FROM versions GROUP BY path HAVING count(*) > ?", (ALWAYS_KEPT,)
    )
    for (path,) in crowded.fetchall():
        rows = list(ledger.rows("path = ? ORDER BY id DESC", path))
        kept = rows[ALWAYS_KEPT - 1].time
        for old in rows[ALWAYS_KEPT:]:
            close = abs(kept - old.time) < max(60, (now - old.time) / SPACING)
            row = ledger.row(old.id) if close and old.certainty != "exact" else None
            if row and needs.passing(row):
                _drop(ledger, row, passing=True)
                thinned += row.state.size
            else:
                kept = old.time
    return thinned


def _drop(ledger: Ledger, row: Row, passing: bool) -> None:
    """Any but a passing version leaves its row, so that it never looks as if it had not been."""
    if passing:
        relink = "UPDATE versions SET parent = ? WHERE path = ? AND id > ?3 AND parent = ?3"
        ledger.db.execute(relink, (row.parent, row.path, row.id))
        ledger.db.execute("UPDATE versions SET until = ? WHERE id = ?", (row.until, row.parent))
        ledger.db.execute("DELETE FROM versions WHERE id = ?", (row.id,))
    else:
        ledger.db.execute("UPDATE versions SET gap = 'pruned' WHERE id = ?", (row.id,))


def _wanted(recorder: Recorder) -> Iterator[bytes]:
    ledger = recorder.ledger
    for (key,) in ledger.db.execute(f"SELECT hash FROM versions WHERE {STORED}"):
        yield key
    units = (row.state for row in ledger.rows(f"type = 'repository' AND {STORED}"))
    for state in (*units, *restores.pending_states(ledger)):
        with suppress(Damaged):
            yield from repository.hashes(recorder.blobs, state)


def _collect(recorder: Recorder) -> None:
    """Delete the contents that no version needs, and give the space back."""
    recorder.blobs.sweep(set(_wanted(recorder)))
    recorder.ledger.db.commit()
    recorder.ledger.db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
    recorder.breathe()


def purge(recorder: Recorder, path: str, keep_current: bool) -> Purged:
    ledger = recorder.ledger
    with recorder.space.using_reserve():
        recorder.look([path])
    where, args = under(path)
    paths = {row.path for row in ledger.rows(where, *args)}
    if not paths:
        raise Missing(f"History has no record of {path!r}.")
    rows = {
        row.id: row
        for inner in paths
        for name, upto in browse.lineage(ledger, inner).items()
        for row in ledger.rows("path = ? AND id <= ? AND hash IS NOT NULL", name, upto)
        if (row.state.stored or row.state.gap == "pruned") and (row.until or not keep_current)
    }
    for row in rows.values():
        _erase(recorder, row)
    ledger.db.executemany("DELETE FROM steps WHERE path = ?", ((inner,) for inner in paths))
    erased = {row.state.hash for row in rows.values() if row.state.size}
    copies = {row.path for row in ledger.rows(STORED) if row.state.hash in erased}
    _collect(recorder)
    salvage.forget(ledger.file.parent)  # A damaged store that was set aside has them too.
    tidy(recorder)
    # Deleted rows are overwritten, but moving rows between pages can leave copies behind.
    with suppress(sqlite3.OperationalError):  # There may be no room for the second copy.
        ledger.db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    return Purged(len(rows), sorted(copies), sorted({row.path for row in rows.values()} - paths))


def _erase(recorder: Recorder, row: Row) -> None:
    """Even the hash goes, since it could confirm a guess."""
    key, signature = os.urandom(HASH_SIZE), disk.UNSURE
    if row.until is None:  # It stays unrecorded until it next changes.
        with suppress(OSError):
            status = os.lstat(disk.locate(recorder.root, row.path))
            key, signature = captures.identity(status), disk.signature(status)
        state = State(row.state.type, row.state.mode, row.state.size, key, "purged")
        recorder.tree.set(row.path, state, signature)
        recorder.space.count(row.state, row.cost, -1)
        recorder.space.count(state, 0, +1)
    recorder.ledger.db.execute(
        "UPDATE versions SET gap = 'purged', hash = ?, signature = ? WHERE id = ?",
        (key, signature, row.id),
    )
