"""What an agent that goes back must still hear of: all that has happened since and still holds."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from ...history.records import Outcome
from ..briefing import notes
from ..briefing.notes import AgentNote
from ..jobs.jobs import TOLD
from ..store.damaged_records import EVENTS
from ..stored import StoredSession

MOVED = notes.about_project(
    "You no longer work in the folder of your last turn. Use the paths of your present working "
    "folder, and read each file again before you edit it."
)
_KINDS = "'undo', 'redo', 'variables_undo', 'task', 'tool'"


async def since(
    stored: StoredSession, seq: int, abandoned: Collection[str], but_for: str | None
) -> list[AgentNote]:
    """Undos, and the ends of jobs and tasks, from event `seq` on.

    The turns that were abandoned may have been told of these. `but_for` is a restore to leave out.
    """
    store = stored.store
    sql = f"{EVENTS} WHERE session = ? AND seq >= ? AND type IN ({_KINDS}) ORDER BY seq"

    def read(_: object) -> list[dict[str, Any]]:
        events = map(msgspec.json.decode, store.events(sql, stored.record.id, seq))
        return [e for e in events if not any(e.get(key) in abandoned for key in ("turn", "task"))]

    await store.flush()
    told: list[AgentNote] = []
    changed: list[str] = []
    for event in await store.use(read):
        match event:
            case {"restore": restore} if restore == but_for:
                pass
            case {"type": "undo" | "redo", "applied": paths}:
                changed += paths
            case {"type": "variables_undo", "variables": variables}:
                changed += [f"the variable `{v['name']}` in {v['notebook']}" for v in variables]
            case {"type": "task", "state": state} if state not in ("waiting", "running"):
                ended = {"task": event["title"], "id": event["task"], "state": state}
                told.append(notes.task_result(ended | {"result": event.get("result")}))
            case {"type": "tool", "status": state} if state not in ("running", "background"):
                ended = {"job": event["title"], "state": state, "exit_code": event.get("exit_code")}
                told.append(notes.job_result(ended | {"output": event.get("output", "")[-TOLD:]}))
    return told + notes.listing("People have undone or put back your changes to these.", changed)


def of_leftovers(outcome: Outcome, without: Sequence[str]) -> list[AgentNote]:
    """Files that did not go back with the conversation."""
    skipped = [entry for entry in outcome.skipped if not entry.already]
    left = [entry.path for entry in (*outcome.conflicts, *outcome.failed, *skipped)]
    return notes.listing("These files are not as you last knew them.", [*without, *left])
