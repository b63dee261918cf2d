"""Routes that put files back: restores, taking them back or finishing them, and deleted files."""

from typing import Annotated, Literal

from msgspec import Struct

from ...core.schema import doc
from ...history import records
from ...live.kernels.variables.records import Variable
from ...sessions.review import undoing
from ..base import Exact, Handler, InPath, route
from .browsing import Limited


class Preview(Exact):
    preview: Annotated[bool, doc("Say what would happen, and change nothing")] = False


class Narrowed(Preview):
    without: Annotated[
        tuple[str, ...], doc("Files or folders to leave as they are, named as in the preview")
    ] = ()


class TakingBack(Narrowed):
    variables: Annotated[list[Variable] | None, doc("Only these of its variables")] = None


ChosenVariables = Annotated[
    list[Variable] | None,
    doc("Only these variables. If absent, all of them, or none where files are named."),
]


class RestoreResolution(Exact):
    path: str
    version: Annotated[str, doc("The conflict's. If the file has changed since, the reply is 409.")]
    text: Annotated[str | None, doc("The whole file")] = None
    cells: Annotated[
        dict[str, str | None] | None, doc("A source for each conflicting cell; null deletes it")
    ] = None
    take: Annotated[Literal["current", "undone"] | None, doc("One side whole")] = None


class NewRestore(Narrowed):
    checkpoint: str | None = None
    version: str | None = None
    paths: Annotated[
        list[str] | None,
        doc("Only these files or folders. Naming an ambiguous change includes it."),
    ] = None


class NewRecovery(Preview):
    paths: Annotated[list[str] | None, doc("Files or folders")] = None
    deletion: str | None = None


class RestoreList(Struct):
    restores: list[records.Restore]


class DeletedList(Struct):
    deleted: list[records.Deleted]


class DeletionList(Struct):
    deletions: list[records.MassDeletion]


class Restores(Handler):
    @route("read")
    async def get(self) -> None:
        self.reply(RestoreList(await (await self.history()).restores(self.query(Limited).limit)))

    @route("write")
    async def post(self) -> None:
        history, new = await self.history(), self.body(NewRestore)
        if new.version and new.paths:  # Under another name, anyone could read a hidden file.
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
        sessions, undo = await self.sessions(), self.body(TakingBack)
        outcome = await undoing.undo_whole_restore(
            sessions, id, self.person, undo.without, undo.variables, undo.preview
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
        sessions, rest = await self.sessions(), self.body(Narrowed)
        outcome = await undoing.restore(
            sessions,
            self.person,
            lambda history: history.finish_restore(id, rest.preview, rest.without),
        )
        self.reply_with_outcome(outcome)


class Deleted(Handler):
    @route("read")
    async def get(self) -> None:
        deleted = await (await self.history()).deleted(self.query(Limited).limit)
        self.reply(DeletedList((await self.visibility()).deleted(deleted)))


class Recoveries(Handler):
    @route("write")
    async def post(self) -> None:
        history, new = await self.history(), self.body(NewRecovery)
        outcome = await history.recover(self.person, new.paths, new.deletion, new.preview)
        await undoing.tell_sessions(await self.sessions(), outcome, self.person)
        self.reply_with_outcome(outcome)


class Deletions(Handler):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> None:
        deletions, visibility = (
            await (await self.history()).mass_deletions(),
            await self.visibility(),
        )
        self.reply(DeletionList([visibility.deletion(deletion) for deletion in deletions]))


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
