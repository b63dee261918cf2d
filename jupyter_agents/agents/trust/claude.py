"""What Claude Code would run of a folder's own: hooks, helpers, MCP servers and skills."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.hashing import digest
from ..credentials.claude import Claude
from ..credentials.program import read_json, user_home
from ..launch import Launch
from .surveys import Item, Survey, as_table, as_text, hook_texts, item, read

# Settings that run nothing and allow nothing. One that we do not know is shown.
_HARMLESS = {
    "$schema",
    "alwaysThinkingEnabled",
    "attribution",
    "companyAnnouncements",
    "disabledMcpjsonServers",
    "effortLevel",
    "includeCoAuthoredBy",
    "language",
    "model",
    "outputStyle",
    "respectGitignore",
    "spinnerTipsEnabled",
}
_RESTRICTING = ("deny", "ask", "disableBypassPermissionsMode")
_FRONT_MATTER = re.compile(r"\A\W*?---.*?^---", re.DOTALL | re.MULTILINE)
# An escape in a quoted key could spell any of these.
_ACTIVE_KEY = re.compile(r"(hooks|allowed-?tools|mcpServers|permissionMode)\W*:|\\[xuU]", re.I)
_SHELL = re.compile(r"!`[^`]+`|```!.*?```", re.DOTALL)  # runs as the skill is loaded


def survey(launch: Launch) -> Survey:
    cwd, home = launch.cwd, Claude().home(launch.env)
    above = [cwd, *cwd.parents]
    repository = next((folder for folder in above if os.path.lexists(folder / ".git")), None)
    nearby = above[: above.index(repository) + 1] if repository else above
    own = {os.path.realpath(home), os.path.realpath(user_home(launch.env) / ".claude")}
    items: list[Item] = []
    for folder in nearby:
        if os.path.realpath(folder / ".claude") not in own:  # Those are the person's settings.
            if folder == cwd:
                items += _settings(launch, folder / ".claude/settings.json")
            if folder in (cwd, repository):
                items += _settings(launch, folder / ".claude/settings.local.json")
            items += _writings(launch, folder / ".claude")
    for folder in above:
        items += _servers(launch, folder / ".mcp.json")
    projects = as_table(read_json(Claude().state_file(launch.env)).get("projects"))
    trusted = any(
        as_table(projects.get(str(folder))).get("hasTrustDialogAccepted") is True
        for folder in nearby
    )
    return Survey(cwd, items, trusted)


def _settings(launch: Launch, file: Path) -> Iterator[Item]:
    for key, value in _json(launch, file).items():
        if key == "hooks" and isinstance(value, dict):
            for event, groups in value.items():
                for text in hook_texts(groups):
                    yield item(launch, file, f"{event} hook: {text}", text)
        elif key == "permissions" and isinstance(value, dict):
            for name, rules in value.items():
                if rules and name not in _RESTRICTING:
                    yield item(launch, file, f"permissions.{name}: {as_text(rules)}")
        elif key not in _HARMLESS and value not in ({}, [], None):
            yield item(launch, file, f"{key}: {as_text(value)}", as_text(value))


def _servers(launch: Launch, file: Path) -> Iterator[Item]:
    content = _json(launch, file)
    for name, server in as_table(content.get("mcpServers", content)).items():
        yield item(launch, file, f"MCP server {name}: {as_text(server)}", as_text(server))


def _writings(launch: Launch, folder: Path) -> Iterator[Item]:
    """Skills, commands and sub-agents are only words, unless they bring hooks or commands."""
    for kind in ("agents", "commands", "skills"):
        for file in _markdown_files(launch, folder / kind):
            text = (read(launch, file) or b"").decode(errors="replace")
            head = _FRONT_MATTER.match(text)
            active = [head[0]] if head and _ACTIVE_KEY.search(head[0]) else []
            for part in active + _SHELL.findall(text):
                yield item(launch, file, " ".join(part.strip("-\ufeff \r\n").split()), part)


def _markdown_files(launch: Launch, folder: Path) -> Iterator[Path]:
    top = launch.place.outside(folder) if folder.is_relative_to(launch.root) else folder
    visited = set()
    for at, folders, names in os.walk(top, followlinks=True):
        if (real := os.path.realpath(at)) in visited:  # Links may lead in a circle.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(set(folders) - {"node_modules", ".git"})
        inner = folder / os.path.relpath(at, top)
        yield from (inner / name for name in sorted(names) if name.lower().endswith(".md"))


def _json(launch: Launch, file: Path) -> dict[str, Any]:
    """Claude Code may make sense of a file that we cannot, so such a file is shown too."""
    content = read(launch, file) or b""
    try:
        return as_table(json.loads(content)) if content.strip() else {}
    except (ValueError, RecursionError):
        return {"(not valid JSON)": f"{len(content)} bytes, {digest(content).hex()[:16]}"}
