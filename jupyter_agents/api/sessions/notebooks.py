"""Routes about whether a notebook's outputs still follow from its code."""

from typing import Annotated

from msgspec import Struct

from ...content.notebooks import is_notebook
from ...core import names
from ...core.errors import Invalid, Missing
from ...core.schema import doc
from ...tools.access import Workbench
from ...tools.notebooks.fresh_check import CheckView
from ..base import Exact, Handler, InPath, route

_WAIT = 1.0  # seconds for which a reply waits for a check's end


class StaleCell(Struct):
    cell: Annotated[int, doc("Counted from 1")]
    edited: Annotated[int, doc("The cell that was edited since: this one, or an input of it")]


class StaleCells(Struct):
    cells: list[StaleCell]


class NewCheck(Exact):
    path: str


class NotebookHandler(Handler):
    async def reach(self, given: str) -> tuple[Workbench, str]:
        await self.sessions()
        (await self.visibility()).require(path := names.clean(given))
        if not is_notebook(path):
            raise Invalid(f"{path} is not a notebook.")
        assert self.service.tools
        return self.service.tools.workbench, path


class Stale(NotebookHandler, path="/notebooks/stale"):
    _track_activity = False

    @route("read")
    async def get(self, query: InPath) -> StaleCells:
        """The cells whose outputs no longer follow from the code, in a notebook that an agent has
        edited."""
        bench, path = await self.reach(query.path)
        found = {}
        if await bench.kernels.find(path) and await (await self.history()).turns_in(path):
            found = await bench.kernels.standings(path, await bench.files.read(path))
        cells = [StaleCell(at + 1, s.edited + 1) for at, s in found.items() if s.edited is not None]
        return StaleCells(cells)


class Check(NotebookHandler, path="/notebooks/check"):
    """People share one check of a notebook."""

    @route("execute")
    async def post(self, body: NewCheck) -> CheckView:
        """Begin to run a notebook in a fresh kernel, on a private copy of the project."""
        bench, path = await self.reach(body.path)
        await bench.begin_check(("", path), await bench.files.read(path))
        return await bench.checked(("", path), _WAIT, forget=False)

    @route("read")
    async def get(self, query: InPath) -> CheckView:
        """How that check stands. It waits up to a second for the end."""
        bench, path = await self.reach(query.path)
        if ("", path) not in bench.checks:
            raise Missing("The check was cancelled.")
        return await bench.checked(("", path), _WAIT, forget=False)

    @route("execute")
    async def delete(self, query: InPath) -> None:
        """Cancel that check."""
        bench, path = await self.reach(query.path)
        await bench.cancel_check(("", path))
