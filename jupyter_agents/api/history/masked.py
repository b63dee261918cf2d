"""Recorded files as people are shown them, with their secrets hidden.

Nothing that is written back goes through here: restores, downloads and the merge view are exact.
"""

import asyncio
import codecs
import contextlib
import os
import posixpath
from collections.abc import AsyncIterator, Iterable
from typing import Any

from msgspec.structs import replace

from ...agents import variables
from ...content import notebooks
from ...core.errors import Refusal
from ...core.secrets import HIDDEN, names
from ...history import records as r
from ...sessions.manager import Sessions
from ...sessions.transcript import env_files
from ...sessions.transcript.masking import Mask, Stream

CHANGED = "[hidden, changed]"
_RECENT = 50  # sessions whose definitions and `.env` files are read


async def mask_for(sessions: Sessions, paths: Iterable[str] = ()) -> Mask:
    """Any agent may have written any secret to a file, so this knows those of every session."""
    every = sessions.all()
    known = {secret for session in every for secret in session.transcript.mask.secrets}
    learned = {value for session in every for value in session.transcript.mask.learned}
    agents = {session.record.agent for session in every[:_RECENT]}
    folders = ["", *map(posixpath.dirname, paths), *(s.record.cwd for s in every[:_RECENT])]

    def read() -> Mask:
        services = sessions.services
        known.update(
            names.of_variables(os.environ.items()), env_files.secrets(services.root, folders)
        )
        with contextlib.suppress(OSError, ValueError):
            known.update(services.accounts.secrets(os.environ))
        for agent in agents:  # An agent may not have been launched since the server started.
            with contextlib.suppress(Refusal):
                known.update(variables.secrets(services.catalog.get(agent)))
        return Mask(known, learned)

    return await asyncio.to_thread(read)


async def diff(sessions: Sessions, found: r.Diff) -> r.Diff:
    """Masking moves no line or cell, so a diff's parts can still be kept and rejected."""
    return await asyncio.to_thread(with_mask, await mask_for(sessions, [found.path]), found)


async def evidence(sessions: Sessions, path: str, page: r.Versions) -> r.Versions:
    """The commands that wrote a file may have had secrets among their arguments."""
    texts = {text for version in page.versions for text in (version.command, version.cause) if text}
    if not texts:
        return page
    mask = await mask_for(sessions, [path])
    shown = await asyncio.to_thread(lambda: {text: mask(text) for text in texts})
    versions = [
        replace(v, command=shown.get(v.command or ""), cause=shown.get(v.cause or ""))
        for v in page.versions
    ]
    return replace(page, versions=versions)


async def content(
    sessions: Sessions, path: str, pieces: AsyncIterator[bytes]
) -> AsyncIterator[bytes]:
    mask, stream = await mask_for(sessions, [path]), Stream()
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    async for piece in pieces:
        shown = await asyncio.to_thread(stream.add, mask, decoder.decode(piece))
        yield shown.encode(errors="surrogateescape")
    yield stream.add(mask, decoder.decode(b"", True), last=True).encode(errors="surrogateescape")


def with_mask(mask: Mask, found: r.Diff) -> r.Diff:
    if isinstance(found, r.TextDiff):
        before, after = _sides(mask, found.before_text, found.after_text)
        return replace(found, before_text=before, after_text=after)
    if isinstance(found, r.NotebookDiff):
        return replace(
            found,
            cells=[_cell(mask, cell) for cell in found.cells],
            before_metadata=_json(mask, found.before_metadata),
            after_metadata=_json(mask, found.after_metadata),
        )
    return found


def _sides(mask: Mask, before: str, after: str) -> tuple[str, str]:
    """A line in which only a secret changed must still read as changed."""
    old, new = mask(before), mask(after)
    if old == before or new == after:
        return old, new
    was, was_shown = set(before.split("\n")), set(old.split("\n"))
    return old, "\n".join(
        shown.replace(HIDDEN, CHANGED) if shown in was_shown and line not in was else shown
        for line, shown in zip(after.split("\n"), new.split("\n"), strict=True)
    )


def _cell(mask: Mask, cell: notebooks.CellDiff) -> notebooks.CellDiff:
    sides = (cell.before, cell.after)
    sources = _sides(mask, *(notebooks.source(side or {}) for side in sides))
    before, after = (
        side and {**_json(mask, side), "source": source}
        for side, source in zip(sides, sources, strict=True)
    )
    return replace(cell, before=before, after=after)


def _json(mask: Mask, value: Any, key: str = "") -> Any:
    """A notebook keeps a text as a list of lines, and a picture in base64."""
    if isinstance(value, dict):
        return {name: _json(mask, inner, name) for name, inner in value.items()}
    if key.startswith("image/") and "svg" not in key:
        return value
    if isinstance(value, str):
        named = f'{key}: "{value}"'
        return HIDDEN if names.sureness(key) and mask(named) != named else mask(value)
    if not isinstance(value, list):
        return value
    if key.startswith("text") and all(isinstance(line, str) for line in value):
        return mask("".join(value)).splitlines(keepends=True)
    return [_json(mask, inner) for inner in value]
