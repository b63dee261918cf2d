"""What one turn or a whole session changed, and how far people have got with reviewing it."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Annotated

import msgspec
from msgspec import Struct

from ...core.errors import Missing
from ...core.records import Person
from ...core.schema import doc
from ...history import History
from ...history.records import FileChange, PackageChange, PathReason
from ...live.kernels.variables.keeper import Keeper
from ..records import Redone, TurnRecord, TurnState, Undone
from ..session import Session
from ..transcript import titles
from ..turns.changes import foremost
from .undoing import find_turn, find_turns, workspace_of

_PROMPT = 1000  # characters


class ReviewedTurn(Struct):
    id: str
    number: int  # among the session's turns, from 1; a withdrawn prompt is none
    state: TurnState
    author: Person
    prompt: Annotated[str, doc("Its first 1000 characters")]
    count: Annotated[int, doc("Paths changed")]
    title: Annotated[str | None, doc("What changed, if it has no prompt")]


class StandingUndo(Struct):
    """An undo that has not been taken back, so that it can be redone."""

    restore: str
    author: Person
    turns: Annotated[int, doc("How many turns it undid")]
    count: Annotated[int, doc("How many paths it wrote")]
    paths: Annotated[list[str], doc("Those of the reviewed turns, at most 200 a turn")]
    parts: dict[str, list[str]]


class OpenConflict(PathReason, frozen=True):
    """An undo left this file alone, and nobody has resolved that or kept the file."""

    parts: Annotated[
        list[str], doc("The hunks or cells that were to be undone; none for the whole file")
    ]
    turns: Annotated[list[str], doc("Of the diff that the parts belong to")]
    restore: Annotated[
        str | None, doc("When it was a redo that failed: the undo to resolve it with")
    ]


class ReviewProgress(Struct):
    """Counts of all the review's files, listed or not."""

    files: int = 0
    open: Annotated[int, doc("Neither kept nor undone as a whole")] = 0
    undone: Annotated[int, doc("As a whole")] = 0
    partly_undone: int = 0
    kept: Annotated[int, doc("As a whole or in part, and not undone as a whole")] = 0
    turns: Annotated[list[str], doc("Those that the files name")] = []


class Review(Struct):
    turns: Annotated[
        list[ReviewedTurn], doc("All turns of the session that changed something, oldest first")
    ]
    files: list[FileChange]
    unprotected: list[PathReason]
    undos: Annotated[list[StandingUndo], doc("Newest first")]
    conflicts: list[OpenConflict]
    packages: Annotated[list[PackageChange], doc("From before the first turn to after the last")]
    progress: ReviewProgress
    files_at: Annotated[str, doc("As a session's `files_at`, for these turns' files")] = ""


async def review(
    session: Session,
    id: str | None,
    named: Callable[[str], bool] = bool,
    limit: int | None = None,
    path: str | None = None,
) -> Review:
    """Titles, files and their counts have only the paths that may be `named`.

    Beyond a `limit`, it lists the file at `path` and those with conflicts.
    """
    every, mask = await find_turns(session, None), session.transcript.mask
    workspace = await workspace_of(session, None if id is None else [id])
    history, number_here = workspace.history, workspace.number
    counted = [t for t in every if t.state != "cancelled" or t.changed or t.id == id]
    listed = [
        ReviewedTurn(
            t.id,
            number,
            t.state,
            t.author,
            mask(t.prompt)[:_PROMPT],
            len(t.changes) + len(t.outside),
            titles.of_turn(t, named),
        )
        for number, t in enumerate(counted, 1)
        if t.id == id or (t.copy == number_here and (t.changed or t.state == "running"))
    ]
    turns = (
        [t for t in every if t.copy == number_here]
        if id is None
        else [await find_turn(session, id)]
    )
    changing = [turn for turn in turns if turn.changed or turn.state == "running"]
    files: list[FileChange] = []
    with contextlib.suppress(Missing):  # A turn that has only just begun has no checkpoint yet.
        files = await history.review([turn.id for turn in changing]) if changing else []
    unprotected = list(dict.fromkeys(entry for turn in turns for entry in turn.unprotected))
    undos = await _undo_events(session, changing)
    made = [event for event in undos if not isinstance(event, Redone)]
    standing = await _still_standing(history, made, files)
    standing = _of_variables_alone(session.variables, turns, standing) + standing
    conflicts = await _open_conflicts(history, undos, files)
    wanted = {path, *(conflict.path for conflict in conflicts)}
    files, progress = await asyncio.to_thread(_listed, files, named, limit, wanted)
    packages, at = _packages(turns), workspace.prefix
    return Review(listed, files, unprotected, standing, conflicts, packages, progress, at)


