"""The routes and the WebSocket that openapi.yaml describes."""

from typing import Any

from . import (
    completions,
    course,
    credentials,
    definitions,
    endpoints,
    environments,
    files,
    handin,
    history,
    launches,
    live,
    memory,
    project,
    restores,
    review,
    sessions,
    shares,
    socket,
    tasks,
    terminals,
    tools,
    turns,
    upkeep,
)
from .service import Service


def handlers(service: Service) -> list[tuple[str, type, dict[str, Any]]]:
    modules = (
        project,
        definitions,
        sessions,
        environments,
        launches,
        turns,
        tasks,
        memory,
        files,
        review,
        live,
        history,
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
