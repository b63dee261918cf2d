"""Routes for turns: prompts, the queue, and each turn's changes."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from ...agents.events import Patch
from ...core.schema import doc
from ...live.kernels.variables.records import Variable
from ...sessions.briefing.references import References
from ...sessions.review import undoing
from ...sessions.review.variables import UndoOutcome
from ...sessions.rewind import rewinding
from ...sessions.rewind.work import Choice
from ...sessions.session import Session
from ...sessions.views import TurnPage, TurnView, turn_page, turn_view
from ..base import Handler, InPath, route
from ..history import unified
from ..history.restores import ChosenPaths, ChosenVariables, EndJobs, Narrowed
from ..history.review import shown_diff


class Prompt(Struct):
    text: Annotated[str, doc("At most 1 MiB", minLength=1)]


class NewPrompt(Prompt):
    context: Annotated[
        References | None,
        doc("What the prompt points at. The agent gets each in a block of its own."),
    ] = None


class Undo(Narrowed):
    paths: ChosenPaths = None
    variables: ChosenVariables = None


class NewRewind(Narrowed):
    text: Annotated[str | None, doc("A prompt to send once it is done")] = None
    context: Annotated[
        References | None, doc("What the text points at. If absent, what the turn's prompt did.")
    ] = None
    also: Annotated[tuple[str, ...], doc("Ambiguous paths to take back too")] = ()
    spare_kept: Annotated[bool, doc("Leave what is marked as kept")] = False
    variables: Annotated[list[Variable] | None, doc("Take back only these variables")] = None
    end_jobs: EndJobs = False


class Listing(Struct):
    changes: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        doc("List only this many of a turn's `changes`, and of those `outside`. Edits come first."),
    ] = None


class Page(Listing):
    after: Annotated[str | None, doc("The last turn of the page before")] = None
    limit: Annotated[int, Meta(ge=1, le=1000)] | None = None


class QueuedPrompt(Struct):
    """The prompt is stored."""

    turn: str


class TurnHandler(Handler):
    async def reply_with(self, session: Session, turn: str, most: int | None = None) -> None:
        found, named = await undoing.find_turn(session, turn), (await self.visibility()).changes
        await self.reply_with_changes(await turn_view(session, found, most, named.shows))


class Prompts(Handler, path="/sessions/{session}/prompts"):
    @route("execute", status=202)
    async def post(self, session: Session, body: NewPrompt) -> QueuedPrompt:
        """Send a prompt. It is queued while the session is busy, and wakes a stopped one."""
        turn = await session.queue.add(body.text, self.person, body.context or ())
        return QueuedPrompt(turn.id)


class All(Handler, path="/sessions/{session}/turns"):
    @route("read", TurnPage)
    async def get(self, session: Session, query: Page) -> None:
        """The session's turns, oldest first. Without `limit`, all of them."""
        named = (await self.visibility()).changes
        page = await turn_page(session, query.after, query.limit, query.changes, named.shows)
        await self.reply_with_changes(page)


class One(TurnHandler, path="/sessions/{session}/turns/{turn}"):
    @route("read", TurnView)
    async def get(self, session: Session, turn: str, query: Listing) -> None:
        """One turn."""
        await self.reply_with(session, turn, query.changes)

    @route("execute", TurnView)
    async def patch(self, session: Session, turn: str, body: Prompt) -> None:
        """Edit a queued prompt. Whoever edits it becomes its author."""
        await session.queue.edit(turn, body.text, self.person)
        await self.reply_with(session, turn)

    @route("execute", TurnView)
    async def delete(self, session: Session, turn: str) -> None:
        """Withdraw a queued prompt."""
        await session.queue.withdraw(turn)
        await self.reply_with(session, turn)


class Send(TurnHandler, path="/sessions/{session}/turns/{turn}/send"):
    @route("execute", TurnView)
    async def post(self, session: Session, turn: str) -> None:
        """Send a queued prompt now.

        Where the driver can steer, the prompt joins the running turn, and its own turn ends as
        `completed` with `joined` naming that one. Otherwise the running turn is interrupted and
        this one goes next.
        """
        await session.runner.send_now(turn)
        await self.reply_with(session, turn)


class Diff(Handler, path="/sessions/{session}/turns/{turn}/diff"):
    @route("read")
    async def get(self, session: Session, turn: str, query: InPath) -> Patch:
        """What the turn did to one file, as a unified diff. A notebook's is by cell."""
        await undoing.find_turn(session, turn)
        diff = await shown_diff(self, session, [turn], query.path)
        return await asyncio.to_thread(unified.patch, diff)


class UndoTurn(Handler, path="/sessions/{session}/turns/{turn}/undo"):
    @route("write")
    async def post(self, session: Session, turn: str, body: Undo) -> UndoOutcome:
        """Take back the turn's changes, and keep everything since."""
        outcome = await undoing.undo(
            session,
            [turn],
            self.person,
            paths=body.paths,
            without=body.without,
            variables=body.variables,
            preview=body.preview,
        )
        return await body.answer(self, outcome)


class RewindTurn(Handler, path="/sessions/{session}/turns/{turn}/rewind"):
    @route("execute")
    async def post(self, session: Session, turn: str, body: NewRewind) -> rewinding.RewindOutcome:
        """Undo this turn and all later ones, and have the agent forget them.

        Their jobs and delegated tasks are stopped first, and queued prompts are held. People's work
        stays. The turns stay in the transcript, as `rewound`. Undoing the restore with the reply's
        `id` brings back both their work and the conversation.
        """
        choice = Choice(
            self.person,
            body.preview,
            body.without,
            body.also,
            body.spare_kept,
            body.variables,
            body.end_jobs,
        )
        sessions = await self.sessions()
        outcome = await rewinding.rewind(sessions, session, turn, choice, body.text, body.context)
        return await body.answer(self, outcome, body.also)
