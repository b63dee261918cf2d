"""Routes for reviewing a session's turns: diffs, keeping, undoing, and resolving conflicts."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from ...core.errors import Invalid
from ...core.records import to_json
from ...core.schema import doc
from ...history import History, records
from ...sessions.review import overview, undoing
from ...sessions.review.variables import UndoOutcome
from ...sessions.session import Session
from ..base import Exact, Handler, route
from . import masked
from .restores import ChosenVariables, Narrowed, RestoreResolution


class OfTurn(Struct):
    turn: str | None = None
    limit: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        doc(
            "List only this many files of the project and this many outside it, the same as a "
            "turn's `changes` would and in that order, and those with conflicts"
        ),
    ] = None
    path: Annotated[str | None, doc("A file to list despite `limit`")] = None


class OfFile(Struct):
    path: str
    turns: Annotated[str | None, doc("Ids joined by commas; all turns if absent")] = None

    @property
    def turn_ids(self) -> list[str] | None:
        return None if self.turns is None else self.turns.split(",")


class OfParts(OfFile):
    parts: Annotated[str, doc("Only these hunks or cells, joined by commas")] = ""


Turns = Annotated[list[str] | None, doc("All turns if absent")]
Paths = Annotated[
    list[str] | None,
    doc("Only these files or folders. For an undo, naming an ambiguous change includes it."),
]


class Keeping(Exact):
    turns: Turns = None
    paths: Paths = None
    parts: dict[str, list[str]] | None = None
    kept: Annotated[bool, doc("False clears the marks")] = True
    spare_undone: Annotated[bool, doc("Pass over the files that are undone as a whole")] = False
    with_marks: Annotated[bool, doc("False leaves the reply empty, as marks can be many")] = True


class Undoing(Narrowed):
    turns: Turns = None
    paths: Paths = None
    parts: dict[str, list[str]] | None = None
    since: Annotated[str | None, doc("This turn and all that followed it")] = None
    also: Annotated[tuple[str, ...], doc("Ambiguous paths to include, which narrows nothing")] = ()
    spare_kept: Annotated[bool, doc("Leave the files, hunks and cells that are marked as kept")] = (
        False
    )
    variables: ChosenVariables = None


class Resolution(RestoreResolution, kw_only=True):
    turns: list[str]
    parts: Annotated[tuple[str, ...], doc("As they were named to get the conflict")] = ()


async def _changing(session: Session, ids: list[str] | None) -> list[str]:
    turns = await undoing.find_turns(session, ids)
    turns = [turn for turn in turns if ids is not None or turn.copy == session.workspace.number]
    return [turn.id for turn in turns if turn.changed or turn.state == "running"]


async def _history(session: Session, turns: list[str]) -> History:
    return (await undoing.workspace_of(session, turns)).history


async def shown_diff(
    handler: Handler, session: Session, turns: list[str], path: str
) -> records.Diff:
    """What the turns did to a file, as far as the caller may see it."""
    history, visibility = await _history(session, turns), await handler.visibility()
    diff = visibility.in_place_of_diff(path) or await history.turn_diff(turns, path)
    return await masked.diff(await handler.sessions(), diff)


class Review(Handler, path="/sessions/{session}/review"):
    @route("read", overview.Review)
    async def get(self, session: Session, query: OfTurn) -> None:
        """What one turn or the whole session changed, and what has been kept or undone."""
        named = (await self.visibility()).changes
        found = await overview.review(session, query.turn, named.shows, query.limit, query.path)
        await self.reply_with_changes(found)


class Diff(Handler, path="/sessions/{session}/review/diff"):
    @route("read", records.Diff)
    async def get(self, session: Session, query: OfFile) -> None:
        """What turns did to one file, leaving out other people's edits in between."""
        turns = await _changing(session, query.turn_ids)
        diff = await shown_diff(self, session, turns, query.path)
        self.reply(await asyncio.to_thread(to_json, diff))


class Keep(Handler, path="/sessions/{session}/review/keep"):
    @route("write")
    async def post(self, session: Session, body: Keeping) -> records.Marks:
        """Mark files, hunks or cells as reviewed, for everyone. With none named, every file.

        The reply has the marks of those turns.
        """
        turns = await _changing(session, body.turns)
        history = await _history(session, turns)
        marks = await history.keep(
            turns,
            body.paths,
            parts=body.parts,
            kept=body.kept,
            spare_undone=body.spare_undone,
            with_marks=body.with_marks,
        )
        self.service.news.records_changed()
        return marks


class Undo(Handler, path="/sessions/{session}/review/undo"):
    @route("write")
    async def post(self, session: Session, body: Undoing) -> UndoOutcome:
        """Take back several turns as one restore, or reject some of their files, hunks or cells.

        Give `turns` or `since`. The agent is told with its next prompt.
        """
        if (body.turns is None) == (body.since is None):
            raise Invalid("Name either the `turns` to undo, or the turn to go back to as `since`.")
        ids = body.turns or []
        if body.since is not None:
            first = await undoing.find_turn(session, body.since)
            begun = [
                turn.id
                for turn in await undoing.find_turns(session, None)
                if turn.state != "queued" or turn.id == first.id
            ]
            ids = begun[begun.index(first.id) :]
        outcome = await undoing.undo(
            session,
            ids,
            self.person,
            paths=body.paths,
            parts=body.parts,
            also=body.also,
            without=body.without,
            spare_kept=body.spare_kept,
            variables=body.variables,
            preview=body.preview,
        )
        return await body.answer(self, outcome, body.also)


class Conflict(Handler, path="/sessions/{session}/review/conflict"):
    @route("read")
    async def get(self, session: Session, query: OfParts) -> records.ConflictView:
        """The sides of a conflict that undoing these turns meets in one file."""
        turns = await _changing(session, query.turn_ids)
        parts = query.parts.split(",") if query.parts else []
        view = await (await _history(session, turns)).conflict(turns, query.path, parts)
        return (await self.visibility()).conflict(view)

    @route("write")
    async def post(self, session: Session, body: Resolution) -> records.Outcome:
        """Settle a conflict with exactly one of `text`, `cells` and `take`."""
        turns = await undoing.undoable(session, body.turns)
        outcome = await undoing.announced(
            session,
            turns,
            self.person,
            lambda history: history.resolve(
                turns,
                body.path,
                self.person,
                body.version,
                text=body.text,
                cells=body.cells,
                take=body.take,
                parts=body.parts,
            ),
            {body.path: body.parts} if body.parts else None,
        )
        return self.announced(outcome)
