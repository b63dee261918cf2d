"""A private copy of one folder of the project, and how it has come to differ from what it was.

An agent works in the copy meanwhile, so nothing here follows a link. Every call blocks on the disk.
"""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

import msgspec
from blake3 import blake3
from msgspec import Struct

from ...core import disk, names, stored
from ...core.errors import Conflict, Unavailable
from ...core.hashing import HASH_SIZE, digest
from ..observe import repository
from ..observe.rules import ENVIRONMENT_SIGNS, Rules, is_litter
from ..store.states import ABSENT, State

FORMAT = 1
_ROOM = 256 << 20  # bytes that a copy leaves free
_REFS = ("HEAD", "packed-refs", "refs")

States = dict[str, State]


class Manifest(Struct):
    """Paths are relative to the copy."""

    format: int
    made: str
    head: str | None  # git's, in the project
    base: States
    signatures: dict[str, int]
    applied: list[tuple[str | None, States]] = []  # by which restore, if any was needed
    branches: list[tuple[str, States]] = []

    @classmethod
    def new(cls, made: str, head: str | None, base: States, signatures: dict[str, int]) -> Self:
        return cls(FORMAT, made, head, base, signatures)


class Difference(Struct):
    base: State
    now: State
    uncovered: str | None = None  # the environment, cache or repository that the path lies in


class Copy:
    def __init__(self, folder: Path, root: Path, of: str) -> None:
        """`of` is the project's folder that the copy stands in for."""
        self.files, self.of = folder / "files", of
        self._manifest, self._rules = folder / "manifest", Rules(root, [], [])
        self._read: dict[str, tuple[int, State]] = {}

    def exists(self) -> bool:
        return self._manifest.exists()

    def forget(self) -> None:
        """Before removing the files, so that a kill leaves no copy that seems to be emptied."""
        self._manifest.unlink(missing_ok=True)

    def load(self) -> Manifest:
        try:
            return stored.read(self._manifest, Manifest, FORMAT)
        except (OSError, msgspec.DecodeError):
            raise Unavailable(
                f"The record of the copy in {self.files} is gone or damaged. "
                "Take what you need from there, then discard the copy."
            ) from None

    def save(self, manifest: Manifest) -> None:
        stored.write(self._manifest, msgspec.msgpack.encode(manifest))

    def fill(
        self, source: Path, left_out: Collection[Path], copied: Callable[[int, int], None]
    ) -> tuple[States, dict[str, int]]:
        """Copy `source`. `copied` hears how many bytes of how many are done, and may raise."""
        self.files.mkdir(parents=True)
        skipped = {names.from_disk(os.path.relpath(path, source)) for path in left_out}
        sizes = (status.st_size for _, _, _, status in _walk(source, skipped))
        total, done, free = sum(sizes), 0, shutil.disk_usage(self.files).free
        if total + _ROOM > free:
            raise Conflict(
                f"A copy of {source} takes {total >> 20} MiB, and the state folder's disk has "
                f"{free >> 20} MiB free. Make room, or start the session in a smaller folder."
            )
        base: States = {}
        signatures: dict[str, int] = {}

        def count(size: int) -> None:
            nonlocal done
            copied(done := done + size, total)

        for path, fd, name, status in _walk(source, skipped):
            target = disk.locate(str(self.files), path)
            with suppress(FileNotFoundError, PermissionError):  # gone, or not ours to read
                if stat.S_ISDIR(status.st_mode):
                    os.mkdir(target)
                    base[path] = _state(fd, name, status)
                elif stat.S_ISLNK(status.st_mode):
                    os.symlink(os.readlink(name, dir_fd=fd), target)
                    base[path] = _state(fd, name, status)
                elif stat.S_ISREG(status.st_mode):
                    with _opened(fd, name) as original, open(target, "xb") as file:
                        base[path] = _hash(original, status, file, count)
                    os.chmod(target, base[path].mode)
                    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
                    signatures[path] = disk.signature(os.lstat(target))
        for path, state in sorted(base.items(), reverse=True):
            if state.type == "folder":
                os.chmod(disk.locate(str(self.files), path), state.mode)
        return base, signatures

    def differences(self, manifest: Manifest, undone: Collection[str]) -> dict[str, Difference]:
        """What the project has not been given yet. `undone` are restores that no longer count."""
        base = dict(manifest.base)
        for restore, states in manifest.applied:
            base |= {} if restore in undone else states
        now: States = {}
        closed: set[str] = set()  # What lies in a folder that cannot be read has not been deleted.
        environments = {
            names.split(path)[0] for path in base if names.split(path)[1] in ENVIRONMENT_SIGNS
        }
        for path, fd, name, status in _walk(self.files, (), closed.add):
            if name in ENVIRONMENT_SIGNS:
                environments.add(names.split(path)[0])
            if manifest.signatures.get(path) == disk.signature(status):
                now[path] = manifest.base[path]
            elif _counts(path):
                now[path] = self._state(path, fd, name, status)
        changed = (
            p
            for p in base.keys() | now.keys()
            if _counts(p) and (p in now or closed.isdisjoint(names.ancestors(p)))
        )
        return {
            path: Difference(old, new, self._uncovered(path, new, environments))
            for path in sorted(changed)
            if not (old := base.get(path, ABSENT)).same(new := now.get(path, ABSENT))
        }

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        folder, name = names.split(path)
        with disk.open_folder(str(self.files), folder) as fd, _opened(fd, names.to_disk(name)) as f:
            yield f

    def link(self, path: str) -> bytes:
        folder, name = names.split(path)
        with disk.open_folder(str(self.files), folder) as fd:
            return os.fsencode(os.readlink(names.to_disk(name), dir_fd=fd))

    def _state(self, path: str, fd: int, name: str, status: os.stat_result) -> State:
        if path not in self._read or self._read[path][0] != disk.signature(status):
            try:
                self._read[path] = disk.trusted_signature(status), _state(fd, name, status)
            except OSError:
                return State("file", size=status.st_size, gap="unreadable")
        return self._read[path][1]

    def _uncovered(self, path: str, now: State, environments: set[str]) -> str | None:
        for place in (*reversed(list(names.ancestors(path))), path):
            name, is_folder = names.split(place)[1], place != path or now.type == "folder"
            excluded = self._rules.excludes(names.join(self.of, place), name, is_folder)
            if place and (excluded or place in environments or name == repository.NAME):
                return place
        return None


