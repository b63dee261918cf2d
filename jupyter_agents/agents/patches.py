"""Diffs of the edits that an agent proposes, for approvals and tool calls."""

from ..content import lines
from .events import Patch

MAX_DIFF = 256 << 10
_CONTEXT = 3


def from_diff(path: str, diff: str) -> Patch:
    if len(diff) <= MAX_DIFF:
        return Patch(path, diff)
    shown = diff[:MAX_DIFF].rpartition("\n")[0]
    return Patch(path, shown, "Only the start of this long change is shown.")


def between(path: str, before: str, after: str) -> Patch:
    old, new = before.splitlines(), after.splitlines()
    hunks: list[list[lines.Edit]] = []
    for edit in lines.edits(old, new):
        if not hunks or edit.start - hunks[-1][-1].end > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(edit)
    shown = []
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        above, below = min(first.start, _CONTEXT), min(len(old) - last.end, _CONTEXT)
        old_span = _span(first.start - above, last.end + below)
        shown.append(f"@@ -{old_span} +{_span(first.new_start - above, last.new_end + below)} @@")
        position = first.start - above
        for edit in hunk:
            shown += [" " + line for line in old[position : edit.start]]
            shown += ["-" + line for line in old[edit.start : edit.end]]
            shown += ["+" + line for line in new[edit.new_start : edit.new_end]]
            position = edit.end
        shown += [" " + line for line in old[position : position + below]]
    return from_diff(path, "".join(line + "\n" for line in shown))


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"
