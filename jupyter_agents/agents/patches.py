"""Diffs of the edits that an agent proposes, for approvals and tool calls."""

import difflib

from .events import Patch

MAX_DIFF = 256 << 10
# difflib takes quadratic time on repetitive text. Past this, the differing middle shows whole.
_MAX_COMPARED_LINES = 600
_CONTEXT = 3


def from_diff(path: str, diff: str) -> Patch:
    if len(diff) <= MAX_DIFF:
        return Patch(path, diff)
    shown = diff[:MAX_DIFF].rpartition("\n")[0]
    return Patch(path, shown, "Only the start of this long change is shown.")


def between(path: str, before: str, after: str) -> Patch:
    old, new = before.splitlines(), after.splitlines()
    head = max(_shared(old, new) - _CONTEXT, 0)
    old, new = old[head:], new[head:]
    if (tail := _shared(old[::-1], new[::-1]) - _CONTEXT) > 0:
        old, new = old[:-tail], new[:-tail]
    if min(len(old), len(new)) > _MAX_COMPARED_LINES:
        hunks = [[("replace", 0, len(old), 0, len(new))]]
    else:
        matcher = difflib.SequenceMatcher(None, old, new)
        hunks = [list(hunk) for hunk in matcher.get_grouped_opcodes(_CONTEXT)]
    lines = []
    for hunk in hunks:
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{_span(head + a, a_end - a)} +{_span(head + b, b_end - b)} @@")
        for tag, a, a_end, b, b_end in hunk:
            lines += [(" " if tag == "equal" else "-") + line for line in old[a:a_end]]
            lines += ["+" + line for line in new[b:b_end] if tag != "equal"]
    return from_diff(path, "".join(line + "\n" for line in lines))


def _shared(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def _span(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"
