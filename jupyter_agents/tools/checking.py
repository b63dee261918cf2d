"""The tool that checks a notebook in a fresh kernel."""

import asyncio

from ..content.notebooks import source
from ..live.kernels.manager import language_of
from .call import Call, Path
from .notebooks.fresh_check import CheckView
from .result import Result
from .running import WAIT, Wait


async def check_in_fresh_kernel(call: Call, path: Path, wait: Wait = WAIT) -> Result:
    """Run the whole notebook from top to bottom in a new kernel, on a private copy of the project,
    and report the first error and the outputs that differ from the saved ones. The live kernel and
    the notebook are left alone. It takes as long as all the cells do, so look at their run times
    first. It is cancelled when your turn ends."""
    path, bench, session = await call.notebook(path), call.grant.workbench, call.session
    title, key = f"Check {path} in a fresh kernel", (call.turn, call.prefix + path)
    if key in bench.checks:
        call.show("other", title, path)
    else:
        notebook = await call.files.read(path)
        code = "\n\n".join(source(c) for c in notebook.cells if c.get("cell_type") == "code")
        language = language_of(notebook.metadata) or ""
        call.show("command", title, path, command=code, language=language)
        await call.permit_run(path)
        await bench.begin_check(key, notebook, session)
        assert session.turn
        session.background(_cancel_after(session.turn.ended, call, key))
    view = await bench.checked(key, wait)
    return Result(_report(view), status="failed" if view.failure else "completed")


async def _cancel_after(ended: asyncio.Event, call: Call, key: tuple[str, str]) -> None:
    try:
        await ended.wait()
    finally:
        await call.grant.workbench.cancel_check(key)


def _report(view: CheckView) -> str:
    if view.failure:
        lines = [f"## Cell {view.failure.cell} failed in a fresh kernel.\n{view.failure.error}"]
    elif view.state == "ended":
        same = "" if view.differences else ", with the outputs that are saved"
        lines = [f"All {view.total} code cells ran in a fresh kernel{same}."]
    else:
        lines = [f"{view.done} of {view.total} code cells have run. Call this again to wait."]
    for each in view.differences:
        lines.append(f"## Cell {each.cell}'s output differs.")
        lines += [f"Saved:\n{each.saved or '(none)'}", f"Fresh:\n{each.fresh or '(none)'}"]
    return "\n".join(lines)
