"""Packs from the disk what history's database lacks: large data, and the sessions' own files."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from msgspec.structs import replace

from ..core import disk, names
from ..core.errors import Refusal
from ..history import file_identity
from ..sessions.files import storage
from . import git
from .format import Entry, Repository, Unrecorded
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

    def send(self, on_disk: Iterable[OnDisk], sessions: Iterable[str]) -> Unrecorded:
        self._known = {entry.identity: entry for entry in _entries(self.last) if entry.identity}
        found, self.warnings = Unrecorded(), []
        for path, type, is_damaged in sorted(on_disk):
            if is_damaged:
                self._warn(path, "is damaged in history. Run `jupyter agents check`")
            if type == "file":
                paths = [path, *[path + _LOG] * self._is_database(path)]
                found.files += filter(None, (self._file(self._root, each) for each in paths))
            elif type == "repository":
                found.repositories[path] = self._repository(path)
        found.earlier = list(self._earlier())
        for session in sorted(sessions):
            if files := list(self._attached(session)):
                found.attached[session] = files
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
        try:
            files = storage.listed(folder)
        except Refusal as refusal:
            self.warnings.append(str(refusal))
            return
        for file in files:
            if entry := self._file(str(folder), f"{storage.KEPT}/{file.id}"):
                yield file, entry

    def _repository(self, path: str) -> Repository:
        top, entries = disk.locate(self._root, path), list[Entry]()
        for folder, _, files in os.walk(top):
            inner = names.from_disk(folder.removeprefix(top).lstrip("/"))
            entries += [Entry(inner, "folder", 0o755)] if inner else []
            for name in sorted(files):
                inside = names.join(inner, names.from_disk(name))
                if not name.endswith(".lock") and (entry := self._file(top, inside, in_git=True)):
                    entries.append(entry)
        return Repository(0, entries)

    def _is_database(self, path: str) -> bool:
        with suppress(OSError), self._open(self._root, path) as file:
            return file.read(16) == b"SQLite format 3\0"
        return False

    def _file(self, root: str, path: str, in_git: bool = False) -> Entry | None:
        """None for one that has just gone. History will have noticed that by the next run."""
        try:
            with self._open(root, path) as file:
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
            if error.errno not in disk.NOT_THERE:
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
