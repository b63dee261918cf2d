"""Codex's conversations: one file of JSON lines for each, under `sessions/` in its home."""

import contextlib
import functools
import glob
import json
import re
import shlex
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from pathlib import Path

import zstandard

from .. import patches
from ..drivers.codex import items
from ..events import Event, Patch, Reasoning, Text, Tool
from ..mcp_servers import own_tools
from . import saved
from .saved import MISSHAPEN, Asked, Row, Saved, Story

OURS = "jupyter_agents"  # the name that the driver gives Codex
_OUR_TOOLS = f'"name":"mcp__{own_tools.SERVER}"'.encode()
_MOST_FORKS = 50
_FOLDERS = ("sessions", "archived_sessions")
_OPENING = 200  # rows, among which the first prompt is
_UNREADABLE = (OSError, zstandard.ZstdError)
_PATCHED = re.compile(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$")


def find(home: Path, root: Path) -> Iterator[Saved]:
    names = _names(home)
    for file, time in saved.files(home / "sessions", "**/rollout-*.jsonl*"):
        id, cwd = _about(file, time)
        folder = saved.within(root, cwd) if id else None
        if folder is not None and (title := _first_prompt(file, time)):
            yield Saved(id, file, folder, names.get(id) or title, time)


def _names(home: Path) -> dict[str, str]:
    """The titles that people have given. A later row replaces an earlier one."""
    with contextlib.suppress(OSError), (home / "session_index.jsonl").open("rb") as lines:
        return {str(row.get("id")): str(row.get("thread_name") or "") for row in saved.rows(lines)}
    return {}


@functools.lru_cache(50_000)
def _about(file: Path, time: float) -> tuple[str, str]:
    """Its id and its folder. There is no id for a sub-agent's, or for one of our own."""
    with contextlib.suppress(*_UNREADABLE, *MISSHAPEN), saved.opened(file) as lines:
        about = json.loads(lines.readline())["payload"]
        by_a_person = not (isinstance(about.get("source"), dict) and "subagent" in about["source"])
        if by_a_person and about.get("originator") != OURS:
            return str(about["id"]), str(about["cwd"])
    return "", ""


@functools.lru_cache(1000)
def _first_prompt(file: Path, time: float) -> str:
    with contextlib.suppress(*_UNREADABLE), saved.opened(file) as lines:
        # A fork has its original's originator, so only the tools give one of ours away.
        opening = takewhile(lambda line: _OUR_TOOLS not in line, islice(lines, _OPENING))
        for row in saved.rows(opening):
            with contextlib.suppress(*MISSHAPEN):
                if row["type"] == "event_msg" and isinstance(
                    part := _of_event(row["payload"], str), Asked
                ):
                    return part.text[:1000]
    return ""


def read(conversation: Saved, path: Callable[[str], str]) -> Story:
    parts: list[Asked | Event] = []
    calls: dict[str, Tool] = {}
    end, has_items = None, False
    with contextlib.suppress(zstandard.ZstdError):
        for row in _with_earlier(conversation.file):
            with contextlib.suppress(*MISSHAPEN):
                said = row["payload"]
                part: Asked | Event | None = None
                if row["type"] == "session_meta":
                    has_items |= said.get("history_mode") == "paginated"
                elif row["type"] == "response_item" and not has_items:
                    part = _of_call(said, calls, path)
                elif row["type"] != "event_msg":
                    continue
                elif said["type"] in ("task_started", "task_complete"):
                    end = said.get("turn_id") if said["type"] == "task_complete" else None
                elif said["type"] == "thread_rolled_back" and said["num_turns"] > 0:
                    prompts = [at for at, each in enumerate(parts) if isinstance(each, Asked)]
                    del parts[prompts[-said["num_turns"] :][0] :]
                    end = None
                elif has_items == (said["type"] == "item_completed"):
                    part = _of_event(said, path)
                parts += [part] if part else []
    return Story(parts, end if isinstance(end, str) else None)


def _with_earlier(file: Path, depth: int = 0) -> Iterator[Row]:
    """A fork's file only points at the rows that it has from its original."""
    with saved.opened(file) as lines:
        for row in saved.rows(lines):
            if row.get("type") == "session_meta" and depth < _MOST_FORKS:
                with contextlib.suppress(*_UNREADABLE, *MISSHAPEN, StopIteration):
                    base = row["payload"]["history_base"]
                    home = next(each for each in file.parents if each.name in _FOLDERS).parent
                    name = f"**/rollout-*{glob.escape(base['thread_id'])}.jsonl*"
                    original = next(f for each in _FOLDERS for f in (home / each).glob(name))
                    for earlier in _with_earlier(original, depth + 1):
                        if earlier.get("ordinal", 0) >= base["end_ordinal_exclusive"]:
                            break
                        yield earlier
            yield row


def _of_event(event: Row, path: Callable[[str], str]) -> Asked | Event | None:
    """Newer files have whole items. Older ones have only the words as events."""
    match event["type"]:
        case "item_completed":
            return _of_item(event["item"], path)
        case "user_message":
            return Asked(str(event["message"]))
        case "agent_message":
            return Text(event["message"])
        case "agent_reasoning":
            return Reasoning(event["text"])
    return None


def _of_item(item: Row, path: Callable[[str], str]) -> Asked | Event | None:
    call, status = item["id"], items.STATUS.get(item.get("status", ""), "completed")
    match item["type"]:
        case "UserMessage":
            return Asked(_words(item["content"]))
        case "AgentMessage":
            return Text(_words(item["content"]))
        case "Plan":
            return Text(item["text"])
        case "Reasoning":
            return Reasoning("\n\n".join(item["summary_text"]))
        case "CommandExecution":
            command, output = _command(item["command"]), item.get("aggregated_output")
            code = item.get("exit_code")
            return Tool(call, "command", command, status, command, output=output, exit_code=code)
        case "FileChange":
            edits = [_patch(path(file), change) for file, change in item["changes"].items()]
            paths = [edit.path for edit in edits]
            return Tool(
                call, "edit", f"Edit {', '.join(paths)}", status, paths=paths, patches=edits
            )
        case "McpToolCall":
            detail = json.dumps(item.get("arguments"), indent=2, ensure_ascii=False)
            return Tool(call, "other", f"{item['server']}: {item['tool']}", status, detail=detail)
        case "WebSearch":
            return Tool(call, "fetch", f"Search the web: {item.get('query') or '…'}", status)
    return None


def _of_call(item: Row, calls: dict[str, Tool], path: Callable[[str], str]) -> Tool | None:
    """In an older file, the model's own calls are all that there is of the tools."""
    kind, call = item["type"], item.get("call_id", "")
    if kind in ("function_call_output", "custom_tool_call_output"):
        output = item["output"]
        calls[call].status = "completed"
        calls[call].output = output if isinstance(output, str) else _words(output)
    if kind not in ("function_call", "custom_tool_call"):
        return None
    text = item.get("arguments") or item.get("input") or ""
    given = json.loads(text) if kind == "function_call" else {}
    if command := given.get("cmd") or given.get("command"):
        calls[call] = Tool(call, "command", _command(command), "interrupted", _command(command))
    elif paths := [path(file) for file in _PATCHED.findall(text)]:
        title = f"Edit {', '.join(paths)}"
        calls[call] = Tool(call, "edit", title, "interrupted", detail=text, paths=paths)
    else:
        calls[call] = Tool(call, "other", item["name"], "interrupted", detail=text)
    return calls[call]


def _words(content: list[Row]) -> str:
    return "\n".join(part["text"] for part in content if "text" in part)


def _command(command: str | list[str]) -> str:
    if isinstance(command, str):
        return command
    return command[2] if command[1:-1] in (["-c"], ["-lc"]) else shlex.join(command)


def _patch(path: str, change: Row) -> Patch:
    if change["type"] == "update":
        return patches.from_diff(path, change["unified_diff"])
    sides = ("", change["content"]) if change["type"] == "add" else (change["content"], "")
    return patches.between(path, *sides)
