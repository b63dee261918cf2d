"""Hides secrets in text that people are shown: the values that we know, and any that look it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...core.secrets import HIDDEN, names, shapes
from ...core.secrets.names import SHORTEST
from ...core.secrets.shapes import Span

_TELLING = 20  # characters of a known secret's start that are hidden although the rest is cut off
_MOST_LEARNED = 200  # secrets, after which a mask learns no more
# Fields that name files, by which clients undo and open them, or that only hold our own words.
_EXACT = frozenset(["type", "path", "paths", "renamed_from", "renamed_to", "applied", "images"])
_SHELL_SYNTAX = re.compile(r"[\s;&|<>()`$]")
_COMMAND_START = re.compile(r"""(?:\A|[\n;&|(`]|\s-\w*c|\b(?:eval|exec|sudo))[\s"']*\Z""")


class Mask:
    def __init__(self, secrets: Iterable[str], learned: Iterable[str] = ()) -> None:
        """`secrets` are values, or short values `names.with_name`. `learned` are only guesses."""
        self.secrets, self.learned = frozenset(secrets), frozenset(learned)
        lines = (line.strip() for secret in self.secrets for line in secret.split("\n"))
        self._values = {
            line
            for line in lines
            if len(line) >= SHORTEST and "\0" not in line and not line.startswith("-----")
        }
        self._named = [
            (name, value, re.compile(rf"{re.escape(name)}(?:\W{{1,12}}|\W+is\W+)\Z"))
            for name, _, value in (secret.partition("\0") for secret in self.secrets)
            if value
        ]

    def __call__(self, text: str) -> str:
        return replaced(text, self.spans(text)) if len(text) > 4 else text

    def without_guessing(self, text: str) -> str:
        """For text that is kept or handed on as masked, where a wrong guess would be a loss."""
        return replaced(text, merged(self._certain(text)))

    def spans(self, text: str) -> list[Span]:
        return merged([*self.known(text), *guessed(text)])

    def known(self, text: str) -> list[Span]:
        return [*self._certain(text), *_places(self.learned, text)]

    def _certain(self, text: str) -> Iterator[Span]:
        yield from _places(self._values, text)
        for name, value, beside in self._named:
            for start in _each(value, text) if name in text else ():
                end = start + len(value)
                named = beside.search(text, max(start - len(name) - 20, 0), start)
                if named and not text[end : end + 1].isalnum():
                    yield start, end

    def within(self, value: Any) -> Any:
        """Mask the strings in a JSON value."""
        if isinstance(value, str):
            return self(value)
        if isinstance(value, list | tuple):
            return [self.within(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        shown = {k: inner if k in _EXACT else self.within(inner) for k, inner in value.items()}
        if value.get("type") == "request" and value.get("kind") != "question":
            for field in ("command", "title", "detail"):
                if text := value.get(field):
                    shown[field] = self._for_approval(text, runs=field == "command")
        return shown

    def knowing(self, secrets: Iterable[str]) -> "Mask":
        return Mask([*self.secrets, *secrets], self.learned)

    def learning(self, text: str) -> "Mask":
        """A mask that also hides the guesses in this output, which an agent may repeat bare."""
        found = {text[start:end] for start, end in guessed(text)} - self.secrets - self.learned
        new = [value for value in found if len(value) >= SHORTEST]
        new = new[: _MOST_LEARNED - len(self.learned)]
        return Mask(self.secrets, [*self.learned, *new]) if new else self

    def restore(self, original: str, edited: str) -> str:
        """For an edit that someone made to `original` as it was shown: put its secrets back."""
        spans = self.spans(original)
        shown, shift = replaced(original, spans), 0
        unused = []  # what is shown before each secret, backwards; what is shown after; the secret
        for start, end in spans:
            unused.append((*_around(shown, start + shift), original[start:end]))
            shift += len(HIDDEN) - (end - start)

        def put_back(place: re.Match[str]) -> str:
            if not unused:
                return HIDDEN
            before, after = _around(edited, place.start())
            likeliest = max(
                unused, key=lambda was: (_shared(was[0], before), _shared(was[1], after))
            )
            unused.remove(likeliest)
            return likeliest[2]

        return re.sub(re.escape(HIDDEN), put_back, edited)

    def unfinished(self, text: str) -> int:
        """Where an end starts that may be a secret's beginning; the length if there is none."""
        starts = [len(text), names.unfinished(text), shapes.unfinished(text)]
        for value in self._values | self.learned:
            starts += (
                start
                for start in _each(value[0], text, max(len(text) - len(value) + 1, 0))
                if value.startswith(text[start:])
            )
        for name, value, beside in self._named:
            starts += (
                start
                for start in (
                    range(max(len(text) - len(value), 0), len(text)) if name in text else ()
                )
                if value.startswith(text[start:]) and beside.search(text, 0, start)
            )
        return min(start for start in starts if start is not None)

    def _for_approval(self, text: str, runs: bool) -> str:
        """People must see all that they approve, and an agent can make any text pass for a secret.

        It can print the text beside a secret's name, or write it to `.env`.
        """
        spans = guessed(text)
        spans += (span for span in _places(self.learned, text) if names.is_named(text, span[0]))
        if not runs:
            return replaced(text, merged([*spans, *self._certain(text)]))
        for start, end in self._certain(text):
            starts_command = _COMMAND_START.search(text, max(start - 40, 0), start)
            if not (starts_command and _SHELL_SYNTAX.search(text, start, end)):
                spans.append((start, end))
        return replaced(text, merged(_first_word(text, *span) for span in spans))


class Stream:
    """Masks a text that comes in pieces, which may split a secret or part it from its name."""

    def __init__(self) -> None:
        self.held = ""  # an end that waits for the next piece
        self._context = ""  # the last of what has been let through, unmasked

    def add(self, mask: Mask, piece: str, last: bool = False) -> str:
        """What can be shown now. With `last`, nothing is held."""
        text, done = self._context + self.held + piece, len(self._context)
        spans = mask.spans(text)
        cut = len(text) if last else mask.unfinished(text)
        for start, end in spans:
            if start < cut < end:
                cut = start
        cut = max(cut, done)
        self.held, self._context = text[cut:], context_of(text[:cut])
        new = [(max(a, done) - done, b - done) for a, b in spans if done < b <= cut]
        return replaced(text[done:cut], new)


def context_of(text: str) -> str:
    """As much of a text's end as it takes to know a secret in what follows."""
    key = shapes.open_key(text)
    return text[max(text.rfind("\n") + 1, len(text) - 300) if key is None else key :]


def guessed(text: str) -> list[Span]:
    return [*names.find(text), *shapes.find(text)]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined


def replaced(text: str, spans: list[Span]) -> str:
    """No secret spans lines, so every line keeps its number."""
    parts, at = [], 0
    for start, end in spans:
        parts += [text[at:start], HIDDEN]
        at = end
    return "".join([*parts, text[at:]])


def _first_word(command: str, start: int, end: int) -> Span:
    syntax = _SHELL_SYNTAX.search(command, start, end)
    return start, syntax.start() if syntax else end


def _places(values: Iterable[str], text: str) -> Iterator[Span]:
    for value in values:
        for start in _each(value[:_TELLING], text):
            yield start, start + _shared(value, text[start : start + len(value)])


def _each(part: str, text: str, start: int = 0) -> Iterator[int]:
    while (start := text.find(part, start)) >= 0:
        yield start
        start += 1


def _shared(one: str, other: str) -> int:
    """The length of the start that they have in common."""
    pairs = enumerate(zip(one, other, strict=False))
    differing = (at for at, (mine, theirs) in pairs if mine != theirs)
    return len(one) if one == other else next(differing, min(len(one), len(other)))


def _around(text: str, hidden: int) -> tuple[str, str]:
    end = hidden + len(HIDDEN)
    return text[max(hidden - 40, 0) : hidden][::-1], text[end : end + 40]
