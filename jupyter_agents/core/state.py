"""The state folder: one store per project, held by one process at a time."""

import fcntl
import hashlib
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from jupyter_core.paths import jupyter_config_dir, jupyter_data_dir

from . import stored
from .errors import Missing, Newer, Unavailable
from .records import iso, new_id

FORMAT = 1
LOSS_IS_NEWS = 7 * 86400  # seconds
Relation = Literal["moved", "above", "below"]


class Label(msgspec.Struct, frozen=True):
    """`store.json`: which project a store belongs to. Every format keeps these fields."""

    format: int
    root: str
    server_name: str = ""
    inode: int = 0  # of the project's folder; a move within one file system keeps it


class _Pointer(msgspec.Struct, frozen=True):
    """Which store a project has. The pointer lies outside the state folder, to outlive it."""

    id: str
    news: str = ""  # what happened to the store, or to the one before it
    time: float = 0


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
    file = _pointer_file(state_dir, root, server_name)
    with _editing(state_dir):
        pointer = _read_pointer(file)
        own = (s for s in stores(state_dir) if (s.root, s.label.server_name) == (root, server_name))
        if (store := next(own, None)) is None:
            folder, news = state_dir / new_id(), ""
            if pointer and (state_dir / pointer.id) in unlabelled(state_dir):
                folder = state_dir / pointer.id
                news = (
                    f"{folder / 'store.json'} was damaged, and was written again. Nothing is lost."
                )
            elif pointer and not (state_dir / pointer.id).exists():
                news = (
                    f"This project's sessions and history were in {state_dir / pointer.id}, which "
                    f"was found deleted on {iso(time.time())[:10]}. They have started afresh. If "
                    "you have a backup of that folder, put it back, stop Jupyter, and run "
                    f"`jupyter agents adopt {pointer.id}` in the project."
                )
            folder.mkdir(mode=0o700, exist_ok=True)
            store = _write(folder, Label(FORMAT, str(root), server_name, root.stat().st_ino))
            tell(store, news)
        elif not (pointer and pointer.id == store.id):
            tell(store, "")
        return store


def tell(store: Store, news: str) -> None:
    """Note what has happened to the store, for `news` to give for some days."""
    file = _pointer_file(store.folder.parent, store.root, store.label.server_name)
    with suppress(OSError):  # The settings folder may be read-only.
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        stored.write(file, msgspec.json.encode(_Pointer(store.id, news, time.time())))


def news(store: Store) -> list[str]:
    pointer = _read_pointer(_pointer_file(store.folder.parent, store.root, store.label.server_name))
    recent = pointer and pointer.news and time.time() < pointer.time + LOSS_IS_NEWS
    return [pointer.news] if pointer and recent else []


def forget(state_dir: Path) -> None:
    """Remove the pointers to the stores of a state folder that is about to be deleted for good."""
    for store in stores(state_dir):
        file = _pointer_file(state_dir, store.root, store.label.server_name)
        with suppress(OSError):
            file.unlink()
            file.parent.rmdir()  # unless it has other projects' pointers


def unlabelled(state_dir: Path) -> list[Path]:
    """The folders of stores whose `store.json` is missing or cannot be read."""
    labelled = {store.folder for store in stores(state_dir)}
    return sorted({file.parent for file in state_dir.glob("*/sessions.db")} - labelled)


def make_again(store: Store) -> None:
    """Make the folder and label of a store that was deleted while its server ran."""
    store.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    store.folder.mkdir(mode=0o700, exist_ok=True)
    _write(store.folder, store.label)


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
    """Give a moved project its old store. The project's newer store takes the old one's label."""
    with _editing(state_dir):
        known = stores(state_dir)
        old = next((store for store in known if store.id == store_id), None)
        if old is None and state_dir / store_id in unlabelled(state_dir):
            server_name = os.environ.get("JUPYTERHUB_SERVER_NAME", "")
            old = Store(state_dir / store_id, Label(FORMAT, str(state_dir / store_id), server_name))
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
    """Sole use of a store. The system releases the lock however the process ends."""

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


def _pointer_file(state_dir: Path, root: Path, server_name: str) -> Path:
    key = hashlib.sha256(os.fsencode(f"{state_dir}\0{root}\0{server_name}")).hexdigest()[:16]
    return Path(jupyter_config_dir(), "agents-stores", f"{key}.json")


def _read_pointer(file: Path) -> _Pointer | None:
    with suppress(OSError, msgspec.DecodeError, Newer):
        return stored.read(file, _Pointer, FORMAT)
    return None


def _write(folder: Path, label: Label) -> Store:
    stored.write(folder / "store.json", msgspec.json.encode(label))
    return Store(folder, label)
