"""Runs a notebook from top to bottom in a new kernel, on a private copy of the project."""

import asyncio
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Struct

from ...content.notebooks import Cell, Notebook, source
from ...core.errors import Conflict, Refusal
from ...core.removal import remove
from ...core.schema import doc
from ...core.shelves import reserve_of
from ...core.text import uncoloured
from ...live.kernels.manager import Execution, Kernel, Kernels, Prelude
from ...live.kernels.outputs import Output
from .wording import clipped, outputs_of

LARGEST_COPY = 4 << 30
_QUOTED = 1500  # characters of an output
_MOST_DIFFERENCES = 20
_NOT_COPIED = (".git", "node_modules", "__pycache__", ".ipynb_checkpoints", ".pixi")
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
        root: Path,
        hidden: set[Path],
        kernels: Kernels,
        path: str,
        notebook: Notebook,
        guard: Callable[[Execution], Prelude] | None = None,
    ) -> None:
        """`hidden` is not copied. The `guard` is for code that reaches outside the copy."""
        self._root, self._hidden, self._path, self._guard = root, hidden, path, guard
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
        scratch = Path(await asyncio.to_thread(tempfile.mkdtemp, prefix="check-"))
        copy = scratch / (self._root.name or "project")
        try:
            await asyncio.to_thread(self._copy, copy)
            async with kernels.private(copy / self._path, notebook.metadata) as kernel:
                if self._cancelled.is_set():
                    raise asyncio.CancelledError
                self._view.state = "running"
                self._running = asyncio.create_task(self._run(kernel, copy))
                await self._running
        except OSError as error:
            raise Conflict(f"The project could not be copied: {error}.") from None
        finally:
            await asyncio.to_thread(remove, scratch, True)

    async def _run(self, kernel: Kernel, copy: Path) -> None:
        view = self._view
        for at, cell in self._cells.items():
            execution = Execution(source(cell))
            preludes = [self._guard(execution)] if self._guard else []
            await kernel.execute(execution, lambda: "", None, preludes)
            fresh = execution.outputs.listed()
            view.done += 1
            if execution.state == "lost" or (execution.state != "ok" and not _may_fail(cell)):
                error = _shown([each for each in fresh if each["output_type"] == "error"], True)
                view.failure = Failure(at + 1, clipped(error or _DIED, 2 * _QUOTED))
                return
            if cell.get("execution_count") is not None or outputs_of(cell):
                self._compare(at, outputs_of(cell), fresh, copy)

    def _compare(self, at: int, saved: list[Output], fresh: list[Output], copy: Path) -> None:
        old, new = _shown(saved), _shown(fresh).replace(str(copy), str(self._root))
        if _ADDRESS.sub("", old) == _ADDRESS.sub("", new):
            if _pictures(saved) == _pictures(fresh):
                return
            new += "\n(The picture differs.)"
        if len(self._view.differences) < _MOST_DIFFERENCES:
            difference = Difference(at + 1, clipped(old, _QUOTED), clipped(new, _QUOTED))
            self._view.differences.append(difference)

    def _copy(self, copy: Path) -> None:
        """Environments are left out: the kernel runs from the real one."""
        disk = shutil.disk_usage(copy.parent)
        room = min(LARGEST_COPY, disk.free - reserve_of(disk.total))

        def left_out(folder: str, names: list[str]) -> set[str]:
            nonlocal room
            skipped = set()
            for name in names:
                path = Path(folder, name)
                if path.is_symlink():
                    continue
                if path.is_file() and os.access(path, os.R_OK) and path not in self._hidden:
                    room -= path.stat().st_size
                elif name in _NOT_COPIED or path in (*self._hidden, copy.parent) or _is_apart(path):
                    skipped.add(name)
            if room < 0 or self._cancelled.is_set():
                raise Refusal(
                    "The check was cancelled."
                    if room >= 0
                    else f"The project is too large to copy: a check takes at most "
                    f"{LARGEST_COPY >> 30} GiB, and needs that room in {copy.parents[1]}."
                )
            return skipped

        shutil.copytree(self._root, copy, symlinks=True, ignore=left_out)


def _is_apart(path: Path) -> bool:
    """Whether it is an environment, or anything else but a folder that can be read."""
    if not (path.is_dir() and os.access(path, os.R_OK | os.X_OK)):
        return True
    return (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()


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
