"""What the server and a session tell an environment."""

from pathlib import Path

from msgspec import Struct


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
