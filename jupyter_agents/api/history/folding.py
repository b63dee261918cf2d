"""Shortens a very long outcome for a view: one action stands for a folder's many like it."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection
from operator import attrgetter

from msgspec.structs import replace

from ...core import names
from ...history.records import Action
from ..base import AnyOutcome

_kind = attrgetter("action", "certainty", "cause", "note", "kept")


def folded(
    outcome: AnyOutcome, most: int, unfold: Collection[str], named: Collection[str]
) -> AnyOutcome:
    """Every trouble stays listed, and so does a file that is `named` or unlike those around it."""
    actions = outcome.actions
    if len(actions) > most:
        actions = _fold(actions, most, {*unfold, *names.folders_of(unfold)}, set(named))
    left = [entry for entry in outcome.skipped if not entry.already]
    already = [entry for entry in outcome.skipped if entry.already][:most]
    return replace(
        outcome,
        applied=outcome.applied if actions is outcome.actions else [a.path for a in actions],
        skipped=sorted(left + already, key=attrgetter("path")),
        actions=actions,
    )


def _fold(actions: list[Action], most: int, unfold: set[str], named: set[str]) -> list[Action]:
    listed, files = [], defaultdict[str, list[Action]](list)
    for action in actions:
        plain = action.type in ("file", "link") and action.files is None
        doubtful = action.certainty == "ambiguous"
        if not plain or doubtful or action.path.startswith("/") or action.path in named:
            listed.append(action)
        else:
            files[names.split(action.path)[0]].append(action)
    # A folder that changes itself needs its path for its own action.
    opened = unfold | {action.path for action in actions}
    closed = _too_long(files, most)
    tops = {folder: next(filter(closed.__contains__, _steps(folder)), None) for folder in files}
    kinds = defaultdict[str | None, Counter[object]](Counter)
    for folder, inside in files.items():
        kinds[tops[folder]].update(map(_kind, inside))
    groups = defaultdict[str, list[Action]](list)
    for folder, inside in files.items():
        steps, top = _steps(folder), tops[folder]
        below = steps[steps.index(top) :] if top else []
        if holder := next((step for step in below if step not in opened), None):
            ((usual, _),) = kinds[top].most_common(1)
            groups[holder] += [action for action in inside if _kind(action) == usual]
            inside = [action for action in inside if _kind(action) != usual]
        listed += inside
    for folder, alike in groups.items():
        if len(alike) > 1:
            alike = [replace(alike[0], path=folder, type="folder", folded=len(alike))]
        listed += alike
    return sorted(listed, key=attrgetter("path"))


def _too_long(files: dict[str, list[Action]], most: int) -> set[str]:
    """The outermost folders that `most` rows have no room to open, the smallest going first."""
    sizes, inner = Counter[str](), defaultdict[str, set[str]](set)
    for folder, inside in files.items():
        for step in _steps(folder):
            sizes[step] += len(inside)
            inner[names.split(step)[0]].add(step)
    closed, rows, waiting = set(), 1, [(0, "")]
    while waiting:
        _, folder = heapq.heappop(waiting)
        more = len(files.get(folder, ())) + len(inner[folder]) - 1
        if folder and more and rows + more > most:
            closed.add(folder)
            continue
        rows += more
        for each in inner[folder]:
            heapq.heappush(waiting, (sizes[each], each))
    return closed


def _steps(folder: str) -> list[str]:
    """The folders that lead to this one, outermost first, and then itself."""
    return [folder, *names.ancestors(folder)][::-1] if folder else []
