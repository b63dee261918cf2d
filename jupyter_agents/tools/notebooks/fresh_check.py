"""Runs a notebook from top to bottom in a new kernel, on a private copy of the project."""

import asyncio
import contextlib
import re
import tempfile
import threading
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Struct

from ...agents.environments import layout
from ...agents.guard.fencing import CopySite
from ...agents.guard.tracing import probe
from ...content.notebooks import Cell, Notebook, source
from ...core import names, sharing
from ...core.errors import Conflict, Refusal
from ...core.removal import remove
from ...core.schema import doc
from ...core.text import uncoloured
from ...live.kernels.manager import Execution, Kernel, Kernels
from ...live.kernels.outputs import Output
from ...sessions.runtime.fence import Fence, FencedKernels
from ...sessions.services import Services
from ...sessions.session import Session
from ...sessions.workspace import filling
from .wording import clipped, outputs_of

_QUOTED = 1500  # characters of an output
_MOST_DIFFERENCES = 20
_ADDRESS = re.compile(r"\b0x[0-9a-f]{6,}\b")
_DIED = "The kernel died."


class Difference(Struct):
    cell: Annotated[int, doc("Counted from 1")]
    saved: str
    fresh: str


class Failure(Struct):
    cell: Annotated[int, doc("Counted from 1")]
    error: str


class CheckView(Struct):
    state: Literal["copying", "running", "ended"] = "copying"
    done: Annotated[int, doc("Code cells that have run")] = 0
    total: int = 0
    failure: Annotated[Failure | None, doc("The first error, at which the check stopped")] = None
    differences: Annotated[list[Difference], doc("The first 20")] = []


