"""The default environment: the project itself, with the server's own files, network and Python."""

from pathlib import Path


def wrap(command: list[str], cwd: Path) -> list[str]:
    return command
