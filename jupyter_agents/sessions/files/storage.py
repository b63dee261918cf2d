"""A session's files on disk. Everything here waits for the disk, so it runs off the event loop.

`kept/ID` is a file as it arrived. It never changes, and no agent is told of it: the agent has its
own copy of an attachment, `attachments/ID/NAME`, and writes to `outbox/`.
"""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import msgspec
from blake3 import blake3
from msgspec import Struct
from msgspec.structs import replace

from ...core import stored
from ...core.errors import Conflict, Missing, TooLarge, Unavailable
from ...core.records import new_id, now
from ...core.removal import remove
from ...core.schema import doc
from . import kinds

FORMAT = 1
MAX_FILE = 100 << 20
MAX_TOTAL = 2 << 30
MAX_FILES = 2000
PIECE = 1 << 20
KEPT = "kept"

Role = Literal["attachment", "artifact"]


class File(Struct, frozen=True):
    """An attachment or an artifact. It never changes."""

    id: str
    session: str
    role: Role
    name: str
    size: int
    type: Annotated[str, doc("Its media type")]
    preview: kinds.Preview | None
    digest: Annotated[str, doc("BLAKE3")]
    time: str
    turn: str | None = None  # that made an artifact, or first took an attachment
    caption: str | None = None


class _Index(Struct):
    format: int = FORMAT
    files: dict[str, File] = {}
    outbox: dict[str, str] = {}  # the state in which each of its files was last dealt with


def too_large(name: str) -> TooLarge:
    return TooLarge(f"“{name}” is over {MAX_FILE >> 20} MiB, which is the limit for one file.")


@contextlib.contextmanager
def disk_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"The session's files cannot be used: {error.strerror or error}. "
            "If the disk or your quota is full, free some space."
        ) from error


