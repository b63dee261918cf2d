"""Who wrote each line of a text, or of a notebook's cells, worked out from the file's versions."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ...content import lines, notebooks
from ...core.errors import Invalid, Missing
from ...core.records import iso
from ..changes.diffs import MAX_TEXT
from ..changes.merge import MAX_NOTEBOOK
from ..observe.renames import WINDOW
from ..records import Author, Blame, Span
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import Row

MOST_STEPS = 2000  # Lines that are older than this many changes of author have none.
_FROM_GIT = re.compile(
    r"git (-[Cc] \S+ |--\S+ )*"
    r"(checkout|cherry-pick|clone|merge|pull|rebase|reset|restore|revert|stash|submodule|switch)\b"
)


class Step(NamedTuple):
    """The last of some versions that one author made in a row."""

    row: Row
    author: Author

    @property
    def may_bring_back(self) -> bool:
        """An undo, or `git checkout`, is no author of the old lines that it puts back."""
        return self.author.restore is not None or self.author.kind == "unknown" or by_git(self.row)


class _Part(NamedTuple):
    """A cell, or the whole of a text."""

    cell: notebooks.Cell
    lines: list[bytes]
    steps: list[Step | None]  # for each line; None for typing that is in no version yet


def lineage(store: Store, row: Row | None) -> Iterator[Row]:
    """This version and all before it, through renames and past deletions."""
    while row:
        yield row
        row = store.versions.get(row.origin or row.parent)


def by_git(row: Row) -> bool:
    """Whether an agent had git put this version there, from commits that may be anybody's."""
    return bool(_FROM_GIT.match(row.command or ""))


def version_of(store: Store, path: str, version: str | None) -> Row:
    """That version of the file that is or was at `path`, or else the present one."""
    row = store.versions.head(path) if version is None else store.versions.find(version)
    if row is None or row.state.type is None:
        raise Missing(f"History has no file {path!r}.")
    if row.path != path and row.id > store.past.names(path).get(row.path, 0):
        raise Invalid(f"Version {version} is not one of {path!r}.")
    if row.state.type != "file":
        raise Invalid(f"{path} is a {row.state.type}, not a file.")
    return row


def require_readable(row: Row) -> None:
    if reason := row.state.lacking:
        raise Invalid(f"History does not hold {row.path}. {reason}")
    if row.state.size > _limit(row):
        raise Invalid(f"{row.path} is too large to say who wrote each line.")


def steps(store: Store, last: Row) -> list[Step]:
    """Oldest first."""
    require_readable(last)
    found: list[Step] = []
    later = last
    for row in lineage(store, last):
        same = (row.activity, row.certainty) == (later.activity, later.certainty)
        same &= by_git(row) == by_git(later)
        # Editors empty a file, or delete it, on the way to saving it.
        passing = not row.state.size and later.time - row.time < WINDOW
        if not (found and (same or (passing and not store.author(row).restore))):
            found.append(Step(later := row, writer_of(store, row)))
            if len(found) > MOST_STEPS:
                found[-1] = Step(row, Author("unknown"))
                break
    return found[::-1]


def writer_of(store: Store, row: Row) -> Author:
    author = store.author(row)
    if by_git(row):
        return replace(author, certainty="ambiguous")
    source = store.brought.get(row.id) if author.restore else None
    return source.author if source else author


def content(store: Store, row: Row) -> bytes | None:
    """None if it is not to be had."""
    if row.state.type != "file":
        return b""
    try:
        key = row.state.stored
        return store.blobs.get(key) if key and row.state.size <= _limit(row) else None
    except Damaged:
        return None


def _limit(row: Row) -> int:
    return MAX_NOTEBOOK if notebooks.is_notebook(row.path) else MAX_TEXT


