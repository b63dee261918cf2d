"""Which of a notebook's outputs no longer follow from its code, by what its kernel has run."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ...content.code.names import names_in
from ...content.notebooks import Cell, source
from .run_log import CellRun, Runs


class Standing(NamedTuple):
    """Of a cell whose last run is known."""

    seconds: float | None
    edited: int | None  # the place of a cell that has been edited since: its own, or an input's


def standings(cells: Sequence[Cell], runs: Runs, python: bool) -> dict[int, Standing]:
    """By each cell's place. Inputs are followed only in Python."""
    codes = {at: source(cell) for at, cell in enumerate(cells) if cell.get("cell_type") == "code"}
    present = set(codes.values())
    causes = _edited_inputs(codes, runs) if python else {}
    found = {}
    for at, code in codes.items():
        count = cells[at].get("execution_count")
        if not (run := runs.get(count) if isinstance(count, int) else None):
            continue
        if run.code == code:
            found[at] = Standing(run.seconds, causes.get(run))
        elif run.code not in present:  # Otherwise the count is from before a restart.
            found[at] = Standing(run.seconds, at)
    return found


def _edited_inputs(codes: dict[int, str], runs: Runs) -> dict[CellRun, int]:
    """A run's inputs are the runs that had last set the names that it read.

    A value that an undo or a redo brought back counts as set by the run that first made it.
    """
    present = set(codes.values())
    ran = {run.code for run in runs.values()}
    causes: dict[CellRun, int] = {}
    setters: dict[str, list[tuple[float, CellRun | None]]] = defaultdict(list)  # and since when

    @functools.cache
    def rewritten(name: str) -> int | None:
        """The cell that sets it now, and preferably one that has not been run as it is."""
        places = [at for at, code in codes.items() if name in names_in(code).written]
        return min(places, key=lambda at: codes[at] in ran, default=None)

    for run in runs.values():
        names = names_in(run.code)
        for name in sorted(names.read & setters.keys()):
            if not (setter := setters[name][-1][1]):
                continue
            cause = causes.get(setter) if setter.code in present else rewritten(name)
            if cause is not None:
                causes.setdefault(run, cause)
        for name in names.written:
            setters[name].append((run.heard, run))
        for when, times in run.restores:
            for name, then in times.items():
                earlier = [setter for since, setter in setters[name] if since <= then]
                setters[name].append((when, earlier[-1] if earlier else None))
    return causes
