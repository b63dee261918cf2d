"""Reads a shared document, and changes it by the smallest edits, so that cursors and outputs stay.

jupyter_ydoc's own `set` takes seconds on a long text, and rewrites a changed cell's whole source.
"""

import asyncio
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pycrdt import Array, Decoder, Map, Text

from ...content import lines
from ...content.notebooks import Cell, Document
from ..files.contents import Content
from ..files.notebook_form import BLANKS
from .merging import PLACE

# Each splice costs time in proportion to the text, here and in every browser.
SPLICE_WORK, MOST_SPLICES, LEAST_SPLICES = 100_000_000, 2000, 50
_CELLS_AT_ONCE = 10
REMOVALS, _MOST_REMOVALS = "agents:removals", 50  # an array in the shared notebook

Change = Callable[[Any], None]  # applies to a YUnicode or a YNotebook


class Splice(NamedTuple):
    """Offsets are in bytes of UTF-8, as pycrdt's are."""

    start: int
    end: int
    text: str


async def snapshot(document: Any) -> Content:
    """Every cell has its id here, also in formats that do not save it."""
    if not hasattr(document, "ycells"):
        return str(document.get())
    cells: list[Cell] = []
    while (index := len(cells)) < document.cell_number:
        cells.append(document.get_cell(index) | {"id": document.ycells[index].get("id")})
        if index % _CELLS_AT_ONCE == _CELLS_AT_ONCE - 1:
            await asyncio.sleep(0)
    meta = _meta(document).to_py() or {}
    numbers = {name: int(meta.get(name, 0)) for name in ("nbformat", "nbformat_minor")}
    return {"cells": cells, "metadata": _whole(meta.get("metadata", {})), **numbers}


def clocks(state: bytes) -> dict[int, int]:
    """A state vector is a count, and then each author with the number of their updates."""
    decoder = Decoder(state)
    numbers = [decoder.read_var_uint() for _ in range(2 * decoder.read_var_uint())]
    return dict(zip(numbers[::2], numbers[1::2], strict=True))


def plan(old: Content, new: Content, typed_in: Sequence[str] = ()) -> Change:
    """Work out, on any thread, how to get from one to the other. `new` is a merge's result.

    `typed_in` has the ids of the cells that people are using, the latest first.
    """
    if isinstance(old, str) and isinstance(new, str):
        found = splices(old, new)
        return lambda document: _splice(document.ydoc.get("source", type=Text), found)
    assert isinstance(old, dict) and isinstance(new, dict)
    return _plan_notebook(old, new, typed_in)


