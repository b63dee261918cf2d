"""The route for a hand-in: one page with a session's conversation, and whose each change was."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from msgspec.structs import replace

from ...agents import policy
from ...agents.events import Patch
from ...core.errors import Refusal
from ...core.records import Person
from ...history import History
from ...history.records import FileChange, Version
from ...sessions import export
from ...sessions.course import handin
from ...sessions.manager import Sessions
from ...sessions.records import TurnRecord
from ...sessions.review import overview
from ...sessions.session import Session
from ...sessions.tasks import tree
from ...sessions.transcript import titles
from ..base import Handler, route
from ..history import masked, unified
from ..operation import BYTES
from ..visibility import Visibility

MAX_DIFFS = 200  # in one turn, and files whose other authors are looked up
_KINDS = ("prompt", "text", "tool", "request", "answer", "notice", "undo", "redo")


class HandIn(Handler, path="/sessions/{session}/hand-in"):
    @route("read", BYTES)
    async def get(self, session: Session) -> None:
        """One HTML page with the conversation, each turn's diffs, and who else changed those
        files."""
        family = [session, *tree.descendants(session)]
        page = _page(await self.sessions(), family, self.person, await self.visibility())
        await self.download(export.file_name(session, "html"), page)


async def _page(
    sessions: Sessions, family: list[Session], person: Person, visibility: Visibility
) -> AsyncIterator[bytes]:
    """A session, then its tasks, since delegated work is an agent's work too."""
    session, others = family[0], len(sessions.all()) - len(family)
    store = sessions.services.store
    told = [
        (member.record, turn)
        for member in family
        for turn in await member.transcript.turns()
        if turn.state not in ("queued", "cancelled") and not turn.joined
    ]
    mask = await masked.mask_for(sessions)
    page = handin.Page([member.record for member in family], mask, told)
    named, files, histories = visibility.changes, [], dict[str, History]()
    for member in family:
        own = [f for f in (await overview.review(member, None)).files if named.shows(f.path)]
        files += own
        histories = {file.path: member.history for file in own} | histories
    versions = {path: await _versions(histories[path], path) for path in _with_contents(files)}
    instructions = session.record.context.instructions or policy.current().instructions
    yield await asyncio.to_thread(page.opening, person, instructions, others, files, versions)
    for _, turn in told:
        history = sessions.numbered(turn.copy).history
        events: list[dict[str, Any]] = named.within(await store.events_of(turn.id, *_KINDS))
        turn = replace(turn, unprotected=[e for e in turn.unprotected if named.shows(e.path)])
        changes = [c for c in await _changes(history, turn) if named.shows(c.path)]
        patches = {
            path: await _patch(sessions, turn, path, visibility) for path in _with_contents(changes)
        }
        yield await asyncio.to_thread(
            page.turn, turn, events, changes, patches, titles.of_turn(turn, named.shows)
        )
    yield handin.END


def _with_contents(changes: list[FileChange]) -> list[str]:
    """The page goes to others, so what lies outside the project is only named."""
    return [c.path for c in changes if c.files is None and not c.path.startswith("/")][:MAX_DIFFS]


async def _versions(history: History, path: str) -> list[Version]:
    try:
        return (await history.versions(path)).versions
    except Refusal:
        return []


async def _changes(history: History, turn: TurnRecord) -> list[FileChange]:
    """History knows what was undone. A turn that history has dropped still names its own files."""
    try:
        known = await history.review([turn.id]) if turn.changes or turn.state == "running" else []
    except Refusal:
        known = []
    paths = {change.path for change in known}
    return known + [
        FileChange(c.path, c.kind, c.certainty, c.type, c.added, c.removed, files=c.files)
        for c in (*turn.changes, *turn.outside)
        if c.path not in paths
    ]


async def _patch(sessions: Sessions, turn: TurnRecord, path: str, visibility: Visibility) -> Patch:
    try:
        visibility.require(path)
        diff = await sessions.numbered(turn.copy).history.turn_diff([turn.id], path)
        return await asyncio.to_thread(unified.patch, await masked.diff(sessions, diff))
    except Refusal as refusal:
        return Patch(path, "", str(refusal))
