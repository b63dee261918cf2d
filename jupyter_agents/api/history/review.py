"""Routes for reviewing a session's turns: diffs, keeping, undoing, and resolving conflicts."""

import asyncio
from typing import Annotated

from msgspec import Struct

from ...core.errors import Invalid
from ...core.records import to_json
from ...core.schema import doc
from ...sessions.review import overview, undoing
from ...sessions.session import Session
from ..base import Exact, Handler, route
from . import masked
from .restores import ChosenVariables, RestoreResolution


class OfTurn(Struct):
    turn: str | None = None


class OfFile(Struct):
    path: str
    turns: Annotated[str | None, doc("Ids joined by commas; all turns if absent")] = None


class OfParts(OfFile):
    parts: Annotated[str, doc("Only these hunks or cells, joined by commas")] = ""


class Choice(Exact):
    turns: Annotated[list[str] | None, doc("All turns if absent")] = None
    paths: Annotated[
        list[str] | None,
        doc("Only these files or folders. For an undo, naming an ambiguous change includes it."),
    ] = None
    parts: dict[str, list[str]] | None = None


class Keeping(Choice):
    kept: Annotated[bool, doc("False clears the marks")] = True


class Undoing(Choice):
    since: Annotated[str | None, doc("This turn and all that followed it")] = None
    also: Annotated[tuple[str, ...], doc("Ambiguous paths to include, which narrows nothing")] = ()
    without: Annotated[
        tuple[str, ...], doc("Files or folders to leave as they are, named as in the preview")
    ] = ()
    spare_kept: Annotated[bool, doc("Leave the files, hunks and cells that are marked as kept")] = (
        False
    )
    variables: ChosenVariables = None
    preview: Annotated[bool, doc("Say what would happen, and change nothing")] = False


class Resolution(RestoreResolution, kw_only=True):
    turns: list[str]
    parts: Annotated[tuple[str, ...], doc("As they were named to get the conflict")] = ()


async def _changing(session: Session, ids: list[str] | None) -> list[str]:
    turns = await undoing.find_turns(session, ids)
    return [turn.id for turn in turns if turn.changed or turn.state == "running"]


class FileHandler(Handler):
    async def file(self, id: str) -> tuple[list[str], str]:
        query = self.query(OfFile)
        ids = None if query.turns is None else query.turns.split(",")
        return await _changing(await self.session(id), ids), query.path


class Review(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        named = (await self.visibility()).changes
        history, session = await self.history(), await self.session(id)
        found = await overview.review(history, session, self.query(OfTurn).turn, named.shows)
        await self.reply_with_changes(found)


class Diff(FileHandler):
    @route("read")
    async def get(self, id: str) -> None:
        (turns, path), history, visibility = (
            await self.file(id),
            await self.history(),
            await self.visibility(),
        )
        diff = visibility.in_place_of_diff(path) or await history.turn_diff(turns, path)
        diff = await masked.diff(await self.sessions(), diff)
        self.reply(await asyncio.to_thread(to_json, diff))


class Keep(Handler):
    @route("write")
    async def post(self, id: str) -> None:
        session, keep = await self.session(id), self.body(Keeping)
        marks = await (await self.history()).keep(
            await _changing(session, keep.turns), keep.paths, parts=keep.parts, kept=keep.kept
        )
        self.service.news.records_changed()
        self.reply(marks)


class Undo(Handler):
    @route("write")
    async def post(self, id: str) -> None:
        session, undo = await self.session(id), self.body(Undoing)
        if (undo.turns is None) == (undo.since is None):
            raise Invalid("Name either the `turns` to undo, or the turn to go back to as `since`.")
        ids = undo.turns or []
        if undo.since is not None:
            first = await undoing.find_turn(session, undo.since)
            begun = [
                turn.id
                for turn in await undoing.find_turns(session, None)
                if turn.state != "queued" or turn.id == first.id
            ]
            ids = begun[begun.index(first.id) :]
        outcome = await undoing.undo(
            await self.workspace(),
            session,
            ids,
            self.person,
            paths=undo.paths,
            parts=undo.parts,
            also=undo.also,
            without=undo.without,
            spare_kept=undo.spare_kept,
            variables=undo.variables,
            preview=undo.preview,
        )
        self.reply_with_outcome(outcome)


class Conflict(FileHandler):
    @route("read")
    async def get(self, id: str) -> None:
        (turns, path), parts = await self.file(id), self.query(OfParts).parts
        view = await (await self.history()).conflict(turns, path, parts.split(",") if parts else [])
        self.reply((await self.visibility()).conflict(view))

    @route("write")
    async def post(self, id: str) -> None:
        session, answer = await self.session(id), self.body(Resolution)
        turns = await undoing.undoable(session, answer.turns)
        outcome = await undoing.announced(
            await self.workspace(),
            session,
            turns,
            self.person,
            lambda history: history.resolve(
                turns,
                answer.path,
                self.person,
                answer.version,
                text=answer.text,
                cells=answer.cells,
                take=answer.take,
                parts=answer.parts,
            ),
            {answer.path: answer.parts} if answer.parts else None,
        )
        self.reply_with_outcome(outcome)


ROUTES = [
    ("sessions/{}/review", Review),
    ("sessions/{}/review/diff", Diff),
    ("sessions/{}/review/keep", Keep),
    ("sessions/{}/review/undo", Undo),
    ("sessions/{}/review/conflict", Conflict),
]
