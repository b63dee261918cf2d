"""The lines of `.agentsignore` that are in force: an agent's can only widen what history covers.

Its new patterns, and its removal of exceptions, wait until a person keeps that change.
"""

import os
import stat
from contextlib import suppress

from . import disk, names
from .blobs import Blobs, Damaged
from .ledger import Ledger, Row

NAME = ".agentsignore"
WAITING = "What it newly leaves out stays in history until someone keeps this change."
MOST_READ = 1 << 20


def lines_in_force(root: str, ledger: Ledger, blobs: Blobs) -> list[str]:
    """Call it with the file just recorded, so that its present version has an author."""
    rows = list(ledger.rows("path = ? AND until IS NOT id ORDER BY id", NAME))
    if not rows:
        return _on_disk(root)
    by_agents = {row.id for row in rows if _awaits_a_person(ledger, row)}
    if not by_agents:
        return _lines(root, blobs, rows[-1])
    withheld, exceptions, last = set[str](), dict[str, None](), list[str]()
    for row in rows:
        now = _lines(root, blobs, row)
        added, removed = set(now) - set(last), set(last) - set(now)
        if row.id in by_agents:
            withheld |= {line for line in added if not line.startswith("!")}
            exceptions |= {line: None for line in last if line.startswith("!")}
        elif ledger.activity(row.activity).kind != "restore":  # A redo is still the agent's.
            withheld -= added
            exceptions = {line: None for line in exceptions if line not in removed}
        last = now
    return [*(line for line in last if line not in withheld), *exceptions]


def _awaits_a_person(ledger: Ledger, row: Row) -> bool:
    kept = "SELECT 1 FROM kept WHERE activity = ? AND path = ? AND part = ''"
    by_turn = ledger.activity(row.activity).kind == "turn"
    return by_turn and not ledger.value(kept, row.activity, NAME)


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
