"""Restores files that are not in the database. They come from the shelf, and go to it.

A file is known by its inode, size and time. One that comes back from a copy has others, so all
that names it is given the new identity before anything is written.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from msgspec.structs import replace

from ...core import disk
from ..observe import captures
from ..observe.index import Index
from ..store.shelf import Shelved
from ..store.states import Stamp, identity, storable_inode
from ..store.steps import Step

CHANGED = "It changed at that very moment, and was left alone."


class _Gone(Exception):
    pass


def holders(index: Index, steps: Iterable[Step]) -> dict[bytes, str]:
    """The files that these steps take away or replace, by identity: one may only have moved."""
    return {key: step.path for step in steps if (key := _leaving(index, step))}


def _leaving(index: Index, step: Step) -> bytes | None:
    if step.current.type != "file" or step.current.content == step.target.content:
        return None
    if step.current.lacking:
        return step.current.hash
    head = index.store.versions.head(step.path)
    return head.identity if head else None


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
    failures, shelf = dict[str, str](), index.store.shelf
    keys = {step.path: key for step in steps if (key := _leaving(index, step))}
    wanted = {step.target.hash for step in steps if step.from_shelf}
    rewritten = _rewritten(index, steps, keys)
    others = [step for step in steps if not step.rewrite]
    bases = (shelf.get(step.target.hash) for step in others if step.from_shelf)
    wanted |= {entry.base for entry in bases if entry and entry.base}
    # A file that a turn moved into the project can go back out only as itself, not from a version.
    moved_in = set(index.store.uncovered.needed(list(keys.values())))

    @contextmanager
    def trying(doing: str, *steps: Step) -> Iterator[None]:
        try:
            yield
        except (OSError, _Gone) as error:
            why = f"It cannot be {doing}: {error.strerror}." if isinstance(error, OSError) else None
            for step in steps:
                failures.setdefault(step.path, why or CHANGED)

    overwritten = {keys.get(step.path) for step in others if step.in_place}
    for step in others:
        if step.to_shelf or keys.get(step.path, b"") in wanted:
            with trying("kept for a redo", step):
                key = keys.get(step.path, b"")
                _keep(index, step, key, by_link=key not in overwritten)
        elif step.current.stored and keys.get(step.path) in moved_in:
            with suppress(OSError, _Gone):
                _keep(index, step, keys[step.path], by_link=keys[step.path] not in overwritten)
    for same_file in rewritten:
        with trying("kept for a redo", *same_file):
            _ready_rewrite(index, same_file, keys[same_file[0].path])
    ready: dict[bytes | None, tuple[bytes, str]] = {}  # Hard links come back as one file.
    shelf_for = cache(lambda folder: shelf.files.beside(f"{nearest_existing(folder)}/"))
    for step in others:
        if step.from_shelf and step.path not in failures:
            with trying("brought back", step):
                if (old := step.target.hash) not in ready:
                    beside = shelf_for(os.path.dirname(disk.locate(index.root, step.path)))
                    ready[old] = _ready(index, step, beside)
                step.target, step.shelved = replace(step.target, hash=ready[old][0]), ready[old][1]
    return failures


def release(index: Index, steps: list[Step], done: list[Step]) -> None:
    """What is among people's files again, or still, is no kept copy: they may write to it."""
    written = {step.path for step in done}
    back = [step.target.hash for step in done if step.from_shelf]
    back += [
        s.current.hash
        for s in steps
        if s.to_shelf and s.path not in written and index.is_still(s.path, s.current)
    ]
    for key in back:
        index.store.shelf.came_back(key)


def _rewritten(index: Index, steps: list[Step], keys: dict[str, bytes]) -> list[list[Step]]:
    """The steps that write into a file rather than replace it, with those of one file together."""
    shelf, users = index.store.shelf, dict[bytes | None, dict[str, Step]]()
    entries = {s.path: entry for s in steps if s.from_shelf and (entry := shelf.get(s.target.hash))}
    for step in steps:
        entry = entries.get(step.path)
        needs = (step.target.hash, entry and entry.base) if step.from_shelf else ()
        for key in filter(None, (keys.get(step.path), *needs)):
            users.setdefault(key, {})[step.path] = step
    found = []
    for step in steps:
        entry, key = entries.get(step.path), keys.get(step.path)
        if step.rewrite or step.as_copy or not (entry and key):
            continue
        involved = (users[key] | users[entry.key]).values()
        same = [s for s in involved if (keys.get(s.path), s.target.hash) == (key, entry.key)]
        stored = [s for s in involved if s.in_place]  # names whose versions are in the database
        if len(same) + len(stored) == len(involved) and _stays(index, step, entry):
            found.append(same)
            for each in same:
                each.rewrite, each.to_shelf = True, False
            for each in stored:
                each.twin = step.path
    return found


