"""Two states of a path, compared in the way that suits them."""

import os
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from ...content import lines, notebooks
from ...core import names
from ...core.errors import Invalid, Missing
from .. import records as r
from ..settings import MIB
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import Row, state_of
from ..store.states import ABSENT, State
from . import browse, review_marks, segments
from .combined import Combined
from .merge import MAX_NOTEBOOK, Lacking, Merger

MAX_TEXT = 4 * MIB
MAX_OUTPUTS = 16 * MIB  # of a notebook's outputs, that are sent with its diff
IMAGES = {
    f".{suffix}": f"image/{'jpeg' if suffix == 'jpg' else suffix}"
    for suffix in ("png", "jpg", "jpeg", "gif", "webp", "bmp", "avif")
}


class Pair(msgspec.Struct):
    """What the worker reads, so that another thread can do the comparing."""

    path: str
    before: r.Side | None
    after: r.Side | None
    same: bool
    contents: tuple[bytes, bytes] | str  # or why there are none
    joined: dict[str, str] = {}  # as `Combined.joined`


def of_versions(store: Store, before: str | None, after: str | None) -> Pair:
    old, new = (None if id is None else store.versions.find(id) for id in (before, after))
    if (named := new or old) is None:
        raise Invalid("Name at least one version to compare.")
    merger = Merger(store.blobs, named.path)
    return _pair(store, merger, named.path, old, state_of(old), new, state_of(new))


def of_turns(store: Store, turns: Sequence[str], path: str) -> Pair:
    activities = store.activities.turns(turns)
    runs = segments.of_path(store, activities, path)
    if not runs:
        raise Missing(f"There is no change of {path!r} to show here.")
    return of_view(store, Combined(store, runs, review_marks.undone(store, activities)))


def of_view(store: Store, view: Combined) -> Pair:
    before, after = view.sides
    pair = _pair(
        store, view.merger, view.path, view.runs[0].parent, before, view.runs[-1].last, after
    )
    pair.joined = view.joined
    return pair


def of_state(store: Store, path: str, state: State, is_after: bool) -> Pair | None:
    """One side alone, if this store has a version like it. `joined_sides` makes a pair of two."""
    row = store.past.holding(path, state) if state.type else None
    if row is None:
        return None
    held = replace(row.state, mode=state.mode)
    sides = (None, ABSENT, row, held) if is_after else (row, held, None, ABSENT)
    return _pair(store, Merger(store.blobs, path), path, *sides)


def joined_sides(
    path: str, old: State, new: State, before: Pair | None, after: Pair | None
) -> Pair:
    """The sides of a private copy's change may lie in two stores, or in none."""
    unknown = "History does not have its contents."
    first = before.contents if before else unknown if old.type else (b"", b"")
    second = after.contents if after else unknown if new.type else (b"", b"")
    contents: tuple[bytes, bytes] | str
    if old.type and new.type and old.type != new.type:
        contents = f"It changed from a {old.type} to a {new.type}."
    elif isinstance(first, str) or isinstance(second, str):
        contents = first if isinstance(first, str) else str(second)
    else:
        contents = first[0], second[1]
    sides = (
        side or (r.Side("", state.type, state.size, state.mode) if state.type else None)
        for side, state in ((before and before.before, old), (after and after.after, new))
    )
    return Pair(path, next(sides), next(sides), old.hash == new.hash, contents)


def compare(pair: Pair) -> r.Diff:
    sides = (pair.path, pair.before, pair.after)
    types = {side.type for side in (pair.before, pair.after) if side}
    if types <= {"folder", "repository"}:
        return r.FolderDiff(*sides)
    if pair.same and pair.before and pair.after and pair.before.mode != pair.after.mode:
        return r.ModeDiff(*sides)
    if isinstance(pair.contents, str):
        return r.BinaryDiff(*sides, pair.contents)
    old, new = pair.contents
    if types == {"link"}:
        return r.LinkDiff(*sides, *(names.from_disk(os.fsdecode(t)) or None for t in (old, new)))
    if mime := _image_type(pair.path):
        return r.ImageDiff(*sides, mime)
    note = None
    if notebooks.is_notebook(pair.path):
        try:
            return _notebook_diff(pair, old, new)
        except notebooks.Broken as error:
            note = f"It is shown as text, because one side is {error}."
    if not (lines.is_text(old) and lines.is_text(new)):
        return r.BinaryDiff(*sides, "It is not text.")
    if max(len(old), len(new)) > MAX_TEXT:
        return r.BinaryDiff(*sides, _too_large(MAX_TEXT))
    return r.TextDiff(*sides, _decode(old), _decode(new), _hunks(old, new, pair.joined), note)


