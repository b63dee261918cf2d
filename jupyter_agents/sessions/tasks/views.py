"""What tasks add to a session as clients see it."""

from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from ..session import Session


def with_tasks(session: "Session", view: dict[str, Any]) -> dict[str, Any]:
    """Its own task's state, and the requests of the tasks below it."""
    if task := session.record.task:
        shown = ("parent", "author", "delegated", "state", "since")
        view["task"] = {name: getattr(task, name) for name in shown}
    view["tasks_full"] = session.tasks.in_the_way(session) is not None
    for child in session.tasks.tree.below(session):
        for request in child.transcript.mask.within(msgspec.to_builtins(child.requests.pending)):
            view["requests"] = [*view["requests"], {**request, "task": child.id}]
            view["state"] = "waiting"
    return view