def _counts(path: str) -> bool:
    """Whether a change counts. In a repository only refs do: git rewrites the rest by itself."""
    parts = path.split("/")
    if repository.NAME in parts[:-1]:
        return parts[parts.index(repository.NAME) + 1] in _REFS
    return not any(map(is_litter, parts))


def _walk(
    top: Path, skipped: Collection[str], closed: Callable[[str], None] = lambda _: None
) -> Iterator[tuple[str, int, str, os.stat_result]]:
    """Each file, link and folder, after its own folder: path, folder's descriptor, name, status."""
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        try:
            fd = _open_folder(top, folder)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            closed(folder)
            continue
        try:
            for name in os.listdir(fd):
                path = names.join(folder, names.from_disk(name))
                try:
                    status = os.lstat(name, dir_fd=fd)
                except (FileNotFoundError, PermissionError):
                    continue
                kind = stat.S_IFMT(status.st_mode)
                if path not in skipped and kind in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
                    yield path, fd, name, status
                    waiting += [path] if kind == stat.S_IFDIR else []
        finally:
            os.close(fd)


def _open_folder(top: Path, folder: str) -> int:
    with disk.open_folder(str(top), folder) as fd:
        return os.dup(fd)


@contextmanager
def _opened(fd: int, name: str) -> Iterator[BinaryIO]:
    with open(os.open(name, disk.FILE_FLAGS, dir_fd=fd), "rb") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise FileNotFoundError(name)
        yield file


def _state(fd: int, name: str, status: os.stat_result) -> State:
    if stat.S_ISDIR(status.st_mode):
        return State("folder", stat.S_IMODE(status.st_mode))
    if stat.S_ISLNK(status.st_mode):
        target = os.fsencode(os.readlink(name, dir_fd=fd))
        return State("link", 0, len(target), digest(target))
    with _opened(fd, name) as file:
        return _hash(file, status)


def _hash(
    file: BinaryIO,
    status: os.stat_result,
    copy: BinaryIO | None = None,
    count: Callable[[int], None] = lambda _: None,
) -> State:
    whole, size = blake3(), 0
    for block in disk.blocks(file.fileno(), status.st_size):
        whole.update(block)
        size += len(block)
        if copy:
            copy.write(block)
        count(len(block))
    return State("file", stat.S_IMODE(status.st_mode), size, whole.digest(HASH_SIZE))