def _hunks(old: bytes, new: bytes, joined: dict[str, str]) -> list[lines.Hunk]:
    found: dict[str, lines.Hunk] = {}
    for hunk in lines.hunks(old, new):
        first = found.setdefault(joined.get(hunk.id, hunk.id), hunk)
        found[first.id] = replace(first, before_end=hunk.before_end, after_end=hunk.after_end)
    return list(found.values())


def _pair(
    store: Store,
    merger: Merger,
    path: str,
    old: Row | None,
    before: State,
    new: Row | None,
    after: State,
) -> Pair:
    limit = MAX_NOTEBOOK if notebooks.is_notebook(path) else MAX_TEXT
    types = {before.type, after.type} - {None}
    contents: tuple[bytes, bytes] | str
    if types not in ({"file"}, {"link"}):
        contents = f"It changed from a {before.type} to a {after.type}."
    elif lacking := before.lacking or after.lacking:
        contents = browse.KEPT_WHOLE if browse.is_kept_whole(store, before) else lacking
    elif _image_type(path) and types == {"file"}:
        contents = b"", b""  # The browser fetches them by version.
    elif max(before.size, after.size) > limit:
        contents = _too_large(limit)
    else:
        try:
            contents = merger.read(before), merger.read(after)
        except (Lacking, Damaged) as error:
            contents = str(error)
    return Pair(path, _side(old, before), _side(new, after), before.hash == after.hash, contents)


def _notebook_diff(pair: Pair, old: bytes, new: bytes) -> r.NotebookDiff:
    before, after = notebooks.parse_or_empty(old), notebooks.parse_or_empty(new)
    cells = notebooks.compare(before.cells, after.cells)
    diff = r.NotebookDiff(
        pair.path, pair.before, pair.after, cells, before.metadata, after.metadata
    )
    try:
        if len(old) + len(new) > MAX_OUTPUTS:
            diff = _lightened(diff)
        msgspec.json.encode(diff)
    except (UnicodeError, RecursionError):
        raise notebooks.Broken("not JSON that can be sent on") from None
    return diff


def _lightened(diff: r.NotebookDiff) -> r.NotebookDiff:
    """Without the outputs of unchanged cells, and of changed ones once those are too many."""
    room, cells, note = MAX_OUTPUTS, [], None
    for cell in diff.cells:
        sides = cell.before, cell.after
        size = 0 if cell.status == "unchanged" else len(msgspec.json.encode(sides))
        if 0 < size <= room:
            room -= size
            cells.append(cell)
            continue
        if size:
            note = "Some cells are shown without their outputs, which are too large."
        before, after = map(_without_outputs, sides)
        cells.append(replace(cell, before=before, after=after))
    return replace(diff, cells=cells, note=note)


def _without_outputs(cell: notebooks.Cell | None) -> notebooks.Cell | None:
    return cell | {"outputs": []} if cell and "outputs" in cell else cell


def _side(row: Row | None, state: State) -> r.Side | None:
    return (
        r.Side(str(row.id), state.type, state.size, state.mode, not state.lacking)
        if row and state.type
        else None
    )


def _image_type(path: str) -> str | None:
    return IMAGES.get(os.path.splitext(path)[1].lower())


def _too_large(limit: int) -> str:
    return f"It is over {limit // MIB} MiB, too large to compare."


def _decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError:
        return data.decode("latin-1")
