"""Which version first had a file's contents, and which runs may have written it."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core.text import one_line
from ..records import Author, Run
from ..store import Store
from ..store.rows import Row
from .blame import by_git, lineage

_COARSE = 0.1  # seconds by which a file's time may lag the clock
_MOST_RUNS = 8
_MOST_VERSIONS = 1000
# The guard names the agent's own program for what its edit tools write.
_EDITORS = ("claude", "codex", "gemini", "opencode", "apply_patch")
_QUOTED = re.compile(r"""'[^']*('|$)|"[^"]*("|$)""")
# What a cell may have outside quotes, and a shell's command of one line cannot.
_CELL = re.compile(r"^([%#]|!\w|import |from \S+ import |[\w.]+ = )|[\w\]]\((?!\) *\{)")


class Making(NamedTuple):
    row: Row
    author: Author
    time: float  # when the file was last written with these contents
    wrote: str | None  # the command that the guard saw write it
    folder: str  # in which its turn worked
    seen: Run | None  # the run in which the guard saw it written
    possible: list[Run]  # those under way at that time, the likeliest first

    @property
    def by_cell(self) -> bool:
        """The guard names a cell by the start of its code, on one line. Its run may be gone."""
        text = self.wrote or ""
        return bool(self.seen or ("\n" not in text and _CELL.search(_QUOTED.sub("", text))))

    @property
    def command(self) -> str | None:
        return None if self.by_cell or self.wrote in _EDITORS else self.wrote


def writings(store: Store, row: Row) -> Iterator[Row]:
    """The versions that gave the file these contents, newest first. A rename, a change of mode or
    an undo gives it nothing new."""
    for same in itertools.islice(lineage(store, row), _MOST_VERSIONS):
        if same.state.hash == row.state.hash:
            before = store.versions.get(same.origin or same.parent)
            kept = before and before.state.hash == same.state.hash
            if not kept and (not store.author(same).restore or store.brought.get(same.id)):
                yield same


def making(store: Store, row: Row) -> Making:
    """What `git checkout` or somebody unknown only brought back was made earlier."""
    found = None
    for same in writings(store, row):
        if source := store.brought.get(same.id):
            seen = next(iter(store.runs.get_each(filter(None, [source.seen]))), None)
            how = source.command, source.folder, seen, store.runs.get_each(source.possible)
            return Making(same, source.author, source.time, *how)
        made = _making(store, same, store.author(same))
        if not by_git(same) and (made.possible or made.author.kind != "unknown"):
            return made
        found = made if found is None or by_git(found.row) else found
    return found or Making(row, store.author(row), row.time, None, "", None, [])


def _making(store: Store, row: Row, author: Author) -> Making:
    # Writing the same bytes again makes no version, but does move the version's time stamp.
    time = row.stamp.mtime / 1e9 if row.stamp else row.time
    possible = store.runs.during(time, time + _COARSE, _MOST_RUNS)
    possible.sort(key=lambda run: run.began > time)
    seen, turn = None, store.activities.get(row.activity)
    if row.command and author.session:
        own = store.runs.of_session(author.session, turn.time, row.time, 200)
        own = [run for run in own if run.author.turn == author.turn and not run.restored]
        started = [run for run in own if run in possible and _starts(run.code, row.command)]
        same = [run for run in own if one_line(run.code, 300) == row.command]
        seen = next(iter([run for run in same if run in possible] or started or same), None)
    if author.certainty == "exact":  # Only a run that came later can have written it too.
        possible = [run for run in possible if run.began > row.time]
    return Making(row, author, time, row.command, turn.cwd or "", seen, possible)


def _starts(code: str, command: str) -> bool:
    """Whether this code may have started that process, or is that command but for masking."""
    last = command.split()[-1].strip("'\"…")
    return bool(last and last in code) or one_line(code, 300)[:30] == command[:30]
