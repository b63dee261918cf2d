"""Unpacks into an empty folder. All is built inside it, and put in place only once it is whole."""

import os
import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from ..core import database, disk, state
from ..core.errors import Conflict, Invalid, Missing, Refusal
from ..core.records import iso, new_id, to_json
from ..core.removal import remove
from ..sessions.files.storage import Storage
from ..sessions.records import SessionRecord
from ..sessions.store import packed, schema
from ..sessions.workspace import unapplied
from . import copies, lineage, records
from .arriving import ArrivingProject, Row, pages
from .format import PIECES, Damaged, Kind, PackedTable, Unrecorded
from .places import Folder, Place
from .reader import Reader
from .tree import Tree

STAGE = f"{disk.TEMPORARY}jupyter-agents-unpacking"


class Offer(Struct):
    """What a pack says of itself."""

    name: str
    kind: Kind
    time: str
    bytes: int  # as stored
    sessions: int


class Unpacked(Struct):
    folder: str
    files: int
    sessions: list[str]
    set_aside: list[str]  # what git would have run or followed


class Unpacker:
    def __init__(self, place: Place) -> None:
        if (head := place.head()) is None:
            raise Missing(f"There is no pack in {place.shown}.")
        self._head, self._reader = head, Reader(place)
        self._manifest = manifest = self._reader.open(head.manifest)
        size = sum(n for piece in self._reader.pieces.values() for _, n in piece.blobs)
        sessions = len(manifest.sessions.get("sessions", PackedTable([], [])).pages)
        self.offer = Offer(manifest.name, head.kind, iso(head.time), size, sessions)

    def check(self, copy_to: Path | None = None) -> None:
        """Read every piece. With a copy of each at hand, no blob has to be fetched by itself."""
        for name in self._reader.pieces:
            data = self._reader.piece(name)
            if copy_to:
                (copy_to / PIECES).mkdir(parents=True, exist_ok=True)
                (copy_to / PIECES / name).write_bytes(data)
        if copy_to:
            self._reader.place = Folder(copy_to)

    def unpack(self, folder: Path, state_dir: Path) -> Unpacked:
        folder, state_dir = folder.resolve(), state_dir.resolve()
        check_folder(folder, state_dir)
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        stage, store = folder / STAGE, state_dir / new_id()
        placed = [stage]
        try:
            remove(stage)  # of a try that was killed
            folder.mkdir(parents=True, exist_ok=True)
            stage.mkdir(mode=0o700)
            tree, unpacked = self._build(stage, store)
            state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            placed.append(store)
            shutil.move(stage / "store", store)
            tree.move_to(str(folder), lambda name: placed.append(folder / name))
            remove(stage)
            state.adopt(state_dir, store.name, folder)
        except BaseException as error:
            for path in placed:
                remove(path, ignore_errors=True)
            for path in made:
                with suppress(OSError):
                    path.rmdir()
            if isinstance(error, sqlite3.IntegrityError | FileExistsError):
                raise Damaged("it has one thing twice, or names that differ only in case") from None
            if isinstance(error, OSError | sqlite3.Error | OverflowError):
                cause = getattr(error, "strerror", None) or error
                raise Conflict(f"Nothing was unpacked into {folder}: {cause}.") from None
            raise
        return unpacked

    def _build(self, stage: Path, final_store: Path) -> tuple[Tree, Unpacked]:
        reader, manifest, store = self._reader, self._manifest, stage / "store"
        self.check(None if isinstance(reader.place, Folder) else stage / "pack")
        unrecorded = reader.record(manifest.unrecorded, Unrecorded, "its list of large files")
        store.mkdir(mode=0o700)
        tree = Tree(f"{stage}/files")
        with closing(ArrivingProject(reader, tree, store, self._head.kind == "backup")) as project:
            project.take_history(manifest.history)
            project.write_files(unrecorded, final_store)
        if os.path.lexists(stage / "files" / STAGE):
            raise Damaged(f"it has a file named {STAGE}")
        with closing(database.connect(store / "sessions.db", schema.MIGRATIONS)) as db, db:
            sessions = self._take_sessions(db, manifest.sessions)
        for session in sessions:
            storage = Storage(store / "files" / session)
            for file, entry in unrecorded.attached.get(session, ()):
                if not (file.id.isascii() and file.id.isalnum() and entry.content):
                    raise Damaged(f"the attachment {file.id[:80]!a} is not right")
                storage.put_back(file, reader.stream(entry.content))
            if changes := unrecorded.copies.get(session):
                folder = store / "environments" / session / unapplied.FOLDER
                copies.arrive(reader, changes, folder, project.renamed)
        lineage.note_unpacked(store, self._head)
        return tree, Unpacked(str(stage.parent), project.files, sessions, project.set_aside)

    def _take_sessions(self, db: sqlite3.Connection, given: Mapping[str, PackedTable]) -> list[str]:
        parents: dict[str, str | None] = {}
        for table, rows in pages(self._reader, packed.TABLES, given):
            if table.name == "sessions":
                rows = [row for row in rows if _session_arrives(row, parents)]
            elif table.name in records.ARRIVALS:
                rows = [row for row in rows if _record_arrives(table.name, row)]
            ours = [row for row in rows if row.get("session") is None or row["session"] in parents]
            table.insert(db, ours)
        return sorted(parents)


def check_folder(folder: Path, state_dir: Path) -> None:
    folder, state_dir = folder.resolve(), state_dir.resolve()
    if folder.exists() and (not folder.is_dir() or set(os.listdir(folder)) - {STAGE}):
        raise Conflict(f"{folder} is not an empty folder. Name a new one.")
    if state_dir.is_relative_to(folder) or folder.is_relative_to(state_dir):
        raise Invalid(f"{folder} and the state folder, {state_dir}, must lie apart.")
    for store in state.stores(state_dir):
        if store.root == folder:
            state.Lock(store).release()  # This refuses while a server holds the folder.


def _session_arrives(row: Row, parents: dict[str, str | None]) -> bool:
    if (record := records.decoded(row["record"], SessionRecord)) is None:
        return False
    try:
        if record.id != row["id"] or record.id in parents:
            raise Invalid("Its id is not its own.")
        above = parents[record.id] = record.task.parent if record.task else None
        while above is not None:
            if above == record.id:
                raise Invalid("It is its own task.")
            above = parents.get(above)
        row["record"] = to_json(records.arrived(record))
    except Refusal as refusal:
        raise Damaged(f"the session {row['id']} is not right. {str(refusal)[:200]!a}") from None
    return True


def _record_arrives(table: str, row: Row) -> bool:
    shape, arrived = records.ARRIVALS[table]
    if (given := records.decoded(row["record"], shape)) is None:
        return False
    row["record"] = to_json(record := arrived(given))
    if "state" in row:
        row["state"] = record.state
    return True
