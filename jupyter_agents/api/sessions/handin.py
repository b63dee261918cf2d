"""The route for a hand-in: one page with a session's conversation, and whose each change was."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Sequence
from typing import Any

from msgspec.structs import replace

from ...agents.events import Patch
from ...core.errors import Refusal
from ...core.records import Person
from ...history import History
from ...history.records import Diff, FileChange, TurnAccount, Version
from ...sessions import export
from ...sessions.manager import Sessions
from ...sessions.records import TurnRecord
from ...sessions.reports import facts, handin
from ...sessions.reports.page import END
from ...sessions.session import Session
from ...sessions.tasks import tree
from ...sessions.transcript import titles
from ...sessions.transcript.masking import Mask
from ..base import Handler, route
from ..history import masked, unified
from ..operation import BYTES
from ..visibility import Visibility

MAX_FILES = 200  # whose other authors are looked up
_AT_ONCE = 200  # turns
_KINDS = ("prompt", "text", "tool", "request", "answer", "notice", "undo", "redo")
_GONE = "History no longer has this change."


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
    others, deleted = len(sessions.all()) - len(family), 0
    store = sessions.services.store
    told = await facts.turns_of(store, family)
    turns = [ran.turn for ran in told]
    mask = await masked.mask_for(sessions, {c.path for turn in turns for c in turn.changes})
    page = handin.Page([member.record for member in family], mask, told)
    files: list[FileChange] = []
    versions: dict[str, list[Version]] = {}
    for (_, copy), same in itertools.groupby(told, lambda ran: (ran.session.id, ran.turn.copy)):
        history = sessions.numbered(copy).history
        own = [
            f
            for f in await _net(history, [r.turn for r in same])
            if visibility.changes.shows(f.path)
        ]
        files += own
        for path in [f.path for f in own if _has_contents(f)][: MAX_FILES - len(versions)]:
            with contextlib.suppress(Refusal):
                versions.setdefault(path, (await history.versions(path)).versions)
    with contextlib.suppress(Refusal):
        wrote = await sessions.services.history.writing_turns()
        deleted = len({each.session for each in facts.of_deleted_sessions(wrote, sessions.all())})
    yield await asyncio.to_thread(page.opening, person, others, deleted, files, versions)
    for copy, group in itertools.groupby(turns, lambda turn: turn.copy):
        history, waiting = sessions.numbered(copy).history, list(group)
        while waiting:
            accounts = await _accounts(history, waiting[:_AT_ONCE], visibility)
            some, waiting = waiting[: len(accounts)], waiting[len(accounts) :]
            events = await store.events_of_each([turn.id for turn in some], *_KINDS)
            yield await asyncio.to_thread(_turns, page, some, accounts, events, mask, visibility)
    yield END


def _has_contents(change: FileChange) -> bool:
    """The page goes to others, so what lies outside the project is only named."""
    return change.files is None and not change.path.startswith("/")


async def _net(history: History, turns: Sequence[TurnRecord]) -> list[FileChange]:
    with contextlib.suppress(Refusal):
        if changing := [turn.id for turn in turns if turn.changed or turn.state == "running"]:
            return await history.review(changing)
    return []


async def _accounts(
    history: History, turns: Sequence[TurnRecord], visibility: Visibility
) -> list[TurnAccount]:
    try:
        return await history.accounts([turn.id for turn in turns], visibility.shows)
    except Refusal:
        return [TurnAccount([], {}) for _ in turns]


def _turns(
    page: handin.Page,
    turns: Sequence[TurnRecord],
    accounts: Sequence[TurnAccount],
    events: Sequence[list[dict[str, Any]]],
    mask: Mask,
    visibility: Visibility,
) -> bytes:
    named, parts = visibility.changes, []
    for turn, account, own in zip(turns, accounts, events, strict=True):
        turn = replace(turn, unprotected=[e for e in turn.unprotected if named.shows(e.path)])
        listed = {change.path for change in account.changes}
        dropped = [  # A turn that history has dropped still names its own files.
            FileChange(c.path, c.kind, c.certainty, c.type, c.added, c.removed, files=c.files)
            for c in (*turn.changes, *turn.outside)
            if c.path not in listed
        ]
        patches = {
            change.path: Patch(change.path, "", _GONE) for change in filter(_has_contents, dropped)
        }
        changes = [change for change in account.changes + dropped if named.shows(change.path)]
        for change in filter(_has_contents, changes):
            if reason := visibility.reason(change.path):
                patches[change.path] = Patch(change.path, "", reason)
            elif diff := account.diffs.get(change.path):
                patches[change.path] = _patch(diff, mask)
        title = titles.of_turn(turn, named.shows)
        parts.append(page.turn(turn, named.within(own), changes, patches, title))
    return b"".join(parts)


def _patch(diff: Diff, mask: Mask) -> Patch:
    return unified.patch(masked.with_mask(mask, diff))
