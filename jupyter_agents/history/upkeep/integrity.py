"""Reads back everything in the store, and mends what the project's own files can."""

import sqlite3
from functools import cache

from ..observe import repository
from ..observe.recorder import Recorder
from ..records import Damage, Integrity
from ..store.blobs import Damaged
from ..store.states import State


def check(recorder: Recorder) -> Integrity:
    ledger, blobs = recorder.ledger, recorder.blobs
    problems = [text for (text,) in ledger.db.execute("PRAGMA integrity_check(20)") if text != "ok"]
    if problems:  # The worker salvages the store at this.
        raise sqlite3.DatabaseError(problems[0])
    broken_links = ledger.value(
        "SELECT count(*) FROM versions v WHERE parent IS NOT NULL AND until IS NOT id"
        " AND (SELECT until FROM versions WHERE id = v.parent) IS NOT v.id"
    )
    if broken_links:
        problems.append(f"{broken_links} versions do not follow their parents.")
    readable = cache(blobs.intact)

    def intact(state: State) -> bool:
        try:
            return all(map(readable, repository.hashes(blobs, state)))
        except Damaged:
            return False

    count, suspects = 0, []
    for row in ledger.rows("hash IS NOT NULL"):
        count += bool(row.state.stored)
        if not intact(row.state):
            suspects.append(row)
        recorder.breathe()
    for row in suspects:
        if row.until is None:
            recorder.capture(row.path, row.state, repair=True)
    readable.cache_clear()
    damaged = [Damage(r.path, str(r.id), str(Damaged())) for r in suspects if not intact(r.state)]
    repaired = len(suspects) - len(damaged)
    return Integrity(not (damaged or problems), count, damaged, repaired, problems)
