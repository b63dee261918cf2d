"""Where agents' edits are in a document as it now stands: those not yet reviewed, and the last."""

import asyncio
import contextlib
from collections import OrderedDict
from typing import Annotated, Any

from msgspec import Struct

from ...content import lines, notebooks
from ...core.errors import Refusal
from ...core.schema import doc
from ...history import History, records
from ...live.documents.manager import Documents
from ...live.files.contents import Content
from ..manager import Sessions
from ..workspace.base import Workspace

MOST_TURNS = 10  # of a file, newest first
MOST_MARKERS = 500
_REMEMBERED = 32  # diffs


class Marker(Struct):
    """Lines or cells from `start` up to `end`, counted from 0. An empty range is a deletion."""

    session: str
    turn: str
    agent: Annotated[str, doc("Its title")]
    part: Annotated[str, doc("The id of the hunk or cell, to keep or reject it by")]
    start: Annotated[int, doc("The first line or cell, counted from 0")]
    end: Annotated[int, doc("The one after the last. It equals `start` for a deletion.")]
    running: Annotated[bool, doc("The turn has not ended")]
    path: Annotated[str, doc("The file's name in that turn, to keep or reject it by")]


class Position(Struct):
    path: str
    version: str
    at: Annotated[int, doc("A line, or a cell of a notebook, counted from 0")]


class _Parts(Struct):
    """A diff without its outputs: what the file then held, and the range of each hunk or cell."""

    after: list[Any]
    ranges: dict[str, tuple[int, int]]
    notebook: bool


class Markers:
    def __init__(self) -> None:
        self._known: OrderedDict[tuple[str, str], _Parts | None] = OrderedDict()

    async def unreviewed(self, sessions: Sessions, path: str) -> list[Marker]:
        mounts = sessions.services.documents.mounts
        real = await asyncio.to_thread(mounts.real, path)
        copy, known_as = mounts.find(real) or (None, real)
        history = copy.history if copy else sessions.services.history
        found: list[Marker] = []
        content: Content | None = None
        for written in (await history.turns_in(known_as))[:MOST_TURNS]:
            turn = written.turn
            if not (session := sessions.find(written.session)):
                continue
            with contextlib.suppress(Refusal):
                if parts := await self._open_parts(history, written):
                    content = content or await sessions.services.documents.read(path)
                    running = session.turn is not None and session.turn.record.id == turn
                    whose = session.id, turn, session.record.agent_title
                    found += [
                        Marker(*whose, part, *place, running, written.path)
                        for part, place in (await asyncio.to_thread(_now, parts, content)).items()
                    ]
        return sorted(found[:MOST_MARKERS], key=lambda marker: marker.start)

    async def _open_parts(self, history: History, written: records.Written) -> _Parts | None:
        turn = written.turn
        marks = await history.marks([turn])
        settled = [mark for mark in (*marks.kept, *marks.undone) if mark.path == written.path]
        if any(mark.whole for mark in settled):
            return None
        if (key := (turn, written.version)) not in self._known:
            diff = await history.turn_diff([turn], written.path)
            self._known[key] = await asyncio.to_thread(_parts, diff)
        self._known.move_to_end(key)
        parts = self._known[key]
        while len(self._known) > _REMEMBERED:
            self._known.popitem(last=False)
        done = {id for mark in settled for id in mark.parts}
        left = {id: at for id, at in parts.ranges.items() if id not in done} if parts else {}
        return _Parts(parts.after, left, parts.notebook) if parts and left else None


async def last_edit(workspace: Workspace, documents: Documents, session: str) -> Position | None:
    """In a file that can be opened as a text or a notebook."""
    history = workspace.history
    for version in await history.last_versions(session):
        with contextlib.suppress(Refusal):
            before = await history.version(version.parent) if version.parent else None
            if before and before.size == 0 and before.parent:  # recorded halfway through a write
                before = await history.version(before.parent)
            diff = await history.diff(before.id if before else None, version.id)
            if parts := await asyncio.to_thread(_parts, diff):
                content = await documents.read(path := workspace.jupyter_path(version.path))
                places = await asyncio.to_thread(_now, parts, content) or parts.ranges
                return Position(path, version.id, max(places.values(), default=(0, 0))[0])
    return None


def _parts(diff: records.Diff) -> _Parts | None:
    if isinstance(diff, records.TextDiff):
        ranges = {hunk.id: (hunk.after_start, hunk.after_end) for hunk in diff.hunks}
        return _Parts(_lines(diff.after_text), ranges, False)
    if not isinstance(diff, records.NotebookDiff):
        return None
    after: list[notebooks.Cell] = []
    ranges = {}
    for cell in diff.cells:
        start = len(after)
        if cell.after is not None:
            after.append(
                {k: v for k, v in cell.after.items() if k in ("id", "cell_type", "source")}
            )
        if cell.status != "unchanged":
            ranges[cell.id] = start, len(after)
    return _Parts(after, ranges, True)


def _now(parts: _Parts, content: Content) -> dict[str, tuple[int, int]]:
    """The ranges after later edits. One of which nothing is left is dropped."""
    if parts.notebook != isinstance(content, dict):
        return {}
    if isinstance(content, str):
        moved = _moved_lines(parts.after, _lines(content))
    else:
        moved = {old: new for new, old in notebooks.pair(parts.after, content["cells"]).items()}
    found = {}
    for id, (start, end) in parts.ranges.items():
        if left := [moved[index] for index in range(start, end) if index in moved]:
            found[id] = min(left), max(left) + 1
        elif start == end:
            place = moved.get(start, moved.get(start - 1, start - 1) + 1)
            found[id] = place, place
    return found


def _moved_lines(old: list[bytes], new: list[bytes]) -> dict[int, int]:
    moved: dict[int, int] = {}
    line = shift = 0
    for edit in lines.edits(old, new):
        moved |= {index: index + shift for index in range(line, edit.start)}
        line, shift = edit.end, edit.new_end - edit.end
    return moved | {index: index + shift for index in range(line, len(old))}


def _lines(text: str) -> list[bytes]:
    return [line.removesuffix(b"\r") for line in text.encode().split(b"\n")]
