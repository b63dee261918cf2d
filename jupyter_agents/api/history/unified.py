"""History's diffs as the compact patches that a card of changes shows."""

import re

from rich.filesize import decimal

from ...agents import patches
from ...agents.events import Patch
from ...content import notebooks
from ...history import records


def patch(diff: records.Diff) -> Patch:
    before, after = diff.before, diff.after
    shown, notes = Patch(diff.path, ""), []
    match diff:
        case records.TextDiff():
            shown = patches.between(diff.path, diff.before_text, diff.after_text)
            notes = [
                diff.note,
                None if shown.diff or not (before and after) else "Line endings changed.",
            ]
        case records.NotebookDiff():
            shown, notes = _cells(diff)
        case records.LinkDiff():
            notes = [f"A link: {diff.before_target or 'none'} → {diff.after_target or 'none'}"]
        case records.FolderDiff():
            side = after or before
            notes = [
                "A git repository." if side and side.type == "repository" else "An empty folder."
            ]
        case records.ImageDiff() | records.BinaryDiff():
            sizes = " → ".join(decimal(side.size) for side in (before, after) if side)
            notes = [getattr(diff, "reason", "An image."), sizes]
    if before and after and before.mode != after.mode:
        notes.append(f"Mode {before.mode:o} → {after.mode:o}")
    shown.note = " ".join(filter(None, [*notes, shown.note])) or None
    return shown


def _cells(diff: records.NotebookDiff) -> tuple[Patch, list[str | None]]:
    hunks, others = [], 0
    for cell in diff.cells:
        sources = (notebooks.source(side or {}) for side in (cell.before, cell.after))
        lines = patches.between(diff.path, *sources).diff
        heading = f" cell {cell.number}, {cell.status}"
        hunks.append(re.sub(r"(?m)^@@ .* @@$", r"\g<0>" + heading, lines))
        others += not lines and cell.status != "unchanged"
    return patches.from_diff(diff.path, "".join(hunks)), [
        f"Outputs, order or metadata changed in {others} cell{'s' * (others > 1)}."
        if others
        else None,
        "The notebook's metadata changed."
        if diff.before and diff.after and diff.before_metadata != diff.after_metadata
        else None,
    ]
