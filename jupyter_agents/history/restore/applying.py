"""Merges what was changed in a private copy into the project, as one restore."""

import os

from msgspec.structs import replace

from ...core import disk, names
from ...core.records import Person
from ..changes.merge import Clash, Lacking, Merger
from ..observe.recorder import Recorder
from ..records import Outcome
from ..store.blobs import Damaged
from ..store.states import State
from . import restores
from .copies import Copy, Difference, States
from .plan import Plan

UNCOVERED = "History does not cover it, so applying it could not be undone."
_NO_BASE = "It has been changed in the project too, and history no longer has what both began from."


def apply(
    recorder: Recorder,
    copy: Copy,
    differences: dict[str, Difference],
    person: Person,
    label: str,
    overwrite: list[str],
) -> tuple[Outcome, States]:
    """Also returns the copy's states that the project now has. `overwrite` settles conflicts."""
    given: States = {}
    with restores.planning(recorder) as plan:
        for place in sorted({found.uncovered for found in differences.values() if found.uncovered}):
            plan.skip(names.join(copy.of, place), UNCOVERED)
        for inner, found in differences.items():
            if found.uncovered:
                continue
            path = names.join(copy.of, inner)
            try:
                now = _store(plan, copy, inner, found.now)
                merger, target = Merger(recorder.store.blobs, path), now
                if not names.among(path, set(overwrite)):
                    target = merger.revert(plan.current(path), found.base, now)
                plan.want(path, target, merged=merger.keep(target))
                given[inner] = now
            except Clash as clash:
                plan.conflict(path, str(clash))
            except Damaged:
                plan.conflict(path, _NO_BASE)
            except Lacking as reason:
                plan.skip(path, str(reason))
            except OSError as error:
                plan.fail(path, f"It cannot be read in the copy: {error.strerror or error}.")
        outcome = restores.carry_out(recorder, plan, restores.Order(person), "restore", label)
    left = {entry.path for entry in (*outcome.conflicts, *outcome.failed)}
    left |= {entry.path for entry in outcome.skipped}
    return outcome, {p: state for p, state in given.items() if names.join(copy.of, p) not in left}


def _store(plan: Plan, copy: Copy, inner: str, now: State) -> State:
    """The file's contents are read again, because the agent may still be writing."""
    index, path = plan.index, names.join(copy.of, inner)
    for place in (path, *names.ancestors(path)):
        is_folder = place != path or now.type == "folder"
        if place and index.rules.excludes(place, names.split(place)[1], is_folder):
            raise Lacking(UNCOVERED)
    if now.type == "link":
        target = copy.link(inner)
        return replace(now, size=len(target), hash=index.store.blobs.put(target))
    if now.type != "file":
        return now
    if now.size > index.settings.max_file_size:
        raise Lacking(f"It is too large to record (history_max_file_size). It is in {copy.files}.")
    with copy.open(inner) as file:
        key = index.store.blobs.put_stream(disk.blocks(file.fileno(), now.size))
        return replace(now, size=os.lseek(file.fileno(), 0, os.SEEK_CUR), hash=key)