def _stays(index: Index, step: Step, entry: Shelved) -> bool:
    """A new file would cost a copy, or lose the other names or the owner that this one has."""
    if entry.base:  # An append is undone and redone in the file itself, however large that is.
        return entry.base == step.current.hash
    with suppress(OSError):
        now, kept = os.lstat(disk.locate(index.root, step.path)), os.lstat(entry.file or "")
        same_file = identity(now.st_ino, entry.size, entry.mtime) == entry.key
        tied = now.st_nlink > 1 or now.st_uid != os.geteuid()
        return same_file and tied and not os.path.samestat(now, kept)
    return False


def _keep(index: Index, step: Step, key: bytes, by_link: bool) -> None:
    files, location = index.store.shelf.files, disk.locate(index.root, step.path)
    status = os.lstat(location)
    if captures.identity(status) != key:
        raise _Gone
    file = None
    with suppress(OSError):
        file = files.link(location, status.st_dev) if by_link else files.clone(location)
    file = file or files.copy(location)
    facts = status.st_size, status.st_mtime_ns, file
    index.store.shelf.add(Shelved(key, step.path, *facts, names=int(status.st_nlink > 1)))


def _ready_rewrite(index: Index, steps: list[Step], key: bytes) -> None:
    first = steps[0]
    shelf, location = index.store.shelf, disk.locate(index.root, first.path)
    entry, status = shelf.get(first.target.hash), os.lstat(location)
    if entry is None or captures.identity(status) != key:
        raise _Gone
    # The file's identity must be new, and every file system can hold a whole second.
    now = max(time.time_ns(), status.st_mtime_ns) // 10**9 * 10**9 + 10**9
    new = identity(status.st_ino, entry.size, now)
    left = Shelved(key, first.path, status.st_size, status.st_mtime_ns, None)
    if entry.base:
        left.base = new
        left.file = None if entry.file else shelf.files.copy(location, start=entry.size)
    elif any(step.current.lacking for step in steps):
        left.file = _copy(index, location, shelf.files.beside(location))
    shelf.rename_key(entry.key, new, now)
    if entry.base:  # Earlier appends can still be undone.
        shelf.rebase(key, new, min(entry.size, status.st_size))
    if left.file or left.base:
        shelf.add(left)
    for step in steps:
        step.target, step.shelved = replace(step.target, hash=new), entry.file
        step.stamp = Stamp(now, storable_inode(status.st_ino), False)


def _ready(index: Index, step: Step, beside: str) -> tuple[bytes, str]:
    """A whole file on the shelf `beside` the step's path, and its identity."""
    shelf, target = index.store.shelf, step.target
    entry = shelf.get(target.hash)
    if entry is None:
        raise _Gone
    file = entry.file
    if step.as_copy or entry.base or file is None or os.path.dirname(file) != beside:
        file = _assemble(index, entry, beside)
        if not step.as_copy:
            shelf.drop([entry])
            shelf.add(replace(entry, file=file, base=None))
    if os.lstat(file).st_nlink == 1:
        with suppress(PermissionError):  # A file that is someone else's comes back as it went.
            os.chmod(file, target.mode)
            # Contents that go back get a new time, so that build tools notice.
            os.utime(file, ns=(time.time_ns() if step.current.type else entry.mtime,) * 2)
    status = os.lstat(file)
    new = captures.identity(status)
    if step.as_copy:
        shelf.add(Shelved(new, step.path, status.st_size, status.st_mtime_ns, file))
    elif new != entry.key:
        shelf.rename_key(entry.key, new, status.st_mtime_ns)
    return new, file


def _copy(index: Index, file: str, shelf: str) -> str:
    files = index.store.shelf.files
    with suppress(OSError):
        return files.clone(file, shelf)
    return files.copy(file, shelf)


def _assemble(index: Index, entry: Shelved, beside: str) -> str:
    shelf = index.store.shelf
    base = shelf.get(entry.base) if entry.base else entry
    if base is None or base.file is None:
        raise _Gone
    file = _copy(index, base.file, beside)
    try:
        if entry.base:
            write_end(os.open(file, os.O_WRONLY), entry.size, entry.file)
    except OSError:
        shelf.files.remove(file)
        raise
    return file


def write_end(fd: int, size: int, tail: str | None) -> None:
    """Cut the open file down to `size`, or have it end there with `tail`. This closes it."""
    with open(fd, "wb") as file:
        if tail:
            with disk.open_file(tail) as source:
                length = os.fstat(source.fileno()).st_size
                file.seek(size - length)
                file.writelines(disk.blocks(source.fileno(), length))
        file.truncate(size)
        os.fsync(fd)


def nearest_existing(folder: str) -> str:
    while folder != "/" and not disk.is_real_folder(folder):
        folder = os.path.dirname(folder)
    return folder
