"""Makes a private copy's files: small ones copied, and large ones cloned or shared if they can be.

Sharing is by symbolic link. A hard link could not cross to the disk that data usually lies on, and
making one changes the project's file: history would read it again, and could not keep it by a link.
Everything here blocks on the disk.
"""

import contextlib
import os
import re
import shutil
import stat
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ...core import disk, names, sharing
from ...core.errors import Conflict
from ...core.git import Git
from ...history import Copied, States, is_litter
from . import copier, small_files

# `mounted`: in an isolated agent's view, the copy covers the folder that it is a copy of.
# `guarded`: the agent works in the copy's own folder, and the guard stops writes to shared data.
# `alone`: likewise, but nothing would stop such a write.
Manner = Literal["mounted", "guarded", "alone"]

LARGE = 1 << 20  # bytes from which a file is data
SMALL = 16 << 10  # and from which it is, once the files below `LARGE` come to over `PLENTY`
PLENTY = 64 << 20
MANY = 20_000  # paths in a project, over which only the session's folder is copied
# People edit these, and a program that follows a link to one would find the project around it.
_SUFFIXES = "ipynb py pyi pyx r rmd qmd jl js mjs cjs jsx ts tsx sh rb c cc cpp h hpp cu rs go java"
_CODE = tuple(f".{suffix}" for suffix in _SUFFIXES.split())
_SPECIAL = re.compile(r"[\\*?\[ ]")  # in a pattern of git's
_ROOM = 256 << 20  # bytes that a copy leaves free
# Each then sees the room that the last has left, and threads do not fight for the interpreter.
_one_at_a_time = threading.Lock()


class _Entry(Struct, gc=False):
    name: str  # as on the disk
    path: str
    status: os.stat_result
    shared: bool  # whatever its size


@dataclass
class Filled:
    of: str = ""  # the folder that was copied
    size: int = 0  # bytes that were really copied
    shares: bool = False
    links: set[str] = field(default_factory=set)  # that are not as the source has them
    copied: Copied = field(default_factory=dict)

    def add(self, made: copier.Made) -> None:
        path, size, facts = made
        self.copied[path] = facts
        self.size += size


