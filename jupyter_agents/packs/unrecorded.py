"""Packs from the disk what history's database lacks: large data, the sessions' own files, and the
changes in private copies. What cannot be read stays as the pack last had it."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import BinaryIO

from msgspec.structs import replace

from ..core import disk, names
from ..core.errors import Refusal
from ..history import file_identity
from ..sessions.files import storage
from ..sessions.workspace.unapplied import Unapplied
from . import git
from .format import CopyChange, Entry, Repository, Unrecorded
from .recorded import OnDisk
from .stores import Stores
from .writer import Writer

_LOG = "-wal"  # A SQLite database's latest rows may be only in the file that ends so.


class UnrecordedFiles:
    """A file is read again only when its status has changed."""

    def __init__(self, stores: Stores, writer: Writer) -> None:
        self._stores, self._writer, self._root = stores, writer, str(stores.root)
        self.last = Unrecorded()  # as the pack has it
        self.warnings: list[str] = []
        self._unread = 0  # files that were there and could not be read

    def send(
        self,
        on_disk: Iterable[OnDisk],
        sessions: Iterable[str],
        copies: Mapping[str, Unapplied | str],
    ) -> Unrecorded:
        self._known = {entry.identity: entry for entry in _entries(self.last) if entry.identity}
        found, self.warnings = Unrecorded(), []
        files = {entry.path: entry for entry in self.last.files}
        for path, type, is_damaged in sorted(on_disk):
            if is_damaged:
                self._warn(path, "is damaged in history. Run `jupyter agents check`")
            if type == "file" and (entry := self._file(self._root, path)):
                log = self._file(self._root, path + _LOG) if self._is_database(path) else None
                found.files += filter(None, [entry, log])
            elif type == "file":  # A failing disk must not take the backup's copy with it.
                last = filter(None, [files.get(path), files.get(path + _LOG)])
                found.files += filter(self._stays, last)
            elif type == "repository":
                found.repositories[path] = self._repository(path)
        found.earlier = list(self._earlier())
        for session in sorted(sessions):
            if attached := list(self._attached(session)):
                found.attached[session] = attached
            if session in copies and (changes := list(self._changes(session, copies[session]))):
                found.copies[session] = changes
        self.last = found
        return found

    def _earlier(self) -> Iterator[Entry]:
        """A large file that is deleted stays in the pack for as long as history would keep it."""
        versions = self._stores.ask_history(lambda source: source.large_and_gone())
        for key, (path, kept) in sorted(versions.items()):
            known = self._known.get(key)
            if known and known.content and self._writer.keep(known.content):
                yield replace(known, path=path)
            elif kept and (entry := self._file(*os.path.split(kept))):
                yield replace(entry, path=path, identity=key)

    def _attached(self, session: str) -> Iterator[tuple[storage.File, Entry]]:
        folder = self._stores.folder / "files" / session
        last = {f.id: (f, entry) for f, entry in self.last.attached.get(session, ())}
        try:
            files = storage.listed(folder)
        except Refusal as refusal:
            self.warnings.append(str(refusal))
            files = [file for file, _ in last.values()]
        for file in files:
            if entry := self._file(str(folder), f"{storage.KEPT}/{file.id}"):
                yield file, entry
            elif file.id in last and self._stays(last[file.id][1]):
                yield last[file.id]

    def _changes(self, session: str, work: Unapplied | str) -> Iterator[CopyChange]:
        last = {change.path: change for change in self.last.copies.get(session, ())}
        if isinstance(work, str):
            self.warnings.append(f"The private copy of {session} cannot be read. {work}")
            yield from (each for each in last.values() if not each.now or self._stays(each.now))
            return
        for path, found in sorted(work.differences.items()):
            now, before = self._of_copy(work, path), last.get(path)
            if now or not found.now.type:
                yield CopyChange(path, found.base, now)
            elif before and before.now and before.now.type == found.now.type:
                yield from [before] * self._stays(before.now)

    def _of_copy(self, work: Unapplied, path: str) -> Entry | None:
        now = work.differences[path].now
        if now.type == "folder":
            return Entry(path, "folder", now.mode)
        if now.type == "file":
            return self._read(partial(work.copy.open, path, work.shares), path)
        if now.type == "link":
            with suppress(OSError):
                target = work.copy.link(path)
                return Entry(path, "link", 0, self._writer.put("contents", [target]))
        return None

    def _repository(self, path: str) -> Repository:
        top, entries = disk.locate(self._root, path), list[Entry]()
        faults, unread = list[OSError](), self._unread
        for folder, _, files in os.walk(top, onerror=faults.append):
            inner = names.from_disk(folder.removeprefix(top).lstrip("/"))
            entries += [Entry(inner, "folder", 0o755)] if inner else []
            for name in sorted(files):
                inside = names.join(inner, names.from_disk(name))
                if not name.endswith(".lock") and (entry := self._file(top, inside, in_git=True)):
                    entries.append(entry)
        if faults := [each for each in faults if each.errno not in disk.NOT_THERE]:
            self._warn(path, f"cannot be read: {faults[0].strerror}")
        last = self.last.repositories.get(path)
        is_whole = entries and not faults and self._unread == unread
        if last and not is_whole and all(map(self._stays, last.entries)):
            return last
        return Repository(0, entries)

    def _stays(self, entry: Entry) -> bool:
        return entry.content is None or self._writer.keep(entry.content)

    def _is_database(self, path: str) -> bool:
        with suppress(OSError), self._open(self._root, path) as file:
            return file.read(16) == b"SQLite format 3\0"
        return False

    def _file(self, root: str, path: str, in_git: bool = False) -> Entry | None:
        return self._read(partial(self._open, root, path), path, in_git)

    def _read(
        self, open: Callable[[], AbstractContextManager[BinaryIO]], path: str, in_git: bool = False
    ) -> Entry | None:
        """None for one that cannot be read, or has just gone."""
        try:
            with open() as file:
                before = os.fstat(fd := file.fileno())
                if not stat.S_ISREG(before.st_mode):
                    return None
                identity: bytes | None = file_identity(before)
                content = (
                    known.content if (known := self._known.get(file_identity(before))) else None
                )
                if not (content and self._writer.keep(content)):
                    blocks: Iterable[bytes] = disk.blocks(fd, before.st_size)
                    if in_git and git.holds_settings(path):
                        blocks = [git.without_credentials(b"".join(blocks))]
                    content = self._writer.put("contents", blocks)
                    if file_identity(os.fstat(fd)) != identity:
                        self._warn(path, "was being written while it was packed")
                        identity = None
        except OSError as error:
            if error.errno not in (None, *disk.NOT_THERE):
                self._unread += 1
                self._warn(path, f"cannot be read: {error.strerror}")
            return None
        mode = stat.S_IMODE(before.st_mode)
        return Entry(path, "file", mode, content, before.st_mtime_ns, identity)

    def _open(self, root: str, path: str) -> BinaryIO:
        """Through no link, which could lead out of the project."""
        folder, name = names.split(path)
        with disk.open_folder(root, folder) as fd:
            return open(os.open(names.to_disk(name), disk.FILE_FLAGS, dir_fd=fd), "rb", buffering=0)

    def _warn(self, path: str, what: str) -> None:
        self.warnings.append(f"{path} {what}.")


def _entries(unrecorded: Unrecorded) -> Iterator[Entry]:
    yield from (*unrecorded.files, *unrecorded.earlier)
    for repository in unrecorded.repositories.values():
        yield from repository.entries
    for files in unrecorded.attached.values():
        yield from (entry for _, entry in files)
    for changes in unrecorded.copies.values():
        yield from (change.now for change in changes if change.now)
