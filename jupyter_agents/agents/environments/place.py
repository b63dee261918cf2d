"""What an environment is to the rest: a prepared place that wraps an agent's command."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from ..drivers.base import Launch

Wrapped = tuple[list[str], dict[str, str]]  # a command and all its variables


class Mount(Struct, frozen=True):
    """A file or folder that an isolated agent must see, at the same path as the server does."""

    path: Path
    writable: bool = False


class Site(Struct, frozen=True):
    """The server's settings."""

    state_dir: Path | None = None
    engine: tuple[str, ...] = ()  # empty: Podman where it is installed, otherwise Docker


class SessionSetup(Struct, frozen=True):
    """What one session brings to its environment."""

    site: Site
    folder: Path  # the session's own, which outlives its runtimes
    copy: Path | None = None  # stands in for the session's folder of the project
    rebuild: bool = False


class Place:
    """This one is the project itself, with the server's own files, network and Python."""

    isolated = False
    shows_processes = True  # whether all that the agent starts is among our own processes
    disposable = False
    python: str | None = None  # what runs our scripts inside, where the server's own cannot
    secrets: Sequence[str] = ()  # credentials that it hands to the agent

    def wrap(
        self, launch: "Launch", command: list[str], env: dict[str, str], terminal: bool
    ) -> Wrapped:
        """What to run in place of `command`. It may use the disk."""
        return command, env

    def may_read(self, path: Path) -> bool:
        """Whether the agent sees this real path of the project. What acts for it must ask."""
        return True

    def may_write(self, path: Path) -> bool:
        return True

    def outside(self, path: Path) -> Path:
        """Where the server finds what the agent sees at this path of the project."""
        return path
