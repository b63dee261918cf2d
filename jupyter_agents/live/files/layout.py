"""Keeps a text file's own line endings when Jupyter saves it, so that only the edit differs."""

from ...content import lines


def like(previous: bytes, data: bytes) -> bytes:
    """Untouched lines keep their own endings, and the others take the commonest."""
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
