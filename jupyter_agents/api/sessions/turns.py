"""Routes for turns: prompts, the queue, and each turn's changes."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from ...core.schema import doc
from ...sessions.briefing.references import References
from ...sessions.review import undoing
from ...sessions.session import Session
from ...sessions.views import turn_page, turn_view
from ..base import Exact, Handler, InPath, route
from ..history import masked, unified
from ..history.restores import ChosenVariables


class Prompt(Struct):
    text: Annotated[str, doc("At most 1 MiB", minLength=1)]


class NewPrompt(Prompt):
    context: Annotated[
        References | None,
        doc("What the prompt points at. The agent gets each in a block of its own."),
    ] = None


class Undo(Exact):
    paths: Annotated[
        list[str] | None,
        doc("Only these files or folders. Naming an ambiguous change includes it."),
    ] = None
    without: Annotated[
        tuple[str, ...], doc("Files or folders to leave as they are, named as in the preview")
    ] = ()
    variables: ChosenVariables = None
    preview: Annotated[bool, doc("Say what would happen, and change nothing")] = False


class Page(Struct):
    after: Annotated[str | None, doc("The last turn of the page before")] = None
    limit: Annotated[int, Meta(ge=1, le=1000)] | None = None


class QueuedPrompt(Struct):
    """The prompt is stored."""

    turn: str


class TurnHandler(Handler):
    async def reply_with(self, session: Session, turn: str) -> None:
        found = await undoing.find_turn(session, turn)
        await self.reply_with_changes(await turn_view(session, found))


class Prompts(Handler):
    @route("execute")
    async def post(self, id: str) -> None:
        session, prompt = await self.session(id), self.body(NewPrompt)
        turn = await session.queue.add(prompt.text, self.person, prompt.context or ())
        self.reply(QueuedPrompt(turn.id), 202)


class All(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        session, page = await self.session(id), self.query(Page)
        await self.reply_with_changes(await turn_page(session, page.after, page.limit))


class One(TurnHandler):
    @route("read")
    async def get(self, id: str, turn: str) -> None:
        await self.reply_with(await self.session(id), turn)

    @route("execute")
    async def patch(self, id: str, turn: str) -> None:
        session = await self.session(id)
        await session.queue.edit(turn, self.body(Prompt).text, self.person)
        await self.reply_with(session, turn)

    @route("execute")
    async def delete(self, id: str, turn: str) -> None:
        session = await self.session(id)
        await session.queue.withdraw(turn)
        await self.reply_with(session, turn)


class Send(TurnHandler):
    @route("execute")
    async def post(self, id: str, turn: str) -> None:
        session = await self.session(id)
        await session.runner.send_now(turn)
        await self.reply_with(session, turn)


class Diff(Handler):
    @route("read")
    async def get(self, id: str, turn: str) -> None:
        await undoing.find_turn(await self.session(id), turn)
        path, history, visibility = (
            self.query(InPath).path,
            await self.history(),
            await self.visibility(),
        )
        diff = visibility.in_place_of_diff(path) or await history.turn_diff([turn], path)
        diff = await masked.diff(await self.sessions(), diff)
        self.reply(await asyncio.to_thread(unified.patch, diff))


class UndoTurn(Handler):
    @route("write")
    async def post(self, id: str, turn: str) -> None:
        session, undo = await self.session(id), self.body(Undo)
        self.reply_with_outcome(
            await undoing.undo(
                await self.workspace(),
                session,
                [turn],
                self.person,
                paths=undo.paths,
                without=undo.without,
                variables=undo.variables,
                preview=undo.preview,
            )
        )


ROUTES = [
    ("sessions/{}/prompts", Prompts),
    ("sessions/{}/turns", All),
    ("sessions/{}/turns/{}", One),
    ("sessions/{}/turns/{}/send", Send),
    ("sessions/{}/turns/{}/diff", Diff),
    ("sessions/{}/turns/{}/undo", UndoTurn),
]
