"""Finds the files that name their private copy's folder. In the project, such code would go on
reading and writing the copy, which is to be deleted."""

import json
from collections.abc import Iterable
from contextlib import suppress

from ...history import Copy

_OF_A_NOTEBOOK, _OF_TEXT = 16 << 20, 1 << 18  # bytes that are searched
_SEARCHED = 1000  # files
_NAMED = 5


def warnings(copy: Copy, paths: Iterable[str]) -> list[str]:
    """This reads the disk."""
    found = [path for path in list(paths)[:_SEARCHED] if _names_the_copy(copy, path)]
    listed = ", ".join(f"`{path}`" for path in found[:_NAMED]) + " and more" * (len(found) > _NAMED)
    said = f"A path in {listed} leads into the copy, not the project. Make it relative."
    return [said] if found else []


def _names_the_copy(copy: Copy, path: str) -> bool:
    folder = str(copy.root)
    with suppress(OSError, ValueError, LookupError, TypeError), copy.open(path, False) as file:
        if path.endswith(".ipynb"):  # A path in an output does no harm.
            cells = json.loads(file.read(_OF_A_NOTEBOOK))["cells"]
            return any(folder in "".join(cell["source"]) for cell in cells)
        start = file.read(_OF_TEXT)
        return b"\0" not in start and folder.encode() in start
    return False
