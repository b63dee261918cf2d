"""The project's report: its facts, what they leave out, and a paragraph made of them alone."""

import contextlib
from collections.abc import Callable, Sequence
from datetime import date
from typing import Annotated

from msgspec import Struct

from ...agents.built_in import COMMAND
from ...core.errors import Refusal
from ...core.records import now
from ...core.schema import doc
from ...core.text import counted
from ..manager import Sessions
from . import facts
from .facts import AgentUse, FileShare, Ran, Total

_MONTHS = "January February March April May June July August September October November December"
_WHAT = {"code": "code", "prose": "text"}


class Report(Struct):
    project: Annotated[str, doc("Its folder's name")]
    made: str
    first: Annotated[str | None, doc("When the first turn began")]
    last: str | None
    sessions: int
    turns: int
    agents: list[AgentUse]
    totals: list[Total]
    files: Annotated[list[FileShare], doc("Those that still have something of an agent's")]
    limits: Annotated[list[str], doc("What the report cannot know")]
    statement: Annotated[str, doc("A paragraph for a paper, made from these facts alone")] = ""


async def report(sessions: Sessions, shows: Callable[[str], bool]) -> Report:
    services, every = sessions.services, [s for s in sessions.all() if not s.record.temporary]
    with contextlib.suppress(Refusal):  # A paused history still tells what it has.
        await services.workspace.restore(lambda history: history.refresh())
    turns = [ran for ran in await facts.turns_of(services.store, every) if ran.reached_agent]
    erased = facts.of_deleted_sessions(await services.history.writing_turns(), sessions.all())
    written = await services.history.agents_files()
    agents = facts.agents_of(turns, erased)
    files = await facts.shares_of(services.history, written, shows)
    made = Report(
        services.root.name,
        now(),
        min((use.first for use in agents), default=None),
        max((use.last for use in agents), default=None),
        len({ran.session.id for ran in turns} | {each.session for each in erased}),
        len(turns) + len(erased),
        agents,
        facts.totals_of(files),
        files,
        _limits(turns, len({each.session for each in erased}), files, not all(map(shows, written))),
    )
    made.statement = statement(made)
    return made


def _limits(
    turns: Sequence[Ran], erased: int, files: Sequence[FileShare], hidden: bool
) -> list[str]:
    outside = len({ran.session.id for ran in turns if ran.session.begun_outside})
    commands = len({ran.session.id for ran in turns if ran.session.agent == COMMAND})
    unsure = sum(bool(file.uncertain) for file in files)
    found = {
        "Only work through jupyter-agents is known. Text that a person copied from a reply, or "
        "that an agent wrote outside Jupyter, does not count as an agent's.": True,
        "What an agent copied, downloaded or had a program generate counts as written by it.": True,
        "Files that Jupyter hides, such as those whose names begin with a dot, are left out, and "
        "agents changed some.": hidden,
        "Reviewed means marked as kept in a review. Reading a change leaves no record.": True,
        f"Deleted sessions: {erased}. Their models, and their turns that changed no file, are not "
        "known.": erased,
        f"Sessions that go on with a conversation begun outside Jupyter: {outside}. What was done "
        "out there is not counted.": outside,
        f"Sessions that ran a person's own command: {commands}. Each is counted as an agent, "
        "though it may be a shell or a script that uses no AI.": commands,
        f"Files with changes whose author is uncertain: {unsure}. Those changes are listed, but "
        "not counted.": unsure,
    }
    return [text for text, applies in found.items() if applies]


def statement(report: Report) -> str:
    """It claims nothing that the record does not show: no purpose, and no responsibility."""
    if not (report.first and report.last):
        return "No use of an AI coding agent is recorded for this project."
    first, last = _day(report.first), _day(report.last)
    when = f"On {first}" if first == last else f"From {first} to {last}"
    programs: dict[str, dict[str, None]] = {}
    for use in report.agents:
        model = "a scripted test model" if use.scripted else use.model
        programs.setdefault(use.program or use.agent, {}).update({model: None} if model else {})
    named = [
        f"{name} ({', '.join(models) or 'model not recorded'})" for name, models in programs.items()
    ]
    agents = "the AI coding agents" if len(named) > 1 else "the AI coding agent"
    said = [
        f"{when}, we used {agents} {_joined(named)}, "
        f"in {counted(report.turns, 'turn')} of {counted(report.sessions, 'session')}."
    ]
    if not report.totals:
        return f"{said[0]} No visible file still has anything that is known to be an agent's."
    shares = [_share(total) for total in report.totals]
    said.append(f"As of {_day(report.made)}, agents had written {_joined(shares)}.")
    reviewed = [
        f"{total.reviewed:,} of the {counted(total.by_agents, _noun(total))}{_of(total)}"
        for total in report.totals
    ]
    if all(total.reviewed == total.by_agents for total in report.totals):
        said.append("A person marked all of this as reviewed.")
    elif any(total.reviewed for total in report.totals):
        said.append(f"A person marked {_joined(reviewed)} as reviewed.")
    else:
        said.append("No review of this by a person is recorded.")
    return " ".join(said)


def _share(total: Total) -> str:
    own, whole = f"{total.by_agents:,}", counted(total.total, _noun(total))
    if total.kind == "other":
        return f"the present version of {whole}"
    if total.kind == "notebook":
        return f"all or part of {own} of the {whole} in {counted(total.files, 'notebook')}"
    return f"{own} of the {whole} in {counted(total.files, f'{_WHAT[total.kind]} file')}"


def _noun(total: Total) -> str:
    return {"notebook": "cell", "other": "other file"}.get(total.kind, "line")


def _of(total: Total) -> str:
    return f" of {_WHAT[total.kind]}" if total.kind in _WHAT else ""


def _joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _day(iso: str) -> str:
    """In English, whatever the server's locale."""
    day = date.fromisoformat(iso[:10])
    return f"{day.day} {_MONTHS.split()[day.month - 1]} {day.year}"
