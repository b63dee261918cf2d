"""Where an agent's process runs. An environment only wraps a command, so any driver fits any."""

from collections.abc import Callable
from pathlib import Path

from ...core.errors import Invalid
from . import project

# (command, working folder) -> the command to run in its place
Environment = Callable[[list[str], Path], list[str]]

ENVIRONMENTS: dict[str, Environment] = {"project": project.wrap}


def get(name: str) -> Environment:
    if name not in ENVIRONMENTS:
        known = ", ".join(f"`{known}`" for known in ENVIRONMENTS)
        raise Invalid(f"There is no environment {name!r} here. This server has: {known}.")
    return ENVIRONMENTS[name]
