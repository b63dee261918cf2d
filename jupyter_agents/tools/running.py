"""Tools that use a notebook's live kernel."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from ..content.notebooks import Cell, source
from ..core.errors import Conflict, Invalid
from ..core.text import counted
from ..live.kernels.manager import Execution, Kernel, language_of
from ..sessions.jobs.jobs import Job
from .call import Call, Path
from .notebooks import cells as named
from .notebooks import variables
from .notebooks.cells_in_run import CellsInRun
from .notebooks.runs import Run
from .notebooks.wording import MAX_TEXT, Report
from .registry import reads
from .result import Result

Wait = Annotated[
    float, Meta(ge=0, le=3600, description="Seconds to wait before returning; the code goes on")
]
WAIT = 50.0  # Many agents give a tool one minute.
_BRIEF = 10.0  # seconds to wait for what should be immediate
_MOST_UNFINISHED = 16


async def run_cells(
    call: Call,
    path: Path,
    cells: Annotated[named.Names | None, Meta(description="Every code cell if unset")] = None,
    wait: Wait = WAIT,
) -> Result:
    """Run cells in order in the notebook's live kernel, starting it if need be, and stop at the
    first error. Outputs appear in the notebook and are returned, with plots as images."""
    path = await call.notebook(path)
    notebook = await call.files.read(path)
    present = notebook.cells
    wanted = named.find(present, cells) if cells else range(len(present))
    places = [place for place in wanted if present[place].get("cell_type") == "code"]
    if not places:
        raise Invalid("There is no code cell among those.")
    # Only what was shown runs. The run stops at a cell that has changed by the time it is due.
    executions = [Execution(source(present[place])) for place in places]
    code = "\n\n".join(execution.code for execution in executions)
    which = named.phrase(present, places) if cells else "all cells"
    language = language_of(notebook.metadata)
    call.show(
        "command",
        f"Run {which} of {path}",
        path,
        command=code,
        language=language or "",
        cells=named.links(path, present, places),
    )
    await call.permit_run(path)
    kernel = await _kernel_for_run(call, path, notebook.metadata)
    return await _run(call, path, kernel, executions, wait, present, places)


async def run_code(call: Call, path: Path, code: named.Source, wait: Wait = WAIT) -> Result:
    """Run code in the notebook's live kernel without adding it to the notebook, to look at data or
    try something. It shares the person's variables, so take care not to change them."""
    path = await call.notebook(path)
    metadata = (await call.files.read(path)).metadata
    title = f"Run code in the kernel of {path}"
    call.show("command", title, path, command=code, language=language_of(metadata) or "")
    await call.permit_run(path)
    kernel = await _kernel_for_run(call, path, metadata)
    return await _run(call, path, kernel, [Execution(code, recorded=False)], wait)


@reads
async def wait_for_cells(call: Call, path: Path, wait: Wait = WAIT) -> Result:
    """Wait for what you left running in this notebook, and get its outputs so far."""
    path = await call.notebook(path)
    call.show("other", f"Wait for {path}", path)
    if not (runs := _own_runs(call, path)):
        kernel = await call.kernels.find(path)
        state = f"The kernel is {kernel.state}." if kernel else "It has no kernel."
        return Result(f"Nothing of yours is running in {path}. {state}")
    await runs[0].wait(wait)
    return await _collected(call, runs[0], len(runs) - 1)


@reads
async def list_variables(call: Call, path: Path) -> Result:
    """List the variables in the notebook's live kernel, with their types, sizes and simple values.
    It works in Python kernels; in others, use run_code."""
    path = await call.notebook(path)
    call.show("read", f"List the variables of {path}", path)
    if call.prefix and await call.grant.workbench.kernels.find(path):
        # A private copy's kernel starts with the variables of the project's.
        await call.kernels.get(path, (await call.files.read(path)).metadata)
    kernel = await _live_kernel(call, path)
    if kernel.language not in variables.LISTINGS:
        raise Invalid(f"Variables cannot be listed in a {kernel.language} kernel. Use run_code.")
    execution = Execution(variables.LISTINGS[kernel.language], recorded=False)
    try:
        await asyncio.wait_for(kernel.execute(execution, lambda: ""), _BRIEF)
    except TimeoutError:
        raise Conflict("The kernel is busy. Try again when its cell has finished.") from None
    report = Report()
    report.outputs(execution.outputs.listed(), MAX_TEXT)
    return Result((await asyncio.to_thread(report.result)).text or "There are no variables.")


