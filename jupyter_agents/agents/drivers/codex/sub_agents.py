"""Shows each turn of a sub-agent's as a row, under which its tool calls go."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from ...events import Event, Tool
from ...processes.json_lines import Json
from . import items


class _Known(NamedTuple):
    name: str = ""
    task: str | None = None
    sender: str | None = None  # the thread that gave it its latest task


class SubAgents:
    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._known: dict[str, _Known] = {}
        self._rows: dict[str, Tool] = {}  # the latest of each thread

    def call_of(self, thread: str | None) -> str | None:
        return self._rows[thread].call if thread in self._rows else None

    def addressed(self, item: Json, sender: str) -> list[str]:
        """The threads that an item gives work to. Some models use one kind, and some the other."""
        if item["type"] == "subAgentActivity" and item["kind"] in ("started", "interacted"):
            # What the sub-agent is told is encrypted.
            threads, name, task = [item["agentThreadId"]], item["agentPath"].split("/")[-1], None
            name = name.replace("_", " ")
        elif item["type"] == "collabAgentToolCall" and item.get("prompt"):
            threads, name, task = item["receiverThreadIds"], item["prompt"], item["prompt"]
        else:
            return []
        for thread in threads:
            self._known[thread] = _Known(name, task, sender)
            if (row := self._rows.get(thread)) and row.status == "running" and not row.detail:
                self._show(thread, replace(row, title=_title(name), detail=task))
        return threads

    def started(self, thread: str, turn: str) -> None:
        name, task, sender = self._known.get(thread, _Known())
        row = Tool(turn, "agent", _title(name), "running", detail=task, parent=self.call_of(sender))
        self._show(thread, row)

    def said(self, thread: str, text: str) -> None:
        if row := self._rows.get(thread):
            self._show(thread, replace(row, output=text))

    def ended(self, thread: str, turn: Json) -> None:
        if (row := self._rows.get(thread)) and row.call == turn["id"]:
            output = (turn.get("error") or {}).get("message") or row.output
            self._show(thread, replace(row, status=items.STATUS[turn["status"]], output=output))

    def _show(self, thread: str, row: Tool) -> None:
        if row != self._rows.get(thread):
            self._rows[thread] = row
            self._emit(row)


def _title(name: str) -> str:
    return f"Sub-agent: {name}" if name else "Sub-agent"
