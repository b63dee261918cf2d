"""What a sandbox and a container have in common: the agent's files and its variables."""

import asyncio
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from ...core.paths import under_root
from ...core.removal import remove
from ..launch import Launch, Mount, Place, Wrapped
from . import git, home, layout
from .bound_files import BoundFile
from .kernels import is_prefix
from .layout import TMP, Bind, Layout, real
from .probing import Unusable
from .settings import SessionSetup

_OUR_SCRIPTS = Path(__file__).parents[1]
_TOP = Path("/")
# These lead to the real home folder, or to services of the person's desktop.
_OUTSIDE = re.compile(r"XDG_\w+|CODEX_(SQLITE_)?HOME|CLAUDE_CONFIG_DIR|TMP|TEMP")
_CLOUDS = {"bedrock": ("AWS_",), "vertex": ("CLOUD_ML_", "GOOGLE_")}


class Isolated(Place, ABC):
    isolated = True
    whole_system: bool  # whether the server's own programs and libraries are there

    def __init__(self, launch: Launch, setup: SessionSetup) -> None:
        """Call this off the event loop."""
        self.setup, self._cwd = setup, launch.cwd
        self.disposable = setup.copy is not None
        self._layout: Layout | None = None
        self._sign_in: list[BoundFile] = []
        setup.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        secret = layout.secret_paths(setup.site, launch.root)
        if launch.cwd == _TOP or any(launch.cwd.is_relative_to(path) for path in secret):
            raise Unusable(
                f"{launch.cwd} holds settings or credentials, which this agent must not change.",
                "Start the session in another folder.",
            )
        if not self.disposable:
            layout.guard_start_up_files(launch.cwd)
        if setup.rebuild:
            home.clear_installed(setup.folder / "home")
        self._git = git.lend(launch.cwd, launch.definition.isolation.git_credentials)
        self.secrets = self._git.secrets

    @abstractmethod
    def inherits(self, name: str, value: str) -> bool:
        """Whether a variable of the server's that nobody asked for is passed on."""

    @abstractmethod
    def surround(self, files: Layout, env: dict[str, str]) -> None:
        """Begin the layout with what surrounds the project, and add to the variables."""

    def tools(self, env: dict[str, str]) -> list[Path]:
        """The server's own programs that must stay readable, wherever they lie."""
        return []

    @abstractmethod
    def enter(
        self,
        launch: Launch,
        command: list[str],
        env: dict[str, str],
        binds: list[Bind],
        tty: bool,
    ) -> Wrapped: ...

    def wrap(
        self, launch: Launch, command: list[str], env: dict[str, str], terminal: bool
    ) -> Wrapped:
        own, files = self.setup.folder, Layout(self.whole_system)
        secret = layout.secret_paths(self.setup.site, launch.root)
        temporary = home.HOME.with_name("tmp") if launch.root == TMP else TMP
        inside = self._variables(launch, env) | self._git.env | {"TMPDIR": str(temporary)}
        remove(own / "tmp")
        (own / "tmp").mkdir()
        self.surround(files, inside)
        files.show(own / "tmp", writable=True, at=temporary)
        if launch.root != _TOP:
            files.show(launch.root)
        files.show(self.setup.copy or launch.cwd, writable=True, at=launch.cwd)
        programs = [*self.tools(inside), _OUR_SCRIPTS, *_named_files(launch, secret)]
        _reveal(programs, launch.root, files)
        files.hide(secret)
        _reveal(programs, launch.root, files)  # Some of them lie in what has just been hidden.
        inside |= home.fill(own / "home", launch, env, files, self._sign_in)
        self._show_extras(launch, env, files)
        for path in layout.own_code():
            if launch.cwd in path.parents:
                files.show(path)
        for repository in (launch.cwd / ".git", *self._git.remotes):
            files.freeze_repository(repository)
        binds, self._layout = files.binds(own / "blanks"), files
        return self.enter(launch, command, inside, binds, terminal)

    async def keep_signed_in(self) -> None:
        """Run this for as long as the agent does."""
        while self._sign_in:
            try:
                await asyncio.sleep(1)
            finally:  # A sign-in that the agent renewed last of all must not be lost.
                for file in self._sign_in:
                    await asyncio.to_thread(file.reconcile)

    def may_read(self, path: Path) -> bool:
        return self._layout is not None and self._layout.readable(path)

    def may_write(self, path: Path) -> bool:
        if self._layout and self.setup.copy:
            return self._layout.covered_by(path, self.setup.copy)
        return self._layout is not None and self._layout.writable(path)

    def outside(self, path: Path) -> Path:
        if self.setup.copy and path.is_relative_to(self._cwd):
            return self.setup.copy / path.relative_to(self._cwd)
        return path

    def _variables(self, launch: Launch, env: dict[str, str]) -> dict[str, str]:
        definition = launch.definition
        named = {*definition.env, *definition.isolation.variables}
        own = home.program_of(launch).variables
        for cloud, starts in _CLOUDS.items():
            switched = "CLAUDE_" in own and env.get(f"CLAUDE_CODE_USE_{cloud.upper()}")
            if switched or (definition.provider and definition.provider.service == cloud):
                own += starts
        if definition.provider and definition.provider.api_key_env:
            named.add(definition.provider.api_key_env)
        return {
            name: value
            for name, value in env.items()
            if not _OUTSIDE.fullmatch(name)
            and (
                name in named
                or name.startswith(own)
                or (os.environ.get(name) != value and name != "PATH")  # It was set for this agent.
                or self.inherits(name, value)
            )
        }

    def _show_extras(self, launch: Launch, env: dict[str, str], files: Layout) -> None:
        settings = home.state_folder(home.program_of(launch), env)
        for name in launch.definition.isolation.readable:
            if not os.path.exists(path := launch.root / os.path.expanduser(name)):
                raise Unusable(f"There is no {path}.", "Correct `readable` in the definition.")
            if not files.readable(path):
                home.share(self.setup.folder / "home", Path(os.path.normpath(path)), files)
        handed = [
            Mount(path, path == launch.outbox)
            for path in (launch.attachments, launch.outbox)
            if path
        ]
        for mount in (*handed, *launch.mounts):
            if real(mount.path) != settings:  # The agent's home has what it needs of that.
                files.show(real(mount.path), mount.writable, at=mount.path)
        for path in self._git.ssh:
            home.share(self.setup.folder / "home", path, files)
        for remote in self._git.remotes:
            if not remote.is_relative_to(launch.root):
                files.show(remote, writable=True)


