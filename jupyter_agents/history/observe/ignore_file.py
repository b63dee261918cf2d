"""The lines of `.agentsignore` that are in force: an agent can only widen what history covers.

An agent's new patterns, and its removal of exceptions, wait until a person keeps that change.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from ...core import disk, names
from ..store import Store
from ..store.blobs import Blobs, Damaged
from ..store.rows import Row

NAME = ".agentsignore"
WAITING = "What it newly leaves out stays in history until someone keeps this change."
MOST_READ = 1 << 20


def sources(root: str) -> set[str]:
    """The paths that the lines come from: the file may be a link, such as to `.gitignore`."""
    return {NAME, disk.real_path(root, NAME, through_last=True) or NAME}


def lines_in_force(root: str, store: Store) -> list[str]:
    """Call with the `sources` just recorded, so that their present versions have authors."""
    versions = list(_versions(root, store))
    by_agents = {row.id for row, _ in versions if _awaits_a_person(store, row)}
    if not by_agents:
        present = versions[-1][1] if versions else None
        return _lines(root, store.blobs, present) if present else _on_disk(root)
    withheld, exceptions, last = set[str](), dict[str, None](), list[str]()
    for row, contents in versions:
        now = _lines(root, store.blobs, contents) if contents else []
        added, removed = set(now) - set(last), set(last) - set(now)
        if row.id in by_agents:
            withheld |= {line for line in added if not line.startswith("!")}
            exceptions |= {line: None for line in last if line.startswith("!")}
        elif store.activities.get(row.activity).kind != "restore":  # A redo is still the agent's.
            withheld -= added
            exceptions = {line: None for line in exceptions if line not in removed}
        last = now
    return [*(line for line in last if line not in withheld), *exceptions]


def _versions(root: str, store: Store) -> Iterator[tuple[Row, Row | None]]:
    """Each version that changed the lines, with the one that holds them."""
    for row in store.past.since(NAME, 0):
        target = disk.real_path(root, NAME, through_last=True) if row.until is None else NAME
        if row.state.type == "link" and target not in (NAME, ""):
            yield row, store.versions.at(target, row.id)
            yield from ((later, later) for later in store.past.since(target, row.id))
        else:
            yield row, row


def _awaits_a_person(store: Store, row: Row) -> bool:
    by_turn = store.activities.get(row.activity).kind == "turn"
    return by_turn and not store.marks.is_kept_whole(row.activity, row.path)


def _lines(root: str, blobs: Blobs, row: Row) -> list[str]:
    if row.state.type == "file" and row.state.stored and row.state.size <= MOST_READ:
        with suppress(Damaged):
            return _split(blobs.get(row.state.stored))
    return _on_disk(root) if row.state.type and row.until is None else []


def _on_disk(root: str) -> list[str]:
    try:
        fd = os.open(disk.locate(root, NAME), os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return []
    try:
        return _split(os.read(fd, MOST_READ) if stat.S_ISREG(os.fstat(fd).st_mode) else b"")
    finally:
        os.close(fd)


def _split(data: bytes) -> list[str]:
    return names.from_disk(data.decode("utf-8-sig", "surrogateescape")).splitlines()
