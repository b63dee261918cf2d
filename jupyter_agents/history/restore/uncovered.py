"""Plans taking back what only the guard saw. No contents are merged there: a later change stays."""

from collections.abc import Sequence

from ...core import disk, names
from ..changes.review_marks import WHOLE
from ..changes.segments import Segment
from ..changes.uncovered import Line
from ..observe import databases, repository
from ..observe.guard import touches
from ..observe.guard.intake import BEING_WRITTEN, SHARED
from ..store.states import State
from ..store.uncovered import Uncovered
from .plan import Facts, Plan


def take_back(plan: Plan, lines: Sequence[Line], by_turn: bool) -> None:
    """`lines` has the oldest activity's first."""
    targets: dict[str, State] = {}
    owners: dict[str, str] = {}
    stuck: set[str] = set()
    plan.uncovered |= {row.path for line in lines for row in line.rows}
    plan.uncovered |= set(filter(None, map(repository.around, plan.uncovered)))
    for line in reversed(lines):
        if plan.leaves(line.path):
            continue
        plan.lines.setdefault(line.path, []).append((line.activity, line.path, WHOLE))
        for row in line.rows:
            current = targets[row.path] if row.path in targets else plan.current(row.path)
            if row.path in stuck or current.same(row.before):
                continue
            if reason := _obstacle(plan, row, current):
                stuck.add(row.path)
                targets.pop(row.path, None)
                plan.conflict(row.path, reason + _where_kept(plan, row.before))
            else:
                targets[row.path], owners[row.path] = row.before, line.path
    # Half of one repository and half of another would be neither.
    torn = {repository.around(path) for path in stuck} - {None}
    for path in [path for path in targets if torn and repository.around(f"{path}/") in torn]:
        del targets[path]
    facts = Facts(certainty="exact" if by_turn else None, unstored="if_needed" if by_turn else None)
    for path, target in targets.items():
        plan.want_uncovered(path, target, owners[path], facts)


def moves(plan: Plan, lines: Sequence[Line], changed: dict[str, list[Segment]]) -> dict[str, str]:
    """Where files were moved from, by their new paths, if either is not covered. Not once back."""
    if not (rows := [row for line in lines for row in line.rows]):
        return {}
    shelf, root = plan.index.store.shelf, plan.index.root
    first = {row.path: row.before for row in reversed(rows)}
    unscanned = {was.hash: (path, was) for path, was in first.items() if was.type == "file"}
    for key, source in list(unscanned.items()):
        if (start := shelf.get(key)) and start.base:  # The file has been appended to.
            unscanned.setdefault(start.base, source)
    parents = (runs[0].parent for runs in changed.values())
    scanned = {row.identity: (row.path, row.state) for row in parents if row and row.stamp}
    found = {path: unscanned.get(runs[-1].last.identity) for path, runs in changed.items()}
    found |= {r.path: unscanned.get(r.after.hash) or scanned.get(r.after.hash) for r in rows}

    def is_back(path: str, was: State) -> bool:
        return was.content in (touches.state_now(root, path).content, plan.current(path).content)

    return {
        to: source[0]
        for to, source in found.items()
        if source and source[0] != to and not is_back(*source)
    }


def _obstacle(plan: Plan, row: Uncovered, current: State) -> str | None:
    if row.after.same(BEING_WRITTEN):
        return "The agent is still writing it. Stop its job, and then try again."
    if current.type == row.after.type == "folder":
        return None
    if not current.same(row.after):
        return "It has been changed since." if current.type else "It has been deleted since."
    if row.shared:
        return SHARED
    logs = databases.logs(disk.locate(plan.index.root, row.path))
    if later := [row.path + ending for ending in logs if row.path + ending not in plan.uncovered]:
        return f"It has been changed since, in {names.split(later[0])[1]}."
    return None


def _where_kept(plan: Plan, before: State) -> str:
    kept = plan.index.store.shelf.get(before.hash)
    return f" What it held before is in {kept.file}" if kept and kept.file and not kept.base else ""
