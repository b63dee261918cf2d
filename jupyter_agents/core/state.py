"""The state folder: one store per project, held by one process at a time."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
from jupyter_core.paths import jupyter_data_dir

from . import stored
from .errors import Missing, Newer, Unavailable
from .records import new_id

FORMAT = 1
Relation = Literal["moved", "above", "below"]


class Label(msgspec.Struct, frozen=True):
    """`store.json`: which project a store belongs to. Every format keeps these fields."""

    format: int
    root: str
    server_name: str = ""
    inode: int = 0  # of the project's folder; a move within one file system keeps it


class Store(msgspec.Struct, frozen=True):
    folder: Path
    label: Label

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def root(self) -> Path:
        return Path(self.label.root)


def default_state_dir() -> Path:
    return Path(jupyter_data_dir(), "agents")


def stores(state_dir: Path) -> list[Store]:
    found = []
    for file in sorted(state_dir.glob("*/store.json")):
        try:
            found.append(Store(file.parent, msgspec.json.decode(file.read_bytes(), type=Label)))
        except (OSError, msgspec.DecodeError):
            continue  # One damaged label must not hide the other projects' stores.
    return found


def holding(state_dir: Path, path: Path, server_name: str = "") -> Store | None:
    """The store of the innermost project that holds `path`."""
    around = [store for store in stores(state_dir) if path.is_relative_to(store.root)]
    return max(
        around,
        key=lambda store: (len(store.root.parts), store.label.server_name == server_name),
        default=None,
    )


def for_project(state_dir: Path, root: Path, server_name: str = "") -> Store:
    """The project's store, made if it has none."""
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _editing(state_dir):
        for store in stores(state_dir):
            if (store.root, store.label.server_name) == (root, server_name):
                return store
        folder = state_dir / new_id()
        folder.mkdir(mode=0o700)
        return _write(folder, Label(FORMAT, str(root), server_name, root.stat().st_ino))


def related(store: Store) -> list[tuple[Relation, Store]]:
    """Other stores that may hold this project's past: from before a move, or another root."""
    found: list[tuple[Relation, Store]] = []
    for other in stores(store.folder.parent):
        if other.root == store.root or other.label.server_name != store.label.server_name:
            continue
        if not os.path.exists(other.root):
            if other.label.inode == store.label.inode or other.root.name == store.root.name:
                found.append(("moved", other))
        elif store.root.is_relative_to(other.root):
            found.append(("above", other))
        elif other.root.is_relative_to(store.root):
            found.append(("below", other))
    return found


def adopt(state_dir: Path, store_id: str, root: Path) -> Store:
    """Give a moved project its old store. The store that it had takes the old one's label."""
    with _editing(state_dir):
        known = stores(state_dir)
        old = next((store for store in known if store.id == store_id), None)
        if old is None:
            raise Missing(f"There is no store {store_id!r} in {state_dir}.")
        with Lock(old):
            for store in known:
                here = (store.root, store.label.server_name) == (root, old.label.server_name)
                if here and store != old:
                    with Lock(store):
                        _write(store.folder, msgspec.structs.replace(old.label, inode=0))
            label = msgspec.structs.replace(old.label, root=str(root), inode=root.stat().st_ino)
            return _write(old.folder, label)


class Lock:
    """Sole use of a store. The kernel lets go of it when the process ends, however it ends."""

    def __init__(self, store: Store) -> None:
        if store.label.format > FORMAT:
            raise Newer(store.folder)
        self._fd = os.open(store.folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(self._fd, 200).decode(errors="replace").strip()
            self.release()
            raise Unavailable(
                f"Another Jupyter server ({holder}) holds this project's sessions and history. "
                "Use that server, or stop it."
            ) from None
        try:
            os.write(
                self._fd, f"process {os.getpid()} on {socket.gethostname()}".ljust(99).encode()
            )
        except OSError:
            return  # On a full disk the lock still holds; only its holder goes unnamed.

    def release(self) -> None:
        os.close(self._fd)

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


@contextmanager
def _editing(state_dir: Path) -> Iterator[None]:
    """Keeps two servers that start together from making two stores for one project."""
    with open(state_dir / "lock", "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _write(folder: Path, label: Label) -> Store:
    stored.write(folder / "store.json", msgspec.json.encode(label))
    return Store(folder, label)
