"""How a private copy differs from what it began as. The copy's own history says what it holds.

An agent works in the copy meanwhile, so nothing here follows a link. Every call blocks on the disk.
"""

import errno
import math
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from blake3 import blake3
from msgspec import Struct

from ...core import disk, names, sharing, stored
from ...core.errors import Conflict, Unavailable
from ...core.hashing import HASH_SIZE, digest
from ..observe import repository
from ..observe.rules import is_litter
from ..store.states import ABSENT, BY_DESIGN, State

FORMAT = 2
_REFS = ("HEAD", "packed-refs", "refs")  # Git rewrites the rest of a repository by itself.

States = dict[str, State]


class Manifest(Struct):
    """Paths are the project's. In format 1 they were relative to the session's folder."""

    format: int
    made: str
    head: str | None  # git's, in the project
    base: States
    applied: list[tuple[str | None, States]] = []  # by which restore, if any was needed
    branches: list[tuple[str, States]] = []
    number: int = 0  # with which the ids of the copy's history begin
    of: str = ""  # the folder that was copied
    shares: bool = False  # whether it has links to the project's data
    size: int = 0  # bytes that were really copied
    # What the copy's history sees, and the project's state that this stands for: a shared link
    # for a file, or a large file, which each history knows by its inode.
    stand_ins: dict[str, tuple[State, State]] = {}


class Difference(Struct):
    base: State
    now: State
    uncovered: str | None = None  # the environment, cache or repository that the path lies in


class Copy:
    def __init__(self, folder: Path) -> None:
        self.folder, self.root = folder, folder / sharing.ROOT
        self.project = folder / sharing.PROJECT
        self._manifest = folder / "manifest"

    def exists(self) -> bool:
        return self._manifest.exists()

    def forget(self) -> None:
        """Before removing the files, so that a kill leaves no copy that seems to be emptied."""
        self._manifest.unlink(missing_ok=True)

    def point_at(self, project: Path) -> None:
        """Shared data is found by way of this link, so the project may have been moved."""
        if os.path.realpath(self.project) != os.path.realpath(project):
            self.project.unlink(missing_ok=True)
            self.project.symlink_to(project)

    def load(self) -> Manifest:
        try:
            return stored.read(self._manifest, Manifest, FORMAT)
        except (OSError, msgspec.DecodeError):
            raise Unavailable(
                f"The record of the copy in {self.folder} is gone or damaged. "
                "Take what you need from there, then discard the copy."
            ) from None

    def save(self, manifest: Manifest) -> None:
        stored.write(self._manifest, msgspec.msgpack.encode(manifest))

    def holdings(self, recorded: States, until: float = math.inf) -> States:
        """What history has `recorded`, with a repository as its refs, and with a digest of the
        names and times in whatever history leaves out. Files newer than `until` are passed over."""
        closed = {path for path, state in recorded.items() if state.type == "folder" and state.gap}
        found: States = {}
        for path, state in recorded.items():
            if state.type == "special" or (closed and not closed.isdisjoint(names.ancestors(path))):
                continue
            if state.type == "repository":
                found |= self._refs(path)
            elif state.gap in BY_DESIGN:
                found[path] = State(state.type, 0, 0, self._outline(path, until), state.gap)
            else:
                found[path] = state
        return found

    def meant(self, manifest: Manifest, recorded: States) -> States:
        """The holdings, with the project's states in place of what only stands in for them."""
        held = self.holdings(recorded)
        for path, state in list(held.items()):
            seen, original = manifest.stand_ins.get(path, (ABSENT, ABSENT))
            if state.same(seen) or (seen.type == "link" and self._only_unshared(path, state)):
                held[path] = original
            elif state.type == "link" and manifest.shares and (source := self.shared(path)):
                if source == path:  # A folder that was shared whole has been opened up.
                    held[path] = manifest.base.get(path, ABSENT)
                else:
                    held[path] = self._moved(source, state)
        return held

    def differences(
        self, manifest: Manifest, now: States, undone: Collection[str | None]
    ) -> dict[str, Difference]:
        """What the project has not been given yet. `undone` are restores that no longer count."""
        base = dict(manifest.base)
        for restore, states in manifest.applied:
            base |= {} if restore in undone else states
        # What lies in a folder that history does not look into has not been deleted.
        closed = {path for path, state in now.items() if state.type == "folder" and state.gap}
        changed = sorted(
            path
            for path in base.keys() | now.keys()
            if not base.get(path, ABSENT).same(now.get(path, ABSENT))
            and closed.isdisjoint(names.ancestors(path))
        )
        found = {
            path: Difference(base.get(path, ABSENT), now.get(path, ABSENT)) for path in changed
        }
        for path, difference in found.items():
            left_out = difference.base.gap in BY_DESIGN or difference.now.gap in BY_DESIGN
            difference.uncovered = path if left_out else repository.around(path)
        return found

    def unshare_moved(self, differences: dict[str, Difference]) -> bool:
        """Applying a shared file's new name takes away the old one, which its link leads to."""
        moved = [p for p, found in differences.items() if not found.uncovered and self.shared(p)]
        for path in moved:
            try:
                _unshare_whole(disk.locate(str(self.root), path))
            except OSError as error:
                raise Conflict(f"{path} cannot be copied: {error.strerror}.") from None
        return bool(moved)

    @contextmanager
    def open(self, path: str, shares: bool) -> Iterator[BinaryIO]:
        """Only where the copy `shares` can a link to the project's data be one of ours."""
        source = self.shared(path) if shares else None
        top = os.path.realpath(self.project) if source else str(self.root)
        if source and not os.path.exists(disk.locate(top, source)):
            raise FileNotFoundError(
                errno.ENOENT, f"The project's {source}, which it shared, is gone"
            )
        folder, name = names.split(source or path)
        with disk.open_folder(top, folder) as fd, _opened(fd, names.to_disk(name)) as file:
            yield file

    def hashed(self, path: str, state: State) -> State | None:
        """The state of a file that history does not store, by its contents."""
        whole = blake3()
        with suppress(OSError), self.open(path, shares=False) as file:
            for block in disk.blocks(file.fileno(), state.size):
                whole.update(block)
            return State("file", state.mode, state.size, whole.digest(HASH_SIZE))
        return None

    def link(self, path: str) -> bytes:
        """What the link is to say in the project, where it must not lead into the copy."""
        folder, name = names.split(path)
        with disk.open_folder(str(self.root), folder) as fd:
            text = os.readlink(names.to_disk(name), dir_fd=fd)
        for top in (str(self.root), str(self.project)):
            if f"{text}/".startswith(f"{top}/"):
                text = os.path.realpath(self.project) + text.removeprefix(top)
        return os.fsencode(text)

    def shared(self, path: str) -> str | None:
        """The project's path that this one shares."""
        source = sharing.shared_path(disk.locate(str(self.root), path), str(self.folder))
        return None if source is None or ".." in source.split("/") else names.from_disk(source)

    def _moved(self, source: str, link: State) -> State:
        """A shared file has been given another name."""
        try:
            status = os.stat(disk.locate(str(self.project), source))
        except OSError:  # Still a file, though one that cannot be read: the link is only ours.
            return State("file", 0o644, 0, link.hash, "large")
        if stat.S_ISREG(status.st_mode):
            return State("file", stat.S_IMODE(status.st_mode), status.st_size, link.hash, "large")
        return link

    def _only_unshared(self, path: str, state: State) -> bool:
        """Programs open a database for writing just to read it. Unsharing keeps the time."""
        if state.type == "file" and state.lacking:
            with suppress(OSError):
                both = (os.lstat(disk.locate(str(top), path)) for top in (self.root, self.project))
                return len({(each.st_size, each.st_mtime_ns, each.st_mode) for each in both}) == 1
        return False

    def _refs(self, git: str) -> States:
        found: States = {}
        for start in _REFS:
            for path, fd, name, status in _files(self.root, names.join(git, start)):
                with suppress(OSError), _opened(fd, name) as file:
                    data = file.read(status.st_size)
                    found[path] = State("file", 0, len(data), digest(data))
        return found

    def _outline(self, place: str, until: float) -> bytes:
        listed = sorted(
            (path, status.st_size, 0 if stat.S_ISLNK(status.st_mode) else status.st_mtime_ns)
            for path, _, _, status in _files(self.root, place)
            if status.st_mtime <= until
        )
        return digest(msgspec.msgpack.encode(listed))


