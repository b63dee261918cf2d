"""Follows Claude Code's sub-agents, which by default work on after their parent has replied."""

from collections.abc import Callable

from msgspec.structs import replace

from ...events import Event, Tool, ToolStatus
from ...processes.json_lines import Json

SUBTYPES = ("task_started", "task_updated", "task_notification")
_TYPES = ("local_agent", "local_workflow")
ENDINGS: dict[str, ToolStatus] = {
    "completed": "completed",
    "failed": "failed",
    "stopped": "interrupted",
    "killed": "interrupted",
}


def starts_one(message: Json) -> bool:
    return message.get("subtype") == "task_started" and message.get("task_type") in _TYPES


class SubAgents:
    """Those of the running turn. One that its job wakes later gets a row in that later turn."""

    def __init__(self, emit: Callable[[Event], None], parent_of: Callable[[str], str | None]):
        self._emit, self._parent_of = emit, parent_of
        self._rows: dict[str, Tool] = {}  # by the id of the task
        self.unreported = False  # One has ended, and Claude Code may yet reply to that.

    @property
    def running(self) -> bool:
        return any(row.status == "running" for row in self._rows.values())

    def shows(self, call: str) -> bool:
        return any(row.call == call for row in self._rows.values())

    def heard(self, message: Json) -> None:
        """A system message of one of the `SUBTYPES`."""
        task = message["task_id"]
        if starts_one(message):
            call = message.get("tool_use_id") or task
            title = f"Sub-agent: {message.get('description', '')}"
            row = Tool(call, "agent", title, "running", detail=message.get("prompt"))
            self._show(task, replace(row, parent=self._parent_of(call)))
            return
        # An update may come with no notification, which alone has the last reply.
        status = ENDINGS.get((message.get("patch") or message).get("status") or "")
        if status and task in self._rows:
            reply = None if status == "interrupted" else message.get("summary")
            self.unreported |= status != "interrupted"
            self._show(task, replace(self._rows[task], status=status, output=reply))

    def turn_ended(self) -> None:
        self._rows, self.unreported = {}, False

    def _show(self, task: str, row: Tool) -> None:
        if row != self._rows.get(task):
            self._rows[task] = row
            self._emit(row)
