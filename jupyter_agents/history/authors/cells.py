"""What speaks for a cell as the author of a change that no guard saw."""

import re
from collections.abc import Sequence

from ...content import lines
from ...core import disk, names
from ...core.records import Person
from .notes import Busy

_SAMPLE = 8192


def only_person(at_work: Sequence[Busy]) -> Person | None:
    """The one person whose cells are all of this work, if there is one."""
    people = {busy.person for busy in at_work if busy.person}
    kernels = {busy.key for busy in at_work if busy.person}
    explained = all(busy.key in kernels and not busy.turn for busy in at_work)
    return people.pop() if explained and len(people) == 1 else None


def names_file(at_work: Sequence[Busy], path: str) -> bool:
    """Whether the code of an agent's cell has the file's name at the end of a string."""
    name = names.split(path)[1]
    quoted = re.compile(rf"""["'/]{re.escape(name)}["']""")
    # A name with no extension is too like any other string.
    return "." in name and any(busy.turn and quoted.search(busy.code) for busy in at_work)


def holds_data(root: str, path: str) -> bool:
    """Whether the file is binary, as C libraries' files mostly are, and editors' are not."""
    try:
        with disk.open_file(disk.locate(root, path)) as file:
            return not lines.is_text(file.read(_SAMPLE))
    except OSError:
        return False
