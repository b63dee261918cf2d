"""An ACP agent's tool calls in this turn, each put together from its updates."""

import json
import shlex
from collections.abc import Callable

from ... import patches
from ...events import Tool, ToolKind
from .programs import Program
from .protocol import CallUpdate

_KINDS: dict[str, ToolKind] = {
    "execute": "command",
    "edit": "edit",
    "delete": "edit",
    "move": "edit",
    "read": "read",
    "search": "search",
    "fetch": "fetch",
}


class Calls:
    def __init__(self, path: Callable[[str], str]) -> None:
        self.tools: dict[str, Tool] = {}
        self._path = path
        self._own: set[str] = set()

    def clear(self) -> None:
        self.tools.clear()
        self._own.clear()

    def is_own(self, tool: Tool) -> bool:
        """Whether it calls our own MCP server. None of our tools takes a `command`."""
        return tool.call in self._own and not tool.command

    def merge(self, update: CallUpdate, program: Program) -> Tool:
        """An update holds only the fields that changed. Only the first may name the tool whole."""
        call = update.tool_call_id
        if call not in self.tools and program.calls_us(update):
            self._own.add(call)
        tool = self.tools.setdefault(call, Tool(call, "other", "Tool", "running"))
        tool.title = update.title or tool.title
        tool.kind = _KINDS.get(update.kind or "", tool.kind)
        if update.status in ("completed", "failed") and tool.status != "declined":
            tool.status = "failed" if update.status == "failed" else "completed"
        if given := update.raw_input:
            command = given.get("command") if isinstance(given, dict) else None
            if isinstance(command, list):
                command = shlex.join(map(str, command))
            tool.command = command if isinstance(command, str) else None
            plain = tool.command or tool.kind == "edit"
            tool.detail = None if plain else json.dumps(given, indent=2, ensure_ascii=False)
        if edits := [c for c in update.content if c.type == "diff" and c.path]:
            tool.patches = [
                patches.between(self._path(edit.path), edit.old_text or "", edit.new_text)
                for edit in edits
            ]
        if said := [c.content for c in update.content if c.content]:
            tool.output = "\n".join(block.text for block in said if block.type == "text")
        named = [place.path for place in update.locations] + [edit.path for edit in edits]
        tool.paths = list(dict.fromkeys([*tool.paths, *map(self._path, named)]))
        program.complete(tool, update, self._path)
        return tool
