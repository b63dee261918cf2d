"""Where a pack lies: a folder, or an fsspec address. A file arrives whole or not at all."""

import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from ..core import disk, stored
from ..core.errors import Invalid, Refusal, Unavailable
from ..core.records import new_id
from .format import FORMAT, HEAD, MAX_HEAD, Damaged, Head

_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_OBJECT_STORES = frozenset({"s3", "gs", "abfs", "az", "memory"})  # A write there is all at once.


def is_address(given: str) -> bool:
    return "://" in given and not given.startswith("file://")


def at(given: str) -> "Place":
    if is_address(given):
        return Remote(given)
    if "\0" in given or not os.path.isabs(
        path := os.path.expanduser(given.removeprefix("file://"))
    ):
        raise Invalid(f"{given[:200]!r} is neither an absolute path nor an address.")
    return Folder(Path(os.path.realpath(path)))


class Place(ABC):
    """Names are relative, with `/`. Every fault is a refusal."""

    def __init__(self, given: str) -> None:
        self.shown = _PASSWORD.sub("", given).partition("?")[0]
        self._given = given

    def read(self, name: str, start: int, length: int) -> bytes | None:
        """At most that many bytes. None if there is no such file."""
        with self._faults("read"), suppress(FileNotFoundError, NotADirectoryError):
            return self._read(name, start, length)
        return None

    def write(self, name: str, data: bytes) -> None:
        with self._faults("written"):
            self._write(name, data)

    def sizes(self, folder: str) -> dict[str, int]:
        """Of what is in the folder, by name."""
        with self._faults("read"), suppress(FileNotFoundError):
            return self._sizes(folder)
        return {}

    def delete(self, name: str) -> None:
        with self._faults("written"), suppress(FileNotFoundError):
            self._delete(name)

    def head(self) -> Head | None:
        if (text := self.read(HEAD, 0, MAX_HEAD)) is None:
            return None
        try:
            if msgspec.json.decode(text, type=_Versioned).format > FORMAT:
                raise Invalid(
                    f"{self.shown} was packed by a newer jupyter-agents. Upgrade to use it."
                )
            return msgspec.json.decode(text, type=Head)
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise Damaged(f"{HEAD} in {self.shown} cannot be read") from None

    @contextmanager
    def _faults(self, done: str) -> Iterator[None]:
        try:
            yield
        except Refusal:
            raise
        except Exception as error:  # Each of fsspec's file systems has errors of its own.
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            cause = _PASSWORD.sub("", cause.replace(self._given, self.shown))[:300].rstrip(".")
            raise Unavailable(f"{self.shown} cannot be {done}: {cause}.") from None

    @abstractmethod
    def _read(self, name: str, start: int, length: int) -> bytes: ...

    @abstractmethod
    def _write(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def _sizes(self, folder: str) -> dict[str, int]: ...

    @abstractmethod
    def _delete(self, name: str) -> None: ...


class _Versioned(msgspec.Struct):
    format: int


class Folder(Place):
    """Open to its owner alone, and proof against a power cut, which fsspec's own folder is not."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.path = path

    def _read(self, name: str, start: int, length: int) -> bytes:
        fd = os.open(f"{self.path}/{name}", disk.FILE_FLAGS)
        try:
            if not stat.S_ISREG((status := os.fstat(fd)).st_mode):
                raise Damaged(f"{name} is not a file")
            os.lseek(fd, start, os.SEEK_SET)
            return b"".join(disk.blocks(fd, min(length, status.st_size)))
        finally:
            os.close(fd)

    def _write(self, name: str, data: bytes) -> None:
        file = self.path / name
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        stored.write(file, data)
        fd = os.open(file.parent, os.O_RDONLY)
        with suppress(OSError):  # Some network disks cannot sync a folder.
            os.fsync(fd)
        os.close(fd)

    def _sizes(self, folder: str) -> dict[str, int]:
        with os.scandir(self.path / folder) as entries:
            return {entry.name: entry.stat(follow_symlinks=False).st_size for entry in entries}

    def _delete(self, name: str) -> None:
        os.unlink(self.path / name)


class Remote(Place):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        with self._faults("reached"):
            import fsspec

            self._system: Any
            self._system, root = fsspec.url_to_fs(url, skip_instance_cache=True)
        self._root, protocol = root.rstrip("/"), self._system.protocol
        protocols = [protocol] if isinstance(protocol, str) else protocol
        self._is_object_store = not _OBJECT_STORES.isdisjoint(protocols)

    def _read(self, name: str, start: int, length: int) -> bytes:
        return bytes(self._system.cat_file(f"{self._root}/{name}", start=start, end=start + length))

    def _write(self, name: str, data: bytes) -> None:
        file = f"{self._root}/{name}"
        if self._is_object_store:
            self._system.pipe_file(file, data)
        else:
            folder = file.rpartition("/")[0]
            self._system.makedirs(folder, exist_ok=True)
            self._system.pipe_file(draft := f"{folder}/.{new_id()}", data)
            self._system.mv(draft, file)

    def _sizes(self, folder: str) -> dict[str, int]:
        self._system.invalidate_cache()
        listed = self._system.ls(f"{self._root}/{folder}".rstrip("/"), detail=True)
        sizes = {each["name"].rpartition("/")[2]: each.get("size") or 0 for each in listed}
        return {name: size for name, size in sizes.items() if name}

    def _delete(self, name: str) -> None:
        self._system.rm_file(f"{self._root}/{name}")
