"""How a file or a cell's output was made: puts the run, its cell and its inputs together."""

import asyncio
import bisect
import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from ...content import notebooks
from ...content.code import dependencies, mentions
from ...core import names
from ...core.errors import Invalid, Missing, Refusal
from ...core.records import iso
from ...core.text import counted
from ..observe.index import Index
from ..records import Author, Certainty, Origin, Package, Run, RunView
from ..store import Store
from ..store.rows import NEWEST, Row
from . import blame, makers
from .blames import AskStore, Blames
from .cells import Cells, Placed, authors_of, is_code_of
from .inputs import MOST, Inputs, matches

MOST_EARLIER = 5000  # runs of one kernel
SEEN = "The guard saw it written."
NAMED = "It was written while this code ran, and the code names it."
UNNAMED = "It was written while this code ran, but the code does not name it."
RUN_GONE = "The guard saw a cell write it, but that run is no longer on record."
NUMBERED = (
    "Of the runs on record, this is the latest of this cell that had the output's number. "
    "A run elsewhere, as by nbconvert or a colleague, could have had it too."
)
_UNSET = "No run on record sets {}."
_UNSET_IN_COPY = (
    "This ran in a private copy, whose kernel may have begun with the project's variables. The "
    "runs that set {} are not listed."
)
_MIXED = (
    "An undo took back what one of these runs did to {}, but not all that it did. Running them "
    "again may give another result."
)
NOT_RECORDED = "No run of this cell with that number is on record."
_CD = re.compile(r"""cd ('[^']+'|"[^"]+"|(?:[\w./~-]|\\.)+) *(&&|;|\n)""")
_CHDIR = re.compile(r"%cd\b|\bchdir\(|\bsetwd\(")
_MODULE = re.compile(r"\bpython[\d.]* (?:-\w )*-m ([\w.]+)")


class _Chain(NamedTuple):
    """A run, after those that it depends on."""

    runs: list[Run]
    named: list[list[mentions.Mention]]  # by each of them
    notes: list[str]


