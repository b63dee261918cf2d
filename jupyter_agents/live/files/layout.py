"""Keeps a file's own layout when Jupyter saves it, so that only the edit differs."""

import json

from ...content import lines, notebooks
from . import notebook_form


def notebook_like(previous: bytes, data: bytes, mend_ids: bool) -> bytes:
    """`data`, as Jupyter wrote it, in the text of `previous` wherever the two agree."""
    try:
        stored = notebooks.parse(previous)
    except notebooks.Broken:
        return data
    return stored.encode(notebook_form.as_stored(stored.document, json.loads(data), mend_ids))


def like(previous: bytes, data: bytes) -> bytes:
    """For text. Untouched lines keep their own endings, and the others take the commonest."""
    if not (crlf := previous.count(b"\r\n")):
        return data
    ending = b"\r\n" if 2 * crlf >= previous.count(b"\n") else b"\n"
    old, new = lines.split(previous), lines.split(data.replace(b"\r\n", b"\n"))
    result, position = [], 0
    for edit in lines.edits([line.replace(b"\r\n", b"\n") for line in old], new):
        result += old[position : edit.start]
        result += [line.replace(b"\n", ending) for line in new[edit.new_start : edit.new_end]]
        position = edit.end
    return b"".join(result + old[position:])
