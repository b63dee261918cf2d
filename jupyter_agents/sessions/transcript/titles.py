"""A turn in a few words: a title for one that has no prompt, and what ran it."""

import posixpath
from collections.abc import Callable, Iterable

from ...core.text import counted, package_change, shortened, variable_change
from ...history.records import Change
from ..records import TurnRecord

_VERBS = {"modified": "edited", "renamed": "renamed", "added": "added", "deleted": "deleted"}
_NAMED = 2  # files of one kind


def of_turn(turn: TurnRecord, named: Callable[[str], bool] = bool) -> str | None:
    """Of the paths that may be `named`."""
    every = (*turn.changes, *turn.outside)
    shown = (c for c in every if named(c.path) and named(c.renamed_from or c.path))
    return None if turn.prompt else of_changes(shown)


def of_changes(changes: Iterable[Change]) -> str | None:
    """Such as "Edited fit.py and plot.py, deleted 12 files"."""
    names: dict[str, list[str]] = {kind: [] for kind in _VERBS}
    for change in changes:
        if change.renamed_from:
            names["renamed"].append(f"{_name(change.renamed_from)} to {_name(change.path)}")
        elif not change.renamed_to:
            names[change.kind].append(_name(change.path))
    title = ", ".join(
        f"{_VERBS[kind]} {' and '.join(own) if len(own) <= _NAMED else counted(len(own), 'file')}"
        for kind, own in names.items()
        if own
    )
    return title[:1].upper() + title[1:] or None


def ran_with(turn: TurnRecord) -> str | None:
    """Such as "Model: gpt-6. Program: Codex 0.169.0.", for every kind of export."""
    facts = {"Model": turn.model, "Program": turn.program}
    return " ".join(f"{name}: {value}." for name, value in facts.items() if value) or None


def besides_files(turn: TurnRecord, mask: Callable[[str], str] = str) -> dict[str, list[str]]:
    """What else the turn changed, under headings, for every kind of export."""
    lists = {
        "Variables": [
            variable_change(v.name, v.notebook, v.kind, v.before, v.after) for v in turn.variables
        ],
        "Packages": [package_change(p.name, p.before, p.after) for p in turn.packages],
        "Git": [f"{op.text} ({op.commit[:7]})" if op.commit else op.text for op in turn.git],
    }
    return {heading: list(map(mask, items)) for heading, items in lists.items() if items}


def _name(path: str) -> str:
    return shortened(posixpath.basename(path), 60)
