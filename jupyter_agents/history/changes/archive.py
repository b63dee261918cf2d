"""Stored contents on their way out, piece by piece: one version, or a checkpoint as a zip."""

import stat
import time
from collections.abc import Callable, Iterable, Iterator
from typing import IO, cast

from ...core import names
from ...core.disk import BLOCK
from ...core.errors import Invalid, Missing, Unavailable
from ..observe import repository
from ..store import Store
from ..store.blobs import Blobs, Damaged
from ..store.rows import Row
from ..store.states import State

NOT_INCLUDED = "NOT-IN-THIS-ARCHIVE.txt"
_FORMATS = {"file": stat.S_IFREG, "link": stat.S_IFLNK | 0o777}


def content(store: Store, id: str) -> Iterator[bytes]:
    row = store.versions.find(id)
    state = row.state
    if state.type is None:
        raise Missing(f"That version of {row.path} is its deletion, which has no contents.")
    if state.lacking:
        raise Missing(f"History has no copy of that version of {row.path}. {state.lacking}")
    if state.type not in _FORMATS or state.hash is None:
        raise Invalid(f"{row.path} is a {state.type}, which has no contents to download.")
    if not store.blobs.intact(state.hash):
        raise Unavailable(f"{row.path}: {Damaged()}")
    return _gathered(store.blobs.pieces(state.hash))


def zipped(store: Store, id: str, folder: str, shows: Callable[[str], bool]) -> Iterator[bytes]:
    checkpoint = store.activities.find(id, "checkpoint")
    rows = {row.path: row for row in store.versions.all_at(checkpoint.start, folder)}
    more = store.versions.found_for(checkpoint) | store.versions.unsaved_at(checkpoint)
    rows |= {path: row for path, row in more.items() if names.among(path, {folder})}
    rows = {path: row for path, row in rows.items() if row.state.type}
    if folder and not rows:
        raise Missing(f"That checkpoint has no {folder!r}.")
    unseen = {path for path, row in rows.items() if row.state.gap}
    shown = [rows[path] for path in sorted(rows) if unseen.isdisjoint(names.ancestors(path))]
    return _gathered(_zip(store.blobs, [row for row in shown if shows(row.path)]))


class _Unseekable:
    """A file that cannot seek, which makes `zipfile` write as it goes."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._written.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        """There is nowhere to flush to: `take` collects what was written."""

    def take(self) -> bytes:
        data, self._written = b"".join(self._written), []
        return data


def _zip(blobs: Blobs, rows: list[Row]) -> Iterator[bytes]:
    import zipfile

    outlet, left_out = _Unseekable(), []
    with zipfile.ZipFile(cast(IO[bytes], outlet), "w") as archive:
        for row in rows:
            if row.state.lacking or not repository.intact(blobs, row.state):
                left_out.append(f"{row.path}: {row.state.lacking or Damaged()}\n")
                continue
            for path, state in _entries(blobs, row):
                kind = _FORMATS.get(state.type or "", stat.S_IFDIR)
                name = f"{path}/" if kind == stat.S_IFDIR else path
                info = zipfile.ZipInfo(name, time.localtime(row.time)[:6])
                info.external_attr, info.file_size = (kind | state.mode) << 16, state.size
                info.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(info, "w") as member:
                    for piece in blobs.pieces(state.hash) if state.hash else ():
                        member.write(piece)
                        yield outlet.take()
        if left_out:
            archive.writestr(NOT_INCLUDED, "".join(left_out))
    yield outlet.take()


def _entries(blobs: Blobs, row: Row) -> Iterator[tuple[str, State]]:
    if row.state.type != "repository":
        yield row.path, row.state
    for entry in repository.manifest(blobs, row.state).entries:
        yield f"{row.path}/{entry.path}", entry.state


def _gathered(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Few large pieces, since each costs a trip between threads."""
    gathered = bytearray()
    for count, piece in enumerate(pieces, 1):
        gathered += piece
        if gathered and (len(gathered) >= BLOCK or count % 256 == 0):
            yield bytes(gathered)
            gathered.clear()
    if gathered:
        yield bytes(gathered)
