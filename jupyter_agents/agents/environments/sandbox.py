"""The sandbox: the server's own programs, read-only, under bubblewrap."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from ..launch import Launch, Place, Wrapped
from . import layout, probing
from .home import HOME
from .isolated import Isolated, installation
from .layout import TMP, Bind, Layout, real
from .probing import Unusable
from .settings import SessionSetup, Site

# The network stays the server's: the model, our tools and the project's services are on it.
_ISOLATING = (
    *("--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--die-with-parent"),
    *("--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    # Root needs this to make a user namespace, as Codex does for a sandbox of its own.
    *(("--cap-add", "CAP_SETFCAP") if os.geteuid() == 0 else ()),
)
_PRIVATE = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR)|COOKIE|^(AWS|AZURE|DBUS|GPG|KRB5|SSH|VSCODE)"
    r"|^(DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|KUBECONFIG|DOCKER_HOST|CONTAINER_HOST|TMUX)$"
    r"|^GIT_(CONFIG|ASKPASS)|^JUPYTER_\w+_DIR$|_(PAT|PASS|PWD|DSN)$",
    re.IGNORECASE,
)
_LOGIN_IN_URL = re.compile(r"://[^/@\s]*:[^/@\s]+@")
_TOOLCHAINS = """
    .local/bin .local/lib .local/pipx/venvs .local/share/pipx/venvs .local/share/uv/python
    .local/share/uv/tools .pyenv .nvm .conda/envs .virtualenvs .cargo/bin .rustup .volta .bun/bin
"""
# With the terminal in a group of its own, Ctrl+C reaches the program and spares bubblewrap.
_FOREGROUND = """\
import os, signal as s, sys
os.setpgid(0, 0)
s.signal(s.SIGTTOU, s.SIG_IGN)
os.tcsetpgrp(0, os.getpid())
for number in (s.SIGTTOU, s.SIGPIPE, s.SIGXFSZ):
    s.signal(number, s.SIG_DFL)
try:
    os.execv(sys.argv[1], sys.argv[1:])
except OSError as error:
    print(f"{sys.argv[1]}: {error.strerror} in the sandbox", file=sys.stderr)
    sys.exit(127)
"""
_GPUS = ("nvidia*", "dri", "kfd")
_ELSE = "Or choose the `container` environment."


def probe(site: Site) -> str:
    """Start a real sandbox, and return the program that did."""
    if sys.platform != "linux":
        raise Unusable("The sandbox needs Linux.", "Choose the `container` environment.")
    program = shutil.which("bwrap")
    if program is None:
        raise Unusable(
            "The sandbox needs bubblewrap, which is not installed.",
            "Run `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or "
            "`conda install -c conda-forge bubblewrap`.",
        )
    works, said = probing.ask(program, *_ISOLATING, "/bin/sh", "-c", ":")
    if not works:
        raise Unusable(f"The sandbox cannot start on this machine ({said}).", _remedy(said))
    return program


def _remedy(said: str) -> str:
    if "mount proc" in said:
        return (
            "Jupyter seems to run in a container that masks /proc. Start that container with "
            "`--security-opt systempaths=unconfined` (Kubernetes: `procMount: Unmasked`)."
        )
    if "uid map" in said and _setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor restricts user namespaces. Ask an administrator to enable the profile "
            f"`bwrap-userns-restrict`, from the package `apparmor-profiles`. {_ELSE}"
        )
    if _setting("kernel/unprivileged_userns_clone") == "0":
        return f"An administrator can run `sysctl kernel.unprivileged_userns_clone=1`. {_ELSE}"
    if _setting("user/max_user_namespaces") == "0":
        return f"An administrator can run `sysctl user.max_user_namespaces=15000`. {_ELSE}"
    return (
        "It needs a kernel that lets ordinary users make user namespaces. If Jupyter runs in a "
        f"container, its seccomp and AppArmor profiles must allow them too. {_ELSE}"
    )


def _setting(name: str) -> str | None:
    file = Path("/proc/sys", name)
    return file.read_text().strip() if os.access(file, os.R_OK) else None


class Sandbox(Isolated):
    whole_system = True

    def inherits(self, name: str, value: str) -> bool:
        proxy = name.lower().endswith("_proxy")
        return not _PRIVATE.search(name) and (proxy or not _LOGIN_IN_URL.search(value))

    def surround(self, files: Layout, env: dict[str, str]) -> None:
        # A read-only socket still takes connections, and these folders hold the system's.
        shared = ["/run", "/var/tmp", tempfile.gettempdir(), os.environ.get("XDG_RUNTIME_DIR")]
        files.hide({real(path) for path in shared if path} - {TMP} | layout.homes())
        if os.geteuid() == 0:
            # Root's /proc is guarded, so a sandbox inside cannot mount another. Codex does
            # without one only when it uses the bubblewrap that comes with it.
            files.hide([real(probe(self.setup.site))])
        env["PATH"] += f"{os.pathsep}{HOME}/.local/bin"
        env["NPM_CONFIG_PREFIX"] = f"{HOME}/.local"
        if (Path.home() / ".local/lib").is_dir():
            env.setdefault("PYTHONUSERBASE", str(Path.home() / ".local"))

    def tools(self, env: dict[str, str]) -> list[Path]:
        tools = [Path.home() / name for name in _TOOLCHAINS.split()]
        tools += [Path(sys.prefix), Path(sys.base_prefix), real("/etc/resolv.conf")]
        for folder in (Path(entry) for entry in env["PATH"].split(os.pathsep)):
            if folder.is_absolute() and real(folder) not in layout.homes():
                whole = installation(folder / "program")
                tools.append(folder if whole.parent == folder else whole)
        for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"):
            tools += [Path(env[name])] if os.path.isabs(env.get(name, "")) else []
        return sorted(tools)

    def enter(
        self,
        launch: Launch,
        command: list[str],
        env: dict[str, str],
        binds: list[Bind],
        tty: bool,
    ) -> Wrapped:
        mounts = [
            word
            for source, target, writable in binds
            for word in ("--bind" if writable else "--ro-bind", str(source), str(target))
        ]
        if tty:
            command = [sys.executable, "-I", "-S", "-c", _FOREGROUND, *command]
        for device in (found for pattern in _GPUS for found in Path("/dev").glob(pattern)):
            mounts += ["--dev-bind-try", str(device), str(device)]
        program = probe(self.setup.site)
        return [program, *_ISOLATING, *mounts, "--chdir", str(launch.cwd), "--", *command], env


async def prepare(launch: Launch, setup: SessionSetup) -> Place:
    launch.progress.log(f"Only {'a copy of ' if setup.copy else ''}{launch.cwd} is writable.\n")
    return await asyncio.to_thread(Sandbox, launch, setup)
