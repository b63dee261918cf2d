"""The list of what one turn, or several, changed."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from msgspec.structs import replace

from ...content import lines, notebooks
from ..observe import ignore_file
from ..observe.index import Index
from ..records import AnyChange, Change, ChangeKind, PathReason, TurnChanges, size_to_tell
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

Word = TypeVar("Word", bound=str)


def of_turn(index: Index, turn: str) -> TurnChanges:
    store = index.store
    (activity,) = store.activities.turns([turn])
    unscanned = uncovered.lines(store, [activity])
    listed = [uncovered.describe(same) for same in uncovered.by_path(unscanned).values()]
    inside = [change for change in listed if not change.path.startswith("/")]
    inside += describe(index, [activity], {}, lambda change, _: change)
    rows = [row for line in unscanned for row in line.rows]
    return TurnChanges(
        sorted(inside, key=lambda change: change.path),
        _unprotected(store, activity, unscanned),
        None if activity.label else str(activity.id),
        outside=[change for change in listed if change.path.startswith("/")],
        packages=packages.of(index, rows),
    )


def describe(
    index: Index,
    activities: Sequence[Activity],
    undone: Marked,
    complete: Callable[[Change, Combined], AnyChange],
    counting: bool = True,
) -> list[AnyChange]:
    """Each change as `complete` makes it. No view is held, as there may be very many."""
    store, allowance = index.store, COUNTING_BUDGET if counting else 0
    found: list[AnyChange] = []
    sources, unchanged = dict[str, str](), set[str]()
    for path, every in segments.listed(index, segments.each(store, activities)):
        if every[0].moved and every[-1].after.type and (row := places.moved_from(store, every[0])):
            sources[path] = row.path
        view = Combined(store, every, undone)
        runs, (before, after) = view.runs, view.sides
        if before.same(after):
            unchanged.add(path)
            continue
        kind: ChangeKind = "deleted" if not after.type else "modified" if before.type else "added"
        change = Change(
            path,
            kind,
            _shared(segments.weakest([run.certainty for run in runs])),
            _shared(after.type or before.type or "file"),
            before=str(runs[0].parent.id) if runs[0].parent and before.type else None,
            after=str(runs[-1].last.id) if after.type else None,
            cause=(cause := segments.cause(runs)) and _shared(cause),
            note=_note(runs),
            size=size_to_tell((after if after.type else before).size),
        )
        if len(found) < MOST_COUNTED and (cost := before.size + after.size) <= allowance:
            allowance -= cost
            added, removed = count_lines(view.merger, path, before, after)
            change = replace(change, added=added, removed=removed)
        found.append(complete(change, view))
    if sources:
        _join_renames(found, sources, unchanged)
    return found


def _shared(word: Word) -> Word:
    """The store makes a new string for each row."""
    return cast(Word, sys.intern(word))


def _join_renames(found: list[AnyChange], sources: dict[str, str], unchanged: set[str]) -> None:
    known = unchanged.union(change.path for change in found)
    sources = {path: source for path, source in sources.items() if source in known}
    destinations = {source: path for path, source in sources.items()}
    for place, change in enumerate(found):
        source, to = sources.get(change.path), destinations.get(change.path)
        if source or to:
            found[place] = replace(change, renamed_from=source, renamed_to=to)


def _note(runs: list[Segment]) -> str | None:
    if runs[-1].last.path == ignore_file.NAME and runs[-1].after.type:
        return ignore_file.WAITING
    notes = [run.last.note for run in runs if run.last.note]
    return " ".join(dict.fromkeys(notes)) if notes else None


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


def _unprotected(store: Store, turn: Activity, unscanned: list[Line]) -> list[PathReason]:
    """What the turn touched comes first, then, with no guard, all that was unprotected."""
    found = {"": turn.label} if turn.label else {}
    gaps = store.authored.with_gaps(turn)
    changed = dict(segments.each(store, [turn], gaps.__contains__)) if gaps else {}
    shelved = {path for path, runs in changed.items() if store.shelf.get(runs[0].before.hash)}
    moved = {row.after.hash for line in unscanned for row in line.rows}
    lacking = any(row.before.lacking for line in unscanned for row in line.rows)
    if lacking or any(runs[0].before.gap for runs in changed.values()):
        for _, runs in segments.each(store, [turn]):
            moved |= {runs[-1].after.hash, runs[-1].last.identity}
    # A kept file that is back is kept no longer.
    undone = review_marks.undone(store, [turn]) if changed or unscanned else {}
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
