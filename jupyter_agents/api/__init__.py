"""The routes and the WebSocket that openapi.yaml describes."""

from typing import Any

from . import project, socket, tools
from .history import browsing, restores, review
from .service import Service
from .sessions import (
    completions,
    environments,
    files,
    handin,
    launches,
    lifecycle,
    live,
    memory,
    notebooks,
    tasks,
    terminals,
    turns,
    upkeep,
)
from .setup import course, credentials, definitions, endpoints, shares


def handlers(service: Service) -> list[tuple[str, type, dict[str, Any]]]:
    modules = (
        project,
        definitions,
        lifecycle,
        environments,
        launches,
        turns,
        tasks,
        memory,
        files,
        review,
        live,
        notebooks,
        browsing,
        restores,
        shares,
        socket,
        terminals,
        tools,
        completions,
        course,
        handin,
        credentials,
        endpoints,
        upkeep,
    )
    routes: list[tuple[str, type]] = [route for module in modules for route in module.ROUTES]
    routes.append((".*", project.Unknown))
    return [
        ("api/agents/" + pattern.replace("{}", "([^/]+)"), handler, {"service": service})
        for pattern, handler in routes
    ]
