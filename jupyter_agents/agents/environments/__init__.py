"""Where an agent's process runs. An environment only wraps a command, so any driver fits any."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, NamedTuple

from msgspec import Struct

from ...core.errors import Invalid
from ...core.schema import doc
from ..launch import Launch, Place
from . import container, engine, kernels, sandbox
from .probing import Unusable
from .settings import SessionSetup, Site

__all__ = ["SessionSetup", "Site"]


async def _project(launch: Launch, setup: SessionSetup) -> Place:
    return Place()


class Kind(NamedTuple):
    title: str
    description: str
    prepare: Callable[[Launch, SessionSetup], Awaitable[Place]]
    probe: Callable[[Site], object] | None = None  # raises `Unusable`
    isolated: bool = False
    disposable: bool = False
    own_programs: bool = False  # A definition's command names a program of the image.


_SANDBOX = Kind(
    "Sandbox",
    "Only the session's folder is writable, and your other files and credentials are hidden.",
    sandbox.prepare,
    sandbox.probe,
    isolated=True,
)
_CONTAINER = Kind(
    "Container",
    "The project is mounted in a container, from an image or the project's Containerfile. "
    "Agents other than Codex and Claude Code must be in the image.",
    container.prepare,
    engine.probe,
    isolated=True,
    own_programs=True,
)


def _disposable(kind: Kind) -> Kind:
    description = "The agent works on a private copy, which you can apply to the project or drop."
    title = f"Disposable {kind.title.lower()}"
    return kind._replace(title=title, description=description, disposable=True)


ENVIRONMENTS = {
    "project": Kind("Project", "The real project, with the server's own Python.", _project),
    "sandbox": _SANDBOX,
    "container": _CONTAINER,
    "disposable-sandbox": _disposable(_SANDBOX),
    "disposable-container": _disposable(_CONTAINER),
}


class Listing(Struct):
    name: str
    title: str
    description: str
    isolated: bool
    disposable: bool
    launchable: bool = True
    reason: Annotated[str | None, doc("The cause, then the fix. Commands are in backticks.")] = None
    fix: Annotated[str | None, doc("The fix alone")] = None


def get(name: str) -> Kind:
    """For a kernel's environment, this reads the disk."""
    if name in ENVIRONMENTS:
        return ENVIRONMENTS[name]
    if not (prefix := kernels.named(name)):
        known = ", ".join(f"`{known}`" for known in [*ENVIRONMENTS, *kernels.find()])
        raise Invalid(f"There is no environment {name[:200]!r} here. This server has: {known}.")
    return _of_kernel(prefix)


def _of_kernel(prefix: kernels.Prefix) -> Kind:
    return Kind(prefix.title, prefix.description, prefix.prepare, prefix.probe)


def check(name: str, site: Site) -> None:
    """Refuse, with the fix, an environment that cannot be used. This runs its probe."""
    if probe := get(name).probe:
        probe(site)


def listings(site: Site, of_folder: Mapping[str, kernels.Prefix] | None = None) -> list[Listing]:
    """Every environment, probed as by `check`, so call this off the event loop."""
    prefixes = {**kernels.find(), **(of_folder or {})}
    kinds = ENVIRONMENTS | {name: _of_kernel(prefix) for name, prefix in prefixes.items()}
    return [_listing(name, kind, site) for name, kind in kinds.items()]


def _listing(name: str, kind: Kind, site: Site) -> Listing:
    found = Listing(name, kind.title, kind.description, kind.isolated, kind.disposable)
    try:
        if kind.probe:
            kind.probe(site)
    except Unusable as fault:
        found.launchable, found.reason, found.fix = False, str(fault), fault.fix
    return found


def is_isolated(name: str) -> bool:
    return name in ENVIRONMENTS and ENVIRONMENTS[name].isolated


def is_disposable(name: str) -> bool:
    return name in ENVIRONMENTS and ENVIRONMENTS[name].disposable


def at_least(name: str, other: str) -> bool:
    """Whether `name` keeps an agent from all that `other` does, given the same folder."""
    return is_isolated(name) >= is_isolated(other) and is_disposable(name) >= is_disposable(other)


async def prepare(launch: Launch, setup: SessionSetup) -> Place:
    """Make the place ready, telling `launch.progress`. A cancel ends what was started."""
    kind = await asyncio.to_thread(get, launch.definition.environment)
    return await kind.prepare(launch, setup)