class Draft:
    """A file on its way in. It has no name on disk that anything reads until it is kept."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name, self.id = name, new_id()
        self.size, self.head, self.hash = 0, b"", blake3()
        self.path = folder / self.id
        with disk_faults():
            self._file = self.path.open("xb")

    def write(self, piece: bytes) -> None:
        self.size += len(piece)
        if self.size > MAX_FILE:
            raise too_large(self.name)
        self.head += piece[: kinds.HEAD - len(self.head)]
        self.hash.update(piece)
        with disk_faults():
            self._file.write(piece)

    def complete(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
        with contextlib.suppress(OSError):
            self.path.unlink()


class Storage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.attachments, self.outbox = folder / "attachments", folder / "outbox"
        self._kept, self._drafts = folder / KEPT, folder / "drafts"
        self._lock = threading.RLock()
        self._loaded: _Index | None = None
        self._erased = False

    def prepare(self) -> None:
        with self._editing():
            for folder in (self.attachments, self.outbox, self._kept, self._drafts):
                folder.mkdir(parents=True, exist_ok=True)

    def files(self) -> list[File]:
        """Oldest first."""
        return list(self._index().files.values())

    def get(self, id: str) -> File:
        if (file := self._index().files.get(id)) is None:
            raise Missing(f"This session has no file {id[:80]!r}.")
        return file

    def open(self, file: File) -> BinaryIO:
        with disk_faults():
            return (self._kept / file.id).open("rb")

    def location(self, attachment: File) -> Path:
        """Where the agent finds the attachment."""
        return self.attachments / attachment.id / attachment.name

    def draft(self, name: str, size: int = 0) -> Draft:
        """`size` is what is known of the file in advance, for a quick refusal."""
        name = kinds.clean_name(name)
        if size > MAX_FILE:
            raise too_large(name)
        self._check_room(size)
        self.prepare()
        return Draft(self._drafts, name)

    def keep(
        self,
        draft: Draft,
        role: Role,
        turn: str | None = None,
        caption: str | None = None,
        time: str = "",
    ) -> File:
        kind, digest = kinds.identify(draft.name, draft.head), draft.hash.hexdigest()
        where = (draft.id, self.folder.name, role, draft.name)
        file = File(*where, draft.size, *kind, digest, time or now(), turn, caption)
        with self._editing():
            draft.complete()
            self._add([(file, draft.path)])
        return file

    def put_back(self, file: File, pieces: Iterable[bytes]) -> None:
        """A file from a pack, under its id. What it is, is found out again from its contents."""
        draft = self.draft(file.name)
        try:
            for piece in pieces:
                draft.write(piece)
            draft.id = file.id
            self.keep(draft, file.role, file.turn, file.caption, file.time)
        finally:
            draft.discard()

    def adopt(self, other: "Storage", files: list[File]) -> list[File]:
        """Take another session's files, under the same ids."""
        self.prepare()
        with self._editing() as index:
            new = {file.id: file for file in files if file.id not in index.files}.values()
            self._add([(replace(f, session=self.folder.name), other._kept / f.id) for f in new])
            return [self.get(file.id) for file in files]

    def copy_in(self, other: "Storage", artifact: File) -> File:
        """A new attachment with an artifact's name and content."""
        self.prepare()
        file = replace(artifact, id=new_id(), session=self.folder.name, role="attachment")
        with self._editing():
            self._add([(file := replace(file, turn=None), other._kept / artifact.id)])
        return file

    def mark_sent(self, ids: list[str], turn: str) -> None:
        with self._editing() as index:
            unsent = [file for file in map(self.get, ids) if file.turn is None]
            sent = {file.id: replace(file, turn=turn) for file in unsent}
            self._store(replace(index, files=index.files | sent))

    def withdraw(self, id: str) -> None:
        with self._editing() as index:
            if (file := self.get(id)).role == "artifact" or file.turn:
                raise Conflict(f"“{file.name}” is part of the conversation, and stays with it.")
            self._store(replace(index, files={k: f for k, f in index.files.items() if k != id}))
            self._remove(file)

    def outbox_states(self) -> dict[str, str]:
        return self._index().outbox

    def remember_outbox(self, states: dict[str, str]) -> None:
        with self._editing() as index:
            if states != index.outbox:
                self._store(replace(index, outbox=states))

    def erase(self) -> None:
        with self._lock:
            self._erased = True
            remove(self.folder, ignore_errors=True)

    def _add(self, new: list[tuple[File, Path]]) -> None:
        self._check_room(sum(file.size for file, _ in new), len(new))
        try:
            for file, source in new:
                try:
                    os.link(source, self._kept / file.id)
                except OSError:  # Not every file system has hard links.
                    shutil.copyfile(source, self._kept / file.id)
                if file.role == "attachment":
                    self.location(file).parent.mkdir()
                    shutil.copyfile(source, self.location(file))
            index = self._index()
            self._store(replace(index, files=index.files | {file.id: file for file, _ in new}))
        except OSError:
            for file, _ in new:
                self._remove(file)
            raise

    def _remove(self, file: File) -> None:
        (self._kept / file.id).unlink(missing_ok=True)
        remove(self.attachments / file.id, ignore_errors=True)

    def _check_room(self, size: int, count: int = 1) -> None:
        files = self.files()
        if len(files) + count > MAX_FILES or sum(f.size for f in files) + size > MAX_TOTAL:
            raise TooLarge(
                f"A session holds at most {MAX_FILES:,} files and {MAX_TOTAL >> 30} GiB. "
                "Start a new session, or put the file in the project."
            )

    @contextlib.contextmanager
    def _editing(self) -> Iterator[_Index]:
        with self._lock, disk_faults():
            if self._erased:
                raise Missing("The session has been deleted.")
            yield self._index()

    def _index(self) -> _Index:
        with self._lock, disk_faults():
            if self._loaded is None:
                self._loaded = _read(self.folder)
                remove(self._drafts, ignore_errors=True)  # what a killed server left
            return self._loaded

    def _store(self, index: _Index) -> None:
        stored.write(self.folder / "index.json", msgspec.json.encode(index))
        self._loaded = index


def listed(folder: Path) -> list[File]:
    """The files of the session with this folder, for a reader that is not its `Storage`."""
    with disk_faults():
        return list(_read(folder).files.values())


def _read(folder: Path) -> _Index:
    path = folder / "index.json"
    try:
        return stored.read(path, _Index, FORMAT)
    except FileNotFoundError:
        return _Index()
    except msgspec.DecodeError as error:
        raise Unavailable(f"{path} cannot be read: {error}.") from None


class Storages:
    """The `Storage` of each session of a project."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.open: dict[str, Storage] = {}

    def of(self, session: str) -> Storage:
        return self.open.setdefault(session, Storage(self.folder / session))

    def sweep(self) -> None:
        """Remove what a killed server left of deleted sessions, once all the others are open."""
        with contextlib.suppress(OSError):
            for folder in self.folder.iterdir():
                if folder.name not in self.open:
                    remove(folder, ignore_errors=True)
