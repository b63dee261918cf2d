"""Takes one change back out of a path's present state, whatever kind of thing is there."""

from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from . import cells, lines, notebooks
from .blobs import Blobs, digest
from .notebooks import Broken, Notebook
from .records import CellConflict
from .settings import MIB
from .states import State

MAX_MERGE = 64 * MIB


class Clash(Exception):
    """The change cannot be taken back without harming a later one; the message says why."""

    def __init__(
        self, reason: str, partial: bytes | None = None, cells: list[CellConflict] | None = None
    ) -> None:
        super().__init__(reason)
        self.partial, self.cells = partial, cells or []


class Lacking(Exception):
    """Contents that the merge needs were never stored, or no longer are."""


class Merger:
    """Merged contents stay in memory until `keep`, so that looking at a diff stores nothing."""

    def __init__(self, blobs: Blobs, path: str) -> None:
        self._blobs, self._path = blobs, path
        self._made: dict[bytes | None, bytes] = {}

    def read(self, state: State) -> bytes:
        if state.lacking:
            raise Lacking(state.lacking)
        if state.hash in self._made:
            return self._made[state.hash]
        return self._blobs.get(state.hash) if state.hash else b""

    def make(self, data: bytes, mode: int) -> State:
        self._made[key := digest(data)] = data
        return State("file", mode, len(data), key)

    def keep(self, state: State) -> bool:
        """Store `state` if a merge made it, and say so."""
        if made := state.hash in self._made:
            self._blobs.put(self._made[state.hash], repair=True)
        return made

    def revert(
        self,
        current: State,
        after: State,
        before: State,
        answers: Mapping[str, str | None] | None = None,
    ) -> State:
        """`current`, less the change from `before` to `after`."""
        if current.same(after):
            return before
        later_mode = current.mode != after.mode and current.type == after.type == before.type
        mode = current.mode if later_mode else before.mode
        if after.content == before.content:
            return replace(current, mode=mode) if current.type == after.type else current
        if current.content == before.content:
            return replace(current, mode=mode) if after.type == before.type else current
        if current.content == after.content:
            return replace(before, mode=mode)
        if current.type is None:
            raise Clash("It has been deleted since.")
        if after.type is None:
            raise Clash("Something else has been put there since.")
        if not current.type == after.type == before.type == "file":
            if before.type is None and self._only_run(after, current):
                return before
            raise Clash("It has been changed since.")
        if max(current.size, after.size, before.size) > MAX_MERGE:
            raise Clash("It has been changed since, and is too large to merge.")
        sides = self.read(after), self.read(current), self.read(before)
        if notebooks.is_notebook(self._path):
            return self.make(_merge_notebooks(*sides, answers or {}), mode)
        if not all(map(lines.is_text, sides)):
            raise Clash("It has been changed since, and is not text that can be merged.")
        merged, clashes = lines.merge(*sides)
        if clashes:
            raise Clash(f"The same lines have been changed since (near line {clashes[0]}).", merged)
        return self.make(merged, mode)

    def parts(self, before: State, after: State) -> set[str]:
        """The ids of the hunks or cells that can be taken back one by one."""
        match self._divide(before, after):
            case ("cells", old, new):
                return cells.parts(*_parse_both(old, new))
            case ("lines", old, new):
                return {hunk.id for hunk in lines.hunks(old, new)}
        return set()

    def take_back(self, before: State, after: State, ids: set[str]) -> State:
        """`after`, with those of its parts as they were before."""
        match self._divide(before, after) if ids else None:
            case ("cells", old, new):
                earlier, later = _parse_both(old, new)
                if after.type is None:
                    later = replace(earlier, document=earlier.document | {"cells": []})
                data = later.encode(cells.take_back(earlier, later, ids))
            case ("lines", old, new):
                data = lines.take_back(old, new, ids)
            case _:
                return after
        return self.make(data, after.mode if after.type else before.mode)

    def _divide(
        self, before: State, after: State
    ) -> tuple[Literal["cells", "lines"], bytes, bytes] | None:
        if {before.type, after.type} - {"file", None} or max(before.size, after.size) > MAX_MERGE:
            return None
        old, new = self.read(before), self.read(after)
        if notebooks.is_notebook(self._path):
            try:
                _parse_both(old, new)
            except Broken:
                pass
            else:
                return "cells", old, new
        return ("lines", old, new) if lines.is_text(old) and lines.is_text(new) else None

    def _only_run(self, after: State, current: State) -> bool:
        files = current.type == after.type == "file" and notebooks.is_notebook(self._path)
        if not files or max(current.size, after.size) > MAX_MERGE:
            return False
        try:
            return cells.only_run(*(notebooks.parse(self.read(s)) for s in (after, current)))
        except Broken:
            return False


def _parse_both(old: bytes, new: bytes) -> tuple[Notebook, Notebook]:
    return notebooks.parse_or_empty(old), notebooks.parse_or_empty(new)


def _merge_notebooks(
    after: bytes, current: bytes, before: bytes, answers: Mapping[str, str | None]
) -> bytes:
    parsed = []
    for data, when in ((after, "it was left"), (current, "it is now"), (before, "it was before")):
        try:
            parsed.append(notebooks.parse(data))
        except Broken as error:
            raise Clash(f"It has been changed since, and {when} {error}.") from None
    base, ours, theirs = parsed
    document, conflicts = cells.merge(base, ours, theirs, answers)
    if conflicts:
        count = "cell has" if len(conflicts) == 1 else f"{len(conflicts)} cells have"
        raise Clash(f"The same {count} been changed since.", cells=conflicts)
    if document == ours.document:
        return current
    return before if document == theirs.document else ours.encode(document)
