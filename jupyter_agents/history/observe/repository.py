"""A `.git` folder as one unit: a stored list of its entries."""

import os
from collections.abc import Callable, Iterator
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG

import msgspec

from ...core import disk, names
from ..store.blobs import Blobs, Damaged
from ..store.states import Gap, State
from . import captures
from .captures import Capture

NAME = ".git"
ESSENTIAL_FOLDERS = ("objects", "refs")  # Without one, even an empty one, git sees no repository.
ATTEMPTS = 3


class Entry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    path: str
    state: State
    signature: int


class Manifest(msgspec.Struct, frozen=True):
    born: int  # when `git init` wrote `description`, which git never touches again
    entries: list[Entry]  # each folder before what it holds


def around(path: str) -> str | None:
    """The outermost repository that has this path inside it."""
    start, found, _ = f"/{path}".partition(f"/{NAME}/")
    return f"{start}{found}"[1:-1] if found else None


def exists(location: str) -> bool:
    """A `.git` that has been emptied counts as deleted. One that we cannot read does not."""
    for name in ("HEAD", *ESSENTIAL_FOLDERS):
        try:
            os.lstat(f"{location}/{name}")
        except OSError as error:
            if error.errno in disk.NOT_THERE:
                continue
        return True
    return False


def rough_size(root: str, path: str) -> int:
    """The size of the packs, which are nearly all of a large repository."""
    try:
        with os.scandir(disk.locate(root, f"{path}/objects/pack")) as packs:
            return sum(pack.stat(follow_symlinks=False).st_size for pack in packs)
    except OSError:
        return 0


def manifest(blobs: Blobs, state: State) -> Manifest:
    if state.type != "repository" or not state.stored:
        return Manifest(0, [])
    return msgspec.msgpack.decode(blobs.get(state.stored), type=Manifest)


def hashes(blobs: Blobs, state: State) -> Iterator[bytes]:
    """All the stored contents that `state` needs, whatever its type."""
    if state.stored:
        yield state.stored
        yield from (e.state.hash for e in manifest(blobs, state).entries if e.state.hash)


def intact(blobs: Blobs, state: State) -> bool:
    if state.type != "repository":
        return not (key := state.stored) or blobs.intact(key)
    try:
        return all(blobs.intact(key) for key in hashes(blobs, state))
    except Damaged:
        return False


def capture(
    root: str,
    path: str,
    blobs: Blobs,
    last: State,
    admit: Callable[[int, int], Gap | None],
    let_readers_in: Callable[[], None] = lambda: None,
    repair: bool = False,
) -> Capture | None:
    """Store the repository; None if git kept changing it.

    `admit` takes the size of the whole, and that of the largest file.
    """
    location = disk.locate(root, path)
    try:
        previous = manifest(blobs, last)
    except Damaged:
        previous, repair = Manifest(0, []), True
    known = {} if repair else {entry.path: entry for entry in previous.entries}
    for _ in range(ATTEMPTS):
        try:
            status, listing = os.lstat(location), _list(location)
            sizes = [found.st_size for found in listing.values() if S_ISREG(found.st_mode)]
            if gap := admit(sum(sizes), max(sizes, default=0)):
                return Capture(State("repository", gap=gap), changed=status.st_ctime)
            entries = []
            for name, found in listing.items():
                entries.append(_entry(root, location, name, found, known.get(name), blobs, repair))
                let_readers_in()
            described = listing.get("description")
            born = described.st_mtime_ns if described else previous.born
            if not repair and entries == previous.entries:
                return Capture(last)
            if _signatures(_list(location)) != _signatures(listing):
                continue
        except FileNotFoundError:
            continue
        except OSError:
            return Capture(State("repository", gap="unreadable"))
        key = blobs.put(msgspec.msgpack.encode(Manifest(born, entries)), repair)
        state = State("repository", S_IMODE(status.st_mode), sum(sizes), key)
        return Capture(state, changed=status.st_ctime)
    return None


def replaced(blobs: Blobs, last: State, now: State) -> bool:
    """Whether `now` is another repository altogether, as after `rm -rf .git && git init`."""
    try:
        old, new = manifest(blobs, last), manifest(blobs, now)
    except Damaged:
        return False
    objects = {entry.path for entry in old.entries if entry.path.startswith("objects/")}
    lost = objects.difference(entry.path for entry in new.entries)
    return bool(lost and new.entries) and old.born != new.born


def head(blobs: Blobs, state: State) -> tuple[bytes, bytes] | None:
    """What HEAD said, and the commit that it led to, read without running git."""
    try:
        files = {entry.path: entry.state.hash for entry in manifest(blobs, state).entries}

        def read(name: str) -> bytes:
            return blobs.get(key).strip() if (key := files.get(name)) else b""

        text = read("HEAD")
        ref = text.removeprefix(b"ref: ")
        packed = (line for line in read("packed-refs").splitlines() if line.endswith(b" " + ref))
        commit = read(names.from_disk(os.fsdecode(ref))) or next(packed, b"").partition(b" ")[0]
        return (text, commit or read("reftable/tables.list")) if text else None
    except Damaged:
        return None


def only_shrank(blobs: Blobs, last: State, now: State) -> bool:
    """Whether `now` may be what half of an `rm -r` left of `last`."""
    old, new = ({(e.path, e.state) for e in manifest(blobs, s).entries} for s in (last, now))
    return bool(new) and new < old


def _list(location: str) -> dict[str, os.stat_result]:
    found, pending = {}, [""]
    while pending:
        folder = pending.pop()
        with os.scandir(disk.locate(location, folder)) as listed:
            for entry in listed:
                path = names.join(folder, names.from_disk(entry.name))
                status = entry.stat(follow_symlinks=False)
                if S_ISDIR(status.st_mode):
                    pending.append(path)
                elif path.endswith(".lock"):
                    continue  # A lock that came back would stop every git command.
                elif not (S_ISREG(status.st_mode) or S_ISLNK(status.st_mode)):
                    continue
                found[path] = status
    return dict(sorted(found.items()))


def _signatures(listing: dict[str, os.stat_result]) -> dict[str, int]:
    return {path: disk.signature(status) for path, status in listing.items()}


def _entry(
    root: str,
    location: str,
    path: str,
    status: os.stat_result,
    known: Entry | None,
    blobs: Blobs,
    repair: bool,
) -> Entry:
    if S_ISDIR(status.st_mode):
        return Entry(path, State("folder", S_IMODE(status.st_mode)), disk.UNSURE)
    if known and known.signature == disk.signature(status):
        return known
    if S_ISLNK(status.st_mode):
        found = captures.capture_link(root, disk.locate(location, path), blobs, repair)
    else:
        found = captures.capture_file(
            disk.locate(location, path), blobs, captures.admit_all, repair
        )
    if found is None or found.state.type is None:
        raise FileNotFoundError(path)
    if found.state.lacking:
        raise PermissionError(path)
    return Entry(path, found.state, found.signature)