class Question:
    """How something was made. It may be asked again once history has caught up with the disk."""

    def __init__(self, ask_store: AskStore, ask_index: AskStore, blames: Blames) -> None:
        self._ask_store, self._ask_index, self._blames = ask_store, ask_index, blames
        self._cells = Cells(ask_store, blames)
        self._chains: dict[str, _Chain] = {}  # by the last run's id

    async def ask(self, path: str, version: str | None, cell: str | None) -> Origin:
        self._cells = Cells(self._ask_store, self._blames)
        if cell is None:
            return await self._of_file(path, version)
        return await self._of_cell(path, version, cell)

    async def _of_file(self, path: str, version: str | None) -> Origin:
        row: Row = await self._ask_store(blame.version_of, path, version)
        made: makers.Making = await self._ask_store(makers.making, row)
        author, sure = made.author, made.author.certainty or "ambiguous"
        # History may have come upon the file long after it was written.
        time = min(made.time, made.row.time) if author.kind == "unknown" else made.row.time
        plain = Origin(path, str(row.id), iso(time), author, sure, made.row.cause)
        chains = [await self._chain(run) for run in made.possible if run != made.seen]
        naming = [c for c in chains if await self._ask_index(_names, c, made.row.path)]
        if naming and (author.certainty != "exact" or naming[0].runs[-1].began > made.row.time):
            return await self._of_run(plain, naming[0], made.row, "inferred", NAMED)
        if made.seen:
            chain = await self._chain(made.seen)
            return await self._of_run(plain, chain, made.row, sure, plain.evidence or SEEN)
        if made.by_cell:
            return _with_turn(replace(plain, evidence=plain.evidence or RUN_GONE))
        if made.command:
            return await self._of_command(plain, made)
        chains = [c for c in chains if author.session in (None, c.runs[-1].author.session)]
        if chains and author.certainty != "exact":
            return await self._of_run(plain, chains[0], made.row, "ambiguous", UNNAMED)
        return _with_turn(plain)

    async def _of_cell(self, path: str, version: str | None, name: str) -> Origin:
        """`name` is the cell's id, or else its number."""
        if not notebooks.is_notebook(path):
            raise Invalid(f"{path} is not a notebook, so it has no cells.")
        row: Row = await self._ask_store(blame.version_of, path, version)
        blame.require_readable(row)
        cells = await self._cells.of(row)
        ids = [cell.get("id") for cell in cells]
        numbers = [str(number) for number in range(1, len(cells) + 1)]
        if name not in ids and name not in numbers:
            raise Missing(f"{path} has no cell {name[:64]!r}.")
        cell = cells[place := ids.index(name) if name in ids else numbers.index(name)]
        id, count = cell.get("id"), cell.get("execution_count")
        plain = Origin(
            *(path, str(row.id), iso(row.time), Author("unknown"), "ambiguous"),
            NOT_RECORDED if count else "This cell has no output of a run.",
            notebook=path,
            cell=id if isinstance(id, str) else None,
            number=place + 1,
            written_by=await self._cells.authors(row, place),
        )
        runs = await self._ask_store(_numbered, row, count) if isinstance(count, int) else []
        for run in runs:
            if is_code_of(cell, run) or (id and (await self._cells.places([run]))[0].cell == id):
                return await self._of_run(plain, await self._chain(run), None, "inferred", NUMBERED)
        return _with_turn(plain)

    async def _chain(self, run: Run) -> _Chain:
        if run.id not in self._chains:
            earlier = await self._ask_store(lambda store: store.runs.before(run, MOST_EARLIER))
            self._chains[run.id] = await asyncio.to_thread(_chain, [*earlier, run])
        return self._chains[run.id]

    async def _of_run(
        self, plain: Origin, chain: _Chain, result: Row | None, sure: Certainty, evidence: str
    ) -> Origin:
        places = await self._cells.places(chain.runs)
        last, place = chain.runs[-1], places[-1]
        inputs: Inputs = await self._ask_index(_inputs_of_runs, chain, result)
        packages: dict[str, str] = {}
        for run in chain.runs:
            packages = run.packages | packages
        found = replace(
            plain,
            time=iso(last.ended),
            author=replace(last.author, certainty=sure),
            certainty=sure,
            evidence=evidence,
            written_by=list(place.authors),
            notebook=place.notebook,
            cell=plain.cell or place.cell,
            number=plain.number or place.number,
            folder=last.folders[0] if last.folders else "",
            kernel=last.kernel_name,
            language=last.language,
            runs=[_view(*each) for each in zip(chain.runs, places, strict=True)],
            inputs=inputs.listed(),
            packages=[Package(*each) for each in sorted(packages.items())],
            notes=chain.notes + _cut_short(inputs),
        )
        return _with_turn(found)

    async def _of_command(self, plain: Origin, made: makers.Making) -> Origin:
        inputs, folder = await self._ask_index(_inputs_of_command, made)
        script, authors = next(iter(inputs.scripts), None), []
        if script:
            with suppress(Refusal):
                authors = authors_of(
                    (await self._blames.of(script.path, str(script.id), None)).spans
                )
        found = replace(
            plain,
            evidence=plain.evidence or SEEN,
            command=made.command,
            folder=folder,
            script=script.path if script else None,
            written_by=authors,
            inputs=inputs.listed(),
            modules=list(dict.fromkeys(inputs.modules)),
            notes=_cut_short(inputs),
        )
        return _with_turn(found)


def _with_turn(origin: Origin) -> Origin:
    """The turn that wrote the code or, if none did, the turn that ran it."""
    agent = next((each for each in (*origin.written_by, origin.author) if each.turn), None)
    return replace(origin, session=agent.session, turn=agent.turn) if agent else origin


def _view(run: Run, place: Placed) -> RunView:
    return RunView(
        code=run.code,
        author=run.author,
        time=iso(run.began),
        seconds=round(run.ended - run.began, 3),
        state=run.state,
        count=run.count,
        cell=place.cell,
        number=place.number,
        hidden=place.hidden is not None,
        why_hidden=place.hidden,
        written_by=list(place.authors),
    )


