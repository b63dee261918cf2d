"""What Codex would load of a folder's own: settings, hooks, rules for commands, and sub-agents."""

import json
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.hashing import digest
from ..credentials.codex import Codex
from ..credentials.program import user_home
from ..launch import Launch
from .surveys import Item, Survey, as_table, as_text, hook_texts, item, read

_HOOKS = "hook: "


def survey(launch: Launch) -> Survey:
    """Harmless settings are listed too, since without trust Codex drops them with the rest."""
    cwd, settings = launch.cwd, Codex().settings(launch.env)
    nearby = surveyed_folders(launch)
    own = {
        os.path.realpath(f) for f in (Codex().home(launch.env), user_home(launch.env) / ".codex")
    }
    items: list[Item] = []
    for folder in reversed(nearby):
        if os.path.realpath(folder / ".codex") not in own:  # Those are the person's settings.
            items += _items(launch, folder / ".codex")
    projects = as_table(settings.get("projects"))
    levels = [as_table(projects.get(str(f))).get("trust_level") for f in (cwd, nearby[-1])]
    # Trust in a folder does not make Codex run its hooks. Each needs a person's own review.
    hooks = any(each.text.partition(" ")[2].startswith(_HOOKS) for each in items)
    return Survey(cwd, items, next(filter(None, levels), None) == "trusted" and not hooks)


def surveyed_folders(launch: Launch) -> list[Path]:
    """From the session's folder up to its repository's top. Each may have settings."""
    cwd, settings = launch.cwd, Codex().settings(launch.env)
    markers = settings.get("project_root_markers", [".git"])
    markers = [str(name) for name in markers] if isinstance(markers, list) else [".git"]
    above = [cwd, *cwd.parents]
    tops = [f for f in above if any(_marks_top(f / name) for name in markers)]
    return above[: above.index(tops[0]) + 1] if tops else [cwd]


def _marks_top(marker: Path) -> bool:
    """Codex passes over a `.git` folder that is no repository."""
    hollow = marker.name == ".git" and os.path.isdir(marker) and not os.path.exists(marker / "HEAD")
    return os.path.exists(marker) and not hollow


def _items(launch: Launch, folder: Path) -> Iterator[Item]:
    for file in (folder / "config.toml", folder / "hooks.json"):
        for key, value in _parsed(launch, file).items():
            if key == "hooks":
                for event, groups in as_table(value).items():
                    for text in hook_texts(groups):
                        yield item(launch, file, f"{event.replace(' ', '')} {_HOOKS}{text}", text)
            elif key == "mcp_servers":
                for name, server in as_table(value).items():
                    yield item(
                        launch, file, f"MCP server {name}: {as_text(server)}", as_text(server)
                    )
            else:
                yield item(launch, file, f"{key}: {as_text(value)}", as_text(value))
    seen = launch.place.outside(folder) if folder.is_relative_to(launch.root) else folder
    for found in sorted([*seen.glob("rules/*.rules"), *seen.glob("agents/**/*.toml")]):
        file = folder / found.relative_to(seen)
        text = " ".join((read(launch, file) or b"").decode(errors="replace").split())
        yield item(launch, file, text, text)


def _parsed(launch: Launch, file: Path) -> dict[str, Any]:
    """Codex may make sense of a file that we cannot, so such a file counts as holding hooks."""
    content = read(launch, file) or b""
    try:
        text = content.decode("utf-8-sig")
        return as_table(
            json.loads(text) if text and file.suffix == ".json" else tomllib.loads(text)
        )
    except (ValueError, RecursionError):
        return {"hooks": {"Unreadable": f"{len(content)} bytes, {digest(content).hex()[:16]}"}}
