"""The only code that writes to the project: through no link, and each file all at once."""

import errno
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress

from msgspec.structs import replace

from ...core import disk, names
from ...core.disk import TEMPORARY
from ..observe import captures, databases, repository
from ..observe.captures import Capture
from ..observe.guard import touches
from ..observe.index import Index
from ..store.blobs import Damaged
from ..store.states import ABSENT, State
from ..store.steps import Step
from . import shelving
from .shelving import CHANGED

DRAFT = f"{TEMPORARY}jupyter-agents-restore"  # One writer runs at a time, so one name will do.
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL
STEPS_PER_OPENING = 32  # after which a folder is looked up again, as someone may have moved it
READ_AHEAD = 100  # files


class _Changed(Exception):
    def __init__(self) -> None:
        super().__init__(CHANGED)


class Writer:
    def __init__(self, index: Index, steps: Iterable[Step]) -> None:
        self._index, self._root = index, index.root
        self._steps = sorted(steps, key=lambda step: step.path)
        self.reached: dict[str, State] = {}  # what we left at each path that we touched
        self.seen: dict[str, Capture] = {}  # those of them that no scan need read again
        self.failures: dict[str, str] = {}
        self.damaged: set[str] = set()  # those failures whose contents the store has lost
        self._contents: dict[bytes, bytes] = {}  # of the next few small files, by hash
        self._cleared: set[str] = set()  # folders that have no draft but ours
        # For each file with several names, by `_link_key`: a name that the file has now.
        self._linked = {_link_key(step): step.twin for step in self._steps if step.twin}

    def run(self) -> None:
        steps = self._steps
        if steps:
            with suppress(OSError):  # Without the project's folder, every step says why it fails.
                os.makedirs(self._root, exist_ok=True)
        moved = {step.source for step in steps}
        folders = [step for step in steps if "folder" in (step.current.type, step.target.type)]
        leaves = [step for step in steps if step.path not in moved and not step.source]
        self._each((s for s in folders if s.current.type == "folder"), self._unlock)
        self._each(
            (
                step
                for step in leaves
                if step.current.type in ("file", "link") and step.target.type in (None, "folder")
            ),
            self._unlink,
        )
        self._each((s for s in folders if s.current.type != "folder"), self._make_folder)
        self._each((step for step in steps if step.source), self._move)
        self._each((s for s in reversed(folders) if s.target.type != "folder"), self._remove_folder)
        leaves.sort(key=lambda step: not step.in_place)  # Other names then link to these.
        written = [step for step in leaves if step.target.type not in (None, "folder")]
        self._each(self._reading_ahead(written), self._write)
        # Last, and innermost first, because a folder's mode may forbid what goes before.
        locked = [s for s in folders if self.reached.get(s.path, s.current).type == "folder"]
        self._each(reversed(locked), self._set_folder_mode, despite_failure=True)

    def _each(
        self,
        steps: Iterable[Step],
        act: Callable[[Step, int, str], None],
        despite_failure: bool = False,
    ) -> None:
        opened, fd, uses = None, -1, 0
        with ExitStack() as closing:
            for step in steps:
                if step.path in self.failures and not despite_failure:
                    continue
                folder, name = names.split(step.path)
                try:
                    if folder != opened or uses == STEPS_PER_OPENING:
                        closing.close()
                        opened = None
                        fd = closing.enter_context(disk.open_folder(self._root, folder))
                        opened, uses = folder, 0
                    uses += 1
                    act(step, fd, names.to_disk(name))
                except OSError as error:
                    self.failures.setdefault(step.path, f"It cannot be written: {error.strerror}.")
                except (_Changed, Damaged) as error:
                    self.failures.setdefault(step.path, str(error))
                    if isinstance(error, Damaged):
                        self.damaged.add(step.path)

    def _reading_ahead(self, steps: list[Step]) -> Iterator[Step]:
        for start in range(0, len(steps), READ_AHEAD):
            some = steps[start : start + READ_AHEAD]
            keys = [key for step in some if (key := step.target.hash)]
            self._contents = self._index.store.blobs.get_small(keys)
            yield from some

    def _unlock(self, step: Step, fd: int, name: str) -> None:
        if (mode := step.current.mode) & 0o700 != 0o700:
            _chmod(fd, name, mode | 0o700)
            self.reached[step.path] = State("folder", mode | 0o700)

    def _unlink(self, step: Step, fd: int, name: str) -> None:
        _require_unchanged(fd, name, self._require_stored(step, fd, name))
        self._drop_side_files(step, fd, name)
        os.unlink(name, dir_fd=fd)
        self.reached[step.path] = ABSENT

    def _make_folder(self, step: Step, fd: int, name: str) -> None:
        os.mkdir(name, step.target.mode & 0o777 | 0o700, dir_fd=fd)
        self.reached[step.path] = State("folder", step.target.mode & 0o777 | 0o700)

    def _move(self, step: Step, fd: int, name: str) -> None:
        folder, source = names.split(step.source or "")
        with disk.open_folder(self._root, folder) as source_fd:
            if (
                captures.identity(os.lstat(names.to_disk(source), dir_fd=source_fd))
                != step.target.hash
            ):
                raise _Changed
            _require_unchanged(fd, name, None)
            os.rename(names.to_disk(source), name, src_dir_fd=source_fd, dst_dir_fd=fd)
        self.reached |= {step.source or "": ABSENT, step.path: step.target}
        _chmod(fd, name, step.target.mode)

    def _remove_folder(self, step: Step, fd: int, name: str) -> None:
        with disk.open_folder(self._root, step.path) as inner:
            left = os.listdir(disk.locate(self._root, step.path))
            for cache in left if names.LITTER.issuperset(left) else ():
                _discard(inner, cache)
        os.rmdir(name, dir_fd=fd)
        self.reached[step.path] = ABSENT

    def _set_folder_mode(self, step: Step, fd: int, name: str) -> None:
        state = step.target if step.target.type == "folder" else step.current
        if step.path in self.reached or state.mode != step.current.mode:
            _chmod(fd, name, state.mode)
            self.reached[step.path] = state

    def _write(self, step: Step, fd: int, name: str) -> None:
        if step.current.content == step.target.content:
            _chmod(fd, name, step.target.mode)
        elif step.current.type == "repository":
            self._mend(step)
        elif step.rewrite:
            self._rewrite(step, fd, name)
        elif step.in_place:
            self._overwrite(step, fd, name)
        else:
            self._replace(step, fd, name)
        self.reached[step.path] = step.target
        if step.stamp and step.stamp.linked:
            self._linked[_link_key(step)] = step.path

    def _replace(self, step: Step, fd: int, name: str) -> None:
        if (folder := names.split(step.path)[0]) not in self._cleared:
            _discard(fd, DRAFT)
            self._cleared.add(folder)
        seen = (
            self._require_stored(step, fd, name) if step.current.type in ("file", "link") else None
        )
        try:
            try:
                self._draft(step, fd, seen)
            except OSError as error:
                roomy = seen and seen.st_size > step.target.size
                if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not roomy:
                    raise
                self._unlink(step, fd, name)  # The old file is what has filled the disk.
                _discard(fd, DRAFT)
                self._draft(step, fd, seen)
                seen = None
            if step.target.type == "repository":  # An emptied `.git` may give way.
                if seen:
                    self._unlink(step, fd, name)
                os.rename(DRAFT, name, src_dir_fd=fd, dst_dir_fd=fd)
            elif seen or not _link_draft(fd, name):
                _require_unchanged(fd, name, seen)
                self._drop_side_files(step, fd, name)
                os.rename(DRAFT, name, src_dir_fd=fd, dst_dir_fd=fd)
        finally:
            _discard(fd, DRAFT)
        if not step.current.type:
            self._vouch_for(step, fd, name)

    def _vouch_for(self, step: Step, fd: int, name: str) -> None:
        """Any write would give a file a time of now, so one with its old time is as we made it."""
        target, stamp = step.target, step.stamp
        if not stamp or step.shelved or _has_other_names(step):
            return
        if stamp.mtime / 1e9 < time.time() - disk.COARSE_TICK:
            try:
                now = os.lstat(name, dir_fd=fd)
            except OSError:
                return
            written = stamp.mtime, target.size, stat.S_IFREG | target.mode
            if (now.st_mtime_ns, now.st_size, now.st_mode) == written:
                self.seen[step.path] = Capture(target, disk.signature(now), 0, captures.stamp(now))

    def _draft(self, step: Step, fd: int, old: os.stat_result | None) -> None:
        if step.shelved:
            try:
                os.link(step.shelved, DRAFT, dst_dir_fd=fd)
            except OSError:  # Some file systems have no hard links.
                os.rename(step.shelved, DRAFT, dst_dir_fd=fd)
            _chmod(fd, DRAFT, step.target.mode)
            return
        if _has_other_names(step) and (twin := self._linked.get(_link_key(step))):
            folder, name = names.split(twin)
            with suppress(OSError), disk.open_folder(self._root, folder) as twin_fd:
                source = names.to_disk(name)
                os.link(source, DRAFT, src_dir_fd=twin_fd, dst_dir_fd=fd, follow_symlinks=False)
                return
        self._create(fd, DRAFT, step.target, old)
        # Contents that go back get a new time, so that build tools notice.
        if step.stamp and not step.current.type:
            os.utime(DRAFT, ns=(step.stamp.mtime,) * 2, dir_fd=fd, follow_symlinks=False)

    def _rewrite(self, step: Step, fd: int, name: str) -> None:
        assert step.stamp
        if captures.identity(os.lstat(name, dir_fd=fd)) == step.target.hash:
            return  # The file was written under another of its names.
        self._require_stored(step, fd, name)
        _chmod(fd, name, step.current.mode | 0o200)
        opened = os.open(name, os.O_WRONLY | os.O_NOFOLLOW, dir_fd=fd)
        shelving.write_end(opened, step.target.size, step.shelved)
        _chmod(fd, name, step.target.mode)
        with suppress(PermissionError):  # Only its owner may set a file's time.
            os.utime(name, ns=(step.stamp.mtime,) * 2, dir_fd=fd, follow_symlinks=False)

    def _overwrite(self, step: Step, fd: int, name: str) -> None:
        """The one write that is not all at once: only so do the file's other names change too."""
        if _link_key(step) in self._linked:
            return
        _require_unchanged(fd, name, self._require_stored(step, fd, name))
        self._drop_side_files(step, fd, name)
        with open(os.open(name, os.O_WRONLY | os.O_NOFOLLOW, dir_fd=fd), "wb") as file:
            file.writelines(self._index.store.blobs.pieces(step.target.hash or b""))
            file.truncate()
            os.fchmod(file.fileno(), step.target.mode)
            os.fsync(file.fileno())

    def _mend(self, step: Step) -> None:
        """Each file takes git's own lock, and objects come before whatever points to them."""
        blobs = self._index.store.blobs
        old, new = (
            {entry.path: entry.state for entry in repository.manifest(blobs, state).entries}
            for state in (step.current, step.target)
        )
        differing = [path for path in sorted(old | new) if old.get(path) != new.get(path)]
        for path in sorted(
            differing, key=lambda p: (not p.startswith("objects"), p.endswith(".idx"))
        ):
            was, wanted = old.get(path, ABSENT), new.get(path, ABSENT)
            folder, name = names.split(path := f"{step.path}/{path}")
            with disk.open_folder(self._root, folder) as fd:
                if wanted.type == "folder":
                    with suppress(FileExistsError):
                        os.mkdir(names.to_disk(name), wanted.mode, dir_fd=fd)
                else:
                    self._swap_locked(fd, path, was, wanted)

    def _swap_locked(self, fd: int, path: str, was: State, wanted: State) -> None:
        name = names.to_disk(names.split(path)[1])
        lock, empty = f"{name}.lock", State("file", 0o600, 0, self._index.store.blobs.put(b""))
        try:
            self._create(fd, lock, wanted if wanted.type else empty)
        except FileExistsError:
            raise _Changed from None
        except BaseException:
            _discard(fd, lock)
            raise
        try:
            found = self._index.capture(path, was if was.type else wanted)
            if found is None or found.state.content != was.content:
                raise _Changed
            if wanted.type:
                os.rename(lock, name, src_dir_fd=fd, dst_dir_fd=fd)
                return
            os.unlink(name, dir_fd=fd)
        except BaseException:
            _discard(fd, lock)
            raise
        _discard(fd, lock)

    def _require_stored(self, step: Step, fd: int, name: str) -> os.stat_result:
        """Make sure that what we are about to destroy can really be read back from the store."""
        index, seen = self._index, os.lstat(name, dir_fd=fd)
        current = step.current
        if current.type == "file" and seen.st_nlink > 1:  # It may be back under another name.
            current = replace(current, mode=stat.S_IMODE(seen.st_mode))
        if step.line:
            if not touches.state_now(self._root, step.path).same(current):
                raise _Changed
            return seen
        if step.current.lacking:  # The plan has weighed that, and said so.
            if not index.is_still(step.path, current):
                raise _Changed
            return seen
        damaged = not repository.intact(index.store.blobs, step.current)
        found = index.capture(step.path, step.current, repair=damaged)
        if found is None or not found.state.same(current):
            raise _Changed
        if damaged:
            index.store.commit()
        return seen

    def _drop_side_files(self, step: Step, fd: int, name: str) -> None:
        """Side files belong to the version that goes, and would be applied to the new one."""
        if (
            step.current.type == "file"
            and not step.line
            and databases.is_database(disk.locate(self._root, step.path))
        ):
            for ending in databases.SIDES:
                if step.path + ending not in self.reached:
                    with suppress(FileNotFoundError):
                        os.unlink(name + ending, dir_fd=fd)

    def _create(self, fd: int, name: str, state: State, old: os.stat_result | None = None) -> None:
        blobs = self._index.store.blobs
        if state.hash is None:
            os.mkdir(name, 0o700, dir_fd=fd)
        elif state.type == "link":
            os.symlink(blobs.get(state.hash), os.fsencode(name), dir_fd=fd)
        elif state.type == "repository":
            os.mkdir(name, 0o700, dir_fd=fd)
            entries = repository.manifest(blobs, state).entries
            inside = [(f"{name}/{names.to_disk(entry.path)}", entry.state) for entry in entries]
            for path, entry in inside:
                self._create(fd, path, entry)
            for path, entry in reversed([(name, state), *inside]):
                if entry.type in ("folder", "repository"):
                    os.chmod(path, entry.mode, dir_fd=fd)
        else:
            at_hand = self._contents.get(state.hash)
            file = os.open(name, _NEW, 0o600, dir_fd=fd)
            try:
                for piece in blobs.pieces(state.hash) if at_hand is None else (at_hand,):
                    while piece:
                        piece = piece[os.write(file, piece) :]
                if old:
                    _keep_owner(file, old)
                    os.fsync(file)  # A power cut must leave the old file or the new.
                os.fchmod(file, state.mode)
            finally:
                os.close(file)