def _chain(runs: Sequence[Run]) -> _Chain:
    last, notes = runs[-1], []
    python = last.language == "python"
    if python:
        starts = [run.began for run in runs]
        ran = [
            # All of the last run counts, even if it failed after it had made the result.
            dependencies.Ran(
                run.code,
                run.state != "ok" and run is not last,
                {name: bisect.bisect(starts, time) for name, time in run.restored.items()},
            )
            for run in runs
        ]
        needs = dependencies.of_last(ran)
        needed = [runs[place] for place in needs.places]
        unset = _UNSET_IN_COPY if last.in_copy else _UNSET
        for text, variables in ((unset, needs.unexplained), (_MIXED, needs.mixed)):
            notes += [text.format(", ".join(variables[:10]))] * bool(variables)
    else:
        needed = [run for run in runs if run.state == "ok" or run is last]
        notes += ["Variables are followed only in Python, so every earlier run is listed."] * (
            len(needed) > 1
        )
    counts = {run.count for run in runs if run.count}
    if missing := max(counts, default=0) - len(counts):
        notes.append(f"The record lacks {counted(missing, 'earlier run')} of this kernel.")
    if any(run.cut for run in needed):
        notes.append("The code of a very long run is cut short.")
    known = mentions.Mentions()
    return _Chain(needed, [known.in_code(run.code, python) for run in needed], notes)


def _names(index: Index, chain: _Chain, path: str) -> bool:
    """Whether the last run names the file, itself or through a function or script that it calls."""
    inputs = _inputs_of_runs(index, chain, None)
    ends = (posixpath.basename(each.pattern) for each in chain.named[-1] if each.writes)
    stem = names.split(path)[1].rpartition(".")[0]  # Some libraries add the extension.
    return inputs.is_written(path) or any(matches(stem, end) for end in ends if end != "*")


def _inputs_of_runs(index: Index, chain: _Chain, result: Row | None) -> Inputs:
    inputs = Inputs(index, result, chain.runs[0].began, chain.runs[-1].author.session)
    moved = False  # from the notebook's folder, which is the first of a run's
    for run, named in zip(chain.runs, chain.named, strict=True):
        moved = moved or bool(_CHDIR.search(run.code))
        for read in run.reads:
            inputs.add_read(read, run)
        modules = mentions.imports(run.code) if run.language == "python" else []
        inputs.add_named(named, modules, run.folders[:: -1 if moved else 1], run.began)
    return inputs


def _inputs_of_command(index: Index, made: makers.Making) -> tuple[Inputs, str]:
    """The guard does not say where a command ran, so that is where its words name files."""
    began = min(index.store.activities.get(made.row.activity).time, made.time)
    start, command = made.folder, made.command or ""
    named = mentions.in_words(command)
    modules = [each for name in _MODULE.findall(command) for each in (name, f"{name}.__main__")]
    if moves := _CD.match(command):
        folder = os.path.expanduser(re.sub(r"""\\(.)|["']""", r"\1", moves[1]))
        inputs = Inputs(index, made.row, began, made.author.session)
        inputs.add_named(named, modules, [posixpath.join(start, folder)], made.time)
        return inputs, start
    time, found = min(made.time, made.row.time), []
    for folder in dict.fromkeys([start, *names.ancestors(made.row.path), ""]):
        inputs = Inputs(index, made.row, began, made.author.session)
        inputs.add_named(named, modules, [folder], time)
        if inputs.listed():
            if inputs.names_result(named, folder, time):
                return inputs, folder
            found.append((inputs, folder))
    return found[0] if found else (inputs, start)


def _numbered(store: Store, notebook: Row, count: int) -> list[Run]:
    until = notebook.time if notebook.until else NEWEST
    found = [
        run
        for name in store.past.names(notebook.path)
        for run in store.runs.numbered(name, count, until, 10)
    ]
    return sorted(found, key=lambda run: -run.began)


def _cut_short(inputs: Inputs) -> list[str]:
    return [f"Only the first {MOST} inputs are listed."] * (len(inputs.listed()) == MOST)
