"""The start of a text or a table, however it was saved. It runs off the event loop."""

import codecs
import csv
import io
import itertools
import re
from collections import Counter
from typing import Annotated, BinaryIO

from msgspec import Struct

from ...core.schema import doc

MAX_COLUMNS, MAX_CELL = 100, 500
_READ = 1 << 20
_SAMPLE = 30  # rows
_DELIMITERS = "\t;,|"  # A tie goes to the first: decimal commas are common, semicolons in text not.


class Start(Struct, omit_defaults=True):
    more: Annotated[bool, doc("Whether anything is left out")]
    text: str | None = None
    rows: list[list[str]] | None = None


def text(source: BinaryIO, lines: int) -> Start:
    content, more = _decoded(source)
    found = content.splitlines()
    shown = [_cut(line, 4 * MAX_CELL) for line in found[:lines]]
    return Start(more or shown != found, text="\n".join(shown))


def table(source: BinaryIO, rows: int) -> Start:
    content, more = _decoded(source)
    if hint := re.match(r'"?sep=([^\r\n"])"?[\r\n]', content):  # as Excel reads and writes it
        content, delimiter = content[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _fit(_rows(content, each, _SAMPLE)[0]))
    found, whole = _rows(content, delimiter, rows + 1)
    if more and 1 < len(found) <= rows:
        found.pop()  # The last row may be cut off where we stopped reading.
    shown = [[_cut(cell, MAX_CELL) for cell in row[:MAX_COLUMNS]] for row in found[:rows]]
    return Start(more or not whole or shown != found, rows=shown)


def _decoded(source: BinaryIO) -> tuple[str, bool]:
    data, more = source.read(_READ), bool(source.read(1))
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace"), more
    try:
        return codecs.getincrementaldecoder("utf-8-sig")().decode(data, final=not more), more
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace"), more


def _rows(content: str, delimiter: str, limit: int) -> tuple[list[list[str]], bool]:
    """The first rows that are not blank, and whether they could all be read."""
    lines = io.StringIO(content, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows: list[list[str]] = []
    try:
        for row in itertools.islice(filter(None, reader), limit):
            rows.append(row)
    except csv.Error:  # A quote that never closes makes a cell past the reader's limit.
        return rows, False
    return rows, True


def _fit(rows: list[list[str]]) -> tuple[bool, int]:
    """Whether the header is split as most rows are, then how many rows are split alike."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return False, 0
    width, count = widths.most_common(1)[0]
    if len(rows[0]) == 1 and width == 2:  # one column, of numbers with decimal commas
        return False, 0
    return len(rows[0]) == width, count


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"
