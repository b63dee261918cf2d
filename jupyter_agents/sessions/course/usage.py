"""What each person used on each day. It is kept apart from sessions, so it outlives them."""

import asyncio
import logging
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Struct

from ...core import stored
from ...core.errors import Unavailable
from ...core.records import Person, to_json
from ...core.schema import doc

FORMAT = 1
FILE = "usage.json"

log = logging.getLogger(__name__)


class Used(Struct):
    """One person's day in one store."""

    store: str
    day: date
    username: str
    name: str
    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: Annotated[float, doc("In US dollars, where the agent reports it")] = 0.0


class _File(Struct):
    format: int
    usage: list[Used]


class DailyUsage:
    """Writes its own store's file, and reads those of the stores beside it.

    So a second named server or project does not bring a second allowance.
    """

    def __init__(self) -> None:
        self._file: Path | None = None
        self._own: dict[tuple[date, str], Used] = {}
        self._others: dict[Path, tuple[int, list[Used]]] = {}  # by file, with its time
        self._unsaved = self._failing = False
        self._saving = asyncio.Lock()

    async def open(self, store: Path) -> None:
        self._file = store / FILE
        rows = await asyncio.to_thread(_read_own, self._file)
        self._own = {(row.day, row.username): row for row in rows}

    def row(self, day: date, person: Person) -> Used:
        """The row to add to, which the next `save` stores."""
        store = self._file.parent.name if self._file else ""
        row = self._own.setdefault((day, person.username), Used(store, day, person.username, ""))
        row.name, self._unsaved = person.name, True
        return row

    def rows(self) -> Iterable[Used]:
        yield from self._own.values()
        for _, rows in self._others.values():
            yield from rows

    async def read_other_stores(self) -> None:
        if self._file:
            self._others = await asyncio.to_thread(self._read_others, self._file)

    async def save(self) -> None:
        """On a full disk the counts go on in memory, and the next call tries again."""
        async with self._saving:
            if not (self._file and self._unsaved):
                return
            self._unsaved = False
            content = to_json(_File(FORMAT, list(self._own.values())))
            try:
                await asyncio.to_thread(stored.write, self._file, content)
                self._failing = False
            except OSError as error:
                if not self._failing:
                    log.warning("Usage cannot be stored just now: %s", error)
                self._unsaved = self._failing = True

    def _read_others(self, own: Path) -> dict[Path, tuple[int, list[Used]]]:
        others = {}
        for file in set(own.parent.parent.glob(f"*/{FILE}")) - {own}:
            try:
                changed, known = file.stat().st_mtime_ns, self._others.get(file)
                others[file] = known if known and known[0] == changed else (changed, _read(file))
            except (OSError, msgspec.DecodeError, Unavailable):
                continue  # That store's own server reports the fault.
        return others


def _read(file: Path) -> list[Used]:
    return stored.read(file, _File, FORMAT).usage


def _read_own(file: Path) -> list[Used]:
    try:
        return _read(file)
    except FileNotFoundError:
        return []
    except msgspec.DecodeError as error:
        aside = file.replace(file.with_suffix(".damaged"))
        log.warning("Usage is counted afresh. What was stored is in %s: %s", aside, error)
        return []
