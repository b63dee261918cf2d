"""Which hunks or cells of several turns make up each part of their combined diff."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping

from ...content import cells, lines, notebooks
from ...content.lines import Hunk
from ..store.states import State
from .merge import Merger

Piece = tuple[int, str]  # an activity, and one of its own hunks or cells
# Hunks or cells of the combined diff, with the pieces in them. Pieces that cancel out have none.
Groups = list[tuple[list[str], set[Piece]]]
Sides = tuple[State, State]


def groups(
    merger: Merger, combined: Sides, each: Mapping[int, Sides], counts: Callable[[Piece], bool]
) -> Groups:
    divided = merger.divide(*combined)
    if divided is None:
        return []
    kind, old, new = divided
    own = {
        activity: found[1:]
        for activity, sides in each.items()
        if (found := merger.divide(*sides)) and found[0] == kind
    }
    if kind == "lines":
        return _of_lines(old, new, own, counts)
    return _of_cells(merger, old, new, own, counts)


def _of_lines(
    old: bytes, new: bytes, own: dict[int, tuple[bytes, bytes]], counts: Callable[[Piece], bool]
) -> Groups:
    """Everything is placed among the lines of `new`, and what overlaps there is one part."""
    spans: list[tuple[int, int, Piece | str, int]] = [
        (h.after_start, h.after_end, h.id, _growth(h)) for h in lines.hunks(old, new)
    ]
    spans += [
        (start, end, piece, -_growth(hunk))
        for activity, sides in own.items()
        for start, end, hunk in _placed(*sides, new)
        if counts(piece := (activity, hunk.id))
    ]
    spans.sort(key=lambda span: span[:2])
    # Unless people's edits are mixed in, a part's hunks add as many lines as its pieces do.
    balanced = not sum(span[3] for span in spans)
    found: Groups = []
    reach, open_ended, balance = -1, False, 0
    for start, end, what, growth in spans:
        # A deletion has no lines, so it belongs to whatever it touches.
        apart = start > reach or (start == reach and end > start and not open_ended)
        # Among lines that are all alike, two diffs may put one change in different places.
        whole = not found or (found[-1][1] and not (balanced and balance))
        if apart and whole:
            found.append(([], set()))
        if end >= reach:
            reach, open_ended = end, start == end
        balance += growth
        if isinstance(what, str):
            found[-1][0].append(what)
        else:
            found[-1][1].add(what)
    if len(found) > 1 and not found[-1][1]:
        stray, _ = found.pop()
        found[-1][0].extend(stray)
    return found


def _growth(hunk: Hunk) -> int:
    return (hunk.after_end - hunk.after_start) - (hunk.before_end - hunk.before_start)


def _placed(before: bytes, after: bytes, later: bytes) -> Iterator[tuple[int, int, Hunk]]:
    """The hunks from `before` to `after`, each with the lines of `later` that it has become."""
    edits = lines.edits(lines.split(after), lines.split(later))
    for hunk in lines.hunks(before, after):
        start, end = hunk.after_start, hunk.after_end
        past = bisect_right(edits, start, key=lambda edit: edit.end)
        if past < len(edits) and edits[past].start <= start:
            start = edits[past].new_start
        elif past:
            start += edits[past - 1].new_end - edits[past - 1].end
        if begun := bisect_left(edits, end, key=lambda edit: edit.start):
            end = edits[begun - 1].new_end + max(end - edits[begun - 1].end, 0)
        yield min(start, end), max(start, end), hunk


def _of_cells(
    merger: Merger,
    old: bytes,
    new: bytes,
    own: dict[int, tuple[bytes, bytes]],
    counts: Callable[[Piece], bool],
) -> Groups:
    first, last = merger.notebook(old), merger.notebook(new)
    compared = notebooks.compare(first.cells, last.cells)
    changed = {cell.id for cell in compared if cell.status != "unchanged"}
    changed |= {cells.METADATA} if first.metadata != last.metadata else set()
    by_old, by_new = (
        {getattr(c, i): c.id for c in compared} for i in ("before_index", "after_index")
    )
    found: dict[str | None, set[Piece]] = {}
    for activity, sides in own.items():
        before, after = map(merger.notebook, sides)
        began, became = (
            notebooks.pair(first.cells, before.cells),
            notebooks.pair(last.cells, after.cells),
        )
        for cell in notebooks.compare(before.cells, after.cells):
            if cell.status != "unchanged":
                part = by_new.get(became[cell.after_index]) if cell.after_index in became else None
                if part is None and cell.before_index in began:
                    part = by_old.get(began[cell.before_index])
                found.setdefault(part, set()).add((activity, cell.id))
        if before.metadata != after.metadata:
            found.setdefault(cells.METADATA, set()).add((activity, cells.METADATA))
    return [
        ([part] if part and part in changed else [], set(filter(counts, pieces)))
        for part, pieces in found.items()
    ]
