"""A notebook of just the runs that made something, which makes it again."""

import itertools
import posixpath
from collections.abc import Iterator
from typing import Any

import msgspec

from ...content.notebooks import Cell, Document
from ...core import names, origin_words
from ...core.errors import Conflict, Forbidden
from ...core.records import new_id
from ...core.secrets import HIDDEN
from ...history.records import Origin

_PYTHON = {"name": "python3", "language": "python"}


def paths_for(origin: Origin, folder_exists: bool) -> Iterator[str]:
    """Names to try in turn, in the folder where the runs began, from which their paths lead."""
    moved_to = names.split(origin.notebook or origin.path)[0]
    folder = names.clean(origin.folder) if folder_exists else moved_to
    stem = posixpath.splitext(names.split(origin.path)[1])[0]
    cell = f"-cell-{origin.number}" if origin.path == origin.notebook else ""
    for number in itertools.count(1):
        yield names.join(folder, f"{stem}{cell}-origin{f'-{number}' * (number > 1)}.ipynb")


def document(origin: Origin) -> Document:
    if not (origin.runs or origin.command):
        raise Conflict(f"No run or command is known to have made {origin.path}.")
    if any(run.withheld for run in origin.runs):
        raise Forbidden("You may not see all the code that made it.")
    if origin.command and origin.command.endswith("…"):
        raise Conflict("Only the start of the command that made it is on record.")
    told = msgspec.to_builtins(origin)
    cells = [_cell("raw", "\n".join(_heading(origin, told)))]
    for run, said in zip(origin.runs, told["runs"], strict=True):
        metadata: dict[str, Any] = {"origin": origin_words.run(said)}
        if run.state != "ok" and run is not origin.runs[-1]:
            metadata["tags"] = ["raises-exception"]  # It set variables before it failed.
        cells.append(_cell("code", run.code, metadata))
    if origin.command:
        cells.append(_cell("code", f"%%sh\n{origin.command}"))
    kernel = {"name": origin.kernel, "language": origin.language} if origin.runs else _PYTHON
    notebook = {"kernelspec": {"display_name": kernel["name"], **kernel}}
    return {"cells": cells, "metadata": notebook, "nbformat": 4, "nbformat_minor": 5}


def _heading(origin: Origin, told: dict[str, Any]) -> list[str]:
    """Plain text, since names and prompts must not turn into Markdown."""
    lines = origin_words.summary(told)
    if any(HIDDEN in text for text in (origin.command or "", *(r.code for r in origin.runs))):
        lines.append(f"Put a secret in place of each {HIDDEN} before you run this.")
    if origin.path != origin.notebook:
        lines.append(f"Running this writes {origin.path} again.")
    return lines


def _cell(kind: str, source: str, metadata: dict[str, Any] | None = None) -> Cell:
    cell: Cell = {"cell_type": kind, "id": new_id(), "metadata": metadata or {}, "source": source}
    return cell | {"execution_count": None, "outputs": []} if kind == "code" else cell
