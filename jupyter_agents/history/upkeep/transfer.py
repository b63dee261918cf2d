"""History's side of packing: `Source` hands out what is stored, and `Arrival` fills a new store."""

import os
import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ...core import disk
from ...core.tables import Table
from ..observe import captures, repository
from ..observe.recorder import Recorder
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import FOUND, NOBODY
from ..store.shelf import Shelved
from ..store.states import ABSENT, State
from ..store.transfers import Inventory
from .kept_files import DAY

GitFile = tuple[str, State]  # by its path inside a `.git`


class Source:
    """Good only on history's thread, during one `History.for_pack`."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._store = recorder, recorder.store
        self.db: sqlite3.Connection = recorder.store.transfers.connection

    def began(self) -> float:
        """When the project was first indexed, which tells this history from one begun afresh."""
        return self._store.activities.get(FOUND).time

    def project_is_away(self) -> bool:
        return self._recorder.root_away or not os.path.isdir(self._recorder.root)

    def inventory(self) -> Inventory:
        return self._store.transfers.inventory()

    def parts(self, keys: Sequence[bytes]) -> dict[bytes, list[bytes] | None]:
        """For those of these contents that are stored in parts: the parts, or None if damaged."""
        return self._store.blobs.parts_of(keys)

    def chunks(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Compressed, and not yet checked."""
        return self._store.blobs.chunks(keys)

    def read(self, key: bytes) -> bytes | None:
        with suppress(Damaged):
            return self._store.blobs.get(key)
        return None

    def repository(self, key: bytes) -> tuple[int, list[GitFile]] | None:
        """When a recorded `.git` was made, and what it holds. None if that is damaged."""
        with suppress(Damaged):
            found = repository.manifest(self._store.blobs, State("repository", hash=key))
            return found.born, [(entry.path, entry.state) for entry in found.entries]
        return None

    def large_and_gone(self) -> dict[bytes, tuple[str, str | None]]:
        """Earlier versions of large files that are kept whole, or were deleted only lately.

        Each has its path, and the file that holds it if there is one.
        """
        since = time.time() - self._recorder.index.settings.kept_days * DAY
        return self._store.transfers.large_and_gone(since)


class Arrival:
    """A new store. Whoever fills it has checked all that is handed in."""

    def __init__(self, folder: Path) -> None:
        self._store = Store(folder)
        self._store.expect_bulk(True)

    def put(self, blocks: Iterable[bytes]) -> bytes:
        return self._store.blobs.put_stream(blocks)

    def put_repository(self, born: int, files: Iterable[tuple[str, Sequence[Any]]]) -> bytes:
        """Each file has its type, mode, size and hash."""
        entries = [repository.Entry(path, State(*state), disk.UNSURE) for path, state in files]
        return self._store.blobs.put(msgspec.msgpack.encode(repository.Manifest(born, entries)))

    def add(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        table.insert(self._store.transfers.connection, rows)

    def end_rows(self) -> None:
        """What was under way when the pack was made ends here."""
        self._store.commit()
        self._store.roll_back()  # which finds the newest version
        for kind in ("turn", "restore"):
            for activity in self._store.activities.unfinished(kind):
                self._store.activities.finish(activity.id)

    def never_came(self, path: str) -> None:
        """A present path was not in the pack. Nobody deleted it."""
        self._store.versions.append(path, self._store.versions.head(path), ABSENT, NOBODY)

    def large_file_came(self, key: bytes, status: os.stat_result) -> None:
        """A file that has no stored contents is known by its status, which is now another."""
        self._store.transfers.rename_large(key, captures.identity(status))

    def shelve(self, key: bytes, path: str, size: int, mtime: int, file: str) -> None:
        self._store.shelf.add(Shelved(key, path, size, mtime, file))

    def close(self) -> None:
        try:
            self._store.commit()
        finally:
            self._store.close()
