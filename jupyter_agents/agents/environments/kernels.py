"""The conda and virtual environments that Jupyter's kernelspecs lead to, and a folder's own."""

import contextlib
import itertools
import json
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from string import Template

from jupyter_client.kernelspec import KernelSpecManager

from ..launch import Launch, Place, Wrapped
from .probing import Unusable
from .settings import SessionSetup, Site

NAMED, BY_PATH = "kernel:", "prefix:"
_IN_A_FOLDER = (".venv", "venv", ".pixi/envs/default", ".conda", "env")  # uv's is the first
# What the scripts print must not be taken for the agent's own messages.
_ACTIVATE = 'for f in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$f" >&2 </dev/null; done'


class Prefix(Place):
    def __init__(self, kernel: str | None, title: str, path: Path, env: Mapping[str, str]) -> None:
        self.title, self._kernel, self.path, self._env = title, kernel, path, env
        self._conda = (path / "conda-meta").is_dir()
        kind = "conda" if self._conda else "virtual"
        self.description = f"The real project, with the {kind} environment {path}."

    @property
    def is_the_servers(self) -> bool:
        return os.path.realpath(self.path) == os.path.realpath(sys.prefix)

    def at(self, path: Path) -> "Prefix":
        """The same environment, by another of its paths."""
        return Prefix(self._kernel, self.title, path, self._env)

    def probe(self, site: Site) -> None:
        if not (self._kernel or is_prefix(self.path)):
            raise Unusable(f"There is no environment at {self.path}.", "Make it again.")
        if not is_prefix(self.path):
            raise Unusable(
                f"The environment {self.path} of the kernel `{self._kernel}` is gone.",
                f"Make it again, or run `jupyter kernelspec remove {self._kernel}`.",
            )

    async def prepare(self, launch: Launch, setup: SessionSetup) -> Place:
        launch.progress.log(f"{self.description}\n")
        return self

    def activated(self, env: Mapping[str, str], bare: bool = False) -> dict[str, str]:
        """With `bare`, it lacks the environment's own variables, which may be secrets."""
        left = ("VIRTUAL_ENV", "PYTHONHOME", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")
        new = {name: value for name, value in env.items() if name not in left}
        own: dict[str, str] = {}
        if self._conda:
            new |= {"CONDA_PREFIX": str(self.path), "CONDA_DEFAULT_ENV": self.path.name}
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                state = json.loads((self.path / "conda-meta/state").read_bytes())
                own = {name: str(value) for name, value in state["env_vars"].items()}
        else:
            new["VIRTUAL_ENV"] = str(self.path)
        if not bare:
            new |= own
            new |= {k: Template(str(text)).safe_substitute(new) for k, text in self._env.items()}
        return new | {"PATH": os.pathsep.join([str(self.path / "bin"), new["PATH"]])}

    def base(self) -> Path | None:
        """The Python installation that a virtual environment was made from."""
        with contextlib.suppress(OSError, ValueError):
            for line in (self.path / "pyvenv.cfg").read_text().splitlines():
                key, _, home = map(str.strip, line.partition("="))
                if key == "home" and Path(home).name == "bin" and Path(home).is_dir():
                    return Path(home).parent
        return None

    def wrap(
        self, launch: Launch, command: list[str], env: dict[str, str], terminal: bool
    ) -> Wrapped:
        # What the definition, the credential or the driver has set comes before the kernel's.
        set_here = {k: v for k, v in env.items() if os.environ.get(k) != v and k != "PATH"}
        if self._conda and any(self.path.glob("etc/conda/activate.d/*.sh")):
            shell = shutil.which("bash") or "/bin/sh"
            command = [shell, "-c", f'{_ACTIVATE}; exec "$@"', "activate", *command]
        return command, self.activated(env) | set_here


def is_prefix(path: Path) -> bool:
    return os.path.isfile(path / "pyvenv.cfg") or os.path.isdir(path / "conda-meta")


def find() -> dict[str, Prefix]:
    """By the environment's name. A kernel that runs in the server's own Python adds none."""
    found = {}
    for kernel, entry in sorted(
        KernelSpecManager(ensure_native_kernel=False).get_all_specs().items()
    ):
        spec = entry["spec"]
        if path := _prefix([str(word) for word in spec["argv"]], spec["metadata"]):
            title = spec["display_name"] or kernel
            found[NAMED + kernel] = Prefix(kernel, title, path, spec["env"])
    return found


def named(name: str) -> Prefix | None:
    if name.startswith(f"{BY_PATH}/") and "\0" not in name:
        path = Path(name.removeprefix(BY_PATH))
        return Prefix(None, str(path.relative_to(folder_of(path))), path, {})
    return find().get(name) if name.startswith(NAMED) else None


def of_folder(root: Path, cwd: Path) -> dict[str, Prefix]:
    """Those of this folder and of the project's folders around it, the nearest first."""
    folders = [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(root)]
    paths = [folder / inner for folder in folders for inner in _IN_A_FOLDER]
    return {
        f"{BY_PATH}{path}": Prefix(None, str(path.relative_to(root)), path, {})
        for path in paths
        if is_prefix(path)
    }


def folder_of(path: Path) -> Path:
    """The folder whose own environment this is."""
    return path.parents[2] if path.parts[-3:-1] == (".pixi", "envs") else path.parent


def search_path(name: str, env: Mapping[str, str]) -> dict[str, str]:
    """The variables with which to look for a definition's program in this environment."""
    prefix = named(name)
    return prefix.activated(env) if prefix else dict(env)


def _prefix(argv: list[str], metadata: Mapping[str, object]) -> Path | None:
    if isinstance(named := metadata.get("conda_env_path"), str):
        return Path(named)
    if "run" in argv[1:2]:  # as in `conda run -p PREFIX python`
        for option, value in itertools.pairwise(argv):
            if option in ("-p", "--prefix"):
                return Path(value)
            if option in ("-n", "--name"):
                places = [Path(argv[0]).parent.parent / "envs", Path.home() / ".conda/envs"]
                return next((p / value for p in places if is_prefix(p / value)), None)
        return None
    if not argv or not os.path.isabs(argv[0]):
        return None
    program = Path(argv[0])  # A virtual environment's Python is a link, which must not be followed.
    if not os.path.lexists(program) and program.parent.name == "bin":
        return program.parent.parent
    return next((folder for folder in program.parents[:4] if is_prefix(folder)), None)
