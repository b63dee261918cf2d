"""Claude Code's conversations: a file of JSON lines for each, in a folder named after its own."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from .. import patches
from ..drivers.claude import tools
from ..events import Event, Reasoning, Text, Tool
from . import saved
from .saved import MISSHAPEN, Asked, Row, Saved, Story

OURS = "sdk-py"  # the entry point that the driver names
_LONGEST_NAME = 200  # of a folder, after which Claude Code puts a hash
_OPENING = 200  # rows, among which the first prompt is
_ENDING = 512 << 10  # bytes, in which the titles are
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_COMMAND = re.compile(r"<command-name>(.*?)</command-name>(?s:.*?<command-args>(.*?)</command-a)?")
_NOT_TYPED = re.compile(
    r"\s*(<(local-command|system-reminder|task-notification|bash-std|ide_)|\[Request interrupted)"
)


def find(home: Path, root: Path) -> Iterator[Saved]:
    start = re.sub("[^a-zA-Z0-9]", "-", str(root)).partition("--")[0][:_LONGEST_NAME]
    for file, time in saved.files(home / "projects", f"{start}*/*.jsonl"):
        cwd, title = _about(file, time) if _ID.fullmatch(file.stem) else ("", "")
        if title and (folder := saved.within(root, cwd)) is not None:
            yield Saved(file.stem, file, folder, title, time)


@functools.lru_cache(10_000)
def _about(file: Path, time: float) -> tuple[str, str]:
    """Its folder and its title. There is no title for one of our own, or one with no prompt."""
    with contextlib.suppress(OSError, *MISSHAPEN), file.open("rb") as lines:
        opening = list(filter(_is_message, saved.rows(islice(lines, _OPENING))))
        lines.seek(max(0, os.fstat(lines.fileno()).st_size - _ENDING))
        ending = list(saved.rows(lines))
        asked = [text for row in opening if (text := _typed(row))]
        if all(row.get("entrypoint") != OURS for row in (*opening, *ending)):
            named = {row.get("type"): row for row in ending}
            titles = [named[kind].get(key) for kind, key in _TITLES.items() if kind in named]
            first = next((text for text in asked if not text.startswith("/")), asked[0])
            return str(opening[0]["cwd"]), str(next(filter(None, titles), first))[:1000]
    return "", ""


def read(conversation: Saved, path: Callable[[str], str]) -> Story:
    with conversation.file.open("rb") as lines:
        linked = {
            row["uuid"]: row if _is_message(row) else _link_of(row)
            for row in saved.rows(lines)
            if isinstance(row.get("uuid"), str)
        }
    messages = [row for row in linked.values() if "message" in row]
    results = {
        b.get("tool_use_id"): b for row in messages for b in _blocks(row) if "tool_use_id" in b
    }
    parts: list[Asked | Event] = []
    for row in _present_branch(linked, messages):
        if text := _typed(row):
            parts.append(Asked(text))
        for block in _blocks(row) if row["type"] == "assistant" else ():
            with contextlib.suppress(*MISSHAPEN):
                parts += filter(None, [_of_block(block, results, path)])
    last = messages[-1] if messages else {}
    at_rest = last.get("type") == "assistant" and all("name" not in b for b in _blocks(last))
    return Story(parts, last["uuid"] if at_rest else None)


def _link_of(row: Row) -> Row:
    return {key: row.get(key) for key in ("uuid", "parentUuid", "logicalParentUuid")}


def _present_branch(linked: dict[str, Row], messages: list[Row]) -> list[Row]:
    """The file also has what was rewound. A reply's parallel calls may lie beside the branch."""
    branch: set[str] = set()
    row = messages[-1] if messages else None
    while row and row["uuid"] not in branch:
        branch.add(row["uuid"])
        row = linked.get(str(row.get("parentUuid") or row.get("logicalParentUuid")))
    replies = {
        str(r["message"]["id"]) for r in messages if r["uuid"] in branch and "id" in r["message"]
    }
    return [r for r in messages if r["uuid"] in branch or str(r["message"].get("id")) in replies]


def _is_message(row: Row) -> bool:
    said = row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)
    return said and not row.get("isSidechain")


def _blocks(row: Row) -> list[Row]:
    content = row["message"].get("content")
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return [{"type": "text", "text": content}]


def _typed(row: Row) -> str:
    """What a person wrote. Claude Code's own additions have the same role."""
    if row["type"] != "user" or row.get("isMeta") or row.get("isCompactSummary"):
        return ""
    texts = [b["text"] for b in _blocks(row) if isinstance(b.get("text"), str)]
    text = "\n".join(text for text in texts if not _NOT_TYPED.match(text))
    command = _COMMAND.search(text) if text.startswith("<command-") else None
    return " ".join(filter(None, command.groups())) if command else text.strip()


def _of_block(block: Row, results: dict[object, Row], path: Callable[[str], str]) -> Event | None:
    if block["type"] == "text":
        return Text(block["text"])
    if block["type"] == "thinking":
        return Reasoning(block["thinking"])
    if block["type"] != "tool_use" or block["name"] in tools.UNSHOWN:
        return None
    given, result = block["input"], results.get(block["id"])
    tool: Tool = tools.tool(block["id"], block["name"], given, path)
    tool.status = (
        "interrupted" if not result else "failed" if result.get("is_error") else "completed"
    )
    if tool.kind == "edit" and tool.paths:
        new = given.get("content") or given.get("new_string") or given.get("new_source") or ""
        tool.patches = [patches.between(tool.paths[0], given.get("old_string", ""), new)]
    if result and (tool.kind != "edit" or tool.status == "failed"):
        tool.output = tools.text(result.get("content"))
    return tool
