"""What one turn or a whole session changed, and how far people have got with reviewing it."""

import contextlib
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from ..core.errors import Missing
from ..core.records import Person
from ..history import History
from ..history.records import FileChange, PathReason
from .records import TurnRecord, TurnState, Undone
from .session import Session
from .undoing import find_turn, find_turns

_PROMPT = 1000  # characters


class ReviewedTurn(Struct):
    id: str
    number: int  # among the session's turns, from 1; a withdrawn prompt is none
    state: TurnState
    author: Person
    prompt: str
    count: int


class StandingUndo(Struct):
    """An undo that has not been taken back, so that it can be redone."""

    restore: str
    author: Person
    turns: int  # how many it undid, in this session or another
    count: int  # paths that it wrote
    paths: list[str]
    parts: dict[str, list[str]]


class OpenConflict(PathReason, frozen=True):
    parts: list[str]  # the hunks or cells that were to be undone; none for the whole file


class Review(Struct):
    turns: list[ReviewedTurn]
    files: list[FileChange]
    unprotected: list[PathReason]
    undos: list[StandingUndo]
    conflicts: list[OpenConflict]


async def review(session: Session, id: str | None) -> Review:
    every, mask = await find_turns(session, None), session.transcript.mask
    counted = [t for t in every if t.state != "cancelled" or t.changes or t.id == id]
    listed = [
        ReviewedTurn(t.id, number, t.state, t.author, mask(t.prompt)[:_PROMPT], len(t.changes))
        for number, t in enumerate(counted, 1)
        if t.changes or t.state == "running" or t.id == id
    ]
    turns = every if id is None else [await find_turn(session, id)]
    changing = [turn for turn in turns if turn.changes or turn.state == "running"]
    files: list[FileChange] = []
    with contextlib.suppress(Missing):  # A turn that has only just begun has no checkpoint yet.
        files = await _files(session.services.history, [turn.id for turn in changing])
    unprotected = list(dict.fromkeys(entry for turn in turns for entry in turn.unprotected))
    undos = await _undo_events(session, changing)
    standing = await _still_standing(session.services.history, undos, files)
    return Review(listed, files, unprotected, standing, _open_conflicts(undos, files))


async def _files(history: History, turns: Sequence[str]) -> list[FileChange]:
    """Where only some of a file's turns stand undone, what is left to review is the others."""
    files = await history.review(turns) if turns else []
    mixed = [
        file for file in files if len(file.turns) > 1 and file.undone and not file.undone.whole
    ]
    undone = await history.undone_of_each([*{turn for file in mixed for turn in file.turns}])
    gone = {turn: {mark.path for mark in marks if mark.whole} for turn, marks in undone.items()}
    narrowed: dict[tuple[str, ...], set[str]] = {}
    for file in mixed:
        left = tuple(turn for turn in file.turns if file.path not in gone[turn])
        if 0 < len(left) < len(file.turns):
            narrowed.setdefault(left, set()).add(file.path)
    found = {file.path: file for file in files}
    for left, paths in narrowed.items():
        found |= {file.path: file for file in await history.review(left) if file.path in paths}
    return list(found.values())


async def _undo_events(session: Session, turns: Sequence[TurnRecord]) -> list[Undone]:
    """Oldest first."""
    store = session.services.store
    events = [event for turn in turns for event in await store.events_of(turn.id, "undo")]
    return [msgspec.convert(event, Undone) for event in sorted(events, key=lambda e: e["seq"])]


async def _still_standing(
    history: History, events: Sequence[Undone], files: Sequence[FileChange]
) -> list[StandingUndo]:
    """Newest first."""
    found: dict[str, StandingUndo | None] = {}
    for event in reversed(events) if any(file.undone for file in files) else []:
        if event.restore not in found:
            found[event.restore] = None
            with contextlib.suppress(Missing):
                restore = await history.get_restore(event.restore)
                if restore.count and not restore.undone:
                    found[restore.id] = StandingUndo(
                        restore.id, event.author, len(restore.turns), restore.count, [], {}
                    )
        if undo := found[event.restore]:
            undo.paths = list(dict.fromkeys([*undo.paths, *event.applied]))
            undo.parts |= event.parts
    return [undo for undo in found.values() if undo and undo.paths]


def _open_conflicts(events: Sequence[Undone], files: Sequence[FileChange]) -> list[OpenConflict]:
    found: dict[str, OpenConflict] = {}
    for event in events:
        for path in event.applied:
            if path not in event.parts:
                found.pop(path, None)
        for entry in event.conflicts:
            parts = event.parts.get(entry.path, [])
            found[entry.path] = OpenConflict(entry.path, entry.reason, parts)
    return [
        conflict
        for file in files
        if (conflict := found.get(file.path)) and not _settled(file, conflict.parts)
    ]


def _settled(file: FileChange, parts: list[str]) -> bool:
    marks = [mark for mark in (file.undone, file.kept) if mark]
    judged = {part for mark in marks for part in mark.parts}
    return any(mark.whole for mark in marks) or (bool(parts) and judged.issuperset(parts))