def splices(old: str, new: str) -> list[Splice]:
    from rapidfuzz.distance import Postfix, Prefix

    if old == new:
        return []
    before, after = lines.split(old.encode()), lines.split(new.encode())
    found, line, offset = [], 0, 0
    most = min(max(SPLICE_WORK // (len(old) + 1), LEAST_SPLICES), MOST_SPLICES)
    for edit in _fewer(lines.line_by_line(lines.edits(before, after)), most):
        offset += sum(map(len, before[line : edit.start]))
        line = edit.start
        gone = b"".join(before[edit.start : edit.end]).decode()
        come = b"".join(after[edit.new_start : edit.new_end]).decode()
        head = gone[: Prefix.similarity(gone, come)]
        gone, come = gone[len(head) :], come[len(head) :]
        tail = Postfix.similarity(gone, come)
        start = offset + len(head.encode())
        end = start + len(gone[: len(gone) - tail].encode())
        found.append(Splice(start, end, come[: len(come) - tail]))
    return found


def _fewer(edits: list[lines.Edit], most: int) -> list[lines.Edit]:
    """Joins the closest edits, until there are few enough."""
    if len(edits) <= most:
        return edits
    by_gap = sorted(range(1, len(edits)), key=lambda i: edits[i - 1].end - edits[i].start)
    cuts = sorted(by_gap[: most - 1])
    return [
        lines.Edit(edits[i].start, edits[j - 1].end, edits[i].new_start, edits[j - 1].new_end)
        for i, j in zip([0, *cuts], [*cuts, len(edits)], strict=True)
    ]


def _splice(text: Text, found: Sequence[Splice]) -> None:
    for start, end, inserted in reversed(found):
        if end > start:
            del text[start:end]
        if inserted:
            text.insert(start, inserted)


def _plan_notebook(old: Document, new: Document, typed_in: Sequence[str]) -> Change:
    cells = [{k: v for k, v in cell.items() if k != PLACE} for cell in new["cells"]]
    unmoved = _unmoved(old["cells"], new["cells"], typed_in)
    changed = {
        i: (cells[j], splices(old["cells"][i]["source"], cells[j]["source"]))
        for j, i in unmoved.items()
        if old["cells"][i] != cells[j]
    }

    removed = sorted(set(range(len(old["cells"]))) - set(unmoved.values()), reverse=True)

    def change(document: Any) -> None:
        if removed:
            _note_removal(document, [old["cells"][index] for index in removed])
        for index, (cell, found) in changed.items():
            _update_cell(document.ycells[index], old["cells"][index], cell, found)
        for index in removed:
            del document.ycells[index]
        for index, cell in enumerate(cells):
            if index not in unmoved:
                document.ycells.insert(index, document.create_ycell(cell))
        meta = _meta(document)
        _update_map(meta, "metadata", old["metadata"], new.get("metadata", {}))
        for name in ("nbformat", "nbformat_minor"):
            if old[name] != new.get(name, old[name]):
                meta[name] = new[name]

    return change


def _note_removal(document: Any, cells: list[Cell]) -> None:
    """Keys that reach a removed cell vanish. A tab learns here whether it has sent any that we
    had not heard, and puts them back: see `typedCells.ts`."""
    notes = document.ydoc.get(REMOVALS, type=Array)
    sources = {cell["id"]: cell["source"] for cell in cells}
    notes.append(json.dumps({"heard": clocks(document.ydoc.get_state()), "sources": sources}))
    if len(notes) > _MOST_REMOVALS:
        del notes[0]


def _unmoved(old: list[Cell], new: list[Cell], typed_in: Sequence[str]) -> dict[int, int]:
    """The old places of the cells that stay. A moved cell is deleted and made again, which
    would disturb whoever types in it, so the others move around those in use."""
    places = {
        j: cell[PLACE]
        for j, cell in enumerate(new)
        if PLACE in cell and old[cell[PLACE]]["cell_type"] == cell["cell_type"]
    }
    for id in typed_in:
        if found := next(((j, i) for j, i in places.items() if old[i]["id"] == id), None):
            places = {j: i for j, i in places.items() if (j < found[0]) == (i < found[1])}
    order = list(places)
    common = lines.matches(sorted(places.values()), list(places.values()))
    return {order[k]: places[order[k]] for _, k in common}


def _update_cell(shared: Map[Any], old: Cell, new: Cell, found: Sequence[Splice]) -> None:
    _splice(shared["source"], found)
    _update_map(shared, "metadata", old.get("metadata", {}), new.get("metadata", {}))
    if old.get("outputs") != new.get("outputs"):
        _update_outputs(shared["outputs"], old.get("outputs", []), new.get("outputs", []))
    for name in (old.keys() | new.keys()) - {"source", "metadata", "outputs"}:
        if name not in new:
            del shared[name]
        elif old.get(name) != new[name]:
            shared[name] = new[name]
    # A browser that sees a count arrive marks the cell idle. If several do, or we do so later,
    # the writes collide, and the loser's makes JupyterLab's observer throw.
    counted = new.get("execution_count") not in (None, old.get("execution_count"))
    if counted and shared.get("execution_state") != "idle":
        shared["execution_state"] = "idle"


def _update_outputs(shared: Array[Any], old: list[Cell], new: list[Cell]) -> None:
    kept = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
    kept = min(len(old), len(new)) if kept is None else kept
    del shared[kept:]
    for output in new[kept:]:
        stream = output.get("output_type") == "stream"
        text = {"text": Text("".join(output.get("text", "")))} if stream else {}
        shared.append(Map(output | text))


def _update_map(parent: Map[Any], name: str, old: dict[str, Any], new: dict[str, Any]) -> None:
    if old == new:
        return
    if not isinstance(shared := parent.get(name), Map):
        parent[name] = new
        return
    for key in old.keys() - new.keys():
        del shared[key]
    for key, value in new.items():
        if key not in old or old[key] != value:
            shared[key] = value


def _meta(document: Any) -> Map[Any]:
    meta: Map[Any] = document.ydoc.get("meta", type=Map)
    return meta


def _whole(metadata: dict[str, Any]) -> dict[str, Any]:
    """Numbers come back as floats, and blanks stand in for a missing kernel and language."""
    from jupyter_ydoc.utils import cast_all

    cast_all(metadata, float, int)
    return {key: value for key, value in metadata.items() if (key, value) not in BLANKS.items()}
