"""The routes and the WebSocket that openapi.yaml describes."""

# Importing a module of routes is what lists its handlers.
# ruff: noqa: F401
import re
from typing import Any

from . import packs, project, socket, tools
from .history import browsing, comments, origins, restores, review
from .operation import HANDLERS
from .service import Service
from .sessions import (
    attempts,
    commits,
    completions,
    conversations,
    environments,
    files,
    handin,
    launches,
    lifecycle,
    live,
    memory,
    notebooks,
    report,
    schedules,
    tasks,
    terminals,
    turns,
    upkeep,
)
from .setup import course, credentials, definitions, endpoints, notifications, shares


def handlers(service: Service) -> list[tuple[str, type, dict[str, Any]]]:
    routes = {re.sub(r"{\w+}", "([^/]+)", path): handler for path, handler in HANDLERS.items()}
    routes["/.*"] = project.Unknown
    return [(f"api/agents{path}", each, {"service": service}) for path, each in routes.items()]
