"""Keeps an agent and the people beside it informed of what the other did to the same files."""

import asyncio
import difflib
from typing import TYPE_CHECKING

from ..agents.events import Notice
from ..content import notebooks
from ..core.errors import Conflict, Refusal
from ..core.records import Person, new_id
from ..core.text import shortened
from ..history import History, records
from .briefing.quoting import project_note, who
from .records import TurnRecord

if TYPE_CHECKING:
    from .manager import Sessions
    from .session import Session

_NAMED = 40  # edits in a note
_QUOTED, _ALL_QUOTED = 2000, 8000  # characters of one edit, and of all
_CARRY_ON = "I took over for a while. Carry on where you left off, and keep what I changed."


def connect(sessions: "Sessions") -> None:
    attribution = sessions.services.documents.attribution
    attribution.history = sessions.services.history
    attribution.agents_at_work = lambda: any(s.turn and s.turn.protected for s in sessions.all())
    attribution.tell_agent = lambda version, cause: _tell_now(sessions, version, cause)


async def take_over(session: "Session", person: Person) -> None:
    """Interrupt the agent, and hold its queue until the next prompt."""
    if session.record.taken_over is None:
        session.record.taken_over, session.record.context.handed_back = person, True
        session.transcript.append(Notice("info", f"{person.name} took over."))
        session.save()
    await session.interrupt()


async def hand_back(session: "Session", person: Person) -> None:
    if session.record.taken_over is None:
        raise Conflict("Nobody has taken over from this agent.")
    await session.queue.add(_CARRY_ON, person)


async def notes(session: "Session", turn: TurnRecord) -> list[str]:
    """For a prompt: what people changed in the agent's files, or in any after taking over."""
    history, context = session.services.history, session.record.context
    everywhere, context.handed_back = context.handed_back, False
    try:
        edits = await history.people_edits(session.id, turn.id, everywhere)
    except Refusal:
        return []
    if not edits:
        return []
    lines = [
        "These files were changed by others since your last turn began. Keep those changes "
        "unless you are asked not to, and read each file again before you edit it."
    ]
    room = _ALL_QUOTED
    for edit in edits[:_NAMED]:
        what = "deleted" if not edit.after else "changed" if edit.before else "added"
        lines.append(f"- {edit.path}, {what} by {who(edit.names)}")
        if what == "changed" and room > 0 and (quoted := await _quote(history, edit)):
            lines.append(quoted)
            room -= len(quoted)
    if len(edits) > _NAMED:
        lines.append("- and more")
    return [project_note(*lines)]


def _tell_now(sessions: "Sessions", version: records.Version, cause: str | None) -> None:
    """An agent that cannot be steered hears of it with its next prompt."""
    session = sessions.find(version.author.session or "")
    if not (session and (turn := session.turn)) or version.author.certainty == "ambiguous":
        return
    text = (
        f"After your write, {cause} People have it open, and see the last good version. Mend it."
        if cause
        else f"Someone is editing the lines of {version.path} that you just changed, and their "
        "text stays. Read the file again before you edit it."
    )

    async def steer() -> None:
        await turn.steer(TurnRecord(new_id(), turn.record.author, project_note(text)))

    session.background(steer())


async def _quote(history: History, edit: records.PeopleEdit) -> str:
    try:
        diff = await history.diff(edit.before, edit.after)
    except Refusal:
        return ""
    text = "\n".join(await asyncio.to_thread(_changed_lines, diff))
    return shortened(text, _QUOTED)


def _changed_lines(diff: records.Diff) -> list[str]:
    found: list[str] = []
    if isinstance(diff, records.TextDiff):
        old, new = diff.before_text.split("\n"), diff.after_text.split("\n")
        for hunk in diff.hunks:
            found.append(f"  At line {hunk.after_start + 1}:")
            found += [f"  -{line.rstrip()}" for line in old[hunk.before_start : hunk.before_end]]
            found += [f"  +{line.rstrip()}" for line in new[hunk.after_start : hunk.after_end]]
    elif isinstance(diff, records.NotebookDiff):
        for cell in (cell for cell in diff.cells if cell.status != "unchanged"):
            old, new = (
                notebooks.source(side or {})[: 10 * _QUOTED].splitlines()
                for side in (cell.before, cell.after)
            )
            status = "run" if cell.status == "modified" and old == new else cell.status
            found.append(f"  Cell {cell.number} was {status}.")
            lines = [*difflib.unified_diff(old, new, n=0, lineterm="")][2:]
            found += [f"  {line}" for line in lines if line[0] != "@"]
    return found
