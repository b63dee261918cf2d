"""The files that a turn works on, with their history. Whatever records or restores them goes
through here, so that what people have typed in open documents is saved first."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Protocol, TypeVar

from ...core import paths
from ...core.background import Background
from ...core.errors import Refusal
from ...core.records import Person
from ...history import History
from ...history.records import TurnChanges, TurnRef
from ...live.kernels.variables.keeper import Keeper

T = TypeVar("T")


class SaveDocuments(Protocol):
    async def __call__(self, *, checkpoint: bool = False) -> None:
        """Get what is typed onto the disk. For a `checkpoint`, history alone may do."""


class Workspace:
    """The project, or a private copy. Paths are the project's in both, and `root` stands for it."""

    number = 0  # with which the ids of its history begin
    prefix = ""  # of its files among Jupyter's paths

    def __init__(
        self,
        root: Path,
        history: History,
        save_documents: SaveDocuments,
        variables: Keeper | None = None,
    ) -> None:
        self.variables = variables or Keeper()
        self.root, self.history, self.save_documents = root, history, save_documents
        self._checkpoints: dict[str, asyncio.Task[str]] = {}  # by running turn
        self._late_ends = Background()

    @property
    def agents_at_work(self) -> bool:
        """Whether a turn has asked for its checkpoint, after which its agent may read files."""
        return bool(self._checkpoints)

    def jupyter_path(self, path: str) -> str:
        """The path by which people open this file in JupyterLab."""
        return "/".join(filter(None, [self.prefix, path]))

    async def real_folder(self, path: str) -> str:
        """With no link on the way, since an agent's `..` leads from where it really is."""
        real = await asyncio.to_thread(paths.within, self.root, self.root / path) if path else None
        return path if real is None else real

    async def begin_turn(self, turn: TurnRef) -> None:
        """Keep what the turn could destroy. Call `end_turn` later even if this refuses."""
        await self.save_documents(checkpoint=True)
        self._checkpoints[turn.turn] = asyncio.create_task(self.history.begin_turn(turn))
        await asyncio.shield(self._checkpoints[turn.turn])

    async def end_turn(self, turn: str, *, server_was_killed: bool = False) -> TurnChanges | None:
        """What the turn changed, or None if nothing was recorded of it. This never refuses."""
        checkpoint = self._checkpoints.get(turn)
        try:
            if server_was_killed or (checkpoint and checkpoint.done()):
                return await self.history.end_turn(turn)
            if checkpoint:  # History is still at its first indexing, so nothing has run.
                self._late_ends.start(self._end_after(checkpoint, turn))
            return None
        finally:
            self._checkpoints.pop(turn, None)

    async def restore(self, write: Callable[[History], Awaitable[T]]) -> T:
        """`write` is any call of history that changes files: an undo, a restore, a merge."""
        await self.save_documents()
        return await write(self.history)

    async def checkpoint(self, label: str, person: Person) -> str:
        await self.save_documents(checkpoint=True)
        return await self.history.checkpoint(label, person)

    async def before_write(self, path: str, replacing: bool) -> None:
        """For a file that the server writes for a person."""
        if replacing:
            await self.save_documents()
            await self.history.refresh()
        else:
            await self.history.before_save(path)

    async def _end_after(self, checkpoint: asyncio.Task[str], turn: str) -> None:
        """A turn that history holds open would make all later changes ambiguous."""
        with contextlib.suppress(Refusal):
            await checkpoint
        await self.history.end_turn(turn)