async def interrupt_kernel(call: Call, path: Path) -> Result:
    """Interrupt the code that is running in the notebook's kernel. Variables are kept. If you have
    code running or waiting there, only yours is stopped."""
    path = await call.notebook(path)
    call.show("other", f"Interrupt the kernel of {path}", path)
    kernel = await _live_kernel(call, path)
    if runs := [run for run in _own_runs(call, path) if not run.done]:
        for run in reversed(runs):
            await run.interrupt()
        await runs[0].wait(_BRIEF)
        return await _collected(call, runs[0], len(runs) - 1)
    if kernel.state != "busy":
        return Result("The kernel is not running anything.")
    await call.permit_run(path, "It is running code that this agent did not start.")
    await kernel.interrupt()
    return Result("The kernel was interrupted.")


async def restart_kernel(call: Call, path: Path) -> Result:
    """Restart the notebook's kernel. Every variable is lost, for the people who use it too."""
    path = await call.notebook(path)
    call.show("other", f"Restart the kernel of {path}", path)
    kernel = await _live_kernel(call, path)
    keeper = call.session.variables
    undo = "undo cannot bring them back."
    if kept := await keeper.can_keep(kernel):
        undo = (
            f"for {counted(round(keeper.allowance.lifetime / 60), 'minute')} undo can bring them "
            "back, except connections, generators, memory maps and GPU memory."
        )
    await call.permit_run(path, f"All its variables will be lost, and {undo}")
    await keeper.restart(kernel, call.turn, path, kept and call.permissions != "auto")
    return Result("The kernel was restarted, and has no variables.")


async def _live_kernel(call: Call, path: str) -> Kernel:
    if kernel := await call.kernels.find(path):
        return kernel
    raise Conflict(f"{path} has no running kernel. Running a cell starts one.")


async def _kernel_for_run(call: Call, path: str, metadata: dict[str, object]) -> Kernel:
    own = _own_runs(call, path)
    if sum(not run.done for run in own) >= _MOST_UNFINISHED:
        raise Conflict("Too much of your code is waiting in this kernel. Wait, or interrupt it.")
    for run in own:
        _forget_if_done(call, run)  # The agent has moved on without asking how it ended.
    return await call.kernels.get(path, metadata)


def _own_runs(call: Call, path: str) -> list[Run]:
    return [r for r in call.grant.workbench.runs if r.session is call.session and r.path == path]


async def _run(
    call: Call,
    path: str,
    kernel: Kernel,
    executions: list[Execution],
    wait: float,
    cells: Sequence[Cell] = (),
    places: Sequence[int] = (),
) -> Result:
    """Where the code is that of cells, `places` says which of the notebook's `cells`."""
    by_execution = dict(zip(executions, places, strict=False))
    in_run = CellsInRun(call.files, call.kernels, path, kernel, cells, by_execution)
    for execution in executions:
        execution.on_print = call.print
    recorder = call.kernels.run_log.recorder
    run = Run(call.session, call.turn, kernel, executions, in_run, recorder, call.author)
    call.grant.workbench.runs.append(run)

    async def show_ending(job: Job) -> None:
        call.finish(result := await run.final_result())
        call.session.jobs.ended(job, result.status, result.text)

    try:
        await run.wait(wait)
    finally:
        if not run.done:  # The chat shows how the run ends, whoever waits for it.
            run.job = call.leave_running(run.interrupt)
            call.session.background(show_ending(run.job))
    _forget_if_done(call, run)
    result = await run.result()
    result.quiet = result.status == "background"  # The chat goes on showing what it prints.
    return result


async def _collected(call: Call, run: Run, others: int) -> Result:
    """The run's own line in the chat has its outputs and its status."""
    if run.done and run.job:
        call.session.jobs.collected(run.job)
    _forget_if_done(call, run)
    result = await run.result()
    more = f"\n{others} more runs of yours follow: call wait_for_cells." if others else ""
    return Result(result.text + more, result.images, quiet=True)


def _forget_if_done(call: Call, run: Run) -> None:
    if run.done and run in (runs := call.grant.workbench.runs):
        runs.remove(run)
