"""Notebooks as they are really saved: reading them, writing them alike, and pairing cells."""

import codecs
import json
from collections import Counter, deque
from collections.abc import Hashable, Sequence
from typing import Any, Literal

from msgspec import Struct

from . import lines
from .json_text import JsonText

Cell = dict[str, Any]
Document = dict[str, Any]

SIMILAR = 50  # percent, for two sources to be one cell that was edited
MOST_COMPARISONS = 40_000


class Broken(Exception):
    """Not a notebook that we can read; the message says why."""


class Notebook(Struct):
    document: Document
    text: str = '{\n "cells": []\n}\n'  # the saved text, which has the layout
    bom: bool = False

    @property
    def cells(self) -> list[Cell]:
        return list(self.document["cells"])

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(self.document.get("metadata", {}))

    def encode(self, document: Document) -> bytes:
        """`document`, in this notebook's own text wherever the two agree."""
        return codecs.BOM_UTF8 * self.bom + changed(JsonText.of(self.text), document).encode()


class CellDiff(Struct, frozen=True):
    """Its sides are cells as they were saved, so they are neither trusted nor always valid."""

    id: str
    status: Literal["added", "removed", "modified", "moved", "unchanged"]
    before: dict[str, Any] | None
    after: dict[str, Any] | None
    before_index: int | None
    after_index: int | None

    @property
    def number(self) -> int:
        """Counted from 1: where it is now or, once removed, where it was."""
        return 1 + ((self.before_index if self.after_index is None else self.after_index) or 0)


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def parse_or_empty(data: bytes) -> Notebook:
    """For a side of a diff, where no bytes stand for no file."""
    return parse(data) if data else Notebook({"cells": []})


def parse(data: bytes) -> Notebook:
    try:
        text = data.decode("utf-8-sig")
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Broken(f"not valid JSON ({error})") from None
    check(document)
    return Notebook(document, text, data.startswith(codecs.BOM_UTF8))


def check(document: Any) -> None:
    if not isinstance(document, dict) or not isinstance(document.get("cells"), list):
        raise Broken("not a notebook of format 4 (it has no list of cells)")
    if not isinstance(document.get("metadata", {}), dict):
        raise Broken("not a valid notebook (its metadata is not an object)")
    for number, cell in enumerate(document["cells"], 1):
        parts = cell.get("source", "") if isinstance(cell, dict) else None
        if not (isinstance(parts, str | list) and all(isinstance(part, str) for part in parts)):
            raise Broken(f"not a valid notebook (cell {number} has no usable source)")


def changed(text: JsonText, document: Document) -> JsonText:
    return text.changed(document, {"cells": pair})


def source(cell: Cell) -> str:
    return "".join(cell.get("source", ""))


def source_bytes(cell: Cell | None) -> bytes:
    return source(cell).encode(errors="surrogatepass") if cell else b""


def written(cell: Cell) -> tuple[str, str]:
    """What a person or an agent wrote, as against what running it produced."""
    return str(cell.get("cell_type")), source(cell)


def forbids(cell: Cell, action: Literal["editable", "deletable"]) -> bool:
    """Whether the cell is locked against this. A cell that is not editable is not deletable."""
    metadata = cell.get("metadata")
    return isinstance(metadata, dict) and any(
        metadata.get(k) is False for k in ("editable", action)
    )


def pair(old: Sequence[Cell], new: Sequence[Cell], guess: bool = True) -> dict[int, int]:
    """For cells of `new`, their places in `old`: by id, then by source, then by likeness."""
    old_ids, new_ids = _ids(old), _ids(new)
    pairs = {j: old_ids[id] for id, j in new_ids.items() if id in old_ids}
    trust_ids = bool(pairs)  # If none is shared, they were stripped or made afresh.

    def unpaired() -> tuple[list[int], list[int]]:
        taken = set(pairs.values())
        return [i for i in range(len(old)) if i not in taken], [
            j for j in range(len(new)) if j not in pairs
        ]

    left, right = unpaired()
    common = lines.matches([written(old[i]) for i in left], [written(new[j]) for j in right])
    pairs |= {right[j]: left[i] for i, j in common}
    left, right = unpaired()
    moved: dict[Hashable, deque[int]] = {}
    for i in left:
        moved.setdefault(written(old[i]), deque()).append(i)
    for j in right:
        if source(new[j]) and (places := moved.get(written(new[j]))):
            pairs[j] = places.popleft()
    if guess:
        for left, right in _gaps(pairs, len(old), len(new)):
            if trust_ids and all("id" in old[i] for i in left):
                right = [j for j in right if "id" not in new[j]]
            pairs |= _alike(old, new, left, right)
    return pairs


