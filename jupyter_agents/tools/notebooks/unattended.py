"""Keeps the outputs of a person's cell when the tab that ran it has gone.

In JupyterLab it is the tab that puts a cell's outputs into the notebook. We hear all that a kernel
publishes, and write it only for a tab that is no longer connected.
"""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field
from typing import Any

from ...content.notebooks import source
from ...core.background import Background
from ...core.errors import Refusal
from ...live.documents.notebook_files import NotebookFiles
from ...live.kernels.manager import Execution, Kernels
from ...live.kernels.outputs import display_of
from ...live.server_internals import is_connected
from .cells_in_run import CellsInRun

_LOOK = 1.0  # seconds between saves, or ten times as long as one takes
_LONG = 5.0  # seconds after which a cell is looked up, since someone may edit it while it runs
# Jupyter may take this many seconds to notice that a connection is dead.
_DOUBT = 120.0
_MOST_IN_DOUBT = 50  # runs of one kernel
_MOST_SENT = 5000  # A request that a kernel skips, as after an error, never begins.


@dataclass(eq=False)
class _Run:
    client: str
    execution: Execution
    cell_id: str | None  # as its tab named it
    began: float = field(default_factory=time.monotonic)
    left: bool = False  # Its tab has been away at some time.
    delivered: float | None = None  # when it ended, if its tab seemed to be there
    sought: bool = False
    cell: CellsInRun | None = None


@dataclass
class _Kernel:
    life: object
    tabs: set[str] = field(default_factory=set)  # the clients that have come by WebSocket
    runs: dict[str, _Run] = field(default_factory=dict)  # by the request's id, oldest first
    returning: list[_Run] = field(default_factory=list)  # ended, with a tab that may reconnect


class UnattendedCells:
    def __init__(self, files: NotebookFiles, kernels: Kernels, background: Background) -> None:
        self._files, self._kernels, self._background = files, kernels, background
        self._known: dict[str, _Kernel] = {}
        self._sent: dict[str, str] = {}  # the cell of each request that has not begun

    def sent(self, request: str, cell: str) -> None:
        self._sent[request] = cell
        if len(self._sent) > _MOST_SENT:
            del self._sent[next(iter(self._sent))]

    def wants(self, kernel: str) -> bool:
        known = self._known.get(kernel)
        return known is not None and any(not run.execution.ended for run in known.runs.values())

    def hear(self, kernel: str, life: object, message: dict[str, Any]) -> None:
        kind, content, request = message["msg_type"], message["content"], message["parent_header"]
        client, id, known = request.get("session"), request.get("msg_id"), self._known.get(kernel)
        known = known if known and known.life is life else None
        if kind == "execute_input" and (
            id in self._sent or (known and client in known.tabs) or is_connected(kernel, client)
        ):
            if known is None:
                known = self._known[kernel] = _Kernel(life)
                self._background.start(self._attend(kernel, known))
            execution = Execution(str(content["code"]))
            execution.sent, execution.state = True, "running"
            execution.count = content.get("execution_count")
            known.tabs.add(client)
            known.runs[id] = _Run(client, execution, self._sent.pop(id, None))
        elif known and (run := known.runs.get(id)) and not run.execution.ended:
            if content.get("execution_state") != "idle":
                _take(run.execution, message)
                return
            run.execution.state = "ok"
            run.left |= not is_connected(kernel, run.client)
            if not run.left:
                run.delivered = time.monotonic()
                for old in [key for key, r in known.runs.items() if r.delivered][:-_MOST_IN_DOUBT]:
                    del known.runs[old]

    async def _attend(self, id: str, known: _Kernel) -> None:
        pause, lives = _LOOK, True
        while lives:
            await asyncio.sleep(pause)
            began = time.monotonic()
            lives = self._kernels.lives(id, known.life)
            for request, run in list(known.runs.items()):
                if not lives and not run.execution.ended:
                    run.execution.state = "lost"
                if run.delivered and is_connected(id, run.client):
                    if began > run.delivered + _DOUBT:
                        known.runs.pop(request, None)
                    continue
                ended = run.execution.ended
                with contextlib.suppress(Refusal):
                    await self._keep(id, run)
                if ended:
                    known.runs.pop(request, None)
                    known.returning += [run] if run.cell else []
            await self._mend_replays(id, known)
            pause = max(_LOOK, 10 * (time.monotonic() - began))
        if self._known.get(id) is known:
            del self._known[id]

    async def _keep(self, id: str, run: _Run) -> None:
        away, ended = not is_connected(id, run.client), run.execution.ended
        run.left |= away
        if run.delivered or (not run.sought and (run.left or time.monotonic() - run.began > _LONG)):
            run.sought, run.cell = True, await self._cell_of(id, run)
        if run.cell and run.left and (away or ended):
            await run.cell.show_running()
            await run.cell.save(None)
            await run.cell.show_running()

    async def _cell_of(self, id: str, run: _Run) -> CellsInRun | None:
        """By its id, or else by its code. One that waits or runs has no number yet."""
        execution = run.execution
        for path, kernel in await self._kernels.notebooks_of(id):
            running = await self._files.running_cells(path)
            if run.delivered and not running:
                continue
            cells = (await self._files.read(path)).cells
            code = {at: cell for at, cell in enumerate(cells) if cell.get("cell_type") == "code"}
            same = [at for at in code if run.cell_id and code[at].get("id") == run.cell_id]
            same = same or [at for at in code if source(code[at]) == execution.code]
            counts = {place: cells[place].get("execution_count") for place in same}
            if run.delivered and execution.count in counts.values():
                return None
            due = [place for place in same if counts[place] in (None, execution.count)]
            starred = [place for place in due if cells[place].get("id") in running]
            # Without its `[*]`, a delivered cell did arrive, and someone may have cleared it since.
            if places := starred or ([] if run.delivered else due or same):
                ran = {execution: places[0]}
                return CellsInRun(self._files, self._kernels, path, kernel, cells, ran)
        return None

    async def _mend_replays(self, id: str, known: _Kernel) -> None:
        """Jupyter replays what a tab has missed if that tab is the next to connect, as when a
        laptop wakes. The tab then adds it to the outputs that we have written."""
        if not (known.returning and self._kernels.has_clients(id)):
            return
        runs, known.returning = known.returning, []
        await asyncio.sleep(_LOOK)
        for run in runs:
            if run.cell:
                await run.cell.save_again()


def _take(execution: Execution, message: dict[str, Any]) -> None:
    kind, content = message["msg_type"], message["content"]
    if kind == "comm_msg":
        execution.widgets.hear(content, message["parent_header"]["msg_id"])
        return
    (execution.widgets.capturing or execution.outputs).add(kind, content)
    if display := display_of(content):
        execution.outputs.update(display, content)
