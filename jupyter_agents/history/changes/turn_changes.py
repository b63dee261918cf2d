"""The list of what one turn, or several, changed."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...content import lines, notebooks
from ..observe import ignore_file
from ..observe.index import Index
from ..records import Change, ChangeKind, PathReason, TurnChanges
from ..settings import MIB
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import Activity
from ..store.states import BY_DESIGN, NOT_KEPT, REASONS, State
from . import packages, places, review_marks, segments, uncovered
from .combined import Combined
from .merge import Lacking, Merger
from .review_marks import Marked
from .segments import Segment
from .uncovered import Line

MOST_UNPROTECTED = 1000
COUNTING_BUDGET = 32 * MIB  # read to count lines, so that the end of a turn is never slow
MOST_COUNTED = 2000


def of_turn(index: Index, turn: str) -> TurnChanges:
    store = index.store
    (activity,) = store.activities.turns([turn])
    changed = segments.by_path(store, [activity])
    unscanned = uncovered.lines(store, [activity])
    listed = [uncovered.describe(same) for same in uncovered.by_path(unscanned).values()]
    inside = [change for change in listed if not change.path.startswith("/")]
    inside += [change for change, _ in describe(index, changed, {})]
    rows = [row for line in unscanned for row in line.rows]
    return TurnChanges(
        sorted(inside, key=lambda change: change.path),
        _unprotected(store, activity, changed, unscanned),
        None if activity.label else str(activity.id),
        outside=[change for change in listed if change.path.startswith("/")],
        packages=packages.of(index, rows),
    )


def describe(
    index: Index, changed: dict[str, list[Segment]], undone: Marked, counting: bool = True
) -> Iterator[tuple[Change, Combined]]:
    listed, allowance = segments.listed(index, changed), COUNTING_BUDGET if counting else 0
    sources = {
        path: row.path
        for path, runs in listed.items()
        if (row := places.moved_from(index.store, runs[0]))
        and row.path in listed
        and runs[-1].after.type
    }
    destinations = {source: path for path, source in sources.items()}
    for count, (path, every) in enumerate(listed.items()):
        view = Combined(index.store, every, undone)
        runs, (before, after) = view.runs, view.sides
        if before.same(after):
            continue
        kind: ChangeKind = "deleted" if not after.type else "modified" if before.type else "added"
        change = Change(
            path,
            kind,
            segments.weakest(run.certainty for run in runs),
            after.type or before.type or "file",
            renamed_from=sources.get(path),
            renamed_to=destinations.get(path),
            before=str(runs[0].parent.id) if runs[0].parent and before.type else None,
            after=str(runs[-1].last.id) if after.type else None,
            cause=segments.cause(runs),
            note=_note(runs),
        )
        if (cost := before.size + after.size) <= allowance and count < MOST_COUNTED:
            allowance -= cost
            added, removed = count_lines(view.merger, path, before, after)
            change = replace(change, added=added, removed=removed)
        yield change, view


def _note(runs: list[Segment]) -> str | None:
    if runs[-1].last.path == ignore_file.NAME and runs[-1].after.type:
        return ignore_file.WAITING
    return " ".join(dict.fromkeys(run.last.note for run in runs if run.last.note)) or None


def count_lines(
    merger: Merger, path: str, before: State, after: State
) -> tuple[int, int] | tuple[None, None]:
    if {before.type, after.type} - {"file", None}:
        return None, None
    try:
        old, new = merger.read(before), merger.read(after)
        if notebooks.is_notebook(path):
            old, new = (_sources(notebooks.parse_or_empty(data)) for data in (old, new))
    except (Lacking, Damaged, notebooks.Broken):
        return None, None
    return lines.counts(old, new) if lines.is_text(old) and lines.is_text(new) else (None, None)


def _sources(notebook: notebooks.Notebook) -> bytes:
    return b"".join(notebooks.source_bytes(cell) + b"\n" for cell in notebook.cells)


def _unprotected(
    store: Store, turn: Activity, changed: dict[str, list[Segment]], unscanned: list[Line]
) -> list[PathReason]:
    """What the turn touched comes first, then, with no guard, all that was unprotected."""
    found = {"": turn.label} if turn.label else {}
    shelved = {path for path, runs in changed.items() if store.shelf.get(runs[0].before.hash)}
    moved = {runs[-1].after.hash for runs in changed.values()}
    moved |= {runs[-1].last.identity for runs in changed.values()}
    moved |= {row.after.hash for line in unscanned for row in line.rows}
    undone = review_marks.undone(store, [turn])  # A kept file that is back is kept no longer.
    pending = [line for line in unscanned if (turn.id, line.path) not in undone]
    for path, runs in changed.items():
        before, after = runs[0].before, runs[-1].after
        at_hand = path in shelved or (turn.guarded and before.hash in moved)
        if before.gap and not (at_hand or (turn.id, path) in undone):
            found[path] = REASONS[before.gap]
        elif after.gap and after.gap not in BY_DESIGN and not (turn.guarded or at_hand):
            found[path] = REASONS[after.gap]
    for lost in (row for line in pending for row in line.rows):
        if lost.before.lacking and not (
            lost.before.hash in moved or store.shelf.get(lost.before.hash)
        ):
            found[lost.path] = NOT_KEPT
    for row in () if turn.guarded else store.coverage.unprotected_between(*turn.span(store.last)):
        if row.state.gap and row.path not in shelved:
            found.setdefault(row.path, REASONS[row.state.gap])
    listed = [PathReason(path, reason) for path, reason in found.items()]
    if (more := len(listed) - MOST_UNPROTECTED) > 0:
        listed[MOST_UNPROTECTED:] = [PathReason("", f"{more:,} more paths are not protected.")]
    return listed
