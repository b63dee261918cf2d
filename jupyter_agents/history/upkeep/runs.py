"""Keeps the record of runs within its share of the budget, and within a purge's reach."""

import re
from collections.abc import Iterable, Sequence

from ...core import names
from ..observe.recorder import Recorder
from ..records import Run
from ..store import Store

SHARE = 0.05  # of the budget


def add(recorder: Recorder, runs: Sequence[Run]) -> None:
    store = recorder.store
    with store.synced_later():  # Nobody's work is lost with the record of a run.
        for run in runs:
            store.runs.put(run)
        if store.runs.added > recorder.index.settings.budget * SHARE / 10:
            trim(recorder)


def trim(recorder: Recorder) -> int:
    return recorder.store.runs.trim(int(recorder.index.settings.budget * SHARE))


def purge(store: Store, path: str, files: Iterable[str]) -> int:
    """Erase the runs of the notebooks at `path` or among `files`, and those that name one of the
    files, since code that wrote a file may hold its contents. Returns how many there were."""
    gone = {path, *files}
    found = {
        run.id: run
        for name in {path, *(file for file in gone if not names.among(file, {path}))}
        for run in store.runs.with_text(name)
        if names.among(run.notebook, gone)
    }
    last_parts = {names.split(file)[1] for file in gone}
    # For a large folder, one pass over all runs is quicker than one for each file.
    for text in last_parts if len(last_parts) < 20 else [""]:
        for run in store.runs.with_text(text):
            if not last_parts.isdisjoint(re.findall(r"""[^\s"'/<>()]+""", run.code)) or not (
                last_parts.isdisjoint(re.split(r"""["'/]""", run.code)[1:-1])
            ):
                found[run.id] = run
    store.runs.remove(found.values())
    return len(found)
