"""What a rename does to each path in what it moves, and to the zones."""

import contextlib
import os
from collections.abc import Callable, Iterator
from stat import S_ISDIR
from typing import NamedTuple

from ...core import journal
from ...core.journal import Status
from .zones import Zones


class Move(NamedTuple):
    old: str
    new: str
    status: Status  # of what is moved


def follow(move: Move, zones: Zones, is_own: Callable[[str, Status], bool]) -> None:
    """A person's files stay covered in scratch space, and a credential is secret anywhere."""
    old, new, moved = move
    if zones.of(old) in ("free", zones.of(new)) and not (S_ISDIR(moved.mode) and zones.within(old)):
        return
    for inner, status in tree(old, moved):
        was, becomes = zones.of(old + inner), zones.of(new + inner)
        if was == becomes or S_ISDIR(status.mode) or is_own(old + inner, status):
            continue
        if was == "secret":
            zones.extend("secret", new + inner)
        elif (was, becomes) == ("covered", "free") and not zones.is_lent(new):
            zones.extend("covered", new)


def from_scratch(move: Move, zones: Zones) -> Iterator[tuple[str, Status]]:
    if zones.of(move.old) == "free":
        yield from ((move.old + inner, status) for inner, status in tree(move.old, move.status))


def ends(moves: list[Move], zones: Zones) -> Iterator[tuple[str, Status | None, bool]]:
    """Each covered path that changes, what it holds, and whether that goes where none is kept."""
    seen: set[str] = set()  # Only an exchange can come upon a path twice.
    for old, new, moved in moves:
        to_scratch = zones.of(os.path.dirname(new)) != "covered"
        for inner, status in tree(old, moved):
            source, target = old + inner, new + inner
            arrives = zones.of(target) == "covered"
            if zones.of(source) == "covered" and source not in seen:
                yield source, status, to_scratch or not arrives
            if arrives and target not in seen:
                yield target, journal.status(target), False
            if len(moves) > 1:
                seen |= {source, target}


def tree(top: str, status: Status) -> Iterator[tuple[str, Status]]:
    """`top` and all that is in it, outermost first. A path is given as what follows `top`."""
    yield "", status
    folders = [""] if S_ISDIR(status.mode) else []
    while folders:
        folder, names = folders.pop(), []
        with contextlib.suppress(OSError):
            names = os.listdir(top + folder)
        for name in names:
            if found := journal.status(top + (inner := f"{folder}/{name}")):
                yield inner, found
                if S_ISDIR(found.mode):
                    folders.append(inner)
