"""Merges what was written on disk into an open document's content. Where they clash, ours stays."""

from collections import Counter
from collections.abc import Sequence

from ...content import cells, lines, notebooks
from ...content.notebooks import Cell, Document, Notebook
from ...core.records import new_id
from ..files.contents import Content
from ..files.trust import shows_trusted

PLACE = "\0place"  # marks a merged cell with where it is in the open notebook
_MOST_COMPARED = 20_000  # differing bytes that are compared one by one


def merge(base: Content, ours: Content, theirs: Content) -> tuple[Content, bool]:
    """The result, and whether any of their changes had to be left out."""
    if isinstance(base, str) and isinstance(ours, str) and isinstance(theirs, str):
        if ours == base:
            return theirs, False
        # With the extra ending, adding to the end of a file is no edit of its last line.
        was, mine, other = (text.encode() + b"\n" for text in (base, ours, theirs))
        merged, clashes = lines.merge(was, mine, other, live=True)
        return merged.removesuffix(b"\n").decode(), bool(clashes)
    assert isinstance(base, dict) and isinstance(ours, dict) and isinstance(theirs, dict)
    placed = _bare(ours)
    placed["cells"] = [cell | {PLACE: index} for index, cell in enumerate(placed["cells"])]
    document, conflicts = cells.merge(
        Notebook(_bare(base)), Notebook(placed), Notebook(_bare(theirs)), {}, live=True
    )
    arrived = {cell["id"]: cell for cell in theirs["cells"]}
    for cell in document["cells"]:
        # Trust is in outputs. A write spoils the file's signature, but not the outputs we have.
        held = ours["cells"][cell[PLACE]] if PLACE in cell else None
        sides = [s for s in (held, arrived.get(cell.get("id"))) if s and _same_outputs(s, cell)]
        marks = [s["metadata"]["trusted"] for s in sides if "trusted" in s.get("metadata", {})]
        if marks:
            cell["metadata"] = cell["metadata"] | {"trusted": any(marks)}
    return document, bool(conflicts)


def same(one: Content, other: Content) -> bool:
    """Whether they would be saved alike."""
    if isinstance(one, str) or isinstance(other, str):
        return one == other
    return _bare(one) == _bare(other)


def worth_saving(content: Content, saved: Content) -> bool:
    """Outputs that a run has made again change no byte, but a save signs them as trusted."""
    if not same(content, saved):
        return True
    if isinstance(content, str) or isinstance(saved, str):
        return False
    both = zip(content["cells"], saved["cells"], strict=True)
    return any(shows_trusted(now) and not shows_trusted(was) for now, was in both)


def with_ids(theirs: Content, base: Content) -> Content:
    """Gives cells without an id that of the cell which they were, or a new one."""
    if isinstance(theirs, str) or isinstance(base, str):
        return theirs
    taken = {cell.get("id") for cell in theirs["cells"]}
    if None not in taken:
        return theirs
    pairs, named = notebooks.pair(base["cells"], theirs["cells"]), []
    for index, cell in enumerate(theirs["cells"]):
        id = base["cells"][pairs[index]].get("id") if index in pairs else None
        named.append(cell if "id" in cell else cell | {"id": new_id() if id in taken else id})
    return theirs | {"cells": named}


def with_outputs(theirs: Content, base: Content) -> Content:
    """For a file that is saved without outputs, by Jupytext or by a hook, and so removes none."""
    if isinstance(theirs, str) or isinstance(base, str):
        return theirs
    ran = {cell["id"]: cell for cell in base["cells"] if cell.get("outputs")}

    def shown(cell: Cell) -> Cell:
        was = ran.get(cell["id"]) if cell["cell_type"] == "code" else None
        return cell if not was or cell.get("outputs") else cell | {f: was.get(f) for f in cells.RUN}

    return theirs | {"cells": [shown(cell) for cell in theirs["cells"]]}


def same_sources(one: Content, other: Content) -> bool:
    if isinstance(one, str) or isinstance(other, str):
        return one == other
    return cells.only_run(Notebook(one), Notebook(other))


def rebased(earlier: Content, before: Content, after: Content) -> Content:
    """`earlier`, with the edit that made `after` of `before`."""
    merged = merge(before, after, earlier)[0]
    return merged if isinstance(merged, str) else _bare(merged)


def starting_point(saves: Sequence[Content], theirs: Content) -> Content:
    """Which of these, oldest first, the writer had read.

    One that read the file before our last saves writes it back without them, which is no wish
    to delete that typing. Going back to one of them exactly, as `git checkout` does, is.
    """
    if len(saves) > 1:
        written = _outline(theirs)
        distances = [_distance(_outline(save), written) for save in saves]
        if least := min(distances):
            return saves[max(i for i, distance in enumerate(distances) if distance == least)]
    return saves[-1]


def _outline(content: Content) -> list[bytes]:
    if isinstance(content, str):
        return lines.split(content.encode())
    return [
        line
        for cell in content["cells"]
        for line in lines.split(notebooks.source_bytes(cell) + b"\n" + _run(cell))
    ]


def _run(cell: Cell) -> bytes:
    return f"[{cell.get('execution_count') or ''}{'.' * len(cell.get('outputs') or ())}]\n".encode()


def _distance(old: list[bytes], new: list[bytes]) -> int:
    """Moving a line costs nothing, or the save in which it was shortest would seem nearest."""
    from rapidfuzz.distance import Indel

    was, now = Counter(old), Counter(new)
    gone, come = b"".join((was - now).elements()), b"".join((now - was).elements())
    size = len(gone) + len(come)
    return (old != new) + (Indel.distance(gone, come) if size <= _MOST_COMPARED else size)


def _bare(document: Document) -> Document:
    """Without what is never saved."""

    def bare(cell: Cell) -> Cell:
        metadata = {k: v for k, v in cell.get("metadata", {}).items() if k != "trusted"}
        kept = {k: v for k, v in cell.items() if k != PLACE and (k != "attachments" or v)}
        return kept | {"metadata": metadata}

    return document | {"cells": [bare(cell) for cell in document["cells"]]}


def _same_outputs(one: Cell, other: Cell) -> bool:
    return one.get("outputs") == other.get("outputs")
