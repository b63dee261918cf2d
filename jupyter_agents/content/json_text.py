"""Changes a JSON text to hold another value, leaving every byte that need not change."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from . import lines

# For the items of a new list, their places in the old one.
Pairing = Callable[[Sequence[Any], Sequence[Any]], dict[int, int]]

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")
_PUNCTUATION = re.compile(r"[ \t\r\n]*[,:]?[ \t\r\n]*")
_FIRST_MEMBER = re.compile(r'\{(\s*)"(?:[^"\\]|\\.)*"([ \t]*:[ \t]?)')
_ESCAPED_LETTER = re.compile(rb"(?<!\\)(?:\\\\)*\\u(?!00[0-7])")


class _Entry(NamedTuple):
    """An item of a list, or a member of an object."""

    key: str | None
    value: Any
    name: str  # the text from a member's key to its value
    text: "bytes | _Container"  # of the value, which is taken apart only where it changes


class _Container(NamedTuple):
    opening: str
    entries: list[_Entry]
    gaps: list[str]
    closing: str

    @property
    def value(self) -> Any:
        if self.opening[0] == "[":
            return [entry.value for entry in self.entries]
        return {entry.key: entry.value for entry in self.entries}


class JsonText:
    """The text of an object. A changed one shares all that stayed, so nothing is parsed twice."""

    def __init__(self, before: str, root: _Container, after: str) -> None:
        self._before, self._root, self._after = before, root, after
        self.value: dict[str, Any] = root.value

    @classmethod
    def of(cls, text: str) -> "JsonText":
        """`text` must be valid JSON."""
        start = _skip(_SPACE, text, 0)
        root, end = _taken_apart(text, start, lists_too=True)
        return cls(text[:start], root, text[end:])

    def changed(self, value: dict[str, Any], pairings: Mapping[str, Pairing]) -> "JsonText":
        """`pairings` recognize the items of its lists, by the list's key."""
        return JsonText(
            self._before, _Rewriter(self._root).container(self._root, value, pairings), self._after
        )

    def encode(self) -> bytes:
        return b"".join([self._before.encode(), *_pieces(self._root), self._after.encode()])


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


class _Rewriter:
    def __init__(self, root: _Container) -> None:
        self._root = root
        first = _FIRST_MEMBER.match(root.opening + root.entries[0].name) if root.entries else None
        gap, self._colon = first.groups() if first else ("\n ", ": ")
        self._comma = ", " if self._colon.endswith(" ") else ","
        self._indent = gap.rpartition("\n")[2]

    def container(
        self,
        old: _Container,
        new: dict[str, Any] | list[Any],
        pairings: Mapping[str, Pairing],
        pair: Pairing = pair_items,
    ) -> _Container:
        """The object or list, changed to hold `new`."""
        opening, entries, gaps, closing = old
        if not entries or not new:
            return _taken_apart(self._fresh(new, "").decode(), 0)[0]
        usual = gaps[-1] if gaps else "," + opening[1:] if "\n" in opening else self._comma
        margin = _margin(usual)
        if isinstance(new, dict):
            order = _members(entries, new)
        else:
            pairs = pair([entry.value for entry in entries], new)
            order = [(pairs.get(index), None, item) for index, item in enumerate(new)]
            nested = [e for e in entries if e.value and isinstance(e.value, dict | list)]
            if nested and not any(b"\n" in piece for e in nested for piece in _pieces(e.text)):
                margin = ""  # Each item has one line, and so will a new one.
        made, following = [], []
        for place, key, value in order:
            if place is None:
                name = "" if key is None else self._fresh(key, "").decode() + self._colon
                made.append(self._entry(key, name, value, margin))
            else:
                made.append(self._changed(entries[place], value, margin, pairings))
            following.append(gaps[place] if place is not None and place < len(gaps) else usual)
        return _Container(opening, made, following[:-1], closing)

    def _changed(
        self, entry: _Entry, new: Any, margin: str, pairings: Mapping[str, Pairing]
    ) -> _Entry:
        key, old, name, text = entry
        if same(old, new):
            return entry
        if old and any(isinstance(old, kind) and isinstance(new, kind) for kind in (dict, list)):
            inner = _taken_apart(text.decode(), 0)[0] if isinstance(text, bytes) else text
            inner = self.container(inner, new, {}, pairings.get(key or "", pair_items))
            return _Entry(key, inner.value, name, inner)
        return self._entry(key, name, new, margin)

    def _entry(self, key: str | None, name: str, value: Any, margin: str) -> _Entry:
        text = self._fresh(value, margin)
        return _Entry(key, json.loads(text.decode()), name, text)

    def _fresh(self, value: Any, margin: str) -> bytes:
        """`margin` begins each further line. Without one, the value takes a single line."""
        indent, comma = (self._indent, ",") if margin else (None, self._comma)
        layout: dict[str, Any] = {"indent": indent, "separators": (comma, self._colon)}
        text = json.dumps(value, ensure_ascii=False, **layout)
        if not text.isascii() and self._escapes_letters:
            text = json.dumps(value, **layout)
        return text.replace("\n", margin).encode(errors="backslashreplace")

    @cached_property
    def _escapes_letters(self) -> bool:
        pieces = [*_pieces(self._root)]
        escaping = (piece for piece in pieces if b"\\u" in piece)
        return all(map(bytes.isascii, pieces)) and any(map(_ESCAPED_LETTER.search, escaping))


def _taken_apart(text: str, start: int, lists_too: bool = False) -> tuple[_Container, int]:
    """The object or list that begins at `start`, and where it ends."""
    entries: list[_Entry] = []
    gaps, end = [], start
    at = _skip(_SPACE, text, start + 1)
    while text[at] not in "]}":
        gaps.append(text[end:at])
        key, value_start = None, at
        if text[start] == "{":
            key, end = _DECODER.raw_decode(text, at)
            value_start = _skip(_PUNCTUATION, text, end)
        if lists_too and text[value_start] == "[":
            inner, end = _taken_apart(text, value_start)
            entries.append(_Entry(key, inner.value, text[at:value_start], inner))
        else:
            value, end = _DECODER.raw_decode(text, value_start)
            entries.append(_Entry(key, value, text[at:value_start], text[value_start:end].encode()))
        at = _skip(_PUNCTUATION, text, end)
    if not entries:
        return _Container(text[start:at], [], [], text[at]), at + 1
    return _Container(gaps[0], entries, gaps[1:], text[end : at + 1]), at + 1


def _pieces(text: bytes | _Container) -> Iterator[bytes]:
    if isinstance(text, bytes):
        yield text
        return
    yield text.opening.encode()
    for gap, entry in zip(["", *text.gaps], text.entries, strict=False):
        yield (gap + entry.name).encode()
        yield from _pieces(entry.text)
    yield text.closing.encode()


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
