"""What a prompt points at (files, cells, selections), and how the agent is told of it."""

import posixpath
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from ...core import paths
from ...core.errors import Invalid
from ...core.records import Person
from ...live import mounts
from ..records import Reference
from .quoting import block

MAX_REFERENCES = 50
References = Annotated[list[Reference], Meta(max_length=MAX_REFERENCES)]
_IN_PLACE = (
    "They wrote the prompt right there, and will see your change as a diff to keep or reject. "
    "Make it in place, with edit_cell if it is a cell. Unless they ask for more, change nothing "
    "else and run nothing. Reply in a sentence at most."
)


def checked(references: Sequence[Reference]) -> list[Reference]:
    for reference in references:
        if reference.kind == "cell" and reference.cell is None:
            raise Invalid("A `cell` in the context needs its number, as `cell`.")
        if reference.kind == "selection" and not reference.text:
            raise Invalid("A `selection` in the context needs its `text`.")
        if (reference.kind == "attachment") != bool(reference.file):
            raise Invalid(
                "An `attachment` in the context needs a `file`, and nothing else has one."
            )
    return list(dict.fromkeys(replace(r, path=paths.clean(r.path)) for r in references))


def as_blocks(references: Sequence[Reference], author: Person, cwd: str) -> list[str]:
    return [_block(reference, author, cwd) for reference in references if not reference.file]


def _block(reference: Reference, author: Person, cwd: str) -> str:
    path = posixpath.relpath(f"/{mounts.inside(reference.path)}", f"/{cwd}")
    notebook = reference.kind != "folder" and path.endswith(".ipynb")
    what = f"the {'notebook' if notebook else 'folder' if reference.kind == 'folder' else 'file'}"
    what += f" `{path}`"
    if reference.cell:
        id = f" (id={reference.cell_id})" if reference.cell_id else ""
        what = f"cell {reference.cell}{id} of {what}"
    if reference.kind == "selection":
        first, last = reference.first_line, reference.last_line or reference.first_line
        what = f"a selection{f' at lines {first}-{last}' if first else ''} in {what}"
    lines = [f"With this prompt, {author.name} points at {what}."]
    if notebook:
        lines.append("Your notebook tools can read it, edit it and use its live kernel.")
    if reference.edit:
        lines.append(_IN_PLACE)
    if reference.text:
        lines += ["It reads:", _fenced(reference.text)]
    if reference.error:
        lines += ["It failed with:", _fenced(reference.error)]
    return block("context", "\n".join(lines))


def _fenced(text: str) -> str:
    fence = "```"
    while fence in text:
        fence *= 2
    return f"{fence}\n{text}\n{fence}"