def _listed(
    every: list[FileChange],
    named: Callable[[str], bool],
    limit: int | None,
    wanted: set[str | None],
) -> tuple[list[FileChange], ReviewProgress]:
    files = [file for file in every if named(file.path)]
    standing = [file for file in files if not (file.undone and file.undone.whole)]
    progress = ReviewProgress(
        files=len(files),
        open=sum(not (file.kept and file.kept.whole) for file in standing),
        undone=len(files) - len(standing),
        partly_undone=sum(file.undone is not None for file in standing),
        kept=sum(file.kept is not None for file in standing),
        turns=list(dict.fromkeys(turn for file in files for turn in file.turns)),
    )
    if limit is None:
        return files, progress
    for outside in (False, True):
        some = (file for file in files if file.path.startswith("/") == outside)
        wanted |= {file.path for file in foremost(some, limit)}
    return foremost((file for file in files if file.path in wanted), len(wanted)), progress


def _packages(turns: Sequence[TurnRecord]) -> list[PackageChange]:
    found: dict[str, PackageChange] = {}
    for change in (change for turn in turns for change in turn.packages):
        before = found.get(change.name, change).before
        found[change.name] = PackageChange(change.name, before, change.after)
    return [change for _, change in sorted(found.items()) if change.before != change.after]


async def _undo_events(session: Session, turns: Sequence[TurnRecord]) -> list[Undone]:
    """Oldest first, with the redos."""
    read = session.transcript.events_of
    events = [event for turn in turns for event in await read(turn.id, "undo", "redo")]
    return [
        msgspec.convert(event, Undone if event["type"] == "undo" else Redone)
        for event in sorted(events, key=lambda event: event["seq"])
    ]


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


def _of_variables_alone(
    keeper: Keeper, turns: Sequence[TurnRecord], of_files: Sequence[StandingUndo]
) -> list[StandingUndo]:
    ids, listed = {turn.id for turn in turns}, {undo.restore for undo in of_files}
    return [
        StandingUndo(id, restore.author, len(restore.turns), 0, [], {})
        for id, restore in reversed(keeper.restores.items())
        if id not in listed and restore.redoable and restore.turns & ids
    ]


async def _open_conflicts(
    history: History, events: Sequence[Undone], files: Sequence[FileChange]
) -> list[OpenConflict]:
    found: dict[str, OpenConflict] = {}
    for event in events:
        for path in event.applied:
            if path not in event.parts:
                found.pop(path, None)
        restore = event.restore if isinstance(event, Redone) else None
        for entry in event.conflicts:
            parts = event.parts.get(entry.path, [])
            found[entry.path] = OpenConflict(entry.path, entry.reason, parts, event.turns, restore)
    return [
        conflict
        for file in files
        if (conflict := found.get(file.path)) and not await _settled(history, file, conflict)
    ]


async def _settled(history: History, file: FileChange, conflict: OpenConflict) -> bool:
    if conflict.restore:
        return file.path in await history.settled(conflict.restore)
    marks = [mark for mark in (file.undone, file.kept) if mark]
    if any(mark.whole for mark in marks) or not conflict.parts:
        return any(mark.whole for mark in marks)
    if conflict.turns and conflict.turns != file.turns:
        own = await history.marks(conflict.turns)
        marks = [mark for mark in (*own.undone, *own.kept) if mark.path == file.path]
    return any(mark.whole for mark in marks) or {p for m in marks for p in m.parts} >= {
        *conflict.parts
    }