def _link_draft(fd: int, name: str) -> bool:
    """Unlike a rename, a link never replaces what someone has just put there. False where the file
    system has no hard links."""
    try:
        os.link(DRAFT, name, src_dir_fd=fd, dst_dir_fd=fd, follow_symlinks=False)
    except FileExistsError:
        raise _Changed from None
    except (OSError, NotImplementedError):
        return False
    return True


def _has_other_names(step: Step) -> bool:
    return bool(step.twin or (step.stamp and step.stamp.linked))


def _link_key(step: Step) -> tuple[int | None, State]:
    return step.stamp.inode if step.stamp and step.stamp.linked else None, step.target


def clean_up(root: str, paths: Iterable[str]) -> None:
    """Remove the draft that a killed restore may have left beside one of these."""
    for folder in {names.split(path)[0] for path in paths}:
        with suppress(OSError), disk.open_folder(root, folder) as fd:
            _discard(fd, DRAFT)


def _require_unchanged(fd: int, name: str, seen: os.stat_result | None) -> None:
    """The last look before a path is replaced: it must be as we saw it, or absent."""
    try:
        now = disk.signature(os.lstat(name, dir_fd=fd))
    except FileNotFoundError:
        now = None
    if now != (seen and disk.signature(seen)):
        raise _Changed


def _chmod(fd: int, name: str, mode: int) -> None:
    status = os.lstat(name, dir_fd=fd)
    if not stat.S_ISLNK(status.st_mode) and stat.S_IMODE(status.st_mode) == mode:
        return  # Only its owner may set a file's mode, even to what it is.
    try:
        os.chmod(name, mode, dir_fd=fd, follow_symlinks=False)
    except (NotImplementedError, ValueError):  # An older C library, or a link.
        if stat.S_ISLNK(os.lstat(name, dir_fd=fd).st_mode):
            raise _Changed from None
        os.chmod(name, mode, dir_fd=fd)


def _keep_owner(fd: int, old: os.stat_result) -> None:
    for owner in (old.st_uid, -1):
        with suppress(OSError):
            os.fchown(fd, owner, old.st_gid)
            return


def _discard(fd: int, name: str) -> None:
    try:
        os.unlink(name, dir_fd=fd)
    except OSError:
        with suppress(FileNotFoundError):
            if not stat.S_ISDIR(os.lstat(name, dir_fd=fd).st_mode):
                raise
            shutil.rmtree(name, dir_fd=fd)
