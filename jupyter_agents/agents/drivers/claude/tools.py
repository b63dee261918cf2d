"""Reads Claude Code's tool uses as tool calls, and its task list as a plan."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ... import patches
from ...events import Patch, Plan, Step, Tool, ToolKind
from ...mcp_servers import own_tools
from ...processes.json_lines import Json

EDITS = ("Write", "Edit", "NotebookEdit")
# These show as a plan or a question, or are Claude Code's own bookkeeping.
UNSHOWN = (
    *("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"),
    *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ToolSearch"),
)

# tool -> its kind, the verb of its title, and the argument that follows the verb
_KNOWN: dict[str, tuple[ToolKind, str, str]] = {
    "Read": ("read", "Read", "file_path"),
    "Write": ("edit", "Write", "file_path"),
    "Edit": ("edit", "Edit", "file_path"),
    "NotebookEdit": ("edit", "Edit", "notebook_path"),
    "Glob": ("search", "Find", "pattern"),
    "Grep": ("search", "Search for", "pattern"),
    "WebFetch": ("fetch", "Fetch", "url"),
    "WebSearch": ("fetch", "Search the web:", "query"),
    "Agent": ("agent", "Sub-agent:", "description"),
    "Task": ("agent", "Sub-agent:", "description"),
    "Skill": ("other", "Use the skill", "skill"),
}


def is_own(name: str) -> bool:
    return name.startswith(f"mcp__{own_tools.SERVER}__")


def tool(call: str, name: str, given: Json, path: Callable[[str], str]) -> Tool:
    if name == "Bash":
        command = str(given.get("command", ""))
        return Tool(call, "command", command, "running", command=command)
    kind, verb, key = _KNOWN.get(
        name, ("other", name.removeprefix("mcp__").replace("__", ": "), "")
    )
    subject = str(given.get(key, ""))
    if key.endswith("_path") and subject:
        return Tool(call, kind, f"{verb} {path(subject)}", "running", paths=[path(subject)])
    detail = json.dumps(given, indent=2, ensure_ascii=False)
    if kind == "agent":
        detail = str(given.get("prompt", ""))
    return Tool(call, kind, f"{verb} {subject}".strip(), "running", detail=detail)


def proposed(name: str, given: Json, file: Path, path: str) -> Patch:
    """What an edit would do to the file as it is now. This reads the disk."""
    if name == "NotebookEdit":
        note = f"{given.get('edit_mode', 'replace').capitalize()} cell {given.get('cell_id', '')}"
        return Patch(path, patches.between(path, "", given.get("new_source", "")).diff, note)
    before = ""
    try:
        if file.is_file() and file.stat().st_size < 16 << 20:
            before = file.read_text("utf-8", errors="replace")
    except OSError:
        pass  # Claude Code will say that it cannot read the file.
    if name == "Write":
        return patches.between(path, before, given["content"])
    old, new = given["old_string"], given["new_string"]
    if old not in before:
        return patches.between(path, old, new)
    after = before.replace(old, new, -1 if given.get("replace_all") and old else 1)
    return patches.between(path, before, after)


def text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part.get("type") == "text")
    return content or ""


class Tasks:
    """Claude Code sends its task list whole or one change at a time, depending on the model."""

    def __init__(self) -> None:
        self._steps: dict[str, Step] = {}

    def apply(self, name: str, given: Json, result: Any) -> Plan | None:
        if name == "TodoWrite":
            todos = enumerate(given["todos"])
            self._steps = {str(n): Step(todo["content"], todo["status"]) for n, todo in todos}
        elif name == "TaskCreate":
            self._steps[str(result["task"]["id"])] = Step(given["subject"], "pending")
        elif name == "TaskUpdate" and (step := self._steps.get(key := str(given["taskId"]))):
            if given.get("status") == "deleted":
                del self._steps[key]
            else:
                text, status = given.get("subject", step.text), given.get("status", step.status)
                self._steps[key] = Step(text, status)
        else:
            return None
        return Plan(list(self._steps.values()))
