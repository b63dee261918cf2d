"""Three-way merges of notebooks, cell by cell. Only what was written can conflict."""

from collections.abc import Container, Mapping
from typing import Annotated, Any

from msgspec import Struct

from ..core.hashing import digest
from ..core.schema import doc
from . import lines, notebooks
from .notebooks import Cell, Document, Notebook, source, source_bytes, written

METADATA = "metadata"  # the id of the notebook's own metadata, as a part
RUN = ("outputs", "execution_count")
_NOTHING: Any = object()

Key = tuple[str, int]  # a cell: the first notebook that has it, and its place there


class CellConflict(Struct, frozen=True):
    """Sources of one cell; null where that side has no such cell."""

    id: str
    base: str | None
    current: str | None
    undone: str | None
    merged: Annotated[str | None, doc("As in `Conflict`")] = None
    forced: str | None = None  # the conflicting ones undone too


def merge(
    base: Notebook,
    ours: Notebook,
    theirs: Notebook,
    answers: Mapping[str, str | None],
    live: bool = False,
) -> tuple[Document, list[CellConflict]]:
    """`ours`, with what `theirs` changed. A conflicting cell takes its answer, or stays ours.

    A `live` merge is of two edits made side by side, and takes whatever of theirs it can.
    """
    old = {("base", index): cell for index, cell in enumerate(base.cells)}
    mine, other = _keyed(base, ours, "ours"), _keyed(base, theirs, "theirs")
    other = _unify_additions(mine, other)
    merged, conflicts = {}, []
    for key in mine | other:
        sides = old.get(key), mine.get(key), other.get(key)
        cell, clash = _merge_cell(*sides, live)
        if clash:
            id = f"cell-{key[1]}"
            if id not in answers:
                conflicts.append(_conflict(id, *sides))
            else:
                answer = answers[id]
                cell = None if answer is None or cell is None else _with_source(cell, answer)
        if cell is not None:
            merged[key] = cell
    outer = (notebook.document | {"cells": None} for notebook in (base, ours, theirs))
    document = _merge_values(*outer)
    document["cells"] = [merged[key] for key in _order([*old], [*mine], [*other]) if key in merged]
    return _valid(document), conflicts


def parts(before: Notebook, after: Notebook) -> set[str]:
    found = {c.id for c in notebooks.compare(before.cells, after.cells) if c.status != "unchanged"}
    return found | {METADATA} if before.metadata != after.metadata else found


def take_back(before: Notebook, after: Notebook, ids: Container[str]) -> Document:
    """`after`, with these cells as they were before."""
    chosen: dict[Key, Cell] = {}
    returning, old_order, new_order = set(), {}, []
    for index, found in enumerate(notebooks.compare(before.cells, after.cells)):
        key = ("after", index)
        if (cell := found.before if found.id in ids else found.after) is not None:
            chosen[key] = cell
        if found.before_index is not None:
            old_order[found.before_index] = key
        if found.after is not None:
            new_order.append(key)
        if found.id in ids and found.status in ("removed", "moved"):
            returning.add(key)
    order = _insert(new_order, [old_order[index] for index in sorted(old_order)], returning)
    document = after.document | {"cells": [chosen[key] for key in order if key in chosen]}
    return _valid(document | {"metadata": before.metadata} if METADATA in ids else document)


def only_run(base: Notebook, ours: Notebook) -> bool:
    """Whether nobody has written anything in `ours` since `base`."""
    return [*map(written, base.cells)] == [*map(written, ours.cells)]


def _keyed(base: Notebook, side: Notebook, name: str) -> dict[Key, Cell]:
    pairs = notebooks.pair(base.cells, side.cells)
    return {
        ("base", pairs[index]) if index in pairs else (name, index): cell
        for index, cell in enumerate(side.cells)
    }


def _unify_additions(mine: dict[Key, Cell], other: dict[Key, Cell]) -> dict[Key, Cell]:
    """A cell that both sides added is one cell: someone has already put it back."""
    ours, theirs = ([key for key in side if key[0] != "base"] for side in (mine, other))
    pairs = notebooks.pair([mine[k] for k in ours], [other[k] for k in theirs], guess=False)
    same = {theirs[j]: ours[i] for j, i in pairs.items()}
    return {same.get(key, key): cell for key, cell in other.items()}