def _unshare_whole(link: str) -> None:
    """A folder with all that is in it. A link whose original has gone stays."""
    source = os.readlink(link)
    if os.path.isfile(source):
        sharing.unshare(link)
    elif os.path.islink(source):  # The project's own link, which may lead in a circle.
        text = os.readlink(source)
        os.unlink(link)
        os.symlink(text, link)
    elif os.path.isdir(source):
        sharing.unshare(link)
        for name in os.listdir(link):
            _unshare_whole(f"{link}/{name}")


def _files(root: Path, top: str) -> Iterator[tuple[str, int, str, os.stat_result]]:
    """All but folders, at or below `top`: each path, its folder's descriptor, name and status."""
    folder, name = names.split(top)
    waiting: list[tuple[str, list[str] | None]] = [(folder, [names.to_disk(name)])]
    while waiting:
        folder, listed = waiting.pop()
        with suppress(OSError), disk.open_folder(str(root), folder) as fd:
            for name in listed or os.listdir(fd):
                with suppress(FileNotFoundError):
                    path, status = (
                        names.join(folder, names.from_disk(name)),
                        os.lstat(name, dir_fd=fd),
                    )
                    if is_litter(name):
                        continue
                    if stat.S_ISDIR(status.st_mode):
                        waiting.append((path, None))
                    else:
                        yield path, fd, name, status


@contextmanager
def _opened(fd: int, name: str) -> Iterator[BinaryIO]:
    with open(os.open(name, disk.FILE_FLAGS, dir_fd=fd), "rb") as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise FileNotFoundError(name)
        yield file
