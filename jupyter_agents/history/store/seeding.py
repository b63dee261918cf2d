"""Begins a private copy's store with what another store has, so that no file is read again."""

from typing import Any

from .blobs import Blobs
from .database import Database
from .rows import FOUND
from .states import storable_inode

# Of each file that was copied whole: its signature where it came from, and in the copy its
# signature, ctime, mtime in nanoseconds and inode.
Copied = dict[str, tuple[int, int, float, int, int]]

_PRESENT = """SELECT path, signature, cost, mode, size, hash FROM versions
    WHERE until IS NULL AND type = 'file' AND gap IS NULL AND size <= ?"""
_COPY_CHUNKS = """INSERT INTO copy.chunks
    SELECT ours.* FROM json_each(?) CROSS JOIN main.chunks AS ours ON ours.id = value"""
_INSERT = f"""INSERT INTO versions
    (id, path, time, activity, type, mode, size, hash, signature, cost, mtime, inode, linked)
    VALUES (?, ?, ?, {FOUND}, 'file', ?, ?, ?, ?, ?, ?, ?, 0)"""


def seed(source: Database, new: Database, copied: Copied, largest: int, room: int) -> None:
    """The smallest files go first, until they have taken `room` bytes. This closes `new`."""
    rows: list[tuple[Any, ...]] = []
    for path, signature, cost, mode, size, key in sorted(
        source.run(_PRESENT, largest), key=lambda row: row[4]
    ):
        facts = copied.get(path)
        if facts and facts[0] == signature and (room := room - (cost or size)) >= 0:
            _, own, ctime, mtime, inode = facts
            found = mode, size, key, own, cost, mtime, storable_inode(inode)
            rows.append((new.last + len(rows) + 1, path, ctime, *found))
    new.run_for_each(_INSERT, rows)
    new.connection.commit()
    new.connection.close()
    ids = Blobs(source).ids_of(list({row[5] for row in rows}))
    source.connection.commit()
    source.run("ATTACH ? AS copy", str(new.file))  # One statement leaves other threads to run.
    try:
        source.run(_COPY_CHUNKS, str(ids))
        source.connection.commit()
    finally:
        source.connection.rollback()
        source.run("DETACH copy")
