"""Names, finds and makes the cells of a notebook."""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...agents.events import NamedCell
from ...content.notebooks import Cell, Document, Notebook, forbids, source, source_bytes
from ...core.errors import Forbidden, Missing
from ...live.kernels.outputs import Output
from .wording import first_line

MAX_SOURCE = 1 << 20
_LONGEST_QUOTE, _MOST_LINKS = 32, 20

CellType = Literal["code", "markdown", "raw"]
Source = Annotated[str, Meta(max_length=MAX_SOURCE)]
Name = Annotated[
    Annotated[str, Meta(max_length=200)] | int,
    Meta(description="A cell's id, or its number counted from 1"),
]
Names = Annotated[list[Name], Meta(min_length=1, max_length=1000)]


class NewCell(Struct, forbid_unknown_fields=True):
    source: Source
    type: CellType = "code"


def ids(cells: Sequence[Cell]) -> list[str]:
    """Each cell's id. One that has none of its own is named by a hash of its source, which
    unlike a number does not come to mean another cell when a person inserts one above."""
    own = [cell.get("id") if isinstance(cell.get("id"), str) else None for cell in cells]
    counts = Counter(own)
    if all(own) and len(counts) == len(own):
        return [*map(str, own)]
    both = zip(own, _hashes(cells), strict=True)
    return [id if id and counts[id] == 1 else hashed for id, hashed in both]


def _hashes(cells: Sequence[Cell]) -> list[str]:
    repeats, found = Counter[str](), []
    for cell in cells:
        repeats[name := "~" + hashlib.sha256(source_bytes(cell)).hexdigest()[:6]] += 1
        found.append(name if repeats[name] == 1 else f"{name}-{repeats[name]}")
    return found


def find(cells: Sequence[Cell], names: Sequence[str | int]) -> list[int]:
    places = {str(index + 1): index for index in range(len(cells))}
    # A notebook of an older format has ids only while it is open.
    if any(str(name).startswith("~") for name in names):
        places |= {id: index for index, id in enumerate(_hashes(cells))}
    places |= {id: index for index, id in enumerate(ids(cells))}
    if missing := [name for name in names if str(name) not in places]:
        raise Missing(
            f"There is no cell {missing[0]!r} among the notebook's {len(cells)}. It may have been "
            "changed or deleted: read_notebook gives the present ids."
        )
    return [places[str(name)] for name in names]


def lock(cell: Cell) -> str | None:
    """In words, what the cell's author has forbidden, as nbgrader does for tests."""
    if forbids(cell, "editable"):
        return "cannot be edited or deleted"
    return "cannot be deleted" if forbids(cell, "deletable") else None


def require_unlocked(
    cells: Sequence[Cell], places: Sequence[int], action: Literal["editable", "deletable"]
) -> None:
    for place in places:
        if forbids(cells[place], action):
            raise Forbidden(
                f"Cell {place + 1} is locked, and {lock(cells[place])}, so nothing was done. Do "
                "not change it or its lock by other means. If the task needs that, say so."
            )


def name_of(text: str) -> str:
    """For people, by the first line of its source: their notebook does not show a cell's number."""
    line = first_line(text.lstrip("# \t\r\n"), _LONGEST_QUOTE)
    # A word is left out whole, since the start of a secret would not be masked.
    line = re.sub(r"[\w+/=-]+…$", "…", line)
    return f"cell “{line}”" if line else "an empty cell"


def phrase(cells: Sequence[Cell], places: Sequence[int]) -> str:
    """As in a title: one cell by its name, or several by their count."""
    return name_of(source(cells[places[0]])) if len(places) == 1 else f"{len(places)} cells"


def links(path: str, cells: Sequence[Cell], places: Sequence[int]) -> list[NamedCell]:
    known = ids(cells)
    return [
        NamedCell(path, known[place], place + 1, name_of(source(cells[place])))
        for place in places[:_MOST_LINKS]
    ]


def with_cells(notebook: Notebook, cells: list[Cell]) -> Document:
    return notebook.document | {"cells": cells}


def made(notebook: Notebook, new: NewCell) -> Cell:
    """Formats before 4.5 do not allow ids."""
    minor = notebook.document.get("nbformat_minor")
    cell: Cell = {"cell_type": new.type, "metadata": {}, "source": new.source}
    if isinstance(minor, int | float) and minor >= 5:
        cell["id"] = secrets.choice("abcdef") + secrets.token_hex(4)[1:]  # never like a number
    if new.type == "code":
        cell |= {"execution_count": None, "outputs": []}
    return cell


def rewritten(cell: Cell, text: str, type: CellType | None) -> Cell:
    """As in JupyterLab, outputs stay until the cell is run again."""
    cell = cell | {"source": text}
    if type is None or type == cell.get("cell_type"):
        return cell
    foreign = ("attachments",) if type == "code" else ("execution_count", "outputs")
    cell = {key: value for key, value in cell.items() if key not in foreign}
    cell |= {"execution_count": None, "outputs": []} if type == "code" else {}
    return cell | {"cell_type": type}


def ran(cell: Cell, count: int | None, outputs: list[Output]) -> Cell:
    """As after a person's run, the outputs are trusted: they came from the project's kernel."""
    metadata = cell.get("metadata", {}) | {"trusted": True}
    return cell | {"execution_count": count, "metadata": metadata, "outputs": outputs}
