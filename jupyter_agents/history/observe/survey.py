"""Finds where the disk differs from what was last recorded, from file status alone."""

import errno
import os
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import compress
from operator import ne, or_
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG

from ...core import disk, names
from ..store.states import REASONS, Gap, State
from . import captures, databases, repository, subprocesses
from .captures import Capture
from .rules import ENVIRONMENT_FOLDERS, ENVIRONMENT_SIGNS, Rules, is_litter, shares_an_environment
from .tree import Tree

CHUNK = 256  # entries whose status is held at once
EXCLUDED = 1  # the signature of an excluded file, so that patterns are matched only once
_GAP_CODES = {gap: code for code, gap in enumerate([None, *REASONS])}


class Survey:
    """One look at the disk, which reads no contents and changes nothing."""

    def __init__(
        self,
        root: str,
        tree: Tree,
        rules: Rules,
        recheck: bool,
        let_readers_in: Callable[[], None],
        holds_work: Callable[[str], bool],
    ) -> None:
        self._holds_work = holds_work  # whether a folder has files older than its sign
        self._root, self._tree, self._rules, self._let_readers_in = (
            root,
            tree,
            rules,
            let_readers_in,
        )
        self._recheck = recheck  # The rules changed, so exclusions are decided again.
        self._pending: list[str] = []
        self._signs: dict[str, bool] = {}  # folders with an environment's sign: whether it is new
        self._checked = subprocesses.Checked()
        self.route: list[str] = []
        self.gone: list[str] = []  # each entry before its folder
        self.without_contents: list[tuple[str, Capture]] = []
        self.links: list[str] = []
        self.files: list[tuple[int, str]] = []  # with their sizes
        self.databases: set[str] = set()  # those with side files, changed or not
        self.repositories: list[str] = []  # all that were seen, changed or not
        self.root_missing = False

    def everything(self) -> None:
        with self._start_checker() as self._checked:
            self._visit_root()
            self._descend()

    def _start_checker(self) -> AbstractContextManager[subprocesses.Checked]:
        """The checker takes the last survey's folders from the far end, and we meet in between."""
        folders = self._tree.folders
        if self._recheck or sum(map(len, folders.values())) < subprocesses.MANY_ENTRIES:
            return nullcontext(self._checked)
        return subprocesses.checking(
            [
                (path, os.fsencode(disk.locate(self._root, path)), folders[path])
                for path in reversed(self._tree.route)
                if path in folders
            ]
        )

    def _visit_root(self) -> None:
        try:
            with disk.open_folder(self._root, "") as fd:
                self._compare("", fd, os.listdir(fd), whole=True)
        except OSError as error:
            if error.errno not in disk.NOT_THERE:
                raise
            self.root_missing = True
            self._lose_contents("")

    def only(self, paths: Collection[str]) -> None:
        """Look at these paths, and into those that are folders."""
        paths = [*paths, *filter(None, map(databases.owner, paths))]
        wanted = {start for path in paths if (start := self._start_for(path)) is not None}
        reachable: dict[str, bool] = {}
        for path in list(wanted):
            while path and not self._reachable(folder := names.split(path)[0], reachable):
                wanted.add(path := folder)
        if "" in wanted:
            self.everything()
            return
        by_folder: dict[str, list[str]] = {}
        for path in wanted:
            if wanted.isdisjoint(names.ancestors(path)):
                folder, name = names.split(path)
                by_folder.setdefault(folder, []).append(names.to_disk(name))
        for folder, listed in by_folder.items():
            try:
                with disk.open_folder(self._root, folder) as fd:
                    self._compare(folder, fd, listed, whole=False)
            except OSError:
                continue  # The folder changed just now, which the watcher will report.
        self._descend()

    def _start_for(self, path: str) -> str | None:
        """The outermost entry on the way to `path` about which we may be wrong."""
        if self._tree.hides(path):
            return None
        for folder in names.ancestors(path):
            if folder in self._tree.folders and names.split(path)[1] not in ENVIRONMENT_SIGNS:
                break
            path = folder
        return path

    def _reachable(self, folder: str, known: dict[str, bool]) -> bool:
        if folder not in known:
            try:
                with disk.open_folder(self._root, folder) as fd:
                    os.stat(".", dir_fd=fd)
                known[folder] = True
            except OSError:
                known[folder] = False
        return known[folder]

    def _descend(self) -> None:
        while self._pending:
            self._visit(self._pending.pop())
            self._let_readers_in()

    def _visit(self, path: str) -> None:
        location = disk.locate(self._root, path)
        try:
            fd = os.open(location, disk.FOLDER_FLAGS)
            try:
                status = os.stat(".", dir_fd=fd)
                listed = self._tree.listings.of(path, fd, status)
                covered = not self._is_environment(path, listed)
                self._folder(path, status, None if covered else "environment")
                if covered:
                    self.route.append(path)
                    self._compare(path, fd, listed, whole=True)
            finally:
                os.close(fd)
        except OSError as error:
            if error.errno in disk.NOT_THERE:
                self._lose(path)
                return
            try:
                self._folder(path, os.lstat(location), "unreadable")
            except OSError:
                self.without_contents.append((path, Capture(State("folder", gap="unreadable"))))

    def _is_environment(self, path: str, listed: list[str]) -> bool:
        """A sign never takes work out of cover: only the environment's own folders go."""
        tree, (parent, name) = self._tree, names.split(path)
        covered = path in tree.folders and path not in tree.opaque
        if not ENVIRONMENT_SIGNS.isdisjoint(listed):
            arrived = ENVIRONMENT_SIGNS.isdisjoint(tree.folders.get(path, ()))
            stays = covered and (not arrived or self._holds_work(path))
            if not (stays or shares_an_environment(listed)):
                return True
            self._signs[path] = arrived
        elif name in ENVIRONMENT_FOLDERS and parent in self._signs:
            return not covered or (self._signs[parent] and not self._holds_work(path))
        elif name in ENVIRONMENT_FOLDERS and parent:
            return not (covered or ENVIRONMENT_SIGNS.isdisjoint(tree.folders.get(parent, ())))
        return False

    def _folder(self, path: str, status: os.stat_result, gap: Gap | None) -> None:
        folder, name = names.split(path)
        signature = hash((status.st_mode, _GAP_CODES[gap]))
        if self._tree.folders.get(folder, {}).get(name) != signature:
            state = State("folder", S_IMODE(status.st_mode), gap=gap)
            found = Capture(state, signature, status.st_ctime, captures.stamp(status))
            self.without_contents.append((path, found))

    def _compare(self, folder: str, fd: int, listed: list[str], whole: bool) -> None:
        """The hot path: an unchanged file costs one `lstat`, and no step in Python besides."""
        known, lstat = self._tree.folders.get(folder, {}), os.lstat
        doubtful = listed
        if (differing := self._checked.of(folder)) is not None:
            doubtful = [name for name in listed if name in differing or name not in known]
        for start in range(0, len(doubtful), CHUNK):
            some = doubtful[start : start + CHUNK]
            try:
                statuses = [lstat(name, dir_fd=fd) for name in some]
            except OSError:
                some, statuses = self._still_there(folder, fd, some)
            differs = map(ne, map(known.get, some), map(hash, map(disk.signed_fields, statuses)))
            if self._recheck:
                differs = map(or_, differs, map(partial(self._may_lose_cover, folder), some))
            for name, status in compress(zip(some, statuses, strict=True), differs):
                self._entry(folder, names.from_disk(name), status, known)
        if whole and sum(map(known.__contains__, listed)) < len(known):
            for name in known.keys() - map(names.from_disk, listed):
                self._lose(names.join(folder, name))

    def _may_lose_cover(self, folder: str, name: str) -> bool:
        """Whether new rules can matter to a file that is as it was recorded."""
        path = names.join(folder, name)
        return name.endswith(databases.SIDES) or self._rules.excludes(path, name, False)

    def _still_there(
        self, folder: str, fd: int, listed: list[str]
    ) -> tuple[list[str], list[os.stat_result]]:
        found = {}
        for name in listed:
            try:
                found[name] = os.lstat(name, dir_fd=fd)
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENAMETOOLONG):
                    raise
                self._lose(names.join(folder, names.from_disk(name)))
        return list(found), list(found.values())

    def _entry(self, folder: str, name: str, status: os.stat_result, known: dict[str, int]) -> None:
        if is_litter(name):
            return
        path, mode, last = names.join(folder, name), status.st_mode, known.get(name)
        if S_ISDIR(mode):
            if self._rules.excludes(path, name, True):
                self._folder(path, status, "excluded")
            elif name != repository.NAME:
                self._pending.append(path)
            elif repository.exists(disk.locate(self._root, path)):
                self.repositories.append(path)
            else:
                self._lose(path)
            return
        self._lose_contents(path)
        if self._is_side_file(path, mode):
            return
        if last == EXCLUDED and not self._recheck:
            return
        if self._rules.excludes(path, name, False):
            if last != EXCLUDED:
                state = State("file", gap="excluded")
                self.without_contents.append((path, Capture(state, EXCLUDED, status.st_ctime)))
        elif last == (signature := disk.signature(status)):
            return
        elif S_ISREG(mode):
            self.files.append((status.st_size, path))
        elif S_ISLNK(mode):
            self.links.append(path)
        else:
            state = State("special", gap="special")
            self.without_contents.append((path, Capture(state, signature, status.st_ctime)))

    def _is_side_file(self, path: str, mode: int) -> bool:
        """A database's log or index is recorded as a part of the database."""
        owner = databases.owner(path) if S_ISREG(mode) else None
        if not (owner and databases.is_database(disk.locate(self._root, owner))):
            return False
        if not self._rules.excludes(owner, names.split(owner)[1], False):
            self.databases.add(owner)
        self._lose(path)
        return True

    def _lose(self, path: str) -> None:
        if self._tree.has(path):
            self._lose_contents(path)
            self.gone.append(path)

    def _lose_contents(self, path: str) -> None:
        if path in self._tree.folders:
            self.gone += reversed(list(self._tree.inside(path)))
