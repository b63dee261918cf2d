"""Packs history's versions, with the contents that they need and no others."""

from collections.abc import Sequence
from typing import Any

import zstandard

from ..core.hashing import digest
from ..core.secrets.stores import is_in_a_store
from ..core.tables import Rows
from ..history import VERSIONS, Source
from . import format, git
from .format import MAX_BLOB, Content, Entry, Repository
from .stores import Stores
from .writer import Writer

COLUMNS = [*VERSIONS.columns, "parts"]
TOO_BIG = ("large", "budget", "disk")
_PATH, _UNTIL, _TYPE, _SIZE, _HASH, _GAP = map(
    COLUMNS.index, ("path", "until", "type", "size", "hash", "gap")
)
_AT_ONCE = 500  # chunks, which are at most 32 MiB

OnDisk = tuple[str, str, bool]  # a path, its type, and whether history's copy of it is damaged


class Recorded:
    """Good until the next thorough run, which has to name each blob again."""

    def __init__(self, stores: Stores, writer: Writer) -> None:
        self._stores, self._writer = stores, writer
        self._parts: dict[bytes, bytes | None] = {}  # for all the contents that the pack has
        self._repositories: dict[bytes, Content | None] = {}
        self._zstd = zstandard.ZstdDecompressor()

    def send(self, page: Rows) -> tuple[Rows, list[OnDisk]]:
        """Sends the page's contents. Gives the page as the pack has it, and the present paths
        whose contents only the disk has."""
        self._send([row[_HASH] for row in page if row[_TYPE] != "repository" and _is_stored(row)])
        packed, on_disk, parts = [], [], self._parts
        for row in page:
            stored = _is_stored(row)
            if stored and row[_TYPE] != "repository" and row[_HASH] in parts:
                packed.append((*row, parts[row[_HASH]]))
                continue
            changed: list[Any] = [*row, None]
            if is_in_a_store(row[_PATH]):  # An earlier release may have recorded it.
                changed[_HASH], changed[_GAP] = None, row[_TYPE] and "excluded"
            elif stored and row[_TYPE] == "repository" and (found := self._repository(row[_HASH])):
                changed[_SIZE], changed[_HASH], changed[-1] = found.size, found.hash, found.parts
            elif stored:
                changed[_GAP] = "lost"
            if row[_UNTIL] is None and changed[_GAP] in (*TOO_BIG, "lost"):
                on_disk.append((row[_PATH], row[_TYPE], changed[_GAP] == "lost"))
            packed.append(tuple(changed))
        return packed, on_disk

    def _send(self, keys: Sequence[bytes]) -> None:
        new = [key for key in dict.fromkeys(keys) if key not in self._parts]
        for some in _batches(new):
            lists = self._stores.ask_history(Source.parts, some)
            chunks = [key for key in some if key not in lists]
            self._parts |= dict.fromkeys(set(chunks) - self._send_chunks(chunks))
            for key, parts in lists.items():
                if parts and not self._send_chunks(parts):
                    self._parts[key] = self._writer.put_blob("contents", b"".join(parts))

    def _send_chunks(self, keys: Sequence[bytes]) -> set[bytes]:
        """Returns those that are damaged or gone, which would make the whole pack unreadable."""
        writer, lost = self._writer, set()
        for some in _batches([key for key in dict.fromkeys(keys) if not writer.has(key)]):
            writer.check_not_stopping()
            frames = self._stores.ask_history(Source.chunks, some)
            for key in some:
                data = format.decompress(frames.get(key, b""), MAX_BLOB, self._zstd)
                if data is not None and digest(data) == key:
                    writer.add("contents", key, frames[key])
                else:
                    lost.add(key)
        return lost

    def _repository(self, key: bytes) -> Content | None:
        if key not in self._repositories:
            self._repositories[key] = self._send_repository(key)
        return self._repositories[key]

    def _send_repository(self, key: bytes) -> Content | None:
        if (found := self._stores.ask_history(Source.repository, key)) is None:
            return None
        born, files = found
        settings = {p: s.hash for p, s in files if s.type == "file" and git.holds_settings(p)}
        self._send([state.hash for path, state in files if state.hash and path not in settings])
        entries = []
        for path, state in files:
            content = None
            if own := settings.get(path):
                text = self._stores.ask_history(Source.read, own)
                content = self._writer.put("contents", [git.without_credentials(text or b"")])
            elif state.hash:
                if state.hash not in self._parts:
                    return None
                content = Content(state.size, state.hash, self._parts[state.hash])
            entries.append(Entry(path, state.type, state.mode, content))  # type: ignore[arg-type]
        return self._writer.put_record(Repository(born, entries))


def _is_stored(row: Sequence[Any]) -> bool:
    return bool(row[_HASH]) and row[_GAP] in (None, "outside") and not is_in_a_store(row[_PATH])


def _batches(keys: list[bytes]) -> list[list[bytes]]:
    return [keys[start : start + _AT_ONCE] for start in range(0, len(keys), _AT_ONCE)]
