"""Sessions and turns as clients see them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ..core.errors import Missing
from .records import TurnRecord
from .session import Session
from .tasks.views import with_tasks
from .transcript import titles


def session_view(session: Session) -> dict[str, Any]:
    record, mask = session.record, session.transcript.mask
    shown = msgspec.structs.asdict(record)
    del shown["context"], shown["opened"], shown["defined"]
    view = {
        **shown,
        "title": record.title or record.agent_title,
        "state": session.state,
        "last_seq": session.transcript.last_seq,
        "running": session.turn.record.id if session.turn else None,
        "queue": list(_queue_view(session)),
        "requests": mask.within(msgspec.to_builtins(session.requests.pending)),
        "command": mask.within(record.command),
        "control": session.terminal.console.control if session.terminal.console else None,
        "attention": mask.within(session.terminal.attention),
        "launch": steps.brief() if (steps := session.runtime.launcher.steps) else [],
        "account": session.account.view(),
        "watchers": list(session.watchers),
    }
    return with_tasks(session, view)


def _queue_view(session: Session) -> Iterator[dict[str, Any]]:
    holds, held = session.queue.holds, None
    for turn in session.queue.turns:
        held = holds.on(turn.id) or held
        yield {
            "turn": turn.id,
            "text": session.transcript.mask(turn.prompt),
            "author": turn.author,
            "editors": holds.editors(turn.id),
            "held": held,
        }


async def turn_view(session: Session, turn: TurnRecord) -> dict[str, Any]:
    pieces = await session.transcript.events_of(turn.id, "text")
    shown = msgspec.structs.asdict(session.transcript.masked(turn))
    reply = "".join(piece["text"] for piece in pieces)
    return {**shown, "reply": reply, "title": titles.of_turn(turn)}


async def turn_page(session: Session, after: str | None, limit: int | None) -> dict[str, Any]:
    """The turns that follow that one, oldest first. Only their replies are read."""
    turns = await session.transcript.turns()
    if after is not None:
        ids = [turn.id for turn in turns]
        if after not in ids:
            raise Missing(f"This session has no turn {after[:80]!a}.")
        turns = turns[ids.index(after) + 1 :]
    shown = [await turn_view(session, turn) for turn in turns[:limit]]
    return {"turns": shown, "more": len(shown) < len(turns)}
