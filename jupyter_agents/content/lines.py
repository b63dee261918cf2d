"""Differences and three-way merges of text, as bytes, so that no encoding or line end changes."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Sequence
from io import BytesIO
from typing import NamedTuple

from msgspec import Struct

from ..core.hashing import digest

EXACT_WORK = 200_000_000  # pairs of lines up to which the shortest difference is affordable
BANDED_WORK = 4_000_000_000


class Edit(NamedTuple):
    """Lines `start` to `end` of the old text became lines `new_start` to `new_end` of the new."""

    start: int
    end: int
    new_start: int
    new_end: int


class Hunk(Struct, frozen=True):
    """Line ranges count from 0 and leave out their end. Only a line feed ends a line."""

    id: str
    before_start: int
    before_end: int
    after_start: int
    after_end: int


def is_text(data: bytes) -> bool:
    return b"\0" not in data


def split(data: bytes) -> list[bytes]:
    return BytesIO(data).readlines()


def matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The positions of a long common subsequence."""
    from rapidfuzz.distance import Indel, Levenshtein

    # Lines that only one side has can match nothing, and a rewritten file is mostly those.
    codes = {item: code for code, item in enumerate(set(old).intersection(new), 2)}
    in_old = [i for i, item in enumerate(old) if item in codes]
    in_new = [j for j, item in enumerate(new) if item in codes]
    a, b = [codes[old[i]] for i in in_old], [codes[new[j]] for j in in_new]
    if len(a) * len(b) <= EXACT_WORK:
        blocks = Indel.editops(a, b).as_matching_blocks()
    else:
        most = BANDED_WORK // max(len(a), len(b))
        if Levenshtein.distance(a, b, score_cutoff=most, score_hint=1) > most:
            return []
        blocks = Levenshtein.editops(a, b, score_hint=1).as_matching_blocks()
    return [(in_old[m.a + k], in_new[m.b + k]) for m in blocks for k in range(m.size)]


def edits(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Edit]:
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[~i] != new[~i]), shorter - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    inner = matches(old[head:old_end], new[head:new_end])
    found, i, j = [], head, head
    for next_i, next_j in (*((a + head, b + head) for a, b in inner), (old_end, new_end)):
        if next_i > i or next_j > j:
            found.append(Edit(i, next_i, j, next_j))
        i, j = next_i + 1, next_j + 1
    return _slid(found, old, new)


def _slid(found: list[Edit], old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Edit]:
    """Moves insertions and deletions as far down as they go, so that equal ones look equal."""
    result: list[Edit] = []
    for start, end, new_start, new_end in reversed(found):
        limit = result[-1].start if result else len(old)
        while end < limit and (
            (start == end and new[new_start] == new[new_end])
            or (new_start == new_end and old[start] == old[end])
        ):
            start, end, new_start, new_end = start + 1, end + 1, new_start + 1, new_end + 1
        if result and end == limit:
            _, end, _, new_end = result.pop()
        result.append(Edit(start, end, new_start, new_end))
    return result[::-1]


def counts(before: bytes, after: bytes) -> tuple[int, int]:
    """Lines added and removed."""
    old, new = split(before), split(after)
    if not (old and new):
        return len(new), len(old)
    found = edits(old, new)
    return sum(e.new_end - e.new_start for e in found), sum(e.end - e.start for e in found)


def part_ids(contents: Iterable[bytes]) -> list[str]:
    """Ids that depend on what changed and not on where, so they hold from view to view."""
    seen: Counter[str] = Counter()
    ids = []
    for content in contents:
        seen[name := digest(content).hex()[:16]] += 1
        ids.append(f"{name}-{seen[name]}")
    return ids


def hunks(before: bytes, after: bytes) -> list[Hunk]:
    old, new = split(before), split(after)
    found = edits(old, new)
    ids = part_ids(
        b"".join([*old[e.start : e.end], b"\0", *new[e.new_start : e.new_end]]) for e in found
    )
    return [Hunk(id, *edit) for id, edit in zip(ids, found, strict=True)]


def take_back(before: bytes, after: bytes, ids: Container[str]) -> bytes:
    """`after`, with these hunks as they were before."""
    old, new = split(before), split(after)
    changes = [
        (hunk.after_start, hunk.after_end, old[hunk.before_start : hunk.before_end])
        for hunk in hunks(before, after)
        if hunk.id in ids
    ]
    return _patched(new, changes)


def merge(base: bytes, ours: bytes, theirs: bytes, live: bool = False) -> tuple[bytes, list[int]]:
    """Both sides' edits of `base`, and the lines of `base` where they clash. There ours stay.

    In a `live` merge, lines that both sides add in one place are all kept, ours first.
    """
    if (ending := line_ending(ours)) and line_ending(base) not in (None, ending):
        # An editor converted the whole file, which is no edit of any one line.
        base, theirs = (t.replace(b"\r\n", b"\n").replace(b"\n", ending) for t in (base, theirs))
    lines = split(base)
    our_edits, their_edits = (
        [
            (e.start, e.end, side[e.new_start : e.new_end])
            for e in (line_by_line(edits(lines, side)) if live else edits(lines, side))
        ]
        for side in (split(ours), split(theirs))
    )
    accepted, clashes, first = list(our_edits), [], 0
    for edit in their_edits:
        start, end, _ = edit
        while first < len(our_edits) and our_edits[first][1] < start:
            first += 1
        rivals, index = [], first
        while index < len(our_edits) and (ours_too := our_edits[index])[0] <= end:
            if ours_too[:2] == (start, end) or (ours_too[0] < end and start < ours_too[1]):
                rivals.append(ours_too)
            index += 1
        if not rivals:
            accepted.append(edit)
        elif live and start == end and rivals[0][:2] == (start, end):
            if rivals[0][2][: len(edit[2])] != edit[2]:
                accepted.append(edit)
        elif rivals != [edit]:
            clashes.append(start + 1)
    return _patched(lines, sorted(accepted, key=lambda edit: edit[:2])), clashes


def line_by_line(found: Iterable[Edit]) -> list[Edit]:
    """Where as many lines came as went, each is an edit of its own."""
    result = []
    for edit in found:
        start, end, new_start, new_end = edit
        pairs = zip(range(start, end), range(new_start, new_end), strict=False)
        even = end - start == new_end - new_start
        result += [Edit(i, i + 1, j, j + 1) for i, j in pairs] if even else [edit]
    return result


def line_ending(text: bytes) -> bytes | None:
    """The line ending, if all lines have the same."""
    lines, crlf = text.count(b"\n"), text.count(b"\r\n")
    return None if not lines or 0 < crlf < lines else b"\r\n" if crlf else b"\n"


def _patched(lines: list[bytes], changes: Iterable[tuple[int, int, list[bytes]]]) -> bytes:
    result, position = [], 0
    for start, end, replacement in changes:
        result += lines[position:start] + replacement
        position = end
    result += lines[position:]
    ending = b"\r\n" if result and result[0].endswith(b"\r\n") else b"\n"
    # A last line without an ending may no longer be last.
    return b"".join(
        [line if line.endswith(b"\n") else line + ending for line in result[:-1]] + result[-1:]
    )