def _named_files(launch: Launch, secret: set[Path]) -> Iterator[Path]:
    """Programs that the definition names by full path, and the scripts that it gives them."""
    servers = [server.command or [] for server in launch.definition.mcp_servers.values()]
    for command in (launch.command[:1] if launch.one_off else launch.command, *servers):
        for place, word in enumerate(command):
            if not (os.path.isabs(word) and os.path.isfile(word)):
                continue
            if _leaves(under_root(launch.root, Path(word)), launch.root):
                continue
            for path in (Path(word), real(word)):
                if layout.is_system_path(path):
                    continue
                if place == 0:
                    yield installation(path)
                elif secret.isdisjoint([real(path), *real(path).parents]):
                    yield path


def _reveal(programs: list[Path], root: Path, files: Layout) -> None:
    never = {TMP, Path("/run"), *layout.homes()}
    for path in programs:
        if not (_leaves(path, root) or files.writable(path) or real(path) in never):
            files.reveal(path)


def _leaves(path: Path, root: Path) -> bool:
    """An agent may have made a link in the project, so no link there may reveal what is outside."""
    return root != _TOP and path.is_relative_to(root) and not real(path).is_relative_to(root)


def installation(program: Path) -> Path:
    """The folder that a program needs beside itself, or else just the program."""
    for folder in program.parents:
        if folder.name == "node_modules" and program.parent.name != ".bin":
            return folder
        if folder.parent.name in ("site-packages", "dist-packages"):
            return folder
    prefix = program.parent.parent
    whole = is_prefix(prefix) or (program.parent.name == "bin" and (prefix / "include").is_dir())
    return prefix if whole and prefix not in layout.homes() and prefix.name != ".local" else program