class FreshCheck:
    def __init__(
        self,
        services: Services,
        kernels: Kernels,
        path: str,
        notebook: Notebook,
        in_copy_of: Session | None = None,
        agent: Session | None = None,
    ) -> None:
        """The notebook is the project's, or `in_copy_of` a session. What an `agent`'s check writes
        outside both belongs to its turn."""
        self._services, self._path, self._owner, self._agent = services, path, in_copy_of, agent
        self._source = in_copy_of.copy if in_copy_of else services.workspace
        self._turn = agent.turn.record.id if agent and agent.turn else None
        self._cells = {
            at: cell
            for at, cell in enumerate(notebook.cells)
            if cell.get("cell_type") == "code" and source(cell).strip()
        }
        self._view = CheckView(total=len(self._cells))
        self._cancelled = threading.Event()
        self._running: asyncio.Task[None] | None = None
        self._task = asyncio.create_task(self._check(kernels, notebook))

    @property
    def done(self) -> bool:
        return self._task.done()

    async def wait(self, seconds: float) -> CheckView:
        """Raises the refusal that has ended the check, if one has."""
        await asyncio.wait([self._task], timeout=seconds)
        if self._task.cancelled():
            raise Conflict("The check was cancelled.")
        if self._task.done():
            self._task.result()
            self._view.state = "ended"
        return self._view

    async def cancel(self) -> None:
        if not self._cancelled.is_set():
            self._cancelled.set()
            if self._running:  # Copying looks for itself, and tidying up must go on.
                self._running.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    async def _check(self, kernels: Kernels, notebook: Notebook) -> None:
        folder = await asyncio.to_thread(lambda: Path(tempfile.mkdtemp(prefix="check-")).resolve())
        fenced = self._fenced(folder)
        try:
            await self._fill(folder)
            async with kernels.private(
                fenced, fenced.root / self._path, notebook.metadata
            ) as kernel:
                if self._cancelled.is_set():
                    raise asyncio.CancelledError
                self._view.state = "running"
                self._running = asyncio.create_task(self._run(kernel, fenced))
                await self._running
            await fenced.flush()
        except OSError as error:
            raise Conflict(f"The project could not be copied: {error}.") from None
        finally:
            fenced.close()
            await asyncio.to_thread(remove, folder, True)

    def _fenced(self, folder: Path) -> FencedKernels:
        services, source = self._services, self._source
        originals = tuple(dict.fromkeys([services.root, source.root]))
        site = CopySite(folder, folder / sharing.ROOT, originals, recorded=False)
        return FencedKernels(
            Fence(site, source, services.state.parent, services.guard_max_copy),
            self._agent.guard if self._agent else None,
            self._owner.guard.fence().site if self._owner else None,
        )

    async def _fill(self, folder: Path) -> None:
        source, services, known = self._source, self._services, {}
        await source.save_documents()
        with contextlib.suppress(Refusal):
            known = await source.history.states()

        def go_on(done: int, total: int) -> None:
            if self._cancelled.is_set():
                raise Conflict("The check was cancelled.")

        def fill() -> None:
            manner: filling.Manner = "alone" if probe.obstacle() else "guarded"
            left_out = {folder, *layout.secret_paths(services.catalog.site, services.root)}
            if manner == "alone":  # The kernel runs from the real environment.
                environments = (path for path in known if known[path].gap == "environment")
                left_out |= {source.root / names.to_disk(path) for path in environments}
            cwd = names.split(self._path)[0]
            filling.fill(source.root, folder, cwd, manner, known, left_out, services.root, go_on)

        await asyncio.to_thread(fill)

    async def _run(self, kernel: Kernel, fenced: FencedKernels) -> None:
        turn = self._turn if fenced.guarded and kernel.language == "python" else None
        view = self._view
        for at, cell in self._cells.items():
            execution = Execution(source(cell))
            preludes = [fenced.prelude(turn, execution)] if turn else []
            await kernel.execute(execution, lambda: "", None, preludes)
            fresh = execution.outputs.listed()
            view.done += 1
            if execution.state == "lost" or (execution.state != "ok" and not _may_fail(cell)):
                error = _shown([each for each in fresh if each["output_type"] == "error"], True)
                error = "\n".join([clipped(error or _DIED, 2 * _QUOTED), *fenced.take_news()])
                view.failure = Failure(at + 1, error)
                return
            if cell.get("execution_count") is not None or outputs_of(cell):
                self._compare(at, outputs_of(cell), fresh, fenced.root)

    def _compare(self, at: int, saved: list[Output], fresh: list[Output], copy: Path) -> None:
        old, new = _shown(saved), _shown(fresh).replace(str(copy), str(self._source.root))
        if _ADDRESS.sub("", old) == _ADDRESS.sub("", new):
            if _pictures(saved) == _pictures(fresh):
                return
            new += "\n(The picture differs.)"
        if len(self._view.differences) < _MOST_DIFFERENCES:
            difference = Difference(at + 1, clipped(old, _QUOTED), clipped(new, _QUOTED))
            self._view.differences.append(difference)


def _may_fail(cell: Cell) -> bool:
    metadata = cell.get("metadata")
    return isinstance(metadata, dict) and "raises-exception" in (metadata.get("tags") or ())


def _text(value: Any) -> str:
    return "".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _shown(outputs: list[Output], tracebacks: bool = False) -> str:
    """Standard error is left out, as warnings and progress bars differ from run to run."""
    text = ""
    for output in outputs:
        if output.get("name") == "stdout":
            text += _text(output.get("text"))
        elif isinstance(data := output.get("data"), dict):
            text += _text(data.get("text/plain")) + "\n"
        elif output.get("output_type") == "error":
            brief = [f"{output.get('ename')}: {output.get('evalue')}"]
            text += "\n".join((tracebacks and output.get("traceback")) or brief) + "\n"
    return uncoloured(text).strip()


def _pictures(outputs: list[Output]) -> list[str]:
    bundles = (data for output in outputs if isinstance(data := output.get("data"), dict))
    return ["".join(_text(data["image/png"]).split()) for data in bundles if "image/png" in data]
