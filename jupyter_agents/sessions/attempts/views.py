"""Attempts as clients see them: what each answered, changed, took and cost."""

import asyncio
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Struct
from msgspec.structs import asdict

from ...agents.events import Usage
from ...core.errors import Refusal
from ...core.records import now
from ...core.schema import doc
from ..records import SessionState, TurnRecord
from ..session import Session
from ..workspace.changes import Change
from .rivals import Rivals, attempt_of


class Attempts(Struct):
    id: str
    sessions: Annotated[list[str], doc("One for each agent, in their order")]
    title: str
    created: str
    session: Annotated[str | None, doc("The one that they were started from")]
    turn: Annotated[str | None, doc("They began just before this turn of it")]
    kept: Annotated[str | None, doc("The session that was kept")]
    restore: Annotated[str | None, doc("Undoing this takes the Keep back")]


class Result(Struct):
    session: str
    number: int
    agent_title: str
    model: Annotated[str | None, doc("The one that last answered, or else the one asked for")]
    standing: Literal["open", "kept", "put_away"]
    state: SessionState
    reply: Annotated[str, doc("Of its latest turn")]
    error: Annotated[str | None, doc("Of its latest turn")]
    seconds: Annotated[float, doc("In its turns, without the time that it waited for people")]
    usage: Usage | None
    files_at: Annotated[str, doc("The folder of Jupyter's contents that its copy is served as")]
    changes: Annotated[list[Change], doc("From the files that it began with; the first 1,000")] = []
    total: int = 0
    fingerprint: Annotated[str, doc("It changes with their contents")] = ""
    changing: Annotated[bool, doc("Whether a turn is writing to its copy")] = False
    applied: Annotated[list[str], doc("The paths among them that the project has been given")] = []
    unavailable: Annotated[str | None, doc("Why its changes cannot be listed")] = None
    kept_until: Annotated[str | None, doc("When its copy goes at the latest, if put away")] = None


class Comparison(Attempts):
    text: Annotated[str, doc("The prompt")]
    results: list[Result]


def brief(rivals: Rivals) -> Attempts:
    first, kept = rivals.sessions[0], rivals.kept
    return Attempts(
        rivals.id,
        [each.id for each in rivals.sessions],
        first.record.title or first.record.agent_title,
        first.record.created,
        attempt_of(first).session,
        attempt_of(first).turn,
        kept.id if kept else None,
        attempt_of(kept).restore if kept else None,
    )


async def comparison(rivals: Rivals) -> Comparison:
    results = await asyncio.gather(*map(_result, rivals.sessions))
    first = rivals.sessions[0].transcript
    text = next((first.mask(turn.prompt) for turn in await first.turns() if turn.prompt), "")
    return Comparison(**asdict(brief(rivals)), text=text, results=results)


async def _result(session: Session) -> Result:
    record, attempt, state = session.record, attempt_of(session), session.state
    begun = [t for t in await session.transcript.turns_as_run() if t.state != "queued"]
    # What a kept one goes on to do in the project is no part of the comparison.
    turns = [t for t in begun if t.copy and t.state != "cancelled" and not t.joined]
    last = turns[-1] if turns else None
    said = await session.transcript.events_of(last.id, "text") if last else []
    result = Result(
        session.id,
        attempt.number,
        record.agent_title,
        next((turn.model for turn in reversed(turns) if turn.model), record.settings.model),
        "kept" if attempt.kept else "put_away" if record.archived else "open",
        state,
        "".join(piece["text"] for piece in said),
        last.error if last else record.error,
        round(sum([await _seconds(session, turn) for turn in turns]), 1),
        attempt.usage if attempt.kept else record.usage,
        session.copy.prefix,
        changing=session.copy.active and session.turn is not None,
    )
    if not record.has_copy:
        result.unavailable = "Its copy has been deleted."
        return result
    try:
        whole = await session.copy.summary(since_made=True)
        given = await session.copy.given()
    except Refusal as refusal:
        result.unavailable = str(refusal)
        return result
    result.changes, result.total, result.kept_until = whole.changes, whole.total, whole.kept_until
    result.fingerprint = whole.fingerprint
    result.applied = [change.path for change in whole.changes if change.path in given]
    return result


async def _seconds(session: Session, turn: TurnRecord) -> float:
    kinds = "turn", "request", "answer", "withdrawn"
    events = await session.transcript.events_of(turn.id, *kinds)
    total, running, asked, since = 0.0, False, set[str](), ""
    for event in (*events, {"type": None, "time": now()}):
        if running and not asked:
            spent = datetime.fromisoformat(event["time"]) - datetime.fromisoformat(since)
            total += max(spent.total_seconds(), 0)
        since = event["time"]
        if event["type"] == "turn":
            running = event["state"] == "running"
        elif event["type"] == "request":
            asked.add(event["request"])
        else:
            asked.discard(event.get("request"))
    return total
