"""The variables that private copies' kernels begin with. Rival attempts share one starting point,
so each gets the same values, whenever its kernel starts."""

import asyncio
import contextlib
from collections.abc import Sequence

from ....core.errors import Conflict
from ..manager import Kernel, Kernels
from .keeper import Held, Keeper
from .records import VariableOutcome
from .restoring import PATIENCE


class StartingPoint:
    def __init__(self, keeper: Keeper, kernels: Kernels, before: Sequence[str] = ()) -> None:
        """The variables are those of `kernels`, as they were `before` these turns changed them."""
        self._keeper, self._kernels, self._before = keeper, kernels, before
        # By notebook: what is held, why nothing is, or None for a notebook with no kernel.
        self._taken: dict[str, asyncio.Task[Held | str | None]] = {}

    async def fix(self, folder: str) -> None:
        """Take the variables of the notebooks in this folder now. Any other notebook's, and those
        of a busy kernel, are taken when the first copy needs them."""
        notebooks, inside = await self._kernels.notebooks(), f"{folder}/" if folder else ""
        early = {each: self._take(each) for each in notebooks if each.startswith(inside)}
        if early:
            await asyncio.wait(early.values(), timeout=2 * PATIENCE)
        for notebook, task in early.items():
            if task.done() and not isinstance(task.result(), Held):
                del self._taken[notebook]

    async def give(self, new: Kernel, notebook: str) -> list[VariableOutcome]:
        """A refusal says why the kernel gets no variables."""
        held = await asyncio.shield(self._take(notebook))
        if isinstance(held, str):
            raise Conflict(held)
        return await self._keeper.hand_over(held, new, notebook) if held else []

    def end(self) -> None:
        def let_go(task: asyncio.Task[Held | str | None]) -> None:
            with contextlib.suppress(asyncio.CancelledError):
                if isinstance(held := task.result(), Held):
                    held.source.end()

        for task in self._taken.values():
            task.add_done_callback(let_go)

    def _take(self, notebook: str) -> asyncio.Task[Held | str | None]:
        if notebook not in self._taken:
            self._taken[notebook] = asyncio.create_task(self._hold(notebook))
        return self._taken[notebook]

    async def _hold(self, notebook: str) -> Held | str | None:
        try:
            giver = await self._kernels.find(notebook)
            return await self._keeper.hold(giver, self._before) if giver else None
        except Conflict as cause:
            return str(cause)
