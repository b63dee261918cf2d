"""Restores files that are not in the database. They come from the shelf, and go to it.

A file is known by its inode, size and time. One that comes back from a copy has others, so all
that names it is given the new identity before anything is written.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from ...core import disk
from ..observe import captures
from ..observe.index import Index
from ..store.shelf import Shelved
from ..store.states import Stamp, identity
from ..store.steps import Step

CHANGED = "It changed at that very moment, and was left alone."


class _Gone(Exception):
    pass


def holders(index: Index, steps: Iterable[Step]) -> dict[bytes, str]:
    """The files that these steps take away or replace, by identity: one may only have moved."""
    found = {}
    for step in steps:
        if step.current.type != "file" or step.current.content == step.target.content:
            continue
        if step.current.lacking:
            found[step.current.hash or b""] = step.path
        elif (head := index.store.versions.head(step.path)) and head.identity:
            found[head.identity] = step.path
    return found


def can_make(index: Index, key: bytes | None, leaving: dict[bytes, str]) -> bool:
    entry = index.store.shelf.get(key)
    if key in leaving or entry is None:
        return key in leaving
    if entry.file and not os.path.lexists(entry.file):
        return False
    if entry.base is None or entry.base in leaving:
        return True
    base = index.store.shelf.get(entry.base)
    return bool(base and base.file and not base.base and os.path.lexists(base.file))


def prepare(index: Index, steps: list[Step]) -> dict[str, str]:
    """Keep what the steps destroy, and ready what they bring. Returns why some cannot be done."""
    failures, leaving = dict[str, str](), holders(index, steps)
    resized = [step for step in steps if _resizes(index, step, leaving)]
    others = [step for step in steps if not step.resize]
    wanted = {step.target.hash for step in others if step.from_shelf}
    wanted |= {entry.base for key in wanted if (entry := index.store.shelf.get(key))}
    keys = {path: key for key, path in leaving.items()}
    renamed: dict[bytes | None, tuple[bytes, str]] = {}
    jobs = [
        (step, "keep") for step in others if step.to_shelf or keys.get(step.path, b"") in wanted
    ]
    jobs += [(step, "resize") for step in resized]
    jobs += [(step, "bring") for step in others if step.from_shelf]
    for step, job in jobs:
        try:
            if job == "keep":
                _keep(index, step, keys.get(step.path) or step.current.hash or b"")
            elif job == "resize":
                _ready_resize(index, step)
            elif step.path not in failures:
                key = step.target.hash
                new, step.shelved = renamed[key] = renamed.get(key) or _ready(index, step)
                step.target = replace(step.target, hash=new)
        except OSError as error:
            doing = "brought back" if job == "bring" else "kept for a redo"
            failures.setdefault(step.path, f"It cannot be {doing}: {error.strerror}.")
        except _Gone:
            failures.setdefault(step.path, CHANGED)
    return failures


def release(index: Index, steps: list[Step], done: list[Step]) -> None:
    """What is among people's files again, or still, is no kept copy: they may write to it."""
    shelf = index.store.shelf
    back = {step.target.hash for step in done if step.from_shelf}
    written = {step.path for step in done}
    back |= {
        s.current.hash
        for s in steps
        if s.to_shelf and s.path not in written and index.is_still(s.path, s.current)
    }
    shelf.drop(filter(None, map(shelf.get, back)))


def _resizes(index: Index, step: Step, leaving: dict[bytes, str]) -> bool:
    """An append is undone and redone in the file itself, however large that is."""
    entry = index.store.shelf.get(step.target.hash) if step.from_shelf else None
    if entry and entry.base and entry.base == step.current.hash and entry.key not in leaving:
        step.resize, step.to_shelf = True, False
    return step.resize


def _keep(index: Index, step: Step, key: bytes) -> None:
    files, location = index.store.shelf.files, disk.locate(index.root, step.path)
    status = os.lstat(location)
    if captures.identity(status) != key:
        raise _Gone
    try:
        file = files.link(location, status.st_dev)
    except OSError:
        file = files.copy(location)
    index.store.shelf.add(Shelved(key, step.path, status.st_size, status.st_mtime_ns, file))


def _ready_resize(index: Index, step: Step) -> None:
    shelf, location = index.store.shelf, disk.locate(index.root, step.path)
    entry, status = shelf.get(step.target.hash), os.lstat(location)
    if entry is None or captures.identity(status) != step.current.hash:
        raise _Gone
    now = time.time_ns() // 10**9 * 10**9 + 10**9  # Every file system can hold a whole second.
    new = identity(status.st_ino, entry.size, now)
    tail = None if entry.file else shelf.files.copy(location, start=entry.size)
    shelf.rename_key(entry.key, new)
    left = Shelved(entry.base or b"", step.path, status.st_size, status.st_mtime_ns, tail, new)
    shelf.add(left)
    step.target, step.shelved = replace(step.target, hash=new), entry.file
    step.stamp = Stamp(now, status.st_ino % 2**63, False)


def _ready(index: Index, step: Step) -> tuple[bytes, str]:
    """A whole file on the same mount as the step's path, and its identity."""
    shelf, target = index.store.shelf, step.target
    entry = shelf.get(target.hash)
    if entry is None:
        raise _Gone
    beside = shelf.files.beside(_nearest_existing(disk.locate(index.root, step.path)))
    file = entry.file
    if entry.base or file is None or os.path.dirname(file) != beside:
        file = _assemble(index, entry, beside)
        shelf.drop([entry])
        shelf.add(replace(entry, file=file, base=None))
    if os.lstat(file).st_nlink == 1:
        os.chmod(file, target.mode)
        # Contents that go back get a new time, so that build tools notice.
        os.utime(file, ns=(time.time_ns() if step.current.type else entry.mtime,) * 2)
    new = captures.identity(os.lstat(file))
    if new != entry.key:
        shelf.rename_key(entry.key, new)
    return new, file


def _assemble(index: Index, entry: Shelved, beside: str) -> str:
    shelf = index.store.shelf
    base = shelf.get(entry.base) if entry.base else entry
    if base is None or base.file is None:
        raise _Gone
    file = shelf.files.copy(base.file, beside)
    try:
        if entry.base:
            resize(os.open(file, os.O_WRONLY), entry.size, entry.file)
    except OSError:
        shelf.files.remove(file)
        raise
    return file


def resize(fd: int, size: int, tail: str | None) -> None:
    """Cut the open file down to `size`, or fill it up to that with a tail. This closes it."""
    with open(fd, "wb") as file:
        if tail:
            with disk.open_file(tail) as source:
                length = os.fstat(source.fileno()).st_size
                file.seek(size - length)
                file.writelines(disk.blocks(source.fileno(), length))
        file.truncate(size)
        os.fsync(fd)


def _nearest_existing(location: str) -> str:
    """The location, or its outermost missing folder."""
    with suppress(OSError):
        while not os.path.isdir(folder := os.path.dirname(location)):
            location = folder
    return location
