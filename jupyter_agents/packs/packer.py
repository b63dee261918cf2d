"""Brings the pack in one place up to date with a project. It remembers what it has sent."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from .. import history
from ..core import names
from ..core.errors import Conflict, Invalid, Refusal, Unavailable
from ..core.tables import Choice, Page, Pages, Rows, Table
from ..sessions.store import packed as sessions
from ..sessions.workspace.unapplied import Unapplied
from . import lineage
from .format import (
    FORMAT,
    HEAD,
    PIECES,
    Content,
    Damaged,
    Head,
    Kind,
    Manifest,
    PackedTable,
    Unrecorded,
    decode,
    encode,
)
from .leaving import LeavingRows
from .places import Folder, Place
from .recorded import COLUMNS, OnDisk, Recorded
from .stores import Stores
from .summary import stored_sessions
from .unrecorded import UnrecordedFiles
from .withholding import Withholding
from .writer import Writer

MOST_QUICK_RUNS = 200  # Each leaves a few small pieces, which a thorough run joins.

Use = Callable[[Callable[[sqlite3.Connection], Any]], Any]


class Packed(Struct):
    time: float
    sent: int  # bytes
    warnings: list[str]


class Packer:
    """Its methods wait for the disk and the network, so they run off the event loop."""

    def __init__(self, stores: Stores, place: Place, kind: Kind, choice: Choice) -> None:
        check_place(stores, place)
        self.stopping = threading.Event()
        self._stores, self._place, self._kind, self._choice = stores, place, kind, choice
        self._writer = Writer(place, self.stopping)
        self._unrecorded = UnrecordedFiles(stores, self._writer)
        self._history_pages = Pages(history.PACKED_TABLES, choice)
        self._session_pages = Pages(sessions.TABLES, choice)
        self._in_step = False  # whether what is remembered here is what the pack has

    def run(
        self, thorough: bool = True, copies: Mapping[str, Unapplied | str] | None = None
    ) -> Packed:
        """A quick run sends what has changed. A thorough one also removes what is no more."""
        stores, writer, began = self._stores, self._writer, time.time()
        in_step, self._in_step = self._in_step, False
        born, away = stores.ask_history(lambda source: (source.began(), source.project_is_away()))
        if away:
            raise Unavailable(f"{stores.root} is gone, so {self._place.shown} is left as it was.")
        owner = lineage.owner(stores.folder, born)
        head = self._claim(owner)
        if head != writer.head:
            in_step, writer.head = False, head
            if head and (manifest := writer.load(head)):
                with suppress(Damaged):
                    self._unrecorded.last = writer.record(manifest.unrecorded, Unrecorded, "a list")
        thorough = (
            thorough
            or not in_step
            or writer.runs > MOST_QUICK_RUNS
            or not stores.in_history(self._history_pages.is_following)
            or not stores.in_sessions(self._session_pages.is_following)
        )
        writer.begin(thorough)
        if thorough:
            self._start_over()
        self._send_sessions()  # first, so that history has each of their turns
        self._send_history()
        on_disk = [each for page in self._on_disk.values() for each in page]
        packed = [id for table, id, _ in self._pages if table == "sessions"]
        unrecorded = writer.put_record(self._unrecorded.send(on_disk, packed, copies or {}))
        tables = self._listed(history.PACKED_TABLES), self._listed(sessions.TABLES)
        manifest = Manifest(names.from_disk(stores.root.name), [], *tables, unrecorded)
        if self._kind == "backup":
            stores.write_sessions(sessions.note_backup(began))
        writer.commit(manifest, lambda name: Head(FORMAT, self._kind, owner, began, name))
        self._in_step = True
        return Packed(began, writer.sent, self._unrecorded.warnings)

    def close(self) -> None:
        with suppress(Refusal):
            self._stores.in_history(self._history_pages.stop)
            self._stores.in_sessions(self._session_pages.stop)

    @property
    def last_time(self) -> float | None:
        """When the pack that is there was made, once a run has found it to be this project's."""
        return self._writer.head.time if self._writer.head else None

    def _claim(self, owner: str) -> Head | None:
        """Refuse to write over what is not this project's own."""
        shown, remedy = self._place.shown, "Choose another place, or empty that one."
        if (head := self._place.head()) is None:
            found = set(self._place.sizes("")) - {HEAD, PIECES, "lost+found"}
            if any(not name.startswith(".") for name in found):
                raise Conflict(f"{shown} holds other files, and no pack. {remedy}")
        elif head.kind != self._kind:
            raise Conflict(f"{shown} holds a {head.kind}, not a {self._kind}. {remedy}")
        elif head.owner != owner and not lineage.is_heir(self._stores.folder, head):
            raise Conflict(
                f"{shown} holds the {head.kind} of another project, or of this one before its "
                f"history was lost. `jupyter agents unpack` gets that back. {remedy}"
            )
        elif (
            head.kind == "backup"
            and head.owner == owner
            and head.time > self._stores.in_sessions(sessions.last_backup)
        ):
            raise Conflict(
                f"{shown} holds a later backup than this state folder knows of. It has been put "
                "back from an older copy, has lost its sessions, or is also in use elsewhere. "
                f"`jupyter agents unpack` gets the later work. {remedy}"
            )
        return head

    def _start_over(self) -> None:
        self._pages: dict[Page, Content] = {}
        self._on_disk: dict[Page, list[OnDisk]] = {}
        self._recorded = Recorded(self._stores, self._writer)
        stores, packed, withholding = self._stores, self._choice.sessions, None
        if packed is not None:
            known = stores.in_sessions(stored_sessions)
            withholding = Withholding(known, packed, stores.root, stores.folder)
        self._leaving = LeavingRows(packed, stores.secrets(), withholding)
        self._stores.in_sessions(self._session_pages.follow)
        self._stores.in_history(self._history_pages.follow)

    def _send_sessions(self) -> None:
        for pages in self._changed(self._stores.in_sessions, self._session_pages):
            for page in sorted(pages, key=lambda page: page[0] == "outputs"):
                self._put(page, self._leaving.of(page[0], pages[page]))

    def _send_history(self) -> None:
        # All the rows come before any contents, which take long enough for rows to change again.
        # They wait encoded, which takes a fraction of the memory.
        latest: dict[Page, bytes] = {}
        for pages in self._changed(self._stores.in_history, self._history_pages):
            latest |= {page: encode(rows) for page, rows in pages.items()}
        for page, encoded in latest.items():
            rows = decode(encoded, Rows, "A page")
            if page[0] == "versions":
                rows, self._on_disk[page] = self._recorded.send(rows)
            self._put(page, rows)

    def _changed(self, use: Use, pages: Pages) -> Iterator[dict[Page, Rows]]:
        done = False
        while not done:
            self._writer.check_not_stopping()
            some, done = use(pages.take)
            yield some

    def _put(self, page: Page, rows: Rows) -> None:
        if rows:
            self._pages[page] = self._writer.put_record(rows)
        else:
            self._pages.pop(page, None)

    def _listed(self, tables: Sequence[Table]) -> dict[str, PackedTable]:
        listed = {
            table.name: PackedTable(COLUMNS if table is history.VERSIONS else [*table.columns], [])
            for table in tables
        }
        for page in sorted(page for page in self._pages if page[0] in listed):
            listed[page[0]].pages.append(self._pages[page])
        return listed


def check_place(stores: Stores, place: Place) -> None:
    """History would record a pack inside the project, and the next pack would hold that."""
    if isinstance(place, Folder):
        for what, folder in ("project", stores.root), ("state folder", stores.folder.parent):
            if place.path.is_relative_to(folder.resolve()):
                raise Invalid(f"{place.shown} is inside the {what}. Choose a place outside it.")
