"""Diffs of the edits that an agent proposes, for approvals and tool calls."""

import difflib
from typing import Any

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
    lines = []
    for hunk in _Aligned(old, new).get_grouped_opcodes(_CONTEXT):
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{_span(a, a_end - a)} +{_span(b, b_end - b)} @@")
        added: list[str] = []  # A run of changes shows its removed lines first.
        for tag, a, a_end, b, b_end in hunk:
            if tag == "equal":
                lines += added + [" " + line for line in old[a:a_end]]
                added = []
            else:
                lines += ["-" + line for line in old[a:a_end]]
                added += ["+" + line for line in new[b:b_end]]
        lines += added
    return from_diff(path, "".join(line + "\n" for line in lines))


class _Aligned(difflib.SequenceMatcher[str]):
    """difflib's grouping into hunks. Its own alignment takes quadratic time on repetitive text."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_opcodes(self) -> list[Any]:
        from rapidfuzz.distance import Levenshtein

        numbers: dict[str, int] = {}
        old, new = (
            [numbers.setdefault(line, len(numbers)) for line in side]
            for side in (self._old, self._new)
        )
        return Levenshtein.opcodes(old, new, score_hint=1).as_list()


def _span(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"