class Tracing:
    """A file's lines, each with the step that wrote it, as one version after another is added."""

    def __init__(self, path: str) -> None:
        self._path, self._notebook = path, notebooks.is_notebook(path)
        self._parts: list[_Part] = []
        self._gone: dict[bytes, Step | None] = {}  # the last author of each line that was removed
        self._missed = False  # whether a version since the last that we read was not stored
        self._fault: str | None = None  # why the latest version could not be read
        self.taken: list[Step] = []

    def copy(self) -> "Tracing":
        other = Tracing(self._path)
        vars(other).update(vars(self), _gone=dict(self._gone), taken=list(self.taken))
        return other

    def add(self, step: Step, data: bytes | None) -> None:
        self.taken.append(step)
        self._fault = None
        if data is None:
            self._fault, self._missed = "damaged in history's store", True
        elif not lines.is_text(data):
            self._fault = "not text"
        else:
            try:
                cells = notebooks.parse_or_empty(data).cells if self._notebook else None
            except notebooks.Broken as error:
                self._fault = str(error)
                return
            if self._missed:  # The new lines may be the missing version's.
                step, self._missed = Step(step.row, Author("unknown")), False
            self._move_to(_cut(data if cells is None else cells), step)

    def blame(self, typed: str | notebooks.Document | None = None) -> Blame:
        """Of the last version or, with no span for what is new there, of what is `typed`."""
        if self._fault:
            raise Invalid(f"{self._path} is {self._fault}, so its lines have no authors.")
        if typed is not None and isinstance(typed, dict) == self._notebook:
            data = typed.encode(errors="replace") if isinstance(typed, str) else typed["cells"]
            self._move_to(_cut(data), None)
        spans = [
            span
            for number, part in enumerate(self._parts, 1)
            for span in _spans(part, number if self._notebook else None)
        ]
        return Blame(self._path, str(self.taken[-1].row.id), spans)

    def _move_to(self, parts: list[_Part], step: Step | None) -> None:
        old = self._parts
        if self._notebook:
            pairs = notebooks.pair([part.cell for part in old], [part.cell for part in parts])
        else:
            pairs = {0: 0} if old else {}
        removed: dict[bytes, Step | None] = {}
        for place in set(range(len(old))) - set(pairs.values()):
            removed.update(zip(old[place].lines, old[place].steps, strict=True))
        new: list[tuple[_Part, range]] = []
        for place, part in enumerate(parts):
            was = old[pairs[place]] if place in pairs else _Part({}, [], [])
            line = 0
            for start, end, new_start, new_end in lines.edits(was.lines, part.lines):
                part.steps.extend([*was.steps[line:start], *[step] * (new_end - new_start)])
                removed.update(zip(was.lines[start:end], was.steps[start:end], strict=True))
                new.append((part, range(new_start, new_end)))
                line = end
            part.steps.extend(was.steps[line:])
        returning = self._gone if step and step.may_bring_back else {}
        whole = bool(step and returning and self._is_whole_return(step))
        for part, places in new:
            texts = part.lines[places.start : places.stop]
            # Alone, a line such as `else:` may as well have been typed anew in an outside editor.
            back = whole or (any(map(_telling, texts)) and all(t in returning for t in texts))
            for at, text in zip(places, texts, strict=True):
                if text in removed and _telling(text):  # It was moved, as by splitting a cell.
                    part.steps[at] = removed[text]
                elif text in returning and (back or _telling(text)):
                    part.steps[at] = returning[text]
        self._gone |= removed
        self._parts = parts

    def _is_whole_return(self, step: Step) -> bool:
        earlier = (each.row.state.hash for each in self.taken[:-1])
        return bool(step.author.restore) or by_git(step.row) or step.row.state.hash in earlier


def _cut(data: bytes | list[notebooks.Cell]) -> list[_Part]:
    """Line endings are left out, so that converting them changes no author."""
    if isinstance(data, bytes):
        return [_Part({}, data.splitlines(), [])]
    return [
        _Part(
            {key: cell[key] for key in ("id", "cell_type", "source") if key in cell},
            notebooks.source_bytes(cell).splitlines() or [b""],
            [],
        )
        for cell in data
    ]


def _telling(line: bytes) -> bool:
    """Whether two such lines are unlikely to be alike by chance."""
    return len(line.strip()) >= 12


def _spans(part: _Part, number: int | None) -> Iterator[Span]:
    id, start = part.cell.get("id"), 1
    cell = id if isinstance(id, str) else None
    for step, same in itertools.groupby(part.steps):
        end = start + len(list(same)) - 1
        if step:
            row, author = step
            whose = author, author.session, author.turn, iso(row.time), str(row.id)
            yield Span(start, end, cell, number, *whose)
        start = end + 1
