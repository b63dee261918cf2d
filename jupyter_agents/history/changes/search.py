"""Finds the project's present files and folders by name, without reading the disk."""

import heapq
import re
from collections.abc import Callable

from ...core import names
from ..records import Found
from ..store import Store


def find(store: Store, query: str, limit: int, shows: Callable[[str], bool]) -> list[Found]:
    """Paths that hold the query's letters in order. Names that start with them come first."""
    wanted = query.lower()
    # LIKE would backtrack on repeated letters, and knows the case of ASCII alone.
    letters = re.compile("".join(f"[^{(c := re.escape(each))}]*+{c}" for each in wanted))
    rows = store.versions.present_paths()

    def rank(row: tuple[str, str]) -> tuple[object, ...]:
        path = row[0].lower()
        name = names.split(path)[1]
        misses = (not name.startswith(wanted), wanted not in name, wanted not in path)
        return (*misses, "/." in f"/{path}", path.count("/"), path)

    matching = (row for row in rows if letters.match(row[0].lower()) and shows(row[0]))
    return [Found(path, type == "folder") for path, type in heapq.nsmallest(limit, matching, rank)]
