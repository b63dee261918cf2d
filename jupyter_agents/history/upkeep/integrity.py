"""Reads back everything in the store, and mends what the project's own files can."""

from functools import cache

from ..observe import repository
from ..observe.recorder import Recorder
from ..records import Damage, Integrity
from ..store.blobs import Damaged
from ..store.states import State


def check(recorder: Recorder) -> Integrity:
    store, blobs = recorder.store, recorder.store.blobs
    store.upkeep.require_sound_file()
    broken = store.upkeep.count_broken_links()
    problems = [f"{broken} versions do not follow their parents."] if broken else []
    readable = cache(blobs.intact)

    def intact(state: State) -> bool:
        try:
            return all(map(readable, repository.hashes(blobs, state)))
        except Damaged:
            return False

    count, suspects = 0, []
    for row in store.upkeep.with_hashes():
        count += bool(row.state.stored)
        if not intact(row.state):
            suspects.append(row)
        recorder.let_readers_in()
    for row in suspects:
        if row.until is None:
            recorder.index.capture(row.path, row.state, repair=True)
    readable.cache_clear()
    damaged = [Damage(r.path, str(r.id), str(Damaged())) for r in suspects if not intact(r.state)]
    repaired = len(suspects) - len(damaged)
    return Integrity(not (damaged or problems), count, damaged, repaired, problems)