def _merge_cell(
    base: Cell | None, ours: Cell | None, theirs: Cell | None, live: bool
) -> tuple[Cell | None, bool]:
    if base is None:
        return (theirs if ours is None else ours), False
    if ours is None:
        return None, live and theirs is not None and written(theirs) != written(base)
    if theirs is None:
        return (None, False) if written(ours) == written(base) else (ours, True)
    was, mine, other = (source_bytes(cell) + b"\n" for cell in (base, ours, theirs))
    text, clashes = lines.merge(was, mine, other, live)
    if clashes and not live:
        return ours, True
    cell: Cell = _merge_values(base, ours, theirs)
    reverted = written(theirs) != written(base) and written(theirs) != written(ours)
    untouched = all(ours.get(field) == base.get(field) for field in RUN)
    shown = theirs if (reverted and not live) or untouched else ours
    cell |= {field: shown[field] for field in RUN if field in shown}
    result = text.removesuffix(b"\n").decode(errors="surrogatepass")
    same = next((side for side in (ours, theirs) if source(side) == result), None)
    cell = cell | {"source": same.get("source", "")} if same else _with_source(cell, result)
    return cell, bool(clashes)


def _with_source(cell: Cell, text: str) -> Cell:
    listed = isinstance(cell.get("source"), list)
    return cell | {"source": text.splitlines(keepends=True) if listed else text}


def _merge_values(base: Any, ours: Any, theirs: Any) -> Any:
    """Field by field. Where both changed one, ours stays."""
    if all(isinstance(side, dict) for side in (base, ours, theirs)):
        fields = {
            name: _merge_values(*(side.get(name, _NOTHING) for side in (base, ours, theirs)))
            for name in ours | theirs
        }
        return {name: value for name, value in fields.items() if value is not _NOTHING}
    return theirs if ours == base else ours


def _order(base: list[Key], ours: list[Key], theirs: list[Key]) -> list[Key]:
    def moved(side: list[Key]) -> set[Key]:
        steady = {base[i] for i, _ in lines.matches(base, side)}
        return set(side) - steady

    return _insert(ours, theirs, moved(theirs) - moved(ours))


def _insert(order: list[Key], model: list[Key], keys: set[Key]) -> list[Key]:
    """Put `keys` into `order`, each after what it follows in `model`."""
    staying = [key for key in order if key not in keys]
    present = set(staying)
    following: dict[Key | None, list[Key]] = {}
    anchor = None
    for key in model:
        if key in keys:
            following.setdefault(anchor, []).append(key)
        elif key in present:
            anchor = key
    return following.get(None, []) + [k for key in staying for k in (key, *following.get(key, ()))]


def _valid(document: Document) -> Document:
    """Cells from several versions must all fit this one's format."""
    minor = document.get("nbformat_minor")
    needs_ids, seen, cells = isinstance(minor, int) and minor >= 5, set(), []
    had_ids = all("id" in cell for cell in document["cells"])
    for index, original in enumerate(document["cells"]):
        cell = dict(original)
        if cell.get("cell_type") == "code":
            cell.pop("attachments", None)
            cell.setdefault("execution_count", None)
            cell.setdefault("outputs", [])
        else:
            cell = {name: value for name, value in cell.items() if name not in RUN}
        if needs_ids and (not isinstance(cell.get("id"), str) or cell["id"] in seen):
            cell["id"] = digest(b"%d %b" % (index, source_bytes(cell))).hex()[:8]
        elif not needs_ids and not had_ids:
            cell.pop("id", None)
        seen.add(str(cell.get("id")))
        cells.append(cell)
    return document | {"cells": cells}


def _conflict(id: str, base: Cell | None, ours: Cell | None, theirs: Cell | None) -> CellConflict:
    was, mine, other = map(_readable, (base, ours, theirs))
    if was is None or mine is None or other is None:
        return CellConflict(id, was, mine, other, mine, other)
    old, left, right = (text.encode() + b"\n" for text in (was, mine, other))
    merged, forced = (lines.merge(old, *sides)[0] for sides in ((left, right), (right, left)))
    return CellConflict(
        id, was, mine, other, *(t.decode().removesuffix("\n") for t in (merged, forced))
    )


def _readable(cell: Cell | None) -> str | None:
    return None if cell is None else source(cell).encode(errors="replace").decode()
