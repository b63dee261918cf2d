"""Adds what only sessions know to history's account of how something was made."""

import asyncio
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...agents.environments import kernels
from ...core import installed
from ...core.secrets import HIDDEN
from ...core.text import counted, shortened
from ...history import History
from ...history.records import AskedTurn, Input, Origin, Package, RunView
from ..manager import Sessions
from ..records import SessionRecord
from ..store.database import SessionStore

_LONGEST_PROMPT = 4000
_MOST_TURNS = 50


async def find(
    sessions: Sessions, history: History, path: str, version: str | None, cell: str | None
) -> Origin:
    origin = await history.origin(path, version, cell)
    session = sessions.find(origin.author.session or "")
    if origin.modules and session and not session.environment.isolated:
        origin = await asyncio.to_thread(_with_packages, origin, session.record)
    return await with_turns(origin, sessions.services.store)


async def with_turns(origin: Origin, store: SessionStore) -> Origin:
    authors = [*origin.written_by, origin.author]
    authors += (each for run in reversed(origin.runs) for each in (*run.written_by, run.author))
    asked = {each.turn: each.session for each in authors if each.turn and each.session}
    turns = [
        AskedTurn(session, turn, record.prompt, record.model, record.program)
        for turn, session in [*asked.items()][:_MOST_TURNS]
        for record in await store.turns(session, id=turn)
    ]
    if own := next((each for each in turns if each.turn == origin.turn), None):
        origin = replace(origin, prompt=own.prompt, model=own.model, program=own.program)
    return replace(origin, turns=turns)


def _with_packages(origin: Origin, session: SessionRecord) -> Origin:
    if session.python:
        chosen = session.python.removeprefix(kernels.BY_PATH)
        known = kernels.find().get(session.python)
        prefix = known.path if known else Path(chosen) if os.path.isabs(chosen) else None
    else:
        program = shutil.which("python") or shutil.which("python3")
        prefix = Path(program).parents[1] if program else None
    if not (prefix and (found := installed.versions(prefix, origin.modules))):
        return origin
    note = "The packages' versions are those installed now, which may be later than the command's."
    packages = [Package(*each) for each in sorted(found.items())]
    return replace(origin, packages=packages, notes=[*origin.notes, note])


class Sight(NamedTuple):
    """What whoever asks may see."""

    shows: Callable[[str], bool]
    peoples_runs: bool = True
    only_session: str | None = None  # Of any other, only the code that a notebook shows anyway.


def as_shown(origin: Origin, mask: Callable[[str], str], sight: Sight) -> Origin:
    """The mask may have learned more by now. A note says what is left out."""
    shows, readable = sight.shows, not origin.notebook or sight.shows(origin.notebook)

    def is_open(session: str | None) -> bool:
        return sight.only_session in (None, session)

    def may_see(run: RunView) -> bool:
        if run.author.kind != "agent":
            return readable and sight.peoples_runs
        return readable and (is_open(run.author.session) or not run.hidden)

    runs = [
        replace(run, code=mask(run.code)) if may_see(run) else replace(run, code="", withheld=True)
        for run in origin.runs
        # Of people's other runs, the times are not told either.
        if sight.peoples_runs or run.author.kind == "agent" or run is origin.runs[-1]
    ]
    inputs = [each for each in origin.inputs if all(map(shows, _names_of(each)))]
    script_shown = not origin.script or shows(origin.script)
    whole = all(map(may_see, origin.runs))
    notes = origin.notes if whole else []  # They name variables.
    left_out = {
        "run": len(origin.runs) - len(runs),
        "input": len(origin.inputs) - len(inputs),
    }
    told = [f"Not shown to you: {counted(n, f'more {what}')}." for what, n in left_out.items() if n]
    command = origin.command and (
        mask(origin.command) if is_open(origin.author.session) else HIDDEN
    )
    return replace(
        origin,
        runs=runs,
        notes=[*notes, *told],
        prompt=origin.prompt and mask(origin.prompt) if is_open(origin.session) else None,
        turns=[
            replace(each, prompt=shortened(mask(each.prompt), _LONGEST_PROMPT))
            for each in origin.turns
            if is_open(each.session)
        ],
        notebook=origin.notebook if readable else None,
        folder=origin.folder if not origin.folder or shows(origin.folder) else "",
        script=origin.script if script_shown else None,
        modules=origin.modules if script_shown else [],
        packages=origin.packages if readable and script_shown else [],
        command=command,
        evidence=origin.evidence and mask(origin.evidence),
        inputs=inputs,
    )


def _names_of(input: Input) -> list[str]:
    return [input.path, *filter(None, [input.moved_to])]


def with_prefix(origin: Origin, prefix: str) -> Origin:
    """With the paths of a private copy as Jupyter has them."""

    def whole(path: str) -> str:
        return path if path.startswith("/") else f"{prefix}{path}".rstrip("/")

    return replace(
        origin,
        path=whole(origin.path),
        folder=whole(origin.folder),
        notebook=origin.notebook and whole(origin.notebook),
        script=origin.script and whole(origin.script),
        inputs=[
            replace(each, path=whole(each.path), moved_to=each.moved_to and whole(each.moved_to))
            for each in origin.inputs
        ],
    )
