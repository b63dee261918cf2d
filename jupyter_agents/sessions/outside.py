"""Conversations that Codex and Claude Code began outside Jupyter, and sessions that continue one.

Such a session's agent works in a fork, so the program's own record stays as it was.
"""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from ..agents import conversations, variables
from ..agents.conversations.saved import Asked, Saved, Story
from ..agents.definitions import Definition
from ..agents.events import Notice, Text
from ..core.errors import Invalid, Missing
from ..core.records import Person, iso
from ..core.schema import doc
from ..core.text import TITLE, one_line
from .manager import Prepare, Sessions
from .records import Context, Mark, Prompt, SessionRecord
from .runtime import definition_changes
from .session import Session
from .transcript.masking import Mask
from .transcript.writer import checked

MOST_LISTED = 500
MOST_SHOWN = 5000  # prompts, replies and tool calls
_AT_ONCE = 20


class Conversation(Struct):
    id: Annotated[str, doc("The program's own")]
    agent: Annotated[str, doc("A definition that can go on with it")]
    agent_title: str
    title: str
    time: Annotated[str, doc("Of its last change")]
    cwd: str
    session: Annotated[str | None, doc("The latest session that has gone on with it")]


class Found(Struct):
    agent: str
    definition: Definition
    saved: Saved


async def listed(sessions: Sessions, mask: Mask) -> list[Conversation]:
    """Newest first."""
    taken = {s.record.begun_outside: s.id for s in reversed(sessions.all())}
    return [
        Conversation(
            each.saved.id,
            each.agent,
            each.definition.title,
            one_line(mask(each.saved.title), 200),
            iso(each.saved.time),
            each.saved.cwd,
            taken.get(each.saved.id),
        )
        for each in (await _find(sessions, None))[:MOST_LISTED]
    ]


async def find(sessions: Sessions, id: str, agent: str | None) -> Found:
    for each in await _find(sessions, agent):
        if each.saved.id == id:
            return each
    whose = f" for the agent {agent[:80]!r}" if agent else ""
    raise Missing(f"This project has no conversation {id[:80]!a}{whose}.")


async def opening(
    root: Path, found: Found, person: Person, mask: Mask
) -> tuple[Callable[[SessionRecord], None], Prepare]:
    """What `Sessions.create` takes as `adapt` and `prepare` to go on with the conversation."""
    saved = found.saved
    try:
        read = conversations.READERS[found.definition.driver].read
        story = await asyncio.to_thread(read, saved, lambda path: _named(root, saved.cwd, path))
    except OSError as error:
        raise Invalid(f"{saved.file} cannot be read: {error.strerror}.") from None

    def adapt(record: SessionRecord) -> None:
        mark = Mark(saved.id, story.end) if story.end else None
        record.context = Context(saved.id, fork=True, until=story.end, mark=mark)
        record.begun_outside = saved.id
        record.title = record.title or one_line(mask(saved.title), TITLE)
        definition_changes.begun_without(record)

    async def prepare(session: Session) -> None:
        session.transcript.hide({*mask.secrets, *variables.secrets(found.definition)})
        async with session.queue.lock:  # A prompt that comes meanwhile belongs after all this.
            await _retell(session, story, person)

    return adapt, prepare


async def _find(sessions: Sessions, agent: str | None) -> list[Found]:
    catalog, root = sessions.services.catalog, sessions.services.root
    ours = {s.record.context.conversation for s in sessions.all() if not s.record.context.fork}

    def search() -> list[Found]:
        homes: dict[tuple[str, Path], tuple[str, Definition]] = {}
        known = {agent: catalog.get(agent)} if agent else catalog.definitions()
        # A program's own name comes first, where several definitions share its home.
        for name in sorted(known, key=lambda name: name not in conversations.READERS):
            definition = known[name]
            if home := conversations.home_of(definition):
                homes.setdefault((definition.driver, home), (name, definition))
        found = {
            saved.id: Found(name, definition, saved)
            for (driver, home), (name, definition) in homes.items()
            for saved in conversations.READERS[driver].find(home, root)
            if saved.id not in ours
        }
        return sorted(found.values(), key=lambda each: -each.saved.time)

    return await asyncio.to_thread(search)


def _named(root: Path, cwd: str, path: str) -> str:
    file = Path(os.path.normpath(root / cwd / path))
    return str(file.relative_to(root) if file.is_relative_to(root) else file)


async def _retell(session: Session, story: Story, person: Person) -> None:
    """These events belong to no turn, since history saw none of it happen."""
    writer, title = session.writer, session.record.agent_title
    if (earlier := len(story.parts) - MOST_SHOWN) > 0:
        writer.write(Notice("info", f"The first {earlier:,} steps are not shown here."))
    for number, part in enumerate(story.parts[-MOST_SHOWN:]):
        if event := checked(Prompt(part.text, person) if isinstance(part, Asked) else part):
            if isinstance(event, Text):
                event.message = str(number)
            writer.write(event)
        if number % _AT_ONCE == _AT_ONCE - 1:
            await session.transcript.flush()
    said = (
        f"All the above was said to {title} outside Jupyter, so its changes cannot be undone here. "
        "This session goes on in a copy of that conversation, and leaves the original as it was."
    )
    writer.write(Notice("info", said))
    writer.end_turn("interrupted")
