"""Routes that put files back: restores, taking them back or finishing them, and deleted files."""

from typing import Literal

from ...sessions.review import undoing
from ..base import Exact, Handler, route
from ..sessions.turns import InPath
from .browsing import Limited


class Preview(Exact):
    preview: bool = False


class Narrowed(Preview):
    without: tuple[str, ...] = ()


class RestoreResolution(Exact):
    path: str
    version: str
    text: str | None = None
    cells: dict[str, str | None] | None = None
    take: Literal["current", "undone"] | None = None


class NewRestore(Narrowed):
    checkpoint: str | None = None
    version: str | None = None
    paths: list[str] | None = None


class NewRecovery(Preview):
    paths: list[str] | None = None
    deletion: str | None = None


class Restores(Handler):
    @route("read")
    async def get(self) -> None:
        self.reply({"restores": await (await self.history()).restores(self.query(Limited).limit)})

    @route("write")
    async def post(self) -> None:
        history, new = await self.history(), self.body(NewRestore)
        if new.version and new.paths:  # Under another name, anyone could read it.
            (await self.visibility()).require((await history.version(new.version)).path)
        outcome = await undoing.restore(
            await self.sessions(),
            self.person,
            lambda history: history.restore(
                self.person, new.checkpoint, new.version, new.paths, new.preview, new.without
            ),
        )
        self.reply_with_outcome(outcome)


class UndoRestore(Handler):
    @route("write")
    async def post(self, id: str) -> None:
        sessions, undo = await self.sessions(), self.body(Narrowed)
        outcome = await undoing.undo_restore(
            sessions,
            id,
            self.person,
            lambda history: history.undo_restore(id, self.person, undo.preview, undo.without),
        )
        self.reply_with_outcome(outcome)


class RestoreConflict(Handler):
    @route("read")
    async def get(self, id: str) -> None:
        view = await (await self.history()).conflict([], self.query(InPath).path, restore=id)
        self.reply((await self.visibility()).conflict(view))

    @route("write")
    async def post(self, id: str) -> None:
        sessions, answer = await self.sessions(), self.body(RestoreResolution)
        outcome = await undoing.undo_restore(
            sessions,
            id,
            self.person,
            lambda history: history.resolve(
                [],
                answer.path,
                self.person,
                answer.version,
                text=answer.text,
                cells=answer.cells,
                take=answer.take,
                restore=id,
            ),
        )
        self.reply_with_outcome(outcome)


class FinishRestore(Handler):
    @route("write")
    async def post(self, id: str) -> None:
        sessions, preview = await self.sessions(), self.body(Preview).preview
        outcome = await undoing.restore(
            sessions, self.person, lambda history: history.finish_restore(id, preview)
        )
        self.reply_with_outcome(outcome)


class Deleted(Handler):
    @route("read")
    async def get(self) -> None:
        deleted = await (await self.history()).deleted(self.query(Limited).limit)
        self.reply({"deleted": (await self.visibility()).deleted(deleted)})


class Recoveries(Handler):
    @route("write")
    async def post(self) -> None:
        history, new = await self.history(), self.body(NewRecovery)
        outcome = await history.recover(self.person, new.paths, new.deletion, new.preview)
        await undoing.tell_sessions(await self.sessions(), outcome, self.person)
        self.reply_with_outcome(outcome)


class Deletions(Handler):
    _track_activity = False

    @route("read")
    async def get(self) -> None:
        deletions, visibility = (
            await (await self.history()).mass_deletions(),
            await self.visibility(),
        )
        self.reply({"deletions": [visibility.deletion(deletion) for deletion in deletions]})


class Deletion(Handler):
    @route("write")
    async def delete(self, id: str) -> None:
        await (await self.history()).dismiss_deletion(id)
        self.done()


ROUTES = [
    ("history/restores", Restores),
    ("history/restores/{}/undo", UndoRestore),
    ("history/restores/{}/conflict", RestoreConflict),
    ("history/restores/{}/finish", FinishRestore),
    ("history/deleted", Deleted),
    ("history/recoveries", Recoveries),
    ("history/deletions", Deletions),
    ("history/deletions/{}", Deletion),
]
