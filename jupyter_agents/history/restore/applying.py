"""Merges what was changed in a private copy into the project, as one restore."""

import os
import time
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ...core import disk, names, sharing
from ...core.records import new_id
from ..changes.merge import Clash, Lacking, Merger
from ..observe import captures
from ..observe.recorder import Recorder
from ..records import Outcome
from ..store.blobs import Damaged
from ..store.rows import NEWEST
from ..store.shelf import Shelved
from ..store.states import State
from . import restores, shelving, undo
from .copies import Copy, Difference, States
from .plan import Facts, Plan

UNCOVERED = "History does not cover it, so applying it could not be undone."
_NO_BASE = "It has been changed in the project too, and history no longer has what both began from."
_MOST_EDITS = 10_000


class Offer(Struct, frozen=True):
    """What a copy has for the project."""

    copy: Copy
    shares: bool
    differences: dict[str, Difference]
    label: str
    instead_of: Sequence[str] = ()  # the project's turns, which are undone first
    taken: Container[str] = ()  # paths that it has been given, and needs only if it has lost them


def apply(
    recorder: Recorder, offer: Offer, overwrite: list[str], order: restores.Order
) -> tuple[Outcome, States]:
    """Also returns the copy's states that the project now has. `overwrite` settles conflicts."""
    given: States = {}
    shelved: list[bytes | None] = []
    store, differences = recorder.store, offer.differences
    with restores.planning(recorder, order) as plan:
        if offer.instead_of:
            undo.plan_undo(recorder, plan, offer.instead_of)
        stuck = {entry.path for entry in plan.conflicts}  # These still hold those turns' changes.
        for place in sorted({found.uncovered for found in differences.values() if found.uncovered}):
            plan.skip(place, UNCOVERED)
        for path, found in differences.items():
            if found.uncovered:
                continue
            if _is_excluded(plan, path, found.now):
                plan.skip(path, UNCOVERED)
                continue
            replaced = names.among(path, set(overwrite))
            taken = path in offer.taken and not replaced
            has = taken and _still_has(plan, path, found, stuck=path in stuck)
            if path in stuck:
                if not (replaced or has):
                    continue
                plan.conflicts = [entry for entry in plan.conflicts if entry.path != path]
            if has:
                plan.want(path, plan.current(path), plan.withdraw(path), False, Facts())
                continue
            # After a conflict the file stays as it is, and not with neither side's changes.
            current, undoes = plan.planned(path), plan.withdraw(path)
            try:
                target = now = _bring(plan, offer, path, found.now, order.preview)
                shelved += [now.hash] if now.lacking else []
                plan.brought[path] = now
                merger = Merger(store.blobs, path)
                if not replaced:
                    target = merger.revert(current, found.base, now)
                plan.want(path, target, undoes, merger.keep(target), Facts(unstored="keep"))
                comparable = now.type == "file" and not (now.lacking or found.now.lacking)
                given[path] = now if comparable else found.now
            except Clash as clash:
                plan.conflict(path, str(clash))
            except Damaged:
                plan.conflict(path, _NO_BASE)
            except Lacking:
                plan.conflict(path, "It has been changed since, and is too large to merge.")
            except OSError as error:
                plan.fail(path, f"It cannot be taken from the copy: {error.strerror or error}.")
        outcome = restores.carry_out(recorder, plan, order, "restore", offer.label)
        store.shelf.drop(filter(None, map(store.shelf.get, shelved)))  # those that were not used
    left = {entry.path for entry in (*outcome.conflicts, *outcome.failed, *outcome.skipped)}
    return outcome, {path: state for path, state in given.items() if path not in left}


def _still_has(plan: Plan, path: str, found: Difference, stuck: bool) -> bool:
    """Whether the project's file is what it took from the copy, but for edits made since.

    A file whose turns are being undone counts only if it was taken whole, which left none of them.
    """
    store, current = plan.index.store, plan.current(path)
    if current.type != "file" or current.content == found.base.content:
        return False
    versions = store.past.up_to(path, NEWEST, _MOST_EDITS)
    put = next((row.state for row in versions if store.author(row).restore), None)
    if put is None or put.content == found.now.content:
        return put is not None
    if stuck or not plan.planned(path).same(current):
        return False
    with suppress(Clash, Damaged, Lacking):
        return Merger(store.blobs, path).revert(put, found.base, found.now).same(put)
    return False


def _is_excluded(plan: Plan, path: str, now: State) -> bool:
    return any(
        plan.index.rules.excludes(
            place, names.split(place)[1], place != path or now.type == "folder"
        )
        for place in (path, *names.ancestors(path))
    )


def _bring(plan: Plan, offer: Offer, path: str, now: State, preview: bool) -> State:
    """Get the contents into the project's history. They are read again, as a job may be writing."""
    index = plan.index
    if now.type == "link":
        target = offer.copy.link(path)
        return State("link", 0, len(target), index.store.blobs.put(target))
    if now.type != "file":
        return now
    with offer.copy.open(path, offer.shares) as file:
        fd, status = file.fileno(), os.fstat(file.fileno())
        if status.st_size > index.settings.max_file_size:
            return _shelve(plan, path, fd, status, preview)
        key = index.store.blobs.put_stream(disk.blocks(fd, status.st_size))
        return State("file", now.mode, os.lseek(fd, 0, os.SEEK_CUR), key)


def _shelve(plan: Plan, path: str, fd: int, status: os.stat_result, preview: bool) -> State:
    """A file that is too large for the database goes by way of the shelf on its own disk."""
    shelf = plan.index.store.shelf
    folder = shelving.nearest_existing(os.path.dirname(disk.locate(plan.index.root, path)))
    file = f"{shelf.files.beside(f'{folder}/')}/{int(time.time())}-{new_id()}"
    try:
        if preview:  # A plan asks only whether the file is there.
            Path(file).touch()
        else:
            sharing.copy_file(fd, status, file)
    except OSError:
        shelf.files.remove(file)
        raise
    key = captures.identity(os.lstat(file))
    shelf.add(Shelved(key, path, status.st_size, status.st_mtime_ns, file))
    return State("file", status.st_mode & 0o7777, status.st_size, key, "large")
