"""All that is needed to start one runtime. Environments prepare a launch, and drivers start it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct

from ..core import sharing
from ..core.schema import doc
from .definitions import Definition, Permissions
from .guard.link import GuardLink
from .progress import Progress

Wrapped = tuple[list[str], dict[str, str]]  # a command and all its variables
# Whether the folder's own settings may be loaded. `unneeded`: they would run nothing.
Trust = Literal["trusted", "refused", "unneeded"]


class Settings(Struct, frozen=True):
    model: str | None = None
    effort: str | None = None
    permissions: Permissions = "edit"
    planning: Annotated[
        bool, doc("The agent only reads until its plan is approved, which turns this off")
    ] = False


class Mount(Struct, frozen=True):
    """A file or folder that an isolated agent must see, at the same path as the server does."""

    path: Path
    writable: bool = False


class Place:
    """A prepared environment. The base class is the project itself, and wraps nothing."""

    isolated = False
    shows_processes = True  # whether all that the agent starts is among our own processes
    hidden_from_guard: str | None = None  # why the guard cannot see the agent here
    disposable = False
    python: str | None = None  # what runs our scripts inside, where the server's own cannot
    host_name: str | None = None  # what leads to the server's loopback, where its own does not
    secrets: Sequence[str] = ()  # credentials that the place hands to the agent

    def wrap(
        self, launch: "Launch", command: list[str], env: dict[str, str], terminal: bool
    ) -> Wrapped:
        """What to run in place of `command`. This is called off the event loop."""
        return command, env

    def may_read(self, path: Path) -> bool:
        """Whether the agent sees this real path of the project. Our tools ask this first."""
        return True

    def may_write(self, path: Path) -> bool:
        return True

    def outside(self, path: Path) -> Path:
        """Where the server finds what the agent sees at this path of the project."""
        return path


class Launch(Struct, frozen=True):
    definition: Definition
    command: list[str]
    env: dict[str, str]
    root: Path
    cwd: Path
    settings: Settings
    conversation: str | None = None  # the agent's own id of the conversation to resume
    fork: bool = False  # continue that conversation as a new one
    until: str | None = None  # for a fork: a driver's `last_entry`, after which all is left out
    one_off: bool = False  # The command is a person's own, and may be a batch job.
    trust: Trust = "unneeded"
    progress: Progress = Progress()
    place: Place = Place()
    project: Path | None = None  # the real one, where `root` and `cwd` are a private copy's
    guard: GuardLink | None = None
    mounts: list[Mount] = []  # what else the agent must see in a sandbox or a container
    attachments: Path | None = None  # a folder that the agent may read
    outbox: Path | None = None  # a folder that the agent may write to

    def in_project(self, path: Path) -> Path:
        """The project's path that this one of a private copy stands for."""
        inside = self.project and path.is_relative_to(self.root)
        return self.project / path.relative_to(self.root) if self.project and inside else path

    def in_copy(self, path: Path) -> Path | None:
        """The private copy's path to use in place of this one, if this one is the project's."""
        path = Path(os.path.normpath(path))
        # The copy and the outbox lie in the state folder, which the project may hold.
        own = [self.root, *filter(None, [self.outbox])]
        if not (self.project and path.is_relative_to(self.project)):
            return None
        if any(map(path.is_relative_to, own)):
            return None
        return self.root / path.relative_to(self.project)

    def shared_link(self, path: Path) -> str | None:
        """The link by which the private copy shares this path of its own with the project."""
        folder = str(self.root.parent)
        return sharing.shared_on_the_way(os.path.normpath(path), folder) if self.project else None
