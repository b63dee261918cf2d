"""Changes a JSON text to hold another value, leaving every byte that need not change."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from . import lines

# For the items of a new list, their places in the old one.
Pairing = Callable[[Sequence[Any], Sequence[Any]], dict[int, int]]

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")
_PUNCTUATION = re.compile(r"[ \t\r\n]*[,:]?[ \t\r\n]*")
_FIRST_MEMBER = re.compile(r'\s*\{(\s*)"(?:[^"\\]|\\.)*"([ \t]*:[ \t]?)')
_ESCAPED_LETTER = re.compile(r"(?<!\\)(?:\\\\)*\\u(?!00[0-7])")


def rewritten(text: str, value: dict[str, Any], pairings: Mapping[str, Pairing]) -> str:
    """`text` holds an object. `pairings` recognize the items of its lists, by the list's key."""
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    return text[:start] + _Rewriter(text).container(start, value, pairings) + text[end:]


def same(one: Any, other: Any) -> bool:
    """Equal as JSON, where 1 is 1.0 but is not true."""
    return (one is other or one == other) and _same_booleans(one, other)


def pair_items(old: Sequence[Any], new: Sequence[Any]) -> dict[int, int]:
    """Equal items, and between them those that stand in the same place."""

    def keys(items: Sequence[Any]) -> list[str]:
        return [i if isinstance(i, str) else json.dumps(i, sort_keys=True) for i in items]

    pairs: dict[int, int] = {}
    i = j = 0
    for next_i, next_j in (*lines.matches(keys(old), keys(new)), (len(old), len(new))):
        pairs.update(zip(range(j, next_j), range(i, next_i), strict=False))
        if next_j < len(new):
            pairs[next_j] = next_i
        i, j = next_i + 1, next_j + 1
    return pairs


def _same_booleans(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return all(_same_booleans(value, other[key]) for key, value in one.items())
    if isinstance(one, list):
        return set(map(type, one)) == {str} or all(map(_same_booleans, one, other))
    return isinstance(one, bool) == isinstance(other, bool)


class _Entry(NamedTuple):
    """An item of a list, or a member of an object. A member's `start` is that of its key."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


class _Rewriter:
    def __init__(self, text: str) -> None:
        self._text = text
        first = _FIRST_MEMBER.match(text)
        gap, self._colon = first.groups() if first else ("\n ", ": ")
        self._comma = ", " if self._colon.endswith(" ") else ","
        self._indent = gap.rpartition("\n")[2]

    def container(
        self,
        start: int,
        new: dict[str, Any] | list[Any],
        pairings: Mapping[str, Pairing],
        pair: Pairing = pair_items,
    ) -> str:
        """The object or list that begins at `start`, changed to hold `new`."""
        text, (entries, end) = self._text, self._entries(start)
        if not entries or not new:
            return self._fresh(new, "")
        opening, closing = text[start : entries[0].start], text[entries[-1].end : end]
        gaps = [text[a.end : b.start] for a, b in pairwise(entries)]
        usual = gaps[-1] if gaps else "," + opening[1:] if "\n" in opening else self._comma
        margin = _margin(usual)
        if isinstance(new, dict):
            order = _members(entries, new)
        else:
            pairs = pair([entry.value for entry in entries], new)
            order = [(pairs.get(index), None, item) for index, item in enumerate(new)]
            nested = [e for e in entries if e.value and isinstance(e.value, dict | list)]
            if nested and all(text.find("\n", e.start, e.end) < 0 for e in nested):
                margin = ""  # Each item has one line, and so will a new one.
        parts = []
        for place, key, value in order:
            if place is None:
                name = "" if key is None else self._fresh(key, "") + self._colon
                parts += [name + self._fresh(value, margin), usual]
            else:
                changed = self._changed(entries[place], value, margin, pairings)
                parts += [changed, gaps[place] if place < len(gaps) else usual]
        return opening + "".join(parts[:-1]) + closing

    def _changed(
        self, entry: _Entry, new: Any, margin: str, pairings: Mapping[str, Pairing]
    ) -> str:
        old, name = entry.value, self._text[entry.start : entry.value_start]
        if same(old, new):
            return self._text[entry.start : entry.end]
        if old and any(isinstance(old, kind) and isinstance(new, kind) for kind in (dict, list)):
            pair = pairings.get(entry.key or "", pair_items)
            return name + self.container(entry.value_start, new, {}, pair)
        return name + self._fresh(new, margin)

    def _entries(self, start: int) -> tuple[list[_Entry], int]:
        """The entries of the object or list that begins at `start`, and where that ends."""
        text, entries = self._text, []
        at = _skip(_SPACE, text, start + 1)
        while text[at] not in "]}":
            key, value_start = None, at
            if text[start] == "{":
                key, end = _DECODER.raw_decode(text, at)
                value_start = _skip(_PUNCTUATION, text, end)
            value, end = _DECODER.raw_decode(text, value_start)
            entries.append(_Entry(key, value, at, value_start, end))
            at = _skip(_PUNCTUATION, text, end)
        return entries, at + 1

    def _fresh(self, value: Any, margin: str) -> str:
        """`margin` begins each further line. Without one, the value takes a single line."""
        indent, comma = (self._indent, ",") if margin else (None, self._comma)
        layout: dict[str, Any] = {"indent": indent, "separators": (comma, self._colon)}
        text = json.dumps(value, ensure_ascii=False, **layout)
        if not text.isascii() and self._escapes_letters:
            text = json.dumps(value, **layout)
        return text.replace("\n", margin)

    @cached_property
    def _escapes_letters(self) -> bool:
        text = self._text
        return text.isascii() and "\\u" in text and bool(_ESCAPED_LETTER.search(text))


def _members(
    entries: list[_Entry], new: dict[str, Any]
) -> list[tuple[int | None, str | None, Any]]:
    """Each member's old place, key and value. An added one follows what it follows in `new`."""
    places = {entry.key: place for place, entry in enumerate(entries)}
    following: dict[str | None, list[str]] = {}
    anchor = None
    for key in new:
        if key in places:
            anchor = key
        else:
            following.setdefault(anchor, []).append(key)
    keys = following.get(None, []) + [
        each for key in places if key in new for each in (key, *following.get(key, ()))
    ]
    return [(places.get(key), key, new[key]) for key in keys]


def _margin(gap: str) -> str:
    """The line ending and indentation with which `gap` ends, if it does."""
    found = re.search(r"\r?\n[ \t]*\Z", gap)
    return found[0] if found else ""


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
