"""An ACP agent's tool calls in this turn, each put together from its updates."""

import json
import shlex
from collections.abc import Callable
from typing import Any

from acp import schema

from ... import patches
from ...events import Tool, ToolKind
from .programs import Program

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

    def merge(self, update: Any, program: Program) -> Tool:
        """An update holds only the fields that changed. Only the first may name the tool whole."""
        call = update.tool_call_id
        if call not in self.tools and program.calls_us(update):
            self._own.add(call)
        tool = self.tools.setdefault(call, Tool(call, "other", "Tool", "running"))
        tool.title = update.title or tool.title
        tool.kind = _KINDS.get(update.kind, tool.kind)
        if update.status in ("completed", "failed") and tool.status != "declined":
            tool.status = update.status
        if given := update.raw_input:
            command = given.get("command") if isinstance(given, dict) else None
            if isinstance(command, list):
                command = shlex.join(map(str, command))
            tool.command = command if isinstance(command, str) else None
            plain = tool.command or tool.kind == "edit"
            tool.detail = None if plain else json.dumps(given, indent=2, ensure_ascii=False)
        content = update.content or []
        if edits := [c for c in content if isinstance(c, schema.FileEditToolCallContent)]:
            tool.patches = [
                patches.between(self._path(edit.path), edit.old_text or "", edit.new_text)
                for edit in edits
            ]
        if said := [c.content for c in content if isinstance(c, schema.ContentToolCallContent)]:
            tool.output = "\n".join(block.text for block in said if block.type == "text")
        named = [self._path(place.path) for place in (*(update.locations or []), *edits)]
        tool.paths = list(dict.fromkeys([*tool.paths, *named]))
        program.complete(tool, update, self._path)
        return tool
