"""Which parts of a change another version of the file has already.

A merge cannot tell: lines that were added beside lines which that version lacks would come twice.
"""

from . import lines, notebooks
from .notebooks import Notebook, source_bytes, written


def hunks(before: bytes, after: bytes, other: bytes) -> set[str]:
    """The ids of the hunks whose new lines `other` has, and whose old lines it lacks."""
    theirs = _bare(other)
    lacks_old, lacks_new = (_missing(_bare(side), theirs) for side in (before, after))
    return {
        hunk.id
        for hunk in lines.hunks(before, after)
        if lacks_old.issuperset(range(hunk.before_start, hunk.before_end))
        and lacks_new.isdisjoint(range(hunk.after_start, hunk.after_end))
    }


def cells(before: Notebook, after: Notebook, other: Notebook) -> set[str]:
    """The ids of the cells whose change of source `other` has."""
    theirs = other.cells
    old, new = (notebooks.pair(theirs, side.cells) for side in (before, after))
    found = set()
    for cell in notebooks.compare(before.cells, after.cells):
        place = new.get(-1 if cell.after_index is None else cell.after_index)
        if cell.after is None:
            has = cell.before_index not in old
        elif place is None:
            has = False
        elif cell.before is None:
            has = written(theirs[place]) == written(cell.after)
        else:
            was, now, own = (
                source_bytes(side) + b"\n" for side in (cell.before, cell.after, theirs[place])
            )
            has = was != now and len(hunks(was, now, own)) == len(lines.hunks(was, now))
        if has:
            found.add(cell.id)
    return found


def written_cells(before: Notebook, after: Notebook) -> set[str]:
    """The ids of the cells that were added, removed or edited, and not merely run."""
    return {
        cell.id
        for cell in notebooks.compare(before.cells, after.cells)
        if not (cell.before and cell.after) or written(cell.before) != written(cell.after)
    }


def lacks_edited_cell(before: Notebook, after: Notebook, other: Notebook) -> bool:
    """Whether the change edits the source of a cell that `other` does not have."""
    places = notebooks.pair(other.cells, before.cells)
    return any(
        written(cell.before) != written(cell.after) and cell.before_index not in places
        for cell in notebooks.compare(before.cells, after.cells)
        if cell.before and cell.after
    )


def _bare(data: bytes) -> list[bytes]:
    return [line.rstrip(b"\r\n") for line in lines.split(data)]


def _missing(own: list[bytes], theirs: list[bytes]) -> set[int]:
    return {line for edit in lines.edits(own, theirs) for line in range(edit.start, edit.end)}