def in_place(pairs: dict[int, int]) -> list[tuple[int, int]]:
    """The pairs (old, new) that kept their order. The others were moved."""
    ordered = sorted(pairs)
    olds = sorted(pairs.values())
    return [(olds[i], ordered[j]) for i, j in lines.matches(olds, [pairs[j] for j in ordered])]


def _ids(cells: Sequence[Cell]) -> dict[str, int]:
    ids = [cell.get("id") if isinstance(cell.get("id"), str) else None for cell in cells]
    counts = Counter(ids)
    return {id: index for index, id in enumerate(ids) if id and counts[id] == 1}


def _gaps(pairs: dict[int, int], olds: int, news: int) -> list[tuple[list[int], list[int]]]:
    taken, gaps, i, j = set(pairs.values()), [], 0, 0
    for next_i, next_j in (*in_place(pairs), (olds, news)):
        left = [index for index in range(i, next_i) if index not in taken]
        right = [index for index in range(j, next_j) if index not in pairs]
        if left and right:
            gaps.append((left, right))
        i, j = next_i + 1, next_j + 1
    return gaps


def _alike(
    old: Sequence[Cell], new: Sequence[Cell], left: list[int], right: list[int]
) -> dict[int, int]:
    from rapidfuzz.fuzz import ratio

    found: dict[int, int] = {}
    if len(left) * len(right) <= MOST_COMPARISONS:
        before = {i: source(old[i])[:2000] for i in left}
        after = {j: source(new[j])[:2000] for j in right}
        scores = [(ratio(before[i], after[j]), -i, -j) for i in left for j in right]
        for score, i, j in sorted(scores, reverse=True):
            if score >= SIMILAR and -j not in found and -i in before:
                found[-j] = -i
                del before[-i]
        left, right = list(before), [j for j in right if j not in found]
    if len(left) == len(right):  # Rewritten where they stood.
        found |= {
            j: i
            for i, j in zip(left, right, strict=True)
            if old[i].get("cell_type") == new[j].get("cell_type")
        }
    return found


def compare(before: Sequence[Cell], after: Sequence[Cell]) -> list[CellDiff]:
    """Every cell of both, in the order of `after`, with removed ones where they were."""
    pairs = pair(before, after)
    steady = in_place(pairs)
    unmoved, kept = {j for _, j in steady}, set(pairs.values())
    order: list[tuple[int | None, int | None]] = []
    i = j = 0
    for next_i, next_j in (*steady, (len(before), len(after))):
        order += [(index, None) for index in range(i, next_i) if index not in kept]
        order += [(pairs.get(index), index) for index in range(j, min(next_j + 1, len(after)))]
        i, j = next_i + 1, next_j + 1
    sides = [
        (None if old is None else before[old], None if new is None else after[new])
        for old, new in order
    ]
    ids = lines.part_ids(
        ascii([cell and (cell.get("id"), written(cell)) for cell in side]).encode()
        for side in sides
    )
    result = []
    for id, (old, new), places in zip(ids, sides, order, strict=True):
        if old is None or new is None:
            result.append(CellDiff(id, "added" if old is None else "removed", old, new, *places))
        elif _essence(old) != _essence(new):
            result.append(CellDiff(id, "modified", old, new, *places))
        else:
            moved = places[1] not in unmoved
            result.append(CellDiff(id, "moved" if moved else "unchanged", old, new, *places))
    return result


def _essence(cell: Cell) -> Cell:
    return cell | {"id": None, "source": source(cell)}
