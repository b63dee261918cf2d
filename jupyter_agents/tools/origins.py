"""The tool that says how a file or an output was made."""

import asyncio
from typing import Annotated

from msgspec import Meta, to_builtins

from ..core import origin_words
from ..sessions.review import origins
from .call import Call, Path
from .notebooks.wording import MAX_TEXT, clipped
from .registry import reads
from .result import Result


@reads
async def file_origin(
    call: Call,
    path: Path,
    cell: Annotated[str | int | None, Meta(description="Ask about this cell's output")] = None,
    version: Annotated[str | int | None, Meta(description="The present one if unset")] = None,
) -> Result:
    """Say how a file, or a notebook cell's output, was made: the run or command, who ran and wrote
    it, the earlier runs that it depends on, even those that no cell shows, the data that was read
    and whether that has changed since, and the packages."""
    path, history = await call.path(path), call.session.history
    call.show("read", f"Find how {path} was made", path)
    version, cell = (None if each is None else str(each) for each in (version, cell))
    if version:
        await call.path(str(call.root / (await history.version(version)).path))
    recorder = call.kernels.run_log.recorder
    assert recorder
    await recorder.store()
    found = await origins.find(call.sessions, history, path, version, cell)
    # What is said and run outside a sandbox may hold what the sandbox hides.
    isolated = call.session.environment.isolated
    sight = origins.Sight(call.may_read, not isolated, call.session.id if isolated else None)
    mask = await recorder.mask_for({path, found.notebook or ""})
    shown = await asyncio.to_thread(origins.as_shown, found, mask, sight)
    text = origin_words.whole(to_builtins(shown), max(MAX_TEXT // (len(shown.runs) + 1), 500))
    # The chat is for viewers too.
    private = any(run.author.kind != "agent" for run in shown.runs)
    # Another session's prompts and code stay out of this transcript, which may leave without it.
    authors = [shown.author, *shown.written_by]
    authors += (each for run in shown.runs for each in (run.author, *run.written_by))
    of_others = any(each.session not in (None, call.session.id) for each in authors)
    quiet = of_others or (private and not recorder.settings.for_viewers)
    return Result(clipped(text, MAX_TEXT), quiet=quiet)
