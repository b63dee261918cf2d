"""Reads the records of a SQLite file page by page, without its schema or the links between pages.

SQLite itself gives up on a whole table at one damaged page near its root. The format is described
at https://www.sqlite.org/fileformat2.html.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PAGE = 4096  # SQLite's default, which we never change
_TABLE_LEAF, _INDEX_LEAF, _INDEX_INTERIOR = 13, 10, 2
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}

Value = int | float | str | bytes | None


def records(file: Path) -> Iterator[tuple[int | None, list[Value]]]:
    """Each with its rowid, which is None in an index and in a table without rowids."""
    with open(file, "rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as pages:
        for start in range(PAGE, len(pages) - PAGE + 1, PAGE):
            page = pages[start : start + PAGE]
            if (kind := page[0]) not in (_TABLE_LEAF, _INDEX_LEAF, _INDEX_INTERIOR):
                continue
            header, count = 12 if kind == _INDEX_INTERIOR else 8, int.from_bytes(page[3:5])
            for place in range(header, min(header + 2 * count, PAGE), 2):
                with suppress(ValueError, IndexError, struct.error):
                    yield _cell(pages, page, int.from_bytes(page[place : place + 2]))


def _cell(pages: mmap.mmap, page: bytes, at: int) -> tuple[int | None, list[Value]]:
    size, at = _varint(page, at + 4 * (page[0] == _INDEX_INTERIOR))
    rowid, most = None, (PAGE - 12) * 64 // 255 - 23
    if page[0] == _TABLE_LEAF:
        (rowid, at), most = _varint(page, at), PAGE - 35
    if size > len(pages):
        raise ValueError("The record is larger than the file.")
    least = (PAGE - 12) * 32 // 255 - 23
    local = size if size <= most else least + (size - least) % (PAGE - 4)
    local = local if local <= most else least
    payload, following = bytearray(page[at : at + local]), page[at + local : at + local + 4]
    while len(payload) < size:
        start = (int.from_bytes(following) - 1) * PAGE
        if not PAGE <= start <= len(pages) - PAGE:
            raise ValueError("The record goes on in a page that is not there.")
        following = pages[start : start + 4]
        payload += pages[start + 4 : start + PAGE]
    return rowid, _values(bytes(payload[:size]))


def _values(payload: bytes) -> list[Value]:
    end, at = _varint(payload, 0)
    values: list[Value] = []
    body = end
    while at < end:
        kind, at = _varint(payload, at)
        size = (kind - 12) // 2 if kind >= 12 else 8 if kind == 7 else _INTEGER_SIZES.get(kind, 0)
        data, body = payload[body : body + size], body + size
        if kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        elif kind == 7:
            values += struct.unpack(">d", data)
        else:
            values.append(_CONSTANTS.get(kind, int.from_bytes(data, signed=True)))
    if body != len(payload):
        raise ValueError("The record's values do not add up to its size.")
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends. None of ours needs the ninth byte."""
    number = 0
    for end in range(at, at + 8):
        number = number << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return number, end + 1
    raise ValueError("The number is too long.")
