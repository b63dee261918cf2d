"""Begins a private copy's store with what another store has, so that no file is read again."""

import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec

from .blobs import Blobs
from .database import FILE, MIGRATIONS, Database
from .rows import FOUND
from .states import storable_inode

# Of each file that was copied whole: its signature where it came from, and in the copy its
# signature, ctime, mtime in nanoseconds and inode.
Copied = dict[str, tuple[int, int, float, int, int]]

_PRESENT = """SELECT ifnull(cost, size), id, path, signature FROM versions
    WHERE until IS NULL AND type = 'file' AND gap IS NULL AND size <= ?"""
# One statement for each table, which leaves other threads to run.
_COPY_VERSIONS = f"""INSERT INTO copy.versions
    (id, path, activity, type, mode, size, hash, cost, linked, signature, time, mtime, inode)
    SELECT ? + listed.key + 1, ours.path, {FOUND}, 'file', mode, size, hash, cost, 0,
        {", ".join(f"json_extract(value, '$[{place}]')" for place in range(1, 5))}
    FROM json_each(?) AS listed
    CROSS JOIN main.versions AS ours ON ours.id = json_extract(value, '$[0]')"""
_COPY_CHUNKS = """INSERT INTO copy.chunks SELECT * FROM main.chunks WHERE id IN (
    SELECT ours.id FROM copy.versions CROSS JOIN main.chunks AS ours USING (hash)
    UNION ALL SELECT value FROM json_each(?))"""
_LISTS = """SELECT parts FROM copy.versions CROSS JOIN main.chunks INDEXED BY lists USING (hash)
    WHERE parts NOT NULL"""


def seed(
    source: Database, folder: Path, origin: int, copied: Copied, largest: int, room: int
) -> None:
    """The cheapest files go first, until they have taken `room` bytes.

    A copy that was not finished is removed whole, so only the last write waits for the disk.
    """
    chosen = []
    for cost, id, path, signature in sorted(source.run(_PRESENT, largest).fetchall()):
        facts = copied.get(path)
        if facts and facts[0] == signature and (room := room - cost) >= 0:
            chosen.append((id, *facts[1:4], storable_inode(facts[4])))
    _make_empty(folder)
    source.connection.commit()
    source.run("ATTACH ? AS copy", str(folder / FILE))
    try:
        source.run("PRAGMA copy.journal_mode = MEMORY")
        source.run(_COPY_VERSIONS, origin, msgspec.json.encode(sorted(chosen)).decode())
        parts = [id for (packed,) in source.run(_LISTS) for id in Blobs.ids_in(packed)]
        source.run(_COPY_CHUNKS, str(parts))
        source.connection.commit()
    finally:
        source.connection.rollback()
        source.run("DETACH copy")


def _make_empty(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / FILE)) as db:
        db.executescript(
            "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;"
            f"BEGIN; {'; '.join(MIGRATIONS)}; PRAGMA user_version = {len(MIGRATIONS)}; COMMIT"
        )
