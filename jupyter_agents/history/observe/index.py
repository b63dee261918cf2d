"""The present version of every path: keeps the store, the tree and the space used in step."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ...core import disk, journal, names
from ...core.hashing import HASH_SIZE
from ..records import Progress
from ..settings import ID_SPAN, Settings
from ..store import Store
from ..store.rows import FOUND, Credit, Row
from ..store.space import Space
from ..store.states import State
from . import captures, databases, repository
from .captures import Capture
from .renames import Renames
from .rules import Rules
from .tree import Tree

SMALL = 4096  # bytes of a file whose cost in the store is not worth looking up
JUST_MADE = 60.0  # seconds for which files may be those of an environment that is being made


class Index:
    def __init__(self, root: Path, folder: Path, settings: Settings) -> None:
        self.root, self.settings = os.path.realpath(root), settings
        self.rules = Rules(Path(self.root), settings.exclude, [folder, settings.state_dir])
        self.store = Store(folder, settings.number * ID_SPAN)
        self.space = Space(folder, settings, self.store)
        self.tree = Tree()
        self.progress: Progress | None = None  # of a long batch
        self.touched = False  # whether memory has changed since `load`
        self.scan_owed = False  # whether a checkpoint waits for the end of a scan to be whole
        self.restoring: int | None = None  # the latest restore to write
        self.new_folders: list[str] = []  # for the watcher

    def load(self) -> None:
        self.tree, self._renames, self.touched = Tree(), Renames(self.store), False
        self.space.reset()
        self.store.shelf.follow_move()
        self.store.shelf.resume_removals()
        self.scan_owed = self.store.activities.is_scan_owed()
        for path, signature, cost, *fields in self.store.versions.present():
            state = State(*fields)
            self.tree.set(path, state, signature)
            self.space.count(state, cost, +1)

    def holds_work(self, folder: str) -> bool:
        """Whether the folder has a file that did not just come with a new environment."""
        rows = self.store.coverage.established_files(folder, time.time() - JUST_MADE)
        return any(self.tree.has(row.path) for row in rows)

    def has(self, location: str, status: journal.Status) -> bool:
        head = self.store.versions.head(names.from_disk(location.removeprefix(f"{self.root}/")))
        if not (head and head.stamp and head.state.stored):
            return False
        recorded = head.stamp.inode, head.state.size, head.stamp.mtime
        return recorded == (status.inode, status.size, status.mtime)

    def capture(self, path: str, like: State, repair: bool = False) -> Capture | None:
        """Store what is at `path` now, if it is a file, link or repository as `like` is."""
        location = disk.locate(self.root, path)
        if like.type == "link":
            return captures.capture_link(self.root, location, self.store.blobs, repair)
        if like.type == "repository":
            blobs = self.store.blobs
            return repository.capture(
                self.root, path, blobs, like, captures.admit_all, repair=repair
            )
        return self.capture_file(path, captures.admit_all, repair)

    def capture_file(
        self, path: str, admit: captures.Admit, repair: bool = False
    ) -> Capture | None:
        location = disk.locate(self.root, path)
        if databases.logs(location):
            return databases.capture(
                location, self.store.blobs, admit, self.store.folder / "scratch", repair
            )
        return captures.capture_file(location, self.store.blobs, admit, repair)

    def append(
        self, path: str, last: Row | None, found: Capture, credit: Credit, note: str | None = None
    ) -> None:
        """Make what was found the path's present version."""
        self.touched, state = True, found.state
        by = (
            credit.activity
            if credit.command is not None or credit.activity == self.restoring
            else None
        )
        origin = self._renames.follow(path, last, state, by) if credit.activity != FOUND else None
        cost = self._cost(state) if state.stored else found.cost
        self.store.versions.append(
            path, last, state, credit, found.signature, origin, False, cost, note, found.stamp
        )
        if state.type == "folder" and not state.gap:
            self.new_folders.append(path)
        self.tree.set(path, state, found.signature)
        if last:
            self.space.count(last.state, last.cost, -1)
        self.space.count(state, cost or state.size, +1)

    def is_still(self, path: str, unstored: State) -> bool:
        """Whether a file that we have no copy of is as it was recorded."""
        found = self.capture_file(path, lambda *_: "large")
        return found is not None and found.state.same(unstored)

    def erase(self, row: Row) -> None:
        """Purge a version. Even its hash goes, which could confirm a guess at the contents."""
        key, signature = os.urandom(HASH_SIZE), disk.UNSURE
        if row.until is None:  # The file stays unrecorded until it next changes.
            with suppress(OSError):
                status = os.lstat(disk.locate(self.root, row.path))
                key, signature = captures.identity(status), disk.signature(status)
            state = State(row.state.type, row.state.mode, row.state.size, key, "purged")
            self.tree.set(row.path, state, signature)
            self.space.count(row.state, row.cost, -1)
            self.space.count(state, 0, +1)
        self.store.upkeep.mark_purged(row.id, key, signature)

    def _cost(self, state: State) -> int | None:
        """Bytes in the store, or None if about its size. Git's objects are compressed already."""
        large = state.type == "file" and state.size > SMALL
        return self.store.blobs.cost(state.stored) if large and state.stored else None
