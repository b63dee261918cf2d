"""Routes about whether a notebook's outputs still follow from its code."""

from typing import Annotated

from msgspec import Struct

from ...content.notebooks import is_notebook
from ...core import names
from ...core.errors import Invalid, Missing
from ...core.schema import doc
from ...tools.access import Workbench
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


class Stale(NotebookHandler):
    _track_activity = False

    @route("read")
    async def get(self) -> None:
        bench, path = await self.reach(self.query(InPath).path)
        found = {}
        if await bench.kernels.find(path) and await (await self.history()).turns_in(path):
            found = await bench.kernels.standings(path, await bench.files.read(path))
        cells = [StaleCell(at + 1, s.edited + 1) for at, s in found.items() if s.edited is not None]
        self.reply(StaleCells(cells))


class Check(NotebookHandler):
    """People share one check of a notebook."""

    @route("execute")
    async def post(self) -> None:
        bench, path = await self.reach(self.body(NewCheck).path)
        await bench.begin_check(("", path), await bench.files.read(path))
        self.reply(await bench.checked(("", path), _WAIT, forget=False))

    @route("read")
    async def get(self) -> None:
        bench, path = await self.reach(self.query(InPath).path)
        if ("", path) not in bench.checks:
            raise Missing("The check was cancelled.")
        self.reply(await bench.checked(("", path), _WAIT, forget=False))

    @route("execute")
    async def delete(self) -> None:
        bench, path = await self.reach(self.query(InPath).path)
        await bench.cancel_check(("", path))
        self.done()


ROUTES = [("notebooks/stale", Stale), ("notebooks/check", Check)]
