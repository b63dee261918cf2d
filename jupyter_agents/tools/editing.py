"""Tools that change notebooks.

Each is planned twice: once to show and ask, and again on the notebook as it is when it is written,
since people go on typing while an approval waits.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from ..agents import patches
from ..agents.events import NamedCell, Patch
from ..content.notebooks import Cell, Document, Notebook, source
from ..core.errors import Conflict, Invalid
from .call import Call, Path
from .notebooks import cells as named
from .notebooks.cells import CellType, Name, Names, NewCell, Source
from .notebooks.wording import MAX_TEXT, clipped
from .reading import note_as_seen
from .result import Result

NewCells = Annotated[list[NewCell], Meta(max_length=200)]
After = Annotated[
    Name | None, Meta(description="The id or number of the cell above; 0 means the very top")
]
_MOST_PATCHES = 20


@dataclass
class _Plan:
    title: str
    cells: list[Cell]
    changed: list[tuple[int, str, str]]  # each cell's place, and its source before and after
    written: Sequence[int] = ()  # places in `cells` that the agent is told of
    deleted: Sequence[NamedCell] = ()


async def create_notebook(
    call: Call,
    path: Path,
    cells: NewCells | None = None,
    kernel: Annotated[str | None, Meta(description="A kernel's name; the default if unset")] = None,
) -> Result:
    """Create a notebook, empty or with these cells. It never replaces a file."""
    path, turn = await call.notebook(path), call.turn
    metadata = {"kernelspec": await call.kernels.specification(kernel)}
    empty = Notebook({"cells": [], "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})
    made = [named.made(empty, cell) for cell in cells or []]
    changed = [(place, "", source(cell)) for place, cell in enumerate(made)]
    plan = _Plan(f"Create {path}", made, changed, range(len(made)))
    await _propose(call, path, plan)
    await call.files.create(path, turn, named.with_cells(empty, made))
    return _done(call, path, plan)


async def insert_cells(call: Call, path: Path, cells: NewCells, after: After = None) -> Result:
    """Insert cells, in this order, below the cell `after` or else at the end. They are not run."""
    path = await call.notebook(path)
    if not cells:
        raise Invalid("`cells` is empty.")
    anchor = _Pinned([] if after is None or _is_top(after) else [after])

    def plan(notebook: Notebook) -> _Plan:
        present = notebook.cells
        at = len(present) if after is None else _below(anchor.places(present))
        present[at:at] = [named.made(notebook, cell) for cell in cells]
        places = range(at, at + len(cells))
        changed = [(place, "", source(present[place])) for place in places]
        return _Plan(f"Insert {named.phrase(present, places)} in {path}", present, changed, places)

    return await _apply(call, path, plan)


async def edit_cell(
    call: Call,
    path: Path,
    cell: Name,
    source: Annotated[Source | None, Meta(description="The whole new source")] = None,
    old: Annotated[Source | None, Meta(description="Text that occurs once in the cell")] = None,
    new: Annotated[Source | None, Meta(description="What replaces `old`")] = None,
    type: CellType | None = None,
) -> Result:
    """Change one cell: give its whole new `source`, or replace `old` with `new`, or change its
    `type`. It is not run, and keeps its outputs until it is."""
    path = await call.notebook(path)
    if (old is None) != (new is None) or (source is not None and old is not None):
        raise Invalid("Give either `source`, or both `old` and `new`.")
    if source is None and old is None and type is None:
        raise Invalid("Give `source`, or `old` and `new`, or `type`.")
    target = _Pinned([cell])

    def plan(notebook: Notebook) -> _Plan:
        present = notebook.cells
        (place,) = target.places(present)
        named.require_unlocked(present, [place], "editable")
        before = after = "".join(present[place].get("source", ""))
        if source is not None:
            _require_known(call, path, present, [place])
            after = source
        elif old is not None and new is not None:
            after = _replaced(before, old, new)
        present[place] = named.rewritten(present[place], after, type)
        title = f"Edit {named.name_of(after)} of {path}" + (f", making it {type}" if type else "")
        return _Plan(title, present, [(place, before, after)], [place])

    return await _apply(call, path, plan)


async def move_cell(
    call: Call,
    path: Path,
    cell: Name,
    after: Annotated[Name, Meta(description="The id or number of the cell above; 0 is the top")],
) -> Result:
    """Move a cell, with its outputs, to just below another."""
    path = await call.notebook(path)
    both = _Pinned([cell] if _is_top(after) else [cell, after])

    def plan(notebook: Notebook) -> _Plan:
        present = notebook.cells
        place, *anchor = both.places(present)
        to = _below(anchor) - (place < _below(anchor))
        present.insert(to, present.pop(place))
        where = f"below {named.phrase(present, [to - 1])}" if to else "to the top"
        return _Plan(f"Move {named.phrase(present, [to])} of {path} {where}", present, [], [to])

    return await _apply(call, path, plan)


async def delete_cells(call: Call, path: Path, cells: Names) -> Result:
    """Delete cells, with their outputs."""
    path, targets = await call.notebook(path), _Pinned(cells)

    def plan(notebook: Notebook) -> _Plan:
        present = notebook.cells
        deleted = set(targets.places(present))
        named.require_unlocked(present, places := sorted(deleted), "deletable")
        _require_known(call, path, present, places)
        kept = [cell for place, cell in enumerate(present) if place not in deleted]
        changed = [(place, source(present[place]), "") for place in places]
        return _Plan(
            f"Delete {named.phrase(present, places)} of {path}",
            kept,
            changed,
            deleted=named.links(path, present, places),
        )

    return await _apply(call, path, plan)


class _Pinned:
    """Cells that were named once. A number goes on meaning the cell that it meant at first."""

    def __init__(self, names: Sequence[str | int]) -> None:
        self._names = names

    def places(self, cells: list[Cell]) -> list[int]:
        places, ids = named.find(cells, self._names), named.ids(cells)
        self._names = [ids[place] for place in places]
        return places


def _is_top(after: str | int) -> bool:
    return str(after) == "0"


def _below(anchor: list[int]) -> int:
    return anchor[0] + 1 if anchor else 0


def _replaced(text: str, old: str, new: str) -> str:
    if "\r\n" in text and "\r" not in old + new:
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if (count := text.count(old)) != 1:
        raise Invalid(
            f"`old` occurs {count} times in the cell, and must occur once. The cell is now:\n"
            + clipped(text, MAX_TEXT)
        )
    return text.replace(old, new)


def _require_known(call: Call, path: str, cells: list[Cell], places: list[int]) -> None:
    ids = named.ids(cells)
    for place in places:
        text = source(cells[place])
        if call.grant.seen.setdefault((path, ids[place]), hash(text)) != hash(text):
            note_as_seen(call, path, [(ids[place], cells[place])])
            raise Conflict(
                f"Cell {place + 1} has changed since you read it, perhaps by a person's hand, so "
                f"nothing was done. Keep their change, and try again. It is now:\n"
                + clipped(text, MAX_TEXT)
            )


async def _apply(call: Call, path: str, plan: Callable[[Notebook], _Plan]) -> Result:
    turn, notebook = call.turn, await call.files.read(path)
    if cause := await call.files.unwritable(path, notebook):
        raise Conflict(cause)
    plans = [await asyncio.to_thread(plan, notebook)]
    await _propose(call, path, plans[0])

    def edit(notebook: Notebook) -> Document:
        plans.append(plan(notebook))
        return named.with_cells(notebook, plans[-1].cells)

    saved = await call.files.change(path, turn, edit)
    plans[-1].cells = saved.cells  # An open notebook gives ids to its new cells.
    return _done(call, path, plans[-1])


async def _propose(call: Call, path: str, plan: _Plan) -> None:
    def compare() -> list[Patch]:
        found = [
            replace(patch := patches.between(path, old, new), note=patch.note or _note(new or old))
            for _, old, new in plan.changed[:_MOST_PATCHES]
        ]
        rest = len(plan.changed) - _MOST_PATCHES
        return [*found, Patch(path, "", f"And {rest} more cells")] if rest > 0 else found

    shown = await asyncio.to_thread(compare)
    cells = [*plan.deleted, *named.links(path, plan.cells, plan.written)]
    call.show("edit", plan.title, path, patches=shown, cells=cells)
    await call.permit_edit(path, shown)


def _note(text: str) -> str:
    name = named.name_of(text)
    return name[0].upper() + name[1:]


def _done(call: Call, path: str, plan: _Plan) -> Result:
    # New cells have their ids only now, and deleted ones can no longer be shown.
    call.show("edit", plan.title, path, cells=named.links(path, plan.cells, plan.written))
    ids = named.ids(plan.cells)
    # An edit of one part does not show the agent what a person has typed in the rest.
    known = {hash(before) for _, before, _ in plan.changed} | {None}
    mine = [p for p in plan.written if call.grant.seen.get((path, ids[p])) in known]
    note_as_seen(call, path, [(ids[place], plan.cells[place]) for place in mine])
    lines = [f"Cell {place + 1} has id={ids[place]}." for place in plan.written]
    return Result("\n".join([f"Done. {path} has {len(ids)} cells.", *lines]), quiet=True)
