"""How far the review of some turns has got: what stands undone, and what was kept."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import asdict

from ...core import names
from ..observe.index import Index
from ..records import Change, Effect, FileChange, Mark, Marks, Written
from ..store import Store
from ..store.rows import Activity
from . import places, review_marks, segments, turn_changes, uncovered
from .combined import Combined
from .review_marks import WHOLE, Marked

MOST_FOLLOWED = 1000  # versions of a file


def files(index: Index, turns: Sequence[str]) -> list[FileChange]:
    activities = index.store.activities.turns(turns)
    undone = review_marks.undone(index.store, activities)
    return of_activities(index, activities, undone)


def of_activities(
    index: Index,
    activities: Sequence[Activity],
    undone: Marked,
    counting: bool = True,
    on_view: Callable[[Combined], None] = lambda view: None,
) -> list[FileChange]:
    """`on_view` gets each file's view, of which there is none for what only the guard saw."""
    store = index.store
    ids = {activity.id: activity.turn or "" for activity in activities}
    kept = review_marks.kept(store, activities)
    unscanned = [
        FileChange(
            **asdict(uncovered.describe(same)),
            turns=[ids[line.activity] for line in same],
            undone=uncovered.undone_mark(store, undone, same),
            kept=uncovered.kept_mark(kept, same),
        )
        for same in uncovered.by_path(uncovered.lines(store, activities)).values()
    ]

    def with_marks(change: Change, view: Combined) -> FileChange:
        on_view(view)
        own = list(dict.fromkeys(ids[run.activity] for run in view.runs))
        gone, read = view.mark(undone), view.mark(kept)
        return FileChange(**asdict(change), turns=own, undone=gone, kept=read)

    found = turn_changes.describe(index, activities, undone, with_marks, counting) + unscanned
    return sorted(found, key=lambda file: (file.path.startswith("/"), file.path))


def marks_of(index: Index, turns: Sequence[str]) -> Marks:
    store = index.store
    activities = store.activities.turns(turns)
    undone, kept = review_marks.undone(store, activities), review_marks.kept(store, activities)
    own = {activity.id for activity in activities}
    if own.isdisjoint(activity for activity, _ in (*undone, *kept)):
        return Marks([], [])  # Every open document asks, and a turn may have very many changes.
    return Marks(*_marks(index, activities, undone, undone, kept))


def _undone_of_each(
    index: Index, turns: Sequence[str], without: Activity | None = None
) -> dict[str, list[Mark]]:
    """Asking for one turn at a time would read all later restores' marks for each."""
    activities = index.store.activities.turns(turns)
    undone = review_marks.undone(index.store, activities, without) if activities else {}
    marked = {activity for activity, _ in undone}
    found: dict[str, list[Mark]] = {turn: [] for turn in turns}
    for activity in activities:
        if activity.turn and activity.id in marked:
            (found[activity.turn],) = _marks(index, [activity], undone, undone)
    return found


def effects(index: Index, restore: str | None, turns: Sequence[str]) -> dict[str, Effect]:
    """The difference that a restore makes to each turn's marks: undoing a redo is an undo."""
    after = _undone_of_each(index, turns)
    if restore is None:
        return {turn: _effect(set(), _pairs(after[turn])) for turn in turns}
    before = _undone_of_each(index, turns, without=index.store.activities.find(restore, "restore"))
    return {turn: _effect(_pairs(before[turn]), _pairs(after[turn])) for turn in turns}


def _pairs(marks: list[Mark]) -> set[tuple[str, str]]:
    return {(m.path, part) for m in marks for part in ([WHOLE] if m.whole else m.parts or ["some"])}


def _effect(was: set[tuple[str, str]], now: set[tuple[str, str]]) -> Effect:
    changed = {path for path, _ in was ^ now}
    return Effect(
        undone=frozenset(pair for pair in now - was if (pair[0], WHOLE) not in was),
        redone=frozenset(pair for pair in was - now if (pair[0], WHOLE) not in now),
        partly=any(part != WHOLE and path in changed for path, part in now),
    )


def _marks(
    index: Index, activities: Sequence[Activity], undone: Marked, *tables: Marked
) -> list[list[Mark]]:
    found: list[list[Mark]] = [[] for _ in tables]
    for _, runs in segments.listed(index, segments.each(index.store, activities)):
        view = Combined(index.store, runs, undone)
        for table, listed in zip(tables, found, strict=True):
            if mark := view.mark(table):
                listed.append(mark)
    for listed in found:
        listed.sort(key=lambda mark: mark.path)
    store = index.store
    for same in uncovered.by_path(uncovered.lines(store, activities)).values():
        for table, listed in zip(tables, found, strict=True):
            mark = (
                uncovered.undone_mark(store, table, same)
                if table is undone
                else uncovered.kept_mark(table, same)
            )
            listed += filter(None, [mark])
    return found


def keep(
    index: Index,
    turns: Sequence[str],
    paths: list[str] | None,
    parts: Mapping[str, set[str]] | None,
    on: bool,
    spare_undone: bool,
) -> None:
    store = index.store
    activities = store.activities.turns(turns)
    chosen = {""} if paths is None and parts is None else set(paths or ())
    undone = review_marks.undone(store, activities) if parts or spare_undone else {}

    def is_named(path: str) -> bool:
        return path in (parts or ()) or names.among(path, chosen)

    for path, runs in segments.each(store, activities, is_named):
        if spare_undone and all(review_marks.covers(undone, run) for run in runs):
            continue
        if names.among(path, chosen):
            review_marks.set_kept(store, path, {run.activity: {WHOLE} for run in runs}, on)
        elif wanted := (parts or {}).get(path):
            review_marks.set_kept(
                store, path, Combined(index.store, runs, undone).pieces(wanted), on
            )
    for line in uncovered.lines(store, activities):
        spared = spare_undone and uncovered.undone_by(store, undone, line)
        if names.among(line.path, chosen) and not spared:
            review_marks.set_kept(store, line.path, {line.activity: {WHOLE}}, on)


def turns_in(store: Store, path: str) -> list[Written]:
    """The turns that wrote the file that is at `path` now, under any of its names, newest first."""
    found: dict[int, Written | None] = {}
    for _, row in zip(
        range(MOST_FOLLOWED), places.earlier(store, store.versions.head(path)), strict=False
    ):
        if row.certainty != "ambiguous" and row.activity not in found:
            activity = store.activities.get(row.activity)
            found[row.activity] = None
            if activity.session and activity.turn:
                found[row.activity] = Written(
                    activity.session, activity.turn, row.path, str(row.id)
                )
    return list(filter(None, found.values()))
