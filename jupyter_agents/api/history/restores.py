"""Routes that put files back: restores, taking them back or finishing them, and deleted files."""

import asyncio
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...core.schema import doc
from ...history import records
from ...live.kernels.variables.records import Variable
from ...sessions.attempts import keeping
from ...sessions.review import undoing
from ...sessions.review.variables import UndoOutcome
from ...sessions.rewind import rewinding
from ...sessions.rewind.work import Choice
from ..base import AnyOutcome, Exact, Handler, InPath, route
from . import folding, links
from .browsing import Limited

IsPreview = Annotated[bool, doc("Say what would happen, and change nothing")]
Spared = Annotated[
    tuple[str, ...], doc("Files or folders to leave as they are, named as in the preview")
]
ChosenPaths = Annotated[
    list[str] | None, doc("Only these files or folders. Naming an ambiguous change includes it.")
]
ChosenVariables = Annotated[
    list[Variable] | None,
    doc("Only these variables. If absent, all of them, or none where files are named."),
]
EndJobs = Annotated[
    bool,
    doc(
        "A rewind restarts the agent. Go on even if that ends commands which the turns that stay "
        "have left running."
    ),
]


class Preview(Exact):
    preview: IsPreview = False


class Narrowed(Preview):
    without: Spared = ()
    fold: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        doc(
            "Shorten the reply to about this many `actions`, by listing a large folder once for "
            "all its files that get the same. `applied` and what is `already` done shorten too."
        ),
    ] = None
    unfold: Annotated[tuple[str, ...], doc("Folders whose entries to list despite `fold`")] = ()

    async def answer(
        self, handler: Handler, outcome: AnyOutcome, named: tuple[str, ...] = ()
    ) -> AnyOutcome:
        """Tell every browser of the outcome, and shorten it as this request asks."""
        handler.announced(outcome)
        if self.fold is None:
            return outcome
        return await asyncio.to_thread(folding.folded, outcome, self.fold, self.unfold, named)


class TakingBack(Narrowed):
    variables: Annotated[list[Variable] | None, doc("Only these of its variables")] = None
    end_jobs: EndJobs = False


class RestoreResolution(Exact):
    path: str
    version: Annotated[
        str,
        doc("The conflict's. Later edits of other lines or cells stay. Others give 409."),
    ]
    text: Annotated[str | None, doc("The whole file")] = None
    cells: Annotated[
        dict[str, str | None] | None, doc("A source for each conflicting cell; null deletes it")
    ] = None
    take: Annotated[Literal["current", "undone"] | None, doc("One side whole")] = None


class NewRestore(Narrowed):
    checkpoint: str | None = None
    version: str | None = None
    paths: ChosenPaths = None


class NewRecovery(Preview):
    paths: Annotated[list[str] | None, doc("Files or folders")] = None
    deletion: str | None = None


class RestoreList(Struct):
    restores: list[records.Restore]


class DeletedList(Struct):
    deleted: list[records.Deleted]


class DeletionList(Struct):
    deletions: list[records.MassDeletion]


class Restores(Handler, path="/history/restores"):
    @route("read")
    async def get(self, query: Limited) -> RestoreList:
        """Restores and undos. Unfinished ones come first, then the newest."""
        return RestoreList(await (await self.history()).restores(query.limit))

    @route("write")
    async def post(self, body: NewRestore) -> records.Outcome:
        """Put files back as they were at a checkpoint, or one file to one of its versions."""
        sessions = await self.sessions()
        workspace = sessions.workspace_of(body.checkpoint or body.version)
        history, paths = workspace.history, body.paths
        if paths and workspace.prefix:
            paths = [path.removeprefix(f"{workspace.prefix}/") for path in paths]
        if body.version and paths:  # Under another name, anyone could read a hidden file.
            (await self.visibility()).require((await history.version(body.version)).path)
        paths = paths and [await links.followed(history, workspace.root, path) for path in paths]
        outcome = await undoing.restore(
            sessions,
            workspace,
            self.person,
            lambda history: history.restore(
                self.person, body.checkpoint, body.version, paths, body.preview, body.without
            ),
        )
        return await body.answer(self, outcome)


