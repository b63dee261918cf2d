"""Hides secrets in a terminal, where colours, cursor moves and line breaks cut them up.

Watchers get a program's own output as long as that draws no secret. In place of any other they get
the whole screen, drawn anew with its secrets covered cell for cell.
"""

import bisect
import itertools
import re
import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.secrets import HIDDEN
from ...core.secrets.shapes import Span
from .masking import Mask, context_of, guessed, merged, replaced

if TYPE_CHECKING:
    from ...agents.terminal.screen import Screen

ABOVE = 8  # rows of scrollback in which a secret that ends on the screen may start
_MARGIN = 8  # columns that a program may leave free where it breaks a long word
_FRAGMENT = 4  # characters of a secret that are too many to show
_ESCAPE = re.compile(r"(\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~]))")
_AT_A_HYPHEN = re.compile(r"\w-")
_BREAK = re.compile(r"((?<![ │┃])[ │┃]*+\r?\n[ │┃]*+)")


class TerminalMask:
    def __init__(self, mask: Callable[[], Mask]) -> None:
        self._mask = mask
        self._context = ""  # the end of the output so far
        self._covered: set[tuple[int, int, str]] = set()  # on the screen: row, column and text
        self._guessing = False  # The last drawing covered an end that may turn out harmless.

    def text(self, text: str, columns: int) -> str:
        return replaced(text, _spans(self._mask(), text, columns))

    def rows(self, screen: "Screen") -> list[str]:
        columns, rows = screen.size
        return self.text("\n".join(screen.lines(ABOVE)), columns).split("\n")[-rows:]

    def skip(self, output: bytes) -> None:
        self._context = context_of(_plain(output[-1000:].decode(errors="replace")))

    def passes(self, output: bytes, screen: "Screen") -> bool:
        mask, raw = self._mask(), output.decode(errors="replace")
        guessed_before, self._guessing = self._guessing, False
        text, old = self._context + _plain(raw), len(self._context)
        self._context = context_of(text)
        before, self._covered = self._covered, _on_screen(mask, screen)
        fragments = (
            secret[at : at + _FRAGMENT]
            for *_, secret in self._covered
            for at in range(len(secret) - _FRAGMENT + 1)
        )
        return not (
            guessed_before
            or self._covered - before
            or any(text.find(fragment, old) >= 0 for fragment in fragments)
            or any(end > old for _, end in _spans(mask, text, screen.size[0]))
            or len(text) - mask.unfinished(text) >= _FRAGMENT
            or ("\x1b]" in raw and mask.spans(raw))  # in a link's address, or a title
        )

    def cover(self, columns: int) -> Callable[[bytes], bytes]:
        mask = self._mask()
        doubtful = self._context[mask.unfinished(self._context) :]
        doubtful = doubtful if len(doubtful) >= _FRAGMENT else ""
        self._guessing |= bool(doubtful)
        return lambda drawing: _cover(mask, drawing, columns, doubtful)


def _stands_for(escape: str) -> str:
    """A colour leaves a word whole, a step to the right is a space, and other moves end a line."""
    if escape[1] != "[" or escape[-1] in "mKhl":
        return ""
    return " " if escape[-1] in "CG" else "\n"


def _plain(output: str) -> str:
    return _ESCAPE.sub(lambda escape: _stands_for(escape[0]), output)


def _spans(mask: Mask, text: str, columns: int) -> list[Span]:
    """A secret that is broken across lines has a span on each.

    A known one is looked for across any break. A guess goes on only past a line that is full, or
    that ends at a hyphen.
    """
    parts = _BREAK.split(text)  # lines, and the breaks between them
    starts = list(itertools.accumulate(map(len, parts), initial=0))
    lines = list(zip(starts[::2], parts[::2], strict=True))
    spans = mask.spans(text) + _across(lines, lambda joined: list(mask.known(joined)))
    run: list[tuple[int, str]] = []
    for start, line in lines:
        run.append((start, line))
        width = start + len(line) - text.rfind("\n", 0, start) - 1
        if not (columns - _MARGIN <= width <= columns or _AT_A_HYPHEN.search(line[-2:])):
            spans += _across(run, guessed)
            run = []
    return merged(spans + _across(run, guessed))


def _across(lines: list[tuple[int, str]], find: Callable[[str], list[Span]]) -> list[Span]:
    """What `find` finds once these lines are joined, as places in the text that they start at."""
    if len(lines) < 2:
        return []
    offsets = list(itertools.accumulate((len(line) for _, line in lines), initial=0))
    spans = []
    for start, end in find("".join(line for _, line in lines)):
        for n in range(bisect.bisect(offsets, start) - 1, bisect.bisect_left(offsets, end)):
            shift = lines[n][0] - offsets[n]
            spans.append((max(start, offsets[n]) + shift, min(end, offsets[n + 1]) + shift))
    return spans


def _on_screen(mask: Mask, screen: "Screen") -> set[tuple[int, int, str]]:
    lines = screen.lines(ABOVE)
    text, top = "\n".join(lines), screen.scrolled + screen.size[1] - len(lines)
    return {
        (top + text.count("\n", 0, start), start - text.rfind("\n", 0, start), text[start:end])
        for start, end in _spans(mask, text, screen.size[0])
    }


def _cover(mask: Mask, drawing: bytes, columns: int, doubtful: str) -> bytes:
    parts = _ESCAPE.split(drawing.decode(errors="surrogateescape"))  # text, and escapes between
    plain = [_stands_for(part) if n % 2 else part for n, part in enumerate(parts)]
    text = "".join(plain)
    spans = _spans(mask, text, columns)
    if doubtful and (at := text.rfind(doubtful)) >= 0:
        spans = merged([*spans, (at, at + len(doubtful))])
    if not spans:
        return drawing
    cells = list(text)
    for start, end in spans:
        cover = itertools.chain(HIDDEN if end - start >= len(HIDDEN) else "", itertools.repeat("*"))
        for at in range(start, end):
            cells[at] = "".join(itertools.islice(cover, _width(text[at])))
    starts = list(itertools.accumulate(map(len, plain), initial=0))
    parts[::2] = ("".join(cells[starts[n] : starts[n + 1]]) for n in range(0, len(parts), 2))
    return "".join(parts).encode(errors="surrogateescape")


def _width(character: str) -> int:
    wide = unicodedata.east_asian_width(character) in "WF"
    return 0 if unicodedata.combining(character) else 1 + wide
