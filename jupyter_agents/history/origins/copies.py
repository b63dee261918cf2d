"""Carries authors and runs over from a private copy, whose own history ends with it.

Applying a copy is a person's restore, but that person did not write what it brings.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..observe.recorder import Recorder
from ..records import Run
from ..store import Store
from ..store.brought import Source
from . import blame, makers

_MOST_RUNS = 5000


class Evidence(NamedTuple):
    sources: dict[str, Source]  # by path
    runs: list[Run]


def gather(copy: Store, paths: Sequence[str]) -> Evidence:
    """A file has one author: the last. That is certain only if nobody else changed it there."""
    sources = {}
    for path, row in copy.versions.heads(paths).items():
        if row.state.type == "file" and (made := makers.making(copy, row)).author.kind != "unknown":
            writers = {copy.author(each) for each in blame.lineage(copy, row) if each.activity}
            writers = {each for each in writers if not each.restore} - {made.author}
            author = made.author
            if writers and author.certainty != "ambiguous":
                one_agent = all(each.session and each.session == author.session for each in writers)
                author = replace(author, certainty="inferred" if one_agent else "ambiguous")
            ids = made.seen.id if made.seen else None, [run.id for run in made.possible]
            sources[path] = Source(author, made.time, made.command, made.folder, *ids)
    return Evidence(sources, [replace(run, in_copy=True) for run in copy.runs.newest(_MOST_RUNS)])


def keep(recorder: Recorder, restore: str, evidence: Evidence) -> None:
    store = recorder.store
    for path, row in store.versions.heads(list(evidence.sources)).items():
        if str(row.activity) == restore:
            store.brought.put(row.id, evidence.sources[path])
    for run in evidence.runs:
        store.runs.put(run)
