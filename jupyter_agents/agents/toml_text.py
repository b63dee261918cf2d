"""TOML as people write it: its table, and the line on which each key is set."""

import bisect
import re
import tomllib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ..core.errors import Invalid
from ..core.shapes import Keys

_STRING_OR_COMMENT = (
    r'"""(?:[^"\\]|\\.|"(?!""))*+"*'
    r"|'''(?:[^']|'(?!''))*+'*"
    r'|"(?:[^"\\\n]|\\.)*+"?'
    r"|'[^'\n]*+'?|#[^\n]*+"
)
# Text from a web page has spaces that TOML does not know. Those in strings and comments stay.
_ODD_SPACE = re.compile(rf"({_STRING_OR_COMMENT})|[\xa0\u2000-\u200b\u202f\u3000\ufeff]", re.DOTALL)
_STRUCTURE = re.compile(rf"{_STRING_OR_COMMENT}|[\[\]{{}}\n]", re.DOTALL)
_DEPTH = {"[": 1, "{": 1, "]": -1, "}": -1}


class Fault(Invalid):
    """What is wrong with a file, with the line, from 1, if one line is at fault."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(f"Line {line}: {cause}" if line else cause)
        self.cause, self.line = cause, line


class TomlText:
    def __init__(self, content: bytes) -> None:
        try:
            self._text = _ODD_SPACE.sub(lambda m: m[1] or " ", content.decode("utf-8-sig"))
            self.table = tomllib.loads(self._text)
        except UnicodeDecodeError:
            raise Fault("It is not UTF-8 text. Save it as UTF-8.") from None
        except RecursionError:
            raise Fault("It is nested too deeply.") from None
        except ValueError as error:
            raise self._syntax_fault(str(error)) from None

    def line_of(self, keys: Keys) -> int | None:
        """Where the statement that first sets this value begins."""
        found = self._statement(keys)
        return self._text.count("\n", 0, found.start) + 1 if found else None

    def stands_alone(self, keys: Keys) -> bool:
        """Whether the last key begins a statement, and so is in its table only by its place."""
        if not (found := self._statement(keys)):
            return False
        statement = self._text[found]
        return keys[-1] in tomllib.loads(statement) and not statement.lstrip().startswith("[")

    def _statement(self, keys: Keys) -> slice | None:
        """tomllib keeps no positions, so this finds the shortest beginning that has the value."""
        ends = self._ends
        first = bisect.bisect_left(
            ends, True, key=lambda end: _holds(tomllib.loads(self._text[:end]), keys)
        )
        return slice(ends[first - 1], ends[first]) if 0 < first < len(ends) else None

    @cached_property
    def _ends(self) -> list[int]:
        return [0, *_statement_ends(self._text), len(self._text)]

    def _syntax_fault(self, error: str) -> Fault:
        cause, _, place = error.partition(" (at ")
        numbered = re.match(r"line (\d+)", place)
        line = int(numbered[1]) if numbered else self._text.rstrip().count("\n") + 1
        wrong, hint = self._text.split("\n")[line - 1], ""
        if re.search("[“”]", wrong):
            hint = ' Quote with ", not with “ and ”.'
        elif cause == "Invalid value" and re.search(r"(?i)= *(true|false|yes|no|on|off)\b", wrong):
            hint = " Write `true` or `false`, in lower case."
        elif re.search(r"= *\d+[, ]\d", wrong):
            hint = " Write a number as `50000` or `50_000`."
        elif cause == "Invalid value" and not re.search("[\"']", wrong):
            hint = ' Put text in quotes, as in `title = "Tutor"`.'
        elif cause == "Cannot overwrite a value":
            hint = " This key is set further up already."
        return Fault(f"It is not valid TOML: {cause}.{hint}", line if place else None)


def _statement_ends(text: str) -> Iterator[int]:
    depth = 0
    for token in _STRUCTURE.finditer(text):
        depth += _DEPTH.get(token[0], 0)
        if token[0] == "\n" and depth == 0:
            yield token.end()


def _holds(value: Any, keys: Keys) -> bool:
    for key in keys:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return False
    return True
