"""Tools that read notebooks."""

import asyncio
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from ..content.notebooks import Cell, source
from ..live.kernels.manager import language_of
from ..live.kernels.staleness import Standing
from .call import Call, Path
from .notebooks import cells as named
from .notebooks.wording import MAX_TEXT, Report, first_line, outputs_of, summary
from .registry import reads
from .result import Result

_LEAST_SHARE = 1200  # characters for each cell that is read


@reads
async def read_notebook(
    call: Call,
    path: Path,
    start: Annotated[int, Meta(ge=1, description="The first cell to list")] = 1,
) -> str:
    """Outline a notebook: its kernel, and one line for each cell with its number, id, type, first
    line, kind of output and run time, and whether the output is stale. It is short however large
    the notebook is. Then use read_cells."""
    path = await call.notebook(path)
    call.show("read", f"Outline {path}", path)
    notebook, kernel = await call.files.read(path), await call.kernels.find(path)
    cells, standings = notebook.cells, await call.kernels.standings(path, notebook)
    state = f"its kernel `{kernel.name}` is {kernel.state}" if kernel else "no kernel is running"
    language = language_of(notebook.metadata) or "unknown"
    lines = [f"{path}: {len(cells)} cells, language {language}; {state}."]
    if cause := await call.files.unwritable(path, notebook):
        lines.append(cause)

    def outline() -> list[tuple[str, Cell]]:
        ids, size, listed = named.ids(cells), 0, []
        for place in range(start - 1, len(cells)):
            if size > MAX_TEXT:
                lines.append(f"[The outline goes on: call again with start={place + 1}.]")
                break
            cell, text = cells[place], source(cells[place])
            more = text.strip().count("\n")
            heading = _heading(place, ids[place], cell, standings.get(place))
            line = f"{heading} {first_line(text) or '(empty)'}"
            line += f" (+{more} lines)" if more else ""
            line += f" -> {outputs}" if (outputs := summary(outputs_of(cell))) else ""
            lines.append(line)
            listed.append((ids[place], cell))
            size += len(line)
        return listed

    note_as_seen(call, path, await asyncio.to_thread(outline), anew=False)
    return "\n".join(lines)


@reads
async def read_cells(
    call: Call,
    path: Path,
    cells: named.Names,
    outputs: bool = True,
    offset: Annotated[int, Meta(ge=0, description="Characters of source to skip")] = 0,
) -> Result:
    """Read cells' sources and outputs, with errors in full and plots as images. Long outputs are
    shortened; read one cell alone to get more of it."""
    path = await call.notebook(path)
    notebook = await call.files.read(path)
    present, standings = notebook.cells, await call.kernels.standings(path, notebook)
    places, ids = named.find(present, cells), named.ids(present)
    title = f"Read {named.phrase(present, places)} of {path}"
    call.show("read", title, path, cells=named.links(path, present, places))
    shown = places[: MAX_TEXT // _LEAST_SHARE]
    share = MAX_TEXT // len(shown)

    def describe() -> Result:
        report = Report()
        for place in shown:
            cell, text = present[place], source(present[place])[offset:]
            produced = outputs_of(cell) if outputs else []
            room = share * 2 // 3 if produced else share
            heading = _heading(place, ids[place], cell, standings.get(place))
            report.say(f"## {heading}\n{text[:room]}")
            if len(text) > room:
                report.say(f"[The source goes on: read this cell with offset={offset + room}.]")
            if produced:
                report.say("### Output")
                report.outputs(produced, share - min(len(text), room))
        if len(places) > len(shown):
            report.say(f"[Only {len(shown)} cells are read at a time.]")
        return report.result()

    note_as_seen(call, path, [(ids[place], present[place]) for place in shown])
    return await asyncio.to_thread(describe)


def note_as_seen(
    call: Call, path: str, cells: Iterable[tuple[str, Cell]], anew: bool = True
) -> None:
    """Note the sources that the agent knows, so that it cannot overwrite later typing unawares."""
    for id, cell in cells:
        if anew or (path, id) not in call.grant.seen:
            call.grant.seen[path, id] = hash(source(cell))


def _heading(place: int, id: str, cell: Cell, standing: Standing | None) -> str:
    count = cell.get("execution_count")
    ran = f" [{count}]" if isinstance(count, int) else ""
    if standing and standing.seconds is not None:
        ran += f" (took {_duration(standing.seconds)})"
    if standing and (edited := standing.edited) is not None:
        what = "it" if edited == place else f"cell {edited + 1}, which it depends on,"
        ran += f" (stale: {what} was edited since)"
    locked = f" (locked: {lock})" if (lock := named.lock(cell)) else ""
    return f"{place + 1}. id={id[:200]} {str(cell.get('cell_type'))[:20]}{ran}{locked}:"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
