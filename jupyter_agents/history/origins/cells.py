"""Which cell of its notebook a run was, and who wrote that cell."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...content import notebooks
from ...content.notebooks import Cell
from ...core.errors import Refusal
from ...core.secrets import HIDDEN
from ..changes.places import Places
from ..records import Author, Run, Span
from ..store import Store
from ..store.rows import Row
from . import blame
from .blames import AskStore, Blames

_NEXT_SAVES = 3  # A cell may be run before it is saved.
_MOST_READ = 30  # versions of notebooks, for one answer

# A notebook's present name and version, and its versions from the time of a run.
_Versions = tuple[str, Row | None, list[Row]]


class Placed(NamedTuple):
    notebook: str  # as it is called now
    cell: str | None = None
    number: int | None = None  # where the notebook has that cell now
    hidden: str | None = None  # why the notebook does not show this code
    authors: Sequence[Author] = ()


def authors_of(spans: Sequence[Span]) -> list[Author]:
    """Whoever wrote most comes first."""
    lines = Counter[Author]()
    for span in sorted(spans, key=lambda span: -int(span.version)):
        lines[span.author] += span.end - span.start + 1
    return [author for author, _ in lines.most_common()]


def is_code_of(cell: Cell, run: Run) -> bool:
    """The run's code is masked, and may have been cut short."""
    source = notebooks.source(cell).strip()
    first, *rest = run.code.strip().split(HIDDEN)
    if cell.get("cell_type") != "code" or not source.startswith(first):
        return False
    pattern = "".join(f"(?>.+?{re.escape(part)})" if part else ".+" for part in rest)
    return bool(re.fullmatch(pattern + "(?s:.*)" * run.cut, source[len(first) :]))


class Cells:
    """Serves one answer, and reads each version of a notebook once."""

    def __init__(self, ask_store: AskStore, blames: Blames) -> None:
        self._ask_store, self._blames = ask_store, blames
        self._cells: dict[int, list[Cell]] = {}
        self._spans: dict[int, list[Span]] = {}

    async def of(self, row: Row) -> list[Cell]:
        if row.id not in self._cells and len(self._cells) < _MOST_READ:
            self._cells[row.id] = await self._ask_store(_cells, row)
        return self._cells.get(row.id, [])

    async def authors(self, row: Row, place: int) -> list[Author]:
        if row.id not in self._spans:
            self._spans[row.id] = []
            with suppress(Refusal):
                self._spans[row.id] = (await self._blames.of(row.path, str(row.id), None)).spans
        return authors_of([span for span in self._spans[row.id] if span.number == place + 1])

    async def places(self, runs: Sequence[Run]) -> list[Placed]:
        """The last run is placed first, since only so many versions of the notebook are read."""
        found = await self._ask_store(_versions_of_each, runs)
        return [await self._place(*each) for each in zip(runs[::-1], found[::-1], strict=True)][
            ::-1
        ]

    async def _place(self, run: Run, versions: _Versions) -> Placed:
        path, now, then = versions
        if run.count is None:
            return Placed(path, hidden="It was run without a cell.", authors=[run.author])
        present = await self.of(now) if now else []
        if now and (place := _find(present, run)) is not None:
            return Placed(
                path, _id(present[place]), place + 1, None, await self.authors(now, place)
            )
        for row in then:
            if (place := _find(cells := await self.of(row), run)) is not None:
                later = {old: new for new, old in notebooks.pair(cells, present).items()}
                number = later[place] + 1 if place in later else None
                why = f"Its cell has been {'edited' if number else 'deleted'} since."
                return Placed(path, _id(cells[place]), number, why, await self.authors(row, place))
        return Placed(path, run.cell, hidden="No cell of the saved notebook has this code.")


def _find(cells: Sequence[Cell], run: Run) -> int | None:
    """Among cells with the same code, the one with the run's id or number."""
    return min(
        (place for place, cell in enumerate(cells) if is_code_of(cell, run)),
        key=lambda at: (_id(cells[at]) != run.cell, cells[at].get("execution_count") != run.count),
        default=None,
    )


def _id(cell: Cell) -> str | None:
    name = cell.get("id")
    return name if isinstance(name, str) else None


def _cells(store: Store, row: Row) -> list[Cell]:
    with suppress(notebooks.Broken):
        return [
            {key: value for key, value in cell.items() if key != "outputs"}
            for cell in notebooks.parse_or_empty(blame.content(store, row) or b"").cells
        ]
    return []


def _versions_of_each(store: Store, runs: Sequence[Run]) -> list[_Versions]:
    places = Places(store)

    @functools.cache
    def between(notebook: str, before: Row | None, after: Row | None) -> _Versions:
        later = store.past.up_from(after, _NEXT_SAVES) if after else []
        then = [row for row in (before, *later) if row and row.state.type == "file"]
        if not (then and notebooks.is_notebook(notebook)):
            return notebook, None, []
        path = places.of(then[0])
        return path, store.versions.head(path), then

    return [between(run.notebook, *store.past.around(run.notebook, run.began)) for run in runs]
