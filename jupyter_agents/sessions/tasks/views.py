"""What tasks add to a session as clients see it."""

from typing import Any

import msgspec

from ..session import Session
from . import tree


def with_tasks(session: Session, view: dict[str, Any]) -> dict[str, Any]:
    """The session's own task's state, and the requests of the tasks below it."""
    if task := session.record.task:
        shown = ("parent", "author", "delegated", "state", "since")
        view["task"] = {name: getattr(task, name) for name in shown}
    view["tasks_full"] = tree.in_the_way(session) is not None
    for child in (each for each in tree.descendants(session) if each.at_a_task):
        for request in child.transcript.mask.within(msgspec.to_builtins(child.requests.pending)):
            view["requests"] = [*view["requests"], {**request, "task": child.id}]
            view["state"] = "waiting"
    return view