def fill(
    source: Path,
    folder: Path,
    cwd: str,
    manner: Manner,
    known: States,
    left_out: Collection[Path] = (),
    project: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Filled:
    """Make `folder/root` a copy of `source`, which is the project unless that is named.

    `known` is what history has of the source. `progress` hears how many bytes of how many are done,
    and may raise.
    """
    (folder / sharing.ROOT).mkdir(parents=True)
    (folder / sharing.PROJECT).symlink_to(project or source)
    skipped = {names.from_disk(os.path.relpath(path, source)) for path in left_out}
    filler = _Filler(source, folder, project or source, manner, known, skipped, progress)
    partly = manner == "mounted" or (manner == "guarded" and len(known) > MANY)
    while not _one_at_a_time.acquire(timeout=0.1):
        progress(0, 0)
    try:
        with small_files.Copiers() as copiers:
            copiers.expect(0 if partly and cwd else len(known))
            return filler.run(cwd if partly else "", copiers)
    finally:
        _one_at_a_time.release()


@dataclass
class _Filler:
    source: Path
    folder: Path
    project: Path
    manner: Manner
    known: States
    skipped: set[str]
    progress: Callable[[int, int], None]

    def __post_init__(self) -> None:
        self._root, self._filled = str(self.folder / sharing.ROOT), Filled()
        self._of_project = self.source == self.project  # Another copy's own data may go any day.
        self._may_share = self.manner == "guarded" and self._of_project
        self._listings: dict[str, list[_Entry]] = {}  # each folder before those in it
        self._borrowed: list[str] = []  # repositories that use the project's objects
        self._shared: list[str] = []
        self._databases: dict[str, bool] = {}
        self._clones, self._large = False, LARGE

    def run(self, of: str, copiers: small_files.Copiers) -> Filled:
        self._filled.of = of
        self._list()
        entries = [entry for listed in self._listings.values() for entry in listed]
        files = [e for e in entries if stat.S_ISREG(e.status.st_mode) and not e.shared]
        self._clones = bool(files) and self._can_clone(max(files, key=lambda e: e.status.st_size))
        if sum(size for entry in files if (size := entry.status.st_size) < LARGE) > PLENTY:
            self._large = SMALL
        total = (
            0 if self._clones else sum(copier.size(e.status) for e in files if not self._is_data(e))
        )
        self._require_room(total)
        small: dict[str, list[str]] = {}
        for folder, listed in self._listings.items():
            with contextlib.ExitStack() as opened, contextlib.suppress(FileNotFoundError):
                theirs = opened.enter_context(disk.open_folder(str(self.source), folder))
                ours = opened.enter_context(disk.open_folder(self._root, folder))
                for entry in listed:
                    if self._is_small(entry):
                        small.setdefault(folder, []).append(entry.name)
                        continue
                    try:
                        self._make(entry, theirs, ours)
                    except (FileNotFoundError, PermissionError):  # gone, or not ours to read
                        continue
                    self.progress(self._filled.size, total)
        where = str(self.source), self._root, self._clones
        for made in copiers.copy(*where, small, lambda: self.progress(self._filled.size, total)):
            self._filled.add(made)
        for repository in self._borrowed:
            self._borrow_objects(repository)
            self._hide_shared_from(repository)
        for entry in reversed(entries):
            if stat.S_ISDIR(entry.status.st_mode) and not entry.shared:
                with contextlib.suppress(FileNotFoundError):
                    os.chmod(disk.locate(self._root, entry.path), entry.status.st_mode & 0o7777)
        return self._filled

    def _list(self) -> None:
        of = self._filled.of
        on_the_way, waiting = {of, *names.ancestors(of)}, [""]
        while waiting:
            folder = waiting.pop()
            beside = folder != of and (folder in on_the_way or not folder)
            state = self.known.get(folder)
            foreign = beside or (state is not None and state.gap in ("excluded", "environment"))
            listed: list[_Entry] = []
            with contextlib.suppress(OSError), disk.open_folder(str(self.source), folder) as fd:
                for name in os.listdir(fd):
                    path = names.join(folder, names.from_disk(name))
                    aside = beside and path not in on_the_way
                    if (
                        path in self.skipped
                        or is_litter(name)
                        or (aside and self.manner == "mounted")
                    ):
                        continue
                    try:
                        status = os.lstat(name, dir_fd=fd)
                    except FileNotFoundError:
                        continue
                    shared = self._may_share and foreign and path not in on_the_way
                    # Python finds its environment by this file, and history the folder's kind.
                    if shared and (beside or name == "pyvenv.cfg"):
                        shared = not stat.S_ISREG(status.st_mode)
                    listed.append(_Entry(name, path, status, shared))
                self._listings[folder] = listed
            if self._borrows_objects(folder, listed):
                self._borrowed.append(folder)
                listed[:] = [entry for entry in listed if entry.name != "objects"]
            listed[:] = [entry for entry in listed if not self._is_others_git(entry)]
            waiting += [e.path for e in listed if stat.S_ISDIR(e.status.st_mode) and not e.shared]

    def _is_small(self, entry: _Entry) -> bool:
        status = entry.status
        return stat.S_ISREG(status.st_mode) and status.st_size < self._large and not entry.shared

    def _borrows_objects(self, folder: str, listed: list[_Entry]) -> bool:
        """Git reads another repository's objects and never changes them, so no guard is needed."""
        if self.manner == "mounted" or not self._of_project or "/.git/" not in f"/{folder}/":
            return False
        return {"objects", "HEAD", "refs"} <= {entry.name for entry in listed}

    def _is_others_git(self, entry: _Entry) -> bool:
        """Through these, git in the copy would change the project's repository or a worktree."""
        if self.manner == "mounted" or entry.name not in (".git", "worktrees"):
            return False
        if entry.name == ".git" and stat.S_ISREG(entry.status.st_mode):
            return self._begins(entry.path, b"gitdir: /")
        if entry.name == ".git":
            return entry.shared or stat.S_ISLNK(entry.status.st_mode)
        return f"/{entry.path}".endswith("/.git/worktrees")

    def _borrow_objects(self, repository: str) -> None:
        objects = Path(disk.locate(self._root, repository), "objects")
        (objects / "info").mkdir(parents=True)
        (objects / "pack").mkdir()
        theirs = disk.locate(str(self.project), f"{repository}/objects")
        (objects / "info/alternates").write_bytes(os.fsencode(f"{theirs}\n"))

    def _hide_shared_from(self, repository: str) -> None:
        """Git would take each shared file for a link, and the agent might commit that."""
        top, name = names.split(repository)
        inside = (path for path in self._shared if names.among(path, {top}))
        shared = {names.to_disk(path[len(top) :].lstrip("/")) for path in inside}
        if name != ".git" or not shared:
            return
        with contextlib.suppress(OSError):  # Git need not be installed.
            git = Git(Path(disk.locate(self._root, top)))
            (git.folder / ".git/info").mkdir(exist_ok=True)
            with open(git.folder / ".git/info/exclude", "ab") as exclude:
                escaped = (_SPECIAL.sub(r"\\\g<0>", path) for path in shared if "\n" not in path)
                exclude.write(os.fsencode("".join(f"\n/{path}" for path in escaped) + "\n"))
            tracked = git("ls-files", "-z", may_fail=True).split("\0")
            if hidden := "".join(f"{p}\0" for p in tracked if p and names.among(p, shared)):
                marking = ("update-index", "--skip-worktree", "-z", "--stdin")
                git(*marking, given=os.fsencode(hidden), may_fail=True)

    def _can_clone(self, entry: _Entry) -> bool:
        trial = f"{self.folder}/trial"
        location = disk.locate(str(self.source), entry.path)
        with contextlib.suppress(OSError), disk.open_file(location) as file:
            if sharing.clone_file(file.fileno(), entry.status, trial):
                os.unlink(trial)
                return True
        return False

    def _is_data(self, entry: _Entry) -> bool:
        if not self._may_share or entry.status.st_size < self._large:
            return False
        in_git = "/.git/" in f"/{entry.path}" and "/lfs/objects/" not in entry.path
        return not (in_git or entry.name.lower().endswith(_CODE) or self._is_database(entry.path))

    def _is_database(self, path: str) -> bool:
        """SQLite resolves a link by itself, and would open the project's file."""
        if path not in self._databases:
            self._databases[path] = self._begins(path, b"SQLite format 3\0")
        return self._databases[path]

    def _begins(self, path: str, start: bytes) -> bool:
        location = disk.locate(str(self.source), path)
        with contextlib.suppress(OSError), disk.open_file(location) as file:
            return os.pread(file.fileno(), len(start), 0) == start
        return False

    def _require_room(self, total: int) -> None:
        if total + _ROOM > (free := shutil.disk_usage(self._root).free):
            why = "" if self.manner == "guarded" else "Its data can be neither shared nor cloned. "
            raise Conflict(
                f"A copy of {self.source / self._filled.of} takes {total >> 20} MiB and must "
                f"leave {_ROOM >> 20} MiB free, and the state folder's disk has {free >> 20} MiB "
                f"free. {why}Make room, or start the session in "
                "a smaller folder."
            )

    def _make(self, entry: _Entry, theirs: int, ours: int) -> None:
        mode = entry.status.st_mode
        if stat.S_ISLNK(mode):
            self._make_link(entry, os.readlink(entry.name, dir_fd=theirs), ours)
        elif entry.shared:
            self._share(entry, ours)
        elif stat.S_ISDIR(mode):
            os.mkdir(entry.name, 0o700, dir_fd=ours)
        elif stat.S_ISREG(mode) and self._is_data(entry) and not self._clones:
            self._share(entry, ours)
        elif stat.S_ISREG(mode):
            is_data = self._is_data(entry)
            if made := copier.copy_file(
                entry.path, entry.name, theirs, ours, self._clones, only_clone=is_data
            ):
                self._filled.add(made)
            elif is_data:  # It lies on another disk than the file that was tried.
                self._share(entry, ours)

    def _share(self, entry: _Entry, ours: int) -> None:
        text = sharing.target(str(self.folder), names.to_disk(entry.path))
        os.symlink(text, entry.name, dir_fd=ours)
        self._filled.links.add(entry.path)
        self._filled.shares = True
        self._shared.append(entry.path)

    def _make_link(self, entry: _Entry, text: str, ours: int) -> None:
        """A link leads where it did, except that one into the source leads into the copy."""
        own = text
        if self.manner != "mounted":
            around = os.path.dirname(disk.locate(str(self.source), entry.path))
            place, top = os.path.normpath(os.path.join(around, text)), str(self.source)
            inherited = sharing.target(str(self.source.parent), "")
            if not self._of_project and text.startswith(inherited):
                own = sharing.target(str(self.folder), text.removeprefix(inherited))
                self._filled.shares = True
            elif not f"{place}/".startswith(f"{top}/"):
                own = text if os.path.isabs(text) else place
                # The project may itself be reached through a link.
                if f"{(real := os.path.realpath(place))}/".startswith(f"{top}/"):
                    own = self._root + real.removeprefix(top)
            elif os.path.isabs(text):
                own = self._root + place.removeprefix(top)
        os.symlink(own, entry.name, dir_fd=ours)
        if own != text:
            self._filled.links.add(entry.path)
