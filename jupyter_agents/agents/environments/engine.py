"""Podman or Docker: finding the one that this server uses, and running its commands."""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..processes.tree import ProcessTree
from . import probing
from .probing import Unusable
from .settings import Site

_KEPT = 1500


class Engine(NamedTuple):
    command: tuple[str, ...]
    podman: bool
    rootless: bool
    service: bool = True  # Containers are started by a service, and not by the command itself.
    limits: bool = True  # Without this it takes limits on memory and processors, and ignores them.

    @property
    def host_name(self) -> str | None:
        """Off Linux, Podman's host network is its virtual machine's, where this name leads to our
        loopback. Docker Desktop's host networking joins the two."""
        return "host.containers.internal" if self.podman and sys.platform != "linux" else None

    async def run(
        self, *arguments: str, log: Callable[[str], None] | None = None
    ) -> tuple[bool, str]:
        """Whether the command succeeded, and the end of its output. It dies with the server."""
        tree = ProcessTree([*self.command, *arguments], dict(os.environ))
        try:
            child = await asyncio.create_subprocess_exec(
                *tree.command,
                env=tree.env,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                pass_fds=tree.descriptors,
                start_new_session=True,
            )
            tree.started(child.pid)
            assert child.stdout
            said = ""
            while piece := (await child.stdout.read(1 << 16)).decode(errors="replace"):
                said = (said + piece)[-_KEPT:]
                if log:
                    log(piece)
            return await child.wait() == 0, said.strip()
        finally:
            tree.release()


def probe(site: Site) -> Engine:
    """Ask the engine about itself, which fails when it cannot run containers for this user."""
    names = site.engine[:1] or ("podman", "docker")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None and site.engine:
        raise Unusable(
            f"The container engine `{site.engine[0]}` was not found.",
            "Install it, or correct `JupyterAgents.container_engine`.",
        )
    if program is None:
        raise Unusable(
            "Containers need Podman or Docker, and neither is installed.",
            "Run `sudo apt install podman` or `brew install podman`, or install Docker.",
        )
    command = (program, *site.engine[1:])
    works, said = probing.ask(*command, "info", "--format", "{{json .}}")
    try:
        info = json.loads(said) if works else {}
    except ValueError:
        info, said = {}, "its answer is not JSON"
    if "host" in info:
        rootless = bool(info["host"].get("security", {}).get("rootless"))
        limits = not (rootless and info["host"].get("cgroupVersion") == "v1")
        return Engine(command, True, rootless, bool(info["host"].get("serviceIsRemote")), limits)
    if info.get("ServerVersion"):
        rootless = "name=rootless" in (info.get("SecurityOptions") or [])
        return Engine(command, False, rootless, limits=info.get("CgroupDriver") != "none")
    said = " ".join(info.get("ServerErrors") or [said])[:400]
    name = Path(program).name
    raise Unusable(f"`{name}` cannot run containers ({said}).", _remedy(name, said))


def _remedy(name: str, said: str) -> str:
    if name == "docker" and "permission denied" in said.lower():
        return "Add this user to the group `docker` and sign in again, or install Podman."
    if name == "docker":
        return "Start Docker, with `sudo systemctl start docker` or by opening Docker Desktop."
    return (
        f"Make `{name} info` work in a terminal; on macOS, run `podman machine start`. "
        "`JupyterAgents.container_engine` chooses another engine."
    )
