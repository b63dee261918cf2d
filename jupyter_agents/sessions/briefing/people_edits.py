"""Words for the agent about what people did to the files that it works on."""

import asyncio

from ...content import lines, notebooks
from ...core.errors import Refusal
from ...core.text import shortened
from ...history import History, records
from ..records import SessionRecord, TurnRecord
from .quoting import project_note, who

_NAMED = 40  # edits in a note
_QUOTED, _ALL_QUOTED = 2000, 8000  # characters of one edit, and of all


async def since_last_turn(history: History, session: SessionRecord, turn: TurnRecord) -> list[str]:
    """For a prompt: what people changed in the agent's files, or in any after taking over."""
    context = session.context
    everywhere, context.handed_back = context.handed_back, False
    try:
        edits = await history.people_edits(session.id, turn.id, everywhere, context.forgotten)
    except Refusal:
        return []
    if not edits:
        return []
    told = [
        "These files were changed by others since your last turn began. Keep those changes "
        "unless you are asked not to, and read each file again before you edit it."
    ]
    room = _ALL_QUOTED
    for edit in edits[:_NAMED]:
        what = "deleted" if not edit.after else "changed" if edit.before else "added"
        told.append(f"- {edit.path}, {what} by {who(edit.names)}")
        if what == "changed" and room > 0 and (quoted := await _quote(history, edit)):
            told.append(quoted)
            room -= len(quoted)
    if len(edits) > _NAMED:
        told.append("- and more")
    return [project_note(*told)]


def clash(path: str, broken_because: str | None) -> str:
    """For an agent whose write has just broken an open document, or met someone's typing."""
    return project_note(
        f"After your write, {broken_because} People have it open, and see the last good version. "
        "Mend it."
        if broken_because
        else f"Someone is editing the lines of {path} that you just changed, and their "
        "text stays. Read the file again before you edit it."
    )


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
            for edit in lines.edits(old, new):
                found += [f"  -{line}" for line in old[edit.start : edit.end]]
                found += [f"  +{line}" for line in new[edit.new_start : edit.new_end]]
    return found
