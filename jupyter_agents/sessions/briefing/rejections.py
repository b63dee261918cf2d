"""Words for the agent about which of its changes were taken back."""

import contextlib
from collections.abc import Mapping, Sequence

from ...content import notebooks
from ...core.errors import Refusal
from ...core.text import shortened
from ...history import History, records
from .notes import AgentNote, about_project

_NAMED = 40  # paths in a note
_QUOTED = 2000  # characters of one file's rejected parts


async def note(
    history: History,
    turns: Sequence[str],
    who_did: str,
    paths: Sequence[str],
    parts: Mapping[str, Sequence[str]],
) -> AgentNote:
    lines = [f"{who_did} your changes to these files. Read them again before you edit them."]
    for path in paths[:_NAMED]:
        lines.append(f"- {path}")
        if path in parts:
            with contextlib.suppress(Refusal):
                quoted = "\n".join(_quote(await history.turn_diff(turns, path), set(parts[path])))
                lines.append(shortened(quoted, _QUOTED))
    if (more := len(paths) - _NAMED) > 0:
        lines.append(f"- and {more} more")
    return about_project(*lines)


def _quote(diff: records.Diff, ids: set[str]) -> list[str]:
    lines: list[str] = []

    def add(place: str, removed: Sequence[str], added: Sequence[str]) -> None:
        lines.append(f"  This change of yours {place} was rejected:")
        lines.extend(f"  -{line}" for line in removed)
        lines.extend(f"  +{line}" for line in added)

    if isinstance(diff, records.TextDiff):
        old, new = diff.before_text.split("\n"), diff.after_text.split("\n")
        for hunk in (hunk for hunk in diff.hunks if hunk.id in ids):
            removed = old[hunk.before_start : hunk.before_end]
            add(f"at line {hunk.after_start + 1}", removed, new[hunk.after_start : hunk.after_end])
    elif isinstance(diff, records.NotebookDiff):
        for cell in (cell for cell in diff.cells if cell.id in ids):
            old, new = (
                notebooks.source(side or {}).splitlines() for side in (cell.before, cell.after)
            )
            add(f"to cell {cell.number}", old, new)
        if "metadata" in ids:
            lines.append("  Your change to the notebook's metadata was rejected.")
    return lines
