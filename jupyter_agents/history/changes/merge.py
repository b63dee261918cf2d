"""Takes one change back out of a path's present state, whatever kind of thing is there."""

from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from ...content import cells, lines, notebooks
from ...content.cells import CellConflict
from ...content.notebooks import Broken, Notebook
from ...core.hashing import digest
from ..settings import MIB
from ..store.blobs import Blobs
from ..store.states import State

MAX_MERGE = 64 * MIB
MAX_NOTEBOOK = 512 * MIB  # Nearly all of a large one is outputs, which are not merged.
SIMILAR = 0.5  # the share of lines or cells that two versions of one file have in common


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
        self._parsed: dict[bytes, Notebook] = {}
        self._limit = MAX_NOTEBOOK if notebooks.is_notebook(path) else MAX_MERGE

    def read(self, state: State) -> bytes:
        if state.lacking:
            raise Lacking(state.lacking)
        if state.hash in self._made:
            return self._made[state.hash]
        return self._blobs.get(state.hash) if state.hash else b""

    def notebook(self, data: bytes) -> Notebook:
        """Empty `data` gives an empty notebook, which stands for no file."""
        if (key := digest(data)) not in self._parsed:
            self._parsed[key] = notebooks.parse_or_empty(data)
        return self._parsed[key]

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
        if max(current.size, after.size, before.size) > self._limit:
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

    def force(self, current: State, after: State, before: State) -> State:
        """As `revert`, with the conflicting parts taken back too."""
        try:
            return self.revert(current, after, before)
        except Clash as clash:
            if clash.cells:
                return self.revert(current, after, before, {c.id: c.forced for c in clash.cells})
            if clash.partial is None:
                return before
            forced, _ = lines.merge(self.read(after), self.read(before), self.read(current))
            return self.make(forced, current.mode)

    def similar(self, one: State, other: State) -> bool:
        """Whether these look like two versions of one file. Binary files may well be."""
        match self.divide(one, other):
            case ("cells", old, new):
                first, second = self.notebook(old).cells, self.notebook(new).cells
                pairs = notebooks.pair(first, second, guess=False)
                return len(pairs) >= SIMILAR * max(len(first), len(second))
            case ("lines", old, new):
                return lines.counts(old, new)[1] <= (1 - SIMILAR) * len(lines.split(old))
        return True

    def reads_alike(self, one: State, other: State) -> bool:
        """The same contents or, for a notebook, the same sources."""
        match None if one.content == other.content else self.divide(one, other):
            case ("cells", old, new):
                return cells.only_run(self.notebook(old), self.notebook(new))
        return one.content == other.content

    def parts(self, before: State, after: State) -> set[str]:
        """The ids of the hunks or cells that can be taken back one by one."""
        match self.divide(before, after):
            case ("cells", old, new):
                return cells.parts(self.notebook(old), self.notebook(new))
            case ("lines", old, new):
                return {hunk.id for hunk in lines.hunks(old, new)}
        return set()

    def take_back(self, before: State, after: State, ids: set[str]) -> State:
        """`after`, with those of its parts as they were before."""
        match self.divide(before, after) if ids else None:
            case ("cells", old, new):
                earlier, later = self.notebook(old), self.notebook(new)
                if after.type is None:
                    later = replace(earlier, document=earlier.document | {"cells": []})
                data = later.encode(cells.take_back(earlier, later, ids))
            case ("lines", old, new):
                data = lines.take_back(old, new, ids)
            case _:
                return after
        return self.make(data, after.mode if after.type else before.mode)

    def divide(
        self, before: State, after: State
    ) -> tuple[Literal["cells", "lines"], bytes, bytes] | None:
        if {before.type, after.type} - {"file", None} or max(before.size, after.size) > self._limit:
            return None
        old, new = self.read(before), self.read(after)
        if notebooks.is_notebook(self._path):
            try:
                self.notebook(old), self.notebook(new)
            except Broken:
                pass
            else:
                return "cells", old, new
        return ("lines", old, new) if lines.is_text(old) and lines.is_text(new) else None

    def _only_run(self, after: State, current: State) -> bool:
        files = current.type == after.type == "file" and notebooks.is_notebook(self._path)
        if not files or max(current.size, after.size) > self._limit:
            return False
        try:
            return cells.only_run(*(notebooks.parse(self.read(s)) for s in (after, current)))
        except Broken:
            return False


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
