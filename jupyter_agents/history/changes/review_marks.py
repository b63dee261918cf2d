"""A review's marks: which of a turn's changes stand undone, and which a person has kept."""

from collections.abc import Iterable, Mapping, Sequence

from ..records import Mark
from ..store import Store
from ..store.rows import Activity, state_of
from .segments import Segment

WHOLE = ""  # in place of the id of a hunk or cell
SURE = "sure"  # all but the ambiguous changes
GONE = "gone"  # the whole, for as long as what the turn wrote does not turn up again
_AND = "&"

# By activity and path: each marked part, with the restore that undid it, or 0 for one that is kept.
Marked = dict[tuple[int, str], dict[str, int]]


def undone(store: Store, activities: Sequence[Activity], without: Activity | None = None) -> Marked:
    """A restore's marks stand unless it has itself been undone, which only a later one can do.

    `without` is a restore to leave out, as if it had not been made.
    """
    standing: Marked = {}
    first = min((activity.id for activity in activities), default=0)
    marked: set[int] = set()  # the activities in `standing`
    for restore in store.marks.restores_after(first):
        if without and restore == without.id:
            continue
        if restore in marked:  # It has been taken back, and most of its marks may not stand.
            paths = store.marks.paths_marked_by(restore)
            paths = [path for path in paths if WHOLE not in standing.get((restore, path), ())]
            marks = [mark for path in paths for mark in store.marks.undone_by(restore, path)]
        else:
            marks = store.marks.undone_by(restore)
        for path, activity, part, written in marks:
            if not written or WHOLE not in standing.get((restore, written), ()):
                standing.setdefault((activity, path), {}).setdefault(part, restore)
                marked.add(activity)
    for turn in activities if standing else ():
        for path, version in store.authored.late(turn) if turn.kind == "turn" else ():
            parts = standing.get((turn.id, path), {})
            for part, restore in list(parts.items()):  # A job has written the file since.
                if part in (WHOLE, GONE) and store.activities.get(restore).start < version:
                    del parts[part]
    moment = without.start if without else store.last
    for (activity, path), parts in standing.items():
        if len(parts) == 1 and WHOLE in parts:
            continue
        for conditional in [part for part in parts if _AND in part]:
            restore, (part, *conditions) = parts.pop(conditional), conditional.split(_AND)
            if parts.keys() >= set(conditions):
                parts[part] = restore
        if (restore := parts.pop(GONE, 0)) and not _is_back(store, activity, path, moment):
            parts[WHOLE] = restore
    return standing


def _is_back(store: Store, activity: int, path: str, moment: int) -> bool:
    now = state_of(store.versions.at(path, moment))
    return bool(now.type) and store.authored.activity_wrote(activity, path, now)


def conditional_mark(part: str, earlier: Iterable[str]) -> str:
    """A mark that stands only as long as these earlier ones do: any of them may be redone."""
    return _AND.join([part, *sorted(earlier)])


def kept(store: Store, activities: Iterable[Activity]) -> Marked:
    found: Marked = {}
    for activity in activities:
        for path, part in store.marks.kept(activity.id):
            found.setdefault((activity.id, path), {})[part] = 0
    return found


def set_kept(store: Store, path: str, parts: Mapping[int, set[str]], on: bool) -> None:
    rows = [(activity, path, id) for activity, ids in parts.items() for id in ids if id.isascii()]
    (store.marks.add_kept if on else store.marks.clear_kept)(rows)


def covers(parts: Marked, run: Segment) -> bool:
    marked = parts.get((run.activity, run.last.path), ())
    return WHOLE in marked or (SURE in marked and run.sure)


def ids(parts: Marked, runs: Iterable[Segment]) -> set[str]:
    found: set[str] = set()
    for run in runs if parts else ():
        found.update(parts.get((run.activity, run.last.path), ()))
    found.difference_update((WHOLE, SURE))
    return found


def mark(parts: Marked, runs: Sequence[Segment]) -> Mark | None:
    """For one activity. A mark that is not whole and has no parts covers all that is certain."""
    path = runs[0].last.path
    if not (marked := parts.get((runs[0].activity, path))):
        return None
    if len(marked) == 1 and (restore := marked.get(WHOLE)) is not None:
        return Mark(path, True, [], {WHOLE: str(restore)} if restore else {})
    covered = [covers(parts, run) for run in runs]
    by = restore_ids({WHOLE if id == SURE else id: restore for id, restore in marked.items()})
    if all(covered):
        return Mark(path, True, [], by)
    some = ids(parts, runs)
    return Mark(path, False, sorted(some), by) if some or any(covered) else None


def restore_ids(by: Mapping[str, int]) -> dict[str, str]:
    return {part: str(restore) for part, restore in by.items() if restore}
