"""What an agent knew just before one of its turns, for a rewind or a fork to go on from."""

import copy

from ...core.errors import Conflict, Missing
from ...core.records import now
from ..records import Context, Rewind
from ..store import bookmarks
from ..store.bookmarks import Bookmark
from ..stored import StoredSession


def bookmark(stored: StoredSession) -> Bookmark:
    """Of the conversation as it is now."""
    record = stored.record
    instructions = record.defined.instructions if record.defined else None
    return Bookmark(copy.deepcopy(record.context), stored.transcript.next_seq, now(), instructions)


async def before(stored: StoredSession, id: str) -> Bookmark:
    """Its context launches a copy of the program's own conversation, cut off before that turn.

    The original is never changed. Where the program cannot cut one off, the agent gets a recap.
    """
    record = stored.record
    if record.capabilities.terminal:
        raise Conflict(
            "A terminal's program keeps its own conversation, so only that program can go back in "
            "it. Undo takes back a turn's changes."
        )
    turn = next(iter(await stored.transcript.turns(id) if id.isalnum() else []), None)
    if turn is None:
        raise Missing(f"This session has no turn {id[:80]!a}.")
    if turn.joined:
        raise Conflict(f"That prompt steered the turn {turn.joined}. Go back to that turn.")
    if turn.state in ("queued", "cancelled"):
        raise Conflict(
            "That prompt has not been sent to the agent, so it is no place to go back to."
        )
    if id in record.abandoned:
        raise Conflict("That turn has been rewound. Undo the rewind first.")
    found = await start_of(stored, id)
    context, mark = found.context, found.context.mark
    if mark and not context.recap:
        context.conversation, context.until, context.fork = mark.conversation, mark.entry, True
    else:
        context.conversation, context.fork, context.recap = None, False, True
    context.forgotten = sorted(record.abandoned)
    return found


async def before_rewind(stored: StoredSession, rewind: Rewind) -> Bookmark:
    """An unpacked project has no bookmarks, so there the agent gets a recap."""
    if found := await bookmarks.get(stored.store, rewind.id):
        return found
    first = await start_of(stored, rewind.turns[0]) if rewind.turns else bookmark(stored)
    context = Context(inherited=first.context.inherited, since=first.context.since, recap=True)
    return Bookmark(context, stored.transcript.next_seq, now())


async def start_of(stored: StoredSession, turn: str) -> Bookmark:
    return await bookmarks.get(stored.store, turn) or await _from_transcript(stored, turn)


async def _from_transcript(stored: StoredSession, id: str) -> Bookmark:
    """For a turn that was unpacked, or that an earlier release ran."""
    events = await stored.transcript.events_of(id, "prompt", "notice", "turn")
    first = next((event for event in events if event.get("state") != "queued"), None)
    if first is None:
        raise Conflict("The transcript has lost that turn's start, so nothing can go back to it.")
    known = stored.record.context
    cleared_since = known.since > first["seq"]
    context = Context(inherited=known.inherited, since=0 if cleared_since else known.since)
    return Bookmark(context, first["seq"], first["time"])
