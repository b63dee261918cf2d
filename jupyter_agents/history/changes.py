"""The list of what one turn, or several, changed."""

from collections.abc import Sequence
from typing import Any

from ..core.errors import Missing
from . import lines, marks, notebooks, segments
from .blobs import Damaged
from .ledger import Activity, Ledger
from .merge import Lacking, Merger
from .recorder import Recorder
from .records import Change, FileChange, PathReason, TurnChanges
from .segments import Segment
from .settings import MIB
from .states import BY_DESIGN, REASONS, State

MOST_UNPROTECTED = 1000
COUNTING_BUDGET = 32 * MIB  # read to count lines, so that the end of a turn is never slow
MOST_COUNTED = 2000


def of_turn(recorder: Recorder, turn: str) -> TurnChanges:
    ledger = recorder.ledger
    try:
        (activity,) = ledger.turns([turn])
    except Missing:
        recorder.authorship.hear()
        if note := recorder.authorship.unenrolled.get(turn):
            return TurnChanges([], [PathReason("", note.cause)])
        raise
    changed = segments.by_path(ledger, [activity])
    return TurnChanges(
        [Change(**fields) for fields in _describe(recorder, changed)],
        _unprotected(ledger, activity, changed),
        None if activity.label else str(activity.id),
    )


def review(recorder: Recorder, turns: Sequence[str]) -> list[FileChange]:
    ledger = recorder.ledger
    activities = ledger.turns(turns)
    ids = {activity.id: activity.turn or "" for activity in activities}
    changed = segments.by_path(ledger, activities)
    undone, kept = marks.undone(ledger, activities), marks.kept(ledger, activities)
    found = []
    for fields in _describe(recorder, changed):
        runs = changed[fields["path"]]
        by = list(dict.fromkeys(ids[run.activity] for run in runs))
        state = {"undone": marks.mark(undone, runs), "kept": marks.mark(kept, runs)}
        found.append(FileChange(**fields, turns=by, **state))  # type: ignore[arg-type]
    return found


def _describe(recorder: Recorder, changed: dict[str, list[Segment]]) -> list[dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    allowance = COUNTING_BUDGET
    for path, runs in segments.listed(recorder, changed).items():
        merger = Merger(recorder.blobs, path)
        before, after = segments.net(merger, runs)
        if before.same(after):
            continue
        fields = found[path] = {
            "path": path,
            "kind": "deleted" if not after.type else "modified" if before.type else "added",
            "certainty": segments.weakest(run.certainty for run in runs),
            "type": after.type or before.type,
            "before": str(runs[0].parent.id) if runs[0].parent and before.type else None,
            "after": str(runs[-1].last.id) if after.type else None,
        }
        cost = before.size + after.size
        if cost <= allowance and len(found) <= MOST_COUNTED:
            allowance -= cost
            fields["added"], fields["removed"] = _count(merger, path, before, after)
    for path, fields in found.items():
        source = recorder.ledger.row(changed[path][0].origin)
        if source and source.path in found and fields["kind"] != "deleted":
            fields["renamed_from"], found[source.path]["renamed_to"] = source.path, path
    return list(found.values())


def _count(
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
    ledger: Ledger, turn: Activity, changed: dict[str, list[Segment]]
) -> list[PathReason]:
    """What the turn touched comes first, then all that it could have harmed."""
    found = {"": turn.label} if turn.label else {}
    for path, runs in changed.items():
        before, after = runs[0].before.gap, runs[-1].after.gap
        if gap := before or (after if after not in BY_DESIGN else None):
            found[path] = REASONS[gap]
    finish = ledger.last if turn.finish is None else turn.finish
    relevant = "gap IS NOT NULL AND gap NOT IN ('excluded', 'environment', 'pruned')"
    standing = ledger.rows(f"until IS NULL AND {relevant} AND +id <= ?", finish)
    replaced = ledger.rows(
        f"id IN (SELECT parent FROM versions WHERE id > ?1) AND until > ?1 AND id <= ?2"
        f" AND {relevant}",
        turn.start,
        finish,
    )
    for row in (*standing, *replaced):
        if row.state.gap:
            found.setdefault(row.path, REASONS[row.state.gap])
    listed = [PathReason(path, reason) for path, reason in found.items()]
    if (more := len(listed) - MOST_UNPROTECTED) > 0:
        listed[MOST_UNPROTECTED:] = [PathReason("", f"{more:,} more paths are not protected.")]
    return listed