class UndoRestore(Handler, path="/history/restores/{restore}/undo"):
    @route("write")
    async def post(self, id: str, body: TakingBack) -> UndoOutcome:
        """Take back a restore or an undo. Undoing an undo is redo.

        Undoing a rewind also brings its conversation back, and rewinds the turns since. Undoing
        the Keep of an attempt opens the choice again.
        """
        sessions = await self.sessions()
        if found := rewinding.find(sessions, id):
            choice = Choice(
                self.person,
                body.preview,
                body.without,
                variables=body.variables,
                end_jobs=body.end_jobs,
            )
            return await body.answer(self, await rewinding.undo(sessions, *found, choice))
        outcome = await undoing.undo_whole_restore(
            sessions, id, self.person, body.without, body.variables, body.preview
        )
        if not body.preview:
            await keeping.follow_undo(sessions, self.person)
        return await body.answer(self, outcome)


class RestoreConflict(Handler, path="/history/restores/{restore}/conflict"):
    @route("read")
    async def get(self, id: str, query: InPath) -> records.ConflictView:
        """The sides of a conflict that taking back this restore meets in one file."""
        view = await (await self.history(id)).conflict([], query.path, restore=id)
        return (await self.visibility()).conflict(view)

    @route("write")
    async def post(self, id: str, body: RestoreResolution) -> records.Outcome:
        """Settle that conflict, as for a turn's."""
        sessions = await self.sessions()
        outcome = await undoing.undo_restore(
            sessions,
            id,
            self.person,
            lambda history: history.resolve(
                [],
                body.path,
                self.person,
                body.version,
                text=body.text,
                cells=body.cells,
                take=body.take,
                restore=id,
            ),
        )
        return self.announced(outcome)


class FinishRestore(Handler, path="/history/restores/{restore}/finish"):
    @route("write")
    async def post(self, id: str, body: Narrowed) -> records.Outcome:
        """Write the rest of a restore that a kill cut short."""
        sessions = await self.sessions()
        outcome = await undoing.restore(
            sessions,
            sessions.workspace_of(id),
            self.person,
            lambda history: history.finish_restore(id, body.preview, body.without),
        )
        return await body.answer(self, outcome)


class Deleted(Handler, path="/history/deleted"):
    @route("read")
    async def get(self, query: Limited) -> DeletedList:
        """Deleted files, newest first. A deleted folder stands for what went with it."""
        deleted = await (await self.history()).deleted(query.limit)
        return DeletedList((await self.visibility()).deleted(deleted))


class Recoveries(Handler, path="/history/recoveries"):
    @route("write")
    async def post(self, body: NewRecovery) -> records.Outcome:
        """Bring back deleted `paths`, or a mass `deletion`. It overwrites nothing."""
        history, root = await self.history(), self.service.root
        paths = body.paths and [await links.followed(history, root, path) for path in body.paths]
        outcome = await history.recover(self.person, paths, body.deletion, body.preview)
        await undoing.tell_sessions(await self.sessions(), outcome, self.person)
        return self.announced(outcome)


class Deletions(Handler, path="/history/deletions"):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> DeletionList:
        """Mass deletions that nobody has brought back or dismissed."""
        deletions, visibility = (
            await (await self.history()).mass_deletions(),
            await self.visibility(),
        )
        return DeletionList([visibility.deletion(deletion) for deletion in deletions])


class Deletion(Handler, path="/history/deletions/{deletion}"):
    @route("write")
    async def delete(self, id: str) -> None:
        """Dismiss a mass deletion's notice for everyone. Its files can still be brought back."""
        await (await self.history()).dismiss_deletion(id)
