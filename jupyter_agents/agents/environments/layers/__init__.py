"""A private copy's Python: a layer for its own packages, over the environment that it shares.

`building.py`, `redirecting.py` and `refusing.py` run in that environment's Python, so they need
only the standard library.
"""

import hashlib
import json
import logging
import os
import re
import shutil
import site
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from ...guard.fencing import CopySite
from ...guard.setting import Setting
from ...launch import Launch, Place, Wrapped
from .. import kernels
from . import refusing

_HERE = Path(__file__).parent
_PATIENCE = 60.0
_PLAIN = re.compile(r"\w[\w.+-]*")  # People are to paste such a name into a shell.
_making = threading.Lock()

log = logging.getLogger(__name__)


class Layered(Place):
    """The project's or a kernel's environment, as an agent in a private copy has it."""

    def __init__(self, inner: Place, copy: CopySite) -> None:
        self._inner, self._copy = inner, copy

    def wrap(
        self, launch: Launch, command: list[str], env: dict[str, str], terminal: bool
    ) -> Wrapped:
        command, env = self._inner.wrap(launch, command, env, terminal)
        return command, _activated(self._copy, _python_on_path(env), env)[1]


def around_kernel(copy: CopySite, command: list[str], env: dict[str, str]) -> Wrapped:
    """This reads and writes the disk."""
    program = shutil.which(command[0], path=env.get("PATH")) or ""
    is_python = os.path.basename(program).startswith("python")
    python, env = _activated(copy, program if is_python else _python_on_path(env), env)
    return [str(python), *command[1:]] if is_python and python else command, env


def unguarded(setting: Setting) -> dict[str, str]:
    """The variable with which each Python in the copy holds to the fence by itself."""
    zoning, fence = setting["zoning"], setting["fence"]
    told = {"places": zoning["places"], "noise": zoning["noise"]}
    return {refusing.VARIABLE: json.dumps({**fence, **told})}


def shared(env: Mapping[str, str]) -> list[Path]:
    """The environments that people's own work may depend on. This reads the disk."""
    found = [Path(sys.prefix), *(prefix.path for prefix in kernels.find().values())]
    folders = (Path(entry) for entry in env.get("PATH", "").split(os.pathsep))
    found += [f.parent for f in folders if f.is_absolute() and kernels.is_prefix(f.parent)]
    return [*found, Path(site.getuserbase(), "lib")]


def wait_for_building() -> None:
    """A launch that is cancelled goes on making its layer. This blocks."""
    with _making:
        pass


def installed(copy_folder: Path) -> list[str]:
    """What a copy's layers have, each as `name==version`. This reads the disk."""
    found = copy_folder.glob("python/packages-*/lib/*/site-packages/*-*.dist-info")
    return sorted(
        {"==".join(each.stem.split("-", 1)) for each in found if _PLAIN.fullmatch(each.stem)}
    )


def _python_on_path(env: dict[str, str]) -> str | None:
    found = (shutil.which(name, path=env.get("PATH")) for name in ("python", "python3"))
    return next(filter(None, found), None)


def _activated(
    copy: CopySite, base: str | None, env: dict[str, str]
) -> tuple[Path | None, dict[str, str]]:
    """The layer's Python, and the variables. With no layer, the fence refuses an installation."""

    def first(name: str, folder: Path) -> dict[str, str]:
        return {name: os.pathsep.join(filter(None, [str(folder), env.get(name)]))}

    with _making:
        if not copy.root.exists():  # The launch was cancelled, and the copy is being deleted.
            return None, env
        startup = _write_startup(copy)
        layer = _layer(copy, base, startup) if base else None
    env = env | first("PYTHONPATH", startup)
    if layer is None:
        return None, env
    # By default uv installs hard links, which every environment with that package would share.
    own = {"VIRTUAL_ENV": str(layer), "UV_LINK_MODE": "copy"} | first("PATH", layer / "bin")
    return layer / "bin/python", env | own


def _write_startup(copy: CopySite) -> Path:
    """Any Python that has this folder on its path imports the copy's code for the project's."""
    folder = copy.layers / "startup"
    places = [str(each) for each in copy.originals], str(copy.root)
    sources = [(_HERE / name).read_text() for name in ("refusing.py", "redirecting.py")]
    text = "\n".join([*sources, "refuse_writes()", f"start(*{places!a})", ""])
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("sitecustomize.py", "_jupyter_agents_copy.py"):
        if not ((file := folder / name).exists() and file.read_text() == text):
            file.write_text(text)
    return folder


def _layer(copy: CopySite, base: str, startup: Path) -> Path | None:
    programs = os.path.realpath(os.path.dirname(base))
    key = hashlib.sha256(os.fsencode(f"{programs}\0{os.path.realpath(base)}")).hexdigest()
    layer = copy.layers / f"packages-{key[:8]}"
    if not (layer / "complete").exists():
        script = (_HERE / "building.py").read_text()
        try:
            subprocess.run(
                [base, "-E", "-B", "-c", script, layer, startup],
                cwd="/",
                input=b"",
                capture_output=True,
                check=True,
                timeout=_PATIENCE,
            )
        except (OSError, subprocess.SubprocessError) as error:
            cause = getattr(error, "stderr", None) or type(error).__name__
            log.warning("A private copy can have no packages of its own over %s: %s", base, cause)
            return None
    return layer
