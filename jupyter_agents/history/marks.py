"""Which of a turn's changes stand undone, and which were looked at and kept."""

from collections.abc import Iterable, Mapping, Sequence

from . import names, segments
from .ledger import Activity, Ledger
from .recorder import Recorder
from .records import Mark, Marks
from .segments import Segment

WHOLE = ""  # in place of the id of a hunk or cell
SURE = "sure"  # all but the ambiguous changes
_AND = "&"
# The paths that each later restore marked, newest first. It leaps from path to path, since a
# restore marks every earlier one that it goes back past, and most such marks no longer stand.
_MARKED = """
    WITH RECURSIVE marked (restore, path) AS (
        SELECT id, (SELECT min(path) FROM undone WHERE restore = id)
        FROM activities WHERE id > ? AND kind = 'restore'
        UNION ALL
        SELECT restore, (SELECT min(path) FROM undone WHERE restore = m.restore AND path > m.path)
        FROM marked m WHERE path IS NOT NULL
    )
    SELECT restore, path FROM marked WHERE path IS NOT NULL ORDER BY restore DESC
"""

Parts = dict[tuple[int, str], set[str]]  # by activity and path


def undone(ledger: Ledger, activities: Sequence[Activity]) -> Parts:
    """A restore's marks stand unless it has itself been undone, which only a later one can do."""
    standing: Parts = {}
    first = min((activity.id for activity in activities), default=0)
    for restore, path in ledger.db.execute(_MARKED, (first,)):
        if WHOLE in standing.get((restore, path), ()):
            continue
        for activity, part in ledger.db.execute(
            "SELECT activity, part FROM undone WHERE restore = ? AND path = ?", (restore, path)
        ):
            standing.setdefault((activity, path), set()).add(part)
    by_path: dict[str, set[str]] = {}
    for (_, path), parts in standing.items():
        by_path.setdefault(path, set()).update(parts)
    for (_, path), parts in standing.items():
        for conditional in [part for part in parts if _AND in part]:
            parts.remove(conditional)
            part, *conditions = conditional.split(_AND)
            if by_path[path].issuperset(conditions):
                parts.add(part)
    return standing


def provided(part: str, earlier: Iterable[str]) -> str:
    """A mark that stands only as long as these earlier ones do: any of them may be redone."""
    return _AND.join([part, *sorted(earlier)])


def kept(ledger: Ledger, activities: Iterable[Activity]) -> Parts:
    found: Parts = {}
    for activity in activities:
        listed = ledger.db.execute("SELECT path, part FROM kept WHERE activity = ?", (activity.id,))
        for path, part in listed:
            found.setdefault((activity.id, path), set()).add(part)
    return found


def covers(parts: Parts, run: Segment) -> bool:
    marked = parts.get((run.activity, run.last.path), ())
    return WHOLE in marked or (SURE in marked and run.sure)


def ids(parts: Parts, runs: Iterable[Segment]) -> set[str]:
    marked = (parts.get((run.activity, run.last.path), ()) for run in runs)
    return {id for found in marked for id in found} - {WHOLE, SURE}


def mark(parts: Parts, runs: Sequence[Segment]) -> Mark | None:
    """A mark that is not whole and has no parts means that some of the turns are covered."""
    path, covered = runs[0].last.path, [covers(parts, run) for run in runs]
    if all(covered):
        return Mark(path, True)
    some = ids(parts, runs)
    return Mark(path, False, sorted(some)) if some or any(covered) else None


def of_turns(recorder: Recorder, turns: Sequence[str]) -> Marks:
    ledger = recorder.ledger
    activities = ledger.turns(turns)
    taken_back, looked_at = undone(ledger, activities), kept(ledger, activities)
    own = {activity.id for activity in activities}
    if own.isdisjoint(activity for activity, _ in (*taken_back, *looked_at)):
        return Marks([], [])  # Every open document asks, and a turn may have very many changes.
    changed = segments.listed(recorder, segments.by_path(ledger, activities))
    return Marks(_marks(taken_back, changed), _marks(looked_at, changed))


def undone_of_each(recorder: Recorder, turns: Sequence[str]) -> dict[str, list[Mark]]:
    """Asking for one turn at a time would read all later restores' marks for each."""
    ledger = recorder.ledger
    activities = ledger.turns(turns)
    taken_back = undone(ledger, activities)
    marked = {activity for activity, _ in taken_back}
    found: dict[str, list[Mark]] = {turn: [] for turn in turns}
    for activity in activities:
        if activity.turn and activity.id in marked:
            changed = segments.listed(recorder, segments.by_path(ledger, [activity]))
            found[activity.turn] = _marks(taken_back, changed)
    return found


def _marks(parts: Parts, changed: dict[str, list[Segment]]) -> list[Mark]:
    return [found for runs in changed.values() if (found := mark(parts, runs))]


def keep(
    recorder: Recorder,
    turns: Sequence[str],
    paths: list[str] | None,
    parts: Mapping[str, set[str]] | None,
    on: bool,
) -> Marks:
    ledger = recorder.ledger
    chosen = {""} if paths is None and parts is None else set(paths or ())
    for path, runs in segments.by_path(ledger, ledger.turns(turns)).items():
        whole = names.among(path, chosen)
        wanted = {WHOLE} if whole else (parts or {}).get(path, set())
        rows = [(run.activity, path, part) for run in runs for part in wanted if part.isascii()]
        if on:
            ledger.db.executemany("INSERT OR IGNORE INTO kept VALUES (?, ?, ?)", rows)
        else:
            ledger.db.executemany(
                "DELETE FROM kept WHERE activity = ?1 AND path = ?2 AND ?3 IN (part, '')", rows
            )
    return of_turns(recorder, turns)
