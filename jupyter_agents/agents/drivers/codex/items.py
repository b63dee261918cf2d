"""Reads the items of a Codex thread as tool calls."""

import json
import shlex
from collections.abc import Callable

from ... import patches
from ...events import Patch, Tool, ToolKind, ToolStatus
from ...mcp_servers import own_tools
from ...processes.json_lines import Json

STATUS: dict[str, ToolStatus] = {
    "inProgress": "running",
    "completed": "completed",
    "failed": "failed",
    "declined": "declined",
    "interrupted": "interrupted",
}
_ACTIONS: dict[str, ToolKind] = {"read": "read", "listFiles": "search", "search": "search"}
_TITLES = {
    "contextCompaction": "Summarize the conversation to make room",
    "imageGeneration": "Generate an image",
    "sleep": "Wait",
}


def tool(item: Json, done: bool, path: Callable[[str], str]) -> Tool | None:
    """The tool call that an item stands for, if it is one."""
    call, kind = item["id"], item["type"]
    status = STATUS.get(item.get("status") or "", "completed" if done else "running")
    if kind == "commandExecution":
        command = unwrap(item["command"])
        actions = {_ACTIONS.get(a["type"], "command") for a in item.get("commandActions") or []}
        return Tool(
            call,
            actions.pop() if len(actions) == 1 else "command",
            command,
            status,
            command=command,
            output=item.get("aggregatedOutput"),
            exit_code=item.get("exitCode"),
        )
    if kind == "fileChange":
        moved = [to for change in item["changes"] if (to := change["kind"].get("move_path"))]
        edits = [_patch(change, path) for change in item["changes"]]
        paths = [edit.path for edit in edits] + [path(to) for to in moved]
        return Tool(call, "edit", "Edit " + ", ".join(paths), status, paths=paths, patches=edits)
    if kind == "mcpToolCall" and item["server"] != own_tools.SERVER:
        content = (item.get("result") or {}).get("content") or []
        output = "\n".join(part["text"] for part in content if part.get("type") == "text")
        return Tool(
            call,
            "other",
            f"{item['server']}: {item['tool']}",
            status,
            detail=json.dumps(item["arguments"], indent=2, ensure_ascii=False),
            output=(item.get("error") or {}).get("message") or output or None,
        )
    if kind == "webSearch":
        return Tool(call, "fetch", f"Search the web: {item.get('query') or '…'}", status)
    if kind == "imageView":
        return Tool(call, "read", f"View {path(item['path'])}", status, paths=[path(item["path"])])
    if kind == "collabAgentToolCall" and status == "failed":
        return Tool(call, "other", "Work with a sub-agent", status, detail=item.get("prompt"))
    return Tool(call, "other", _TITLES[kind], status) if kind in _TITLES else None


def unwrap(command: str) -> str:
    """The command that the model wrote, out of the `bash -c '…'` that Codex puts around it."""
    shell, _, rest = command.partition(" ")
    flag, _, quoted = rest.partition(" ")
    if shell in _SHELLS and flag in ("-c", "-lc") and len(quoted) < 100_000:
        try:
            (inner,) = shlex.split(quoted)
        except ValueError:
            return command
        return inner
    return command


_SHELLS = {f"{folder}/{name}" for folder in ("/bin", "/usr/bin") for name in ("bash", "zsh", "sh")}


def _patch(change: Json, path: Callable[[str], str]) -> Patch:
    """An update comes as a diff, but a new or a deleted file as its content."""
    name, text = path(change["path"]), change["diff"]
    match change["kind"]["type"]:
        case "add":
            return patches.between(name, "", text)
        case "delete":
            return patches.between(name, text, "")
    return patches.from_diff(name, text)
