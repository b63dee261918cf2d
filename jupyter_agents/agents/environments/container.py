"""The container: one for each runtime, with the project mounted at its own path."""

import asyncio
import csv
import io
import json
import os
import re
from pathlib import Path

from ..launch import Launch, Place, Wrapped
from ..processes import supervisor
from . import engine, images
from .engine import Engine
from .home import HOME
from .isolated import Isolated
from .layout import Bind, Layout
from .probing import Unusable
from .settings import SessionSetup

_INHERITED = re.compile(r"TZ|TERM|COLORTERM|DO_NOT_TRACK|(https?|all|no)_proxy", re.IGNORECASE)
# The engine's own program needs the server's values of these, and none of them is a secret.
_BY_VALUE = ("HOME", "PATH", "TMPDIR")
# As the first process, the shell reaps orphans. Its traps let Ctrl+C end only the program.
_INIT_SCRIPT = (
    'PATH="$HOME/.local/bin:$PATH"; command -v "$1" >/dev/null || { echo >&2 "The image has no '
    'program $1. Install it in the Containerfile, or choose another image."; exit 127; }; '
    'trap : INT QUIT; "$@"; exit $?'
)


class Container(Isolated):
    shows_processes = False

    whole_system = False
    python = "python3"

    def __init__(self, launch: Launch, setup: SessionSetup, found: Engine, image: str) -> None:
        super().__init__(launch, setup)
        self._engine, self._image, self.host_name = found, image, found.host_name
        if found.service:
            self.hidden_from_guard = (
                "This container is started by its engine's service, where the guard cannot follow. "
                "It can with Podman on Linux."
            )
        # Under rootless Docker, it is root inside whose files belong to the person outside.
        as_root = found.rootless and not found.podman
        self._user = (0, 0) if as_root else (os.getuid(), os.getgid())

    def inherits(self, name: str, value: str) -> bool:
        return _INHERITED.fullmatch(name) is not None

    def surround(self, files: Layout, env: dict[str, str]) -> None:
        # Ssh and others refuse a user who has no name, and take the home folder from this file.
        uid, gid = self._user
        users = [f"{'agent' if uid else 'root'}:x:{uid}:{gid}::{HOME}:/bin/sh"]
        users += ["root:x:0:0::/root:/bin/sh"] if uid else []
        (passwd := self.setup.folder / "passwd").write_text("\n".join(users) + "\n")
        files.show(passwd, at=Path("/etc/passwd"))
        env["NPM_CONFIG_PREFIX"] = f"{HOME}/.local"

    def enter(
        self,
        launch: Launch,
        command: list[str],
        env: dict[str, str],
        binds: list[Bind],
        tty: bool,
    ) -> Wrapped:
        found, wanted, name = self._engine, launch.definition.container, _name(self.setup)
        options = [
            *("--rm", "--interactive", f"--name={name}", "--pull=never", "--stop-timeout=0"),
            # The model, our tools and the project's services may all be on loopback.
            *("--network=host", "--log-driver=none", "--read-only", "--cap-drop=ALL"),
            *("--security-opt=no-new-privileges", "--security-opt=label=disable"),
            *("--user={}:{}".format(*self._user), f"--workdir={launch.cwd}"),
            *(f"--mount={_mount(bind)}" for bind in binds),
            *(f"--env={key}={env[key]}" if key in _BY_VALUE else f"--env={key}" for key in env),
            f"--env={supervisor.MARK}",  # so that its background jobs are found
        ]
        if self._user[0] == 0:  # as in the sandbox
            options.append("--cap-add=SETFCAP")
        if found.podman:
            options += ["--read-only-tmpfs=false", "--mount=type=tmpfs,target=/dev/shm"]
        if found.podman and found.rootless:
            options.append("--userns=keep-id")
        if tty:  # By default the engine holds back Ctrl+P, which agents use.
            options += ["--tty", "--detach-keys=ctrl-^,ctrl-^,ctrl-^"]
        if wanted.cpus:
            options.append(f"--cpus={wanted.cpus}")
        if wanted.bytes:
            options += [f"--memory={wanted.bytes}", f"--memory-swap={wanted.bytes}"]
        start = ["--entrypoint=/bin/sh", self._image, "-c", _INIT_SCRIPT, "sh", *command]
        outer = {**os.environ, **{key: env[key] for key in env if key not in _BY_VALUE}}
        outer[supervisor.AFTERWARDS] = json.dumps([*found.command, "rm", "--force", name])
        return [*found.command, "run", *options, *wanted.arguments, *start], outer


def _name(setup: SessionSetup) -> str:
    return f"jupyter-agents-{setup.folder.name}"


def _mount(bind: Bind) -> str:
    """Both engines read this as a row of CSV, so a path may hold commas and colons."""
    fields = ["type=bind", f"source={bind.source}", f"target={bind.target}"]
    csv.writer(row := io.StringIO()).writerow(fields if bind.writable else [*fields, "readonly"])
    return row.getvalue().removesuffix("\r\n")


async def prepare(launch: Launch, setup: SessionSetup) -> Place:
    found = await asyncio.to_thread(engine.probe, setup.site)
    wanted = launch.definition.container
    if (wanted.cpus or wanted.bytes) and not found.limits:
        raise Unusable(
            "Without root, the engine cannot limit a container's memory or processors here.",
            "Remove `cpus` and `memory` from the definition, or have the machine use cgroups v2.",
        )
    if (setup.folder / "passwd").exists():  # A power cut may have left the last one's name taken.
        await found.run("rm", "--force", _name(setup))
    launch.progress.step("image")
    image = await images.ensure(found, launch, setup)
    return await asyncio.to_thread(Container, launch, setup, found, image)
