"""Finds the lines or the cell of a comment in its file as that is now."""

from pathlib import Path

from msgspec.structs import replace

from ...content import notebooks
from ...core import disk
from ..store.comments import Spot

_LARGEST = 32 << 20  # bytes that are read of a file


def as_now(root: Path, spots: set[Spot]) -> dict[Spot, Spot]:
    """Each spot with today's numbers. One that cannot be found keeps those that it had."""
    moved = {spot: spot for spot in spots}
    numbered = [s for s in spots if (s.quote or s.cell_id) and not s.removed]
    for path in {spot.path for spot in numbered if not spot.path.startswith("/")}:
        own = [spot for spot in numbered if spot.path == path]
        try:
            with disk.open_file(str(root / path)) as file:
                data = file.read(_LARGEST) or b""
            if any(spot.cell for spot in own):
                notebook = notebooks.parse(data)
                moved |= {spot: _in_notebook(spot, notebook) for spot in own}
            else:
                text = data.decode(errors="replace")
                moved |= {spot: _in_text(spot, text) for spot in own}
        except (OSError, notebooks.Broken):
            continue
    return moved


def _in_notebook(spot: Spot, notebook: notebooks.Notebook) -> Spot:
    for number, cell in enumerate(notebook.cells, 1):
        if spot.cell_id and cell.get("id") == spot.cell_id:
            return _in_text(replace(spot, cell=number), notebooks.source(cell))
    return spot


def _in_text(spot: Spot, text: str) -> Spot:
    """As in the review, the quote is at the nearest place that reads the same."""
    if not (spot.quote and (line := spot.line)):
        return spot
    lines, wanted = text.replace("\r\n", "\n").split("\n"), spot.quote.split("\n")
    places = (
        at + 1
        for at, each in enumerate(lines)
        if each == wanted[0] and lines[at : at + len(wanted)] == wanted
    )
    return replace(spot, line=min(places, key=lambda place: abs(place - line), default=line))
