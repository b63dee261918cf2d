"""Adjusts a plan for what ties files to other things: side files, hard links, open descriptors."""

import os
from contextlib import suppress

from msgspec.structs import replace

from ...core import disk, names
from ..observe import captures, databases
from ..observe.index import Index
from ..store.blobs import Damaged
from ..store.rows import state_of
from ..store.states import ABSENT
from ..store.steps import Step
from . import open_files

_SIDES = (*databases.SIDES, ".wal")  # DuckDB's too


def clear_side_files(index: Index, steps: dict[str, Step]) -> None:
    """A log that has outlived its database would be applied to the one that comes back."""
    for step in list(steps.values()):
        if not index.tree.folders.get(names.split(step.path)[0]):
            continue
        sides = (step.path + ending for ending in databases.SIDES)
        left = [path for path in sides if path not in steps and index.tree.has(path)]
        if left and not step.line and step.target.type == "file" and step.target.stored:
            with suppress(Damaged, StopIteration):
                if next(index.store.blobs.pieces(step.target.stored)).startswith(databases.MAGIC):
                    for path in left:
                        steps[path] = Step(path, state_of(index.store.versions.head(path)), ABSENT)


def keep_hard_links(index: Index, steps: dict[str, Step], left_alone: set[str]) -> None:
    """Names that were one file are one file again, the names that we cannot see included."""
    store, done = index.store, set[tuple[int, bytes | None]]()
    for step in list(steps.values()):
        stamp, target = step.stamp, step.target
        if not (stamp and stamp.linked) or step.from_shelf or (stamp.inode, target.hash) in done:
            continue
        done.add((stamp.inode, target.hash))
        others = store.versions.hard_links(stamp.inode)
        statuses = {}
        for path in others:
            with suppress(OSError):
                statuses[path] = os.lstat(disk.locate(index.root, path))
        sharing = {
            path for path, status in statuses.items() if captures.stamp(status).inode == stamp.inode
        }
        changed = sorted(p for p in sharing & steps.keys() if steps[p].target.same(target))
        if changed:  # The file was changed in place, under all its names.
            for path in sharing - steps.keys() - left_alone:
                steps[path] = replace(steps[changed[0]], path=path, undoes=[])
            if statuses[changed[0]].st_nlink > len(sharing):
                for path in sharing & steps.keys():
                    steps[path].in_place = steps[path].target.same(target)
            continue
        for path in sorted(statuses.keys() - steps.keys()):
            unchanged = path in sharing or statuses[path].st_mtime_ns == stamp.mtime
            if unchanged and state_of(store.versions.head(path)).same(target):
                step.twin = path


def in_use(index: Index, steps: dict[str, Step]) -> dict[str, str]:
    """The steps that a running program would not see, or would undo, with why."""
    rewriting = {
        disk.locate(index.root, path): step
        for path, step in steps.items()
        if "file" in (step.current.type, step.target.type)
        and step.current.content != step.target.content
        and not step.source
    }
    for step in steps.values():  # A file that is only moved stays the same file.
        if step.source:
            rewriting.pop(disk.locate(index.root, step.source), None)
    units: dict[str, list[Step]] = {}
    for location, step in rewriting.items():
        units.setdefault(_without_side_ending(location), []).append(step)
    found: dict[str, str] = {}
    for location, holders in (
        open_files.holders(units.keys() | rewriting.keys()).items() if units else ()
    ):
        unit = units.get(_without_side_ending(location), [])
        replaced = any(step.target.type for step in unit)
        for holder in holders:
            if holder.writes or (replaced and not holder.deleted):
                reason = f"{holder.name} has it open. Close it there, and then try again."
                found |= {step.path: reason for step in unit}
                break
    return found


def _without_side_ending(location: str) -> str:
    if not location.endswith(_SIDES):
        return location
    return location.removesuffix(next(filter(location.endswith, _SIDES)))
