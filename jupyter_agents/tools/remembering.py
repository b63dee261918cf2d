"""Tools for the project's memory."""

from typing import Annotated

from msgspec import Meta

from ..core.errors import Conflict
from ..core.records import new_id, now
from ..core.text import one_line
from ..sessions.briefing import memory_notes
from ..sessions.store import memory
from ..sessions.store.memory import MAX_NOTE, Note
from .call import Call
from .registry import reads
from .result import Result

_FOUND = 8


@reads
async def search_memory(
    call: Call,
    query: Annotated[str, Meta(max_length=1000, description="Words; none for the newest")] = "",
) -> Result:
    """Search this project's memory: the conclusions of earlier tasks, and notes by agents and
    people from other sessions. Look here before you redo an analysis."""
    session, kept = call.session, call.services.memory
    call.show("search", f"Search memory for “{query}”" if query else "Read memory", None)
    kept.require_enabled()
    notes = await kept.search(query, _FOUND)
    # An agent in a terminal is told nothing with its prompts, so it hears of changes here.
    changes = await session.briefing.memory.corrections()
    found = (
        memory_notes.quoted(session.record.context, notes, MAX_NOTE)
        if notes
        else "No note matches."
    )
    # Quiet, since a copy in this transcript would outlive the note.
    return Result("\n".join([*changes, found]), quiet=True)


async def remember(
    call: Call, text: Annotated[str, Meta(description="One finding, clear by itself")]
) -> Result:
    """Add a note to this project's memory, for later sessions with any agent: a finding, a
    decision or a pitfall that the files do not show. People can read, edit and delete it."""
    session = call.session
    text = memory.checked(session.transcript.mask.without_guessing(text))
    call.show("other", f"Remember: {one_line(text, 100)}", None, detail=text)
    call.services.memory.require_enabled()
    if session.record.on_trial:  # Its rivals would read it, and it would outlast being put away.
        raise Conflict("An attempt cannot add to memory until it is kept. Say it in your reply.")
    await call.permit_note(text)
    note = Note(new_id(), "agent", text, now(), call.author, session.record.agent_title, session.id)
    await call.services.memory.add(note)
    session.record.context.notes_held[note.id] = note.revision
    return Result(f"It is in the project's memory, with the id {note.id}.", quiet=True)
