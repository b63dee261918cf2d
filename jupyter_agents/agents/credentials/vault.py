"""The stored credentials, which all of one Unix user's servers share.

`OWNER/PROGRAM/slot.json` names the present credential, a folder beside that file. A runtime holds
a lock on the folder that it started with, so one that is replaced or removed is erased when its
last runtime ends, on whichever server. These calls wait for the disk.
"""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ...core import stored
from ...core.errors import Unavailable
from ...core.records import Person, new_id
from . import keychain

FORMAT = 1
_LOCK = ".jupyter-agents.lock"


class Stored(Struct, frozen=True):
    id: str
    kind: Literal["key", "sign-in"]
    added: str
    account: str | None = None  # such as an email address


class Slot(Struct):
    format: int = FORMAT
    owner: Person | None = None
    stored: Stored | None = None
    shared_on: list[str] = []  # the servers whose other users may spend on it
    address: str | None = None  # of an endpoint; a program has none


class Lease:
    """Keeps a credential's folder from being erased."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = open(_open_private(folder / _LOCK), "r+b")  # noqa: SIM115
        fcntl.flock(self._file, fcntl.LOCK_SH)

    def release(self) -> None:
        self._file.close()
        with suppress(Unavailable), _editing(self.folder.parent):
            _sweep(self.folder.parent)


class Vault:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def slot(self, owner: Person | None, program: str) -> Slot:
        return _read(self._place(owner, program))

    def slots(self, program: str) -> list[Slot]:
        return [_read(place) for place in sorted(self.folder.glob(f"*/{program}"))]

    def homes(self, program: str) -> list[Path]:
        return list(self.folder.glob(f"*/{program}/*/"))

    @contextmanager
    def edit(self, owner: Person | None, program: str) -> Iterator[Slot]:
        with _editing(place := self._place(owner, program)):
            slot = _read(place)
            yield slot
            slot.owner = owner
            stored.write(place / "slot.json", msgspec.json.encode(slot))
            _sweep(place)

    def draft(self, owner: Person | None, program: str, name: str | None = None) -> Lease:
        """A folder that is erased on release, unless the slot names it by then."""
        with _editing(place := self._place(owner, program)):
            _read(place)  # This refuses a newer release's slot.
            (folder := place / (name or new_id())).mkdir(mode=0o700, exist_ok=True)
            return Lease(folder)

    def lease(self, owner: Person | None, program: str) -> Lease | None:
        with _editing(place := self._place(owner, program)):
            present = _read(place).stored
            return Lease(place / present.id) if present else None

    def sweep(self) -> None:
        """Erase what a server that was killed still held."""
        for place in self.folder.glob("*/*/"):
            with suppress(Unavailable), _editing(place):
                _sweep(place)

    def _place(self, owner: Person | None, program: str) -> Path:
        return self.folder / (digest(owner.username) if owner else "server") / program


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _open_private(file: Path) -> int:
    return os.open(file, os.O_RDWR | os.O_CREAT, 0o600)


@contextmanager
def _editing(place: Path) -> Iterator[None]:
    try:
        for folder in (*reversed(place.parents[:3]), place):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(_open_private(place / _LOCK), "r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise Unavailable(
            f"The credentials in {place.parents[1]} cannot be changed: {error.strerror}. "
            "If the disk or your quota is full, free some space."
        ) from None


def _read(place: Path) -> Slot:
    try:
        slot = stored.read(place / "slot.json", Slot, FORMAT)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return Slot()
    except OSError as error:  # Taken for empty, a slot is erased, and another account pays.
        raise Unavailable(f"The credential in {place} cannot be read: {error.strerror}.") from None
    if slot.stored and not (place / slot.stored.id).is_dir():
        slot.stored = None
    return slot


def _sweep(place: Path) -> None:
    present = _read(place).stored
    for folder in place.glob("*/"):
        if present is None or folder.name != present.id:
            with suppress(OSError):
                _erase(folder)


def _erase(folder: Path) -> None:
    """Links stay: Codex finds a conversation again by the path through which it was saved."""
    if all(entry.is_symlink() for entry in folder.iterdir()):
        return
    with open(_open_private(folder / _LOCK), "r+b") as lock:  # NFS would keep it while open.
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    for entry in folder.iterdir():
        if entry.is_symlink():
            continue
        if entry.is_dir():
            shutil.rmtree(entry, ignore_errors=True)
        else:
            entry.unlink()
    if folder.parent.name == "claude":
        try:
            keychain.forget(folder)
        except OSError:
            (folder / _LOCK).touch(0o600)  # The next sweep tries again.
            raise
    folder.rmdir()  # This fails where links remain.
