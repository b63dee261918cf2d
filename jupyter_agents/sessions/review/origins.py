"""Adds what only sessions know to history's account of how something was made."""

import asyncio
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from ...agents.environments import kernels
from ...core import installed
from ...core.text import shortened
from ...history import History
from ...history.records import AskedTurn, Origin, Package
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


def as_shown(
    origin: Origin, mask: Callable[[str], str], shows: Callable[[str], bool], peoples_code: bool
) -> Origin:
    """For someone who may see only some paths. The mask may have learned more by now."""
    readable = shows(origin.notebook or "")
    runs = [
        replace(run, code=mask(run.code))
        if readable and (peoples_code or run.author.kind == "agent")
        else replace(run, code="", withheld=True)
        for run in origin.runs
    ]
    return replace(
        origin,
        runs=runs,
        notes=[] if any(run.withheld for run in runs) else origin.notes,  # They name variables.
        prompt=origin.prompt and mask(origin.prompt),
        turns=[replace(t, prompt=shortened(mask(t.prompt), _LONGEST_PROMPT)) for t in origin.turns],
        notebook=origin.notebook if readable else None,
        script=origin.script if shows(origin.script or "") else None,
        command=origin.command and mask(origin.command),
        evidence=origin.evidence and mask(origin.evidence),
        inputs=[each for each in origin.inputs if shows(each.path) and shows(each.moved_to or "")],
    )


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
