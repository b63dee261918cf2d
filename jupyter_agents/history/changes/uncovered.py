"""Lists what only the guard saw. An environment or a large folder is one line, not thousands."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from ...core import names
from ..observe import repository
from ..records import Change, ChangeKind, Mark, size_to_tell
from ..store import Store
from ..store.rows import Activity
from ..store.uncovered import Uncovered
from .review_marks import WHOLE, Marked, restore_ids

FEW = 10  # files of one place, which are still listed one by one
_PACKAGE = re.compile(r"\.dist-info$|(^|/)conda-meta/|(^|/)node_modules/")


class Line(Struct):
    """What one activity did at or in `path`, which is listed, marked and chosen as a whole."""

    activity: int
    path: str
    rows: list[Uncovered]
    listed: bool = True  # False for a folder that merely came or went with its files


def lines(store: Store, activities: Sequence[Activity]) -> list[Line]:
    """The oldest activity's first."""
    return [line for activity in activities for line in _lines(store, activity)]


def _lines(store: Store, activity: Activity) -> list[Line]:
    rows = store.uncovered.of(activity.id)
    whole = {r.path for r in rows if {r.before.type, r.after.type} == {"folder", None}}
    deleted = _deleted_repositories(rows)
    groups: dict[str, list[Uncovered]] = {}
    for row in rows:
        if activity.kind == "restore":  # Its places are the lines that it took back.
            groups.setdefault(row.place, []).append(row)
        elif not _is_gits_own(row, deleted):
            outer = [folder for folder in names.ancestors(row.place) if folder in whole]
            groups.setdefault(outer[-1] if outer else row.place, []).append(row)
    found = []
    for place, inside in groups.items():
        many = sum("folder" not in (row.before.type, row.after.type) for row in inside) > FEW
        if many or activity.kind == "restore" or any(_PACKAGE.search(r.path) for r in inside):
            found.append(Line(activity.id, place, inside))
        else:
            found += [Line(activity.id, row.path, [row]) for row in inside]
    holders = names.folders_of(line.path for line in found)
    for line in found:
        line.listed = not (line.path in holders and len(line.rows) == 1 and line.path in whole)
    return found


def _is_gits_own(row: Uncovered, deleted: set[str]) -> bool:
    """What happens inside a repository is git's business, unless the repository was deleted."""
    if "folder" in (row.before.type, row.after.type):
        top = repository.around(f"{row.path}/")
    else:
        top = repository.around(row.path)
    return top is not None and top not in deleted


def _deleted_repositories(rows: list[Uncovered]) -> set[str]:
    """Git never deletes HEAD. A new repository may have taken the place of the old."""
    gone = [names.split(row.path) for row in rows if row.was_gone and row.before.type]
    emptied = {folder for folder, name in gone if name == "HEAD"}
    return emptied | {names.join(folder, name) for folder, name in gone if name == repository.NAME}


def by_path(found: Iterable[Line]) -> dict[str, list[Line]]:
    """The lines that are listed, with those of several activities together."""
    grouped: dict[str, list[Line]] = {}
    for line in found:
        if line.listed:
            grouped.setdefault(line.path, []).append(line)
    return dict(sorted(grouped.items()))


def describe(same_path: list[Line]) -> Change:
    path, rows = same_path[0].path, [row for line in same_path for row in line.rows]
    tops = [row for row in rows if row.path == path]
    kind: ChangeKind = "modified"
    if tops and not (tops[0].before.type and tops[-1].after.type):
        kind = "added" if tops[-1].after.type else "deleted"
    entry = (tops[-1].after.type or tops[0].before.type) if tops else None
    files = {row.path for row in rows if {row.before.type, row.after.type} - {"folder", None}}
    last = (tops[-1].after if tops[-1].after.type else tops[0].before) if entry == "file" else None
    size = size_to_tell(last.size) if last else None
    return Change(path, kind, "exact", entry or "folder", files=len(files), size=size)


def undone_by(store: Store, undone: Marked, line: Line) -> int | None:
    """The restore that took the line back, unless a job has written there since."""
    restore = undone.get((line.activity, line.path), {}).get(WHOLE)
    latest = max(row.time for row in line.rows)
    return restore if restore and store.activities.get(restore).time >= latest else None


def undone_mark(store: Store, undone: Marked, same_path: list[Line]) -> Mark | None:
    restores = [undone_by(store, undone, line) for line in same_path]
    if not (last := max(restore or 0 for restore in restores)):
        return None
    return Mark(same_path[0].path, all(restores), [], restore_ids({WHOLE: last}))


def kept_mark(kept: Marked, same_path: list[Line]) -> Mark | None:
    marked = [WHOLE in kept.get((line.activity, line.path), ()) for line in same_path]
    return Mark(same_path[0].path, all(marked)) if any(marked) else None
