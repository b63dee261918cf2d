"""What an isolated agent gets of the person's git: their name, and their credentials if asked."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from .layout import real

_PATIENCE = 15
_HELPER = '!f() { test "$1" = get && printf "username=%%s\\npassword=%%s\\n" "$%s" "$%s"; }; f'


class Git(Struct):
    env: dict[str, str] = {}
    secrets: list[str] = []
    remotes: list[Path] = []  # bare repositories on this machine
    ssh: list[Path] = []  # the keys' folder, and the agent's socket


def lend(folder: Path, credentials: bool) -> Git:
    """Credentials are asked of the person's own helpers, for this repository's remotes alone."""
    lent = Git()
    listed = _ask(["git", "config", "-z", "--get-regexp", r"^(user|remote)\."], folder)
    known = [entry.partition("\n")[::2] for entry in listed.split("\0")]
    config = [(key, value) for key, value in known if key in ("user.name", "user.email")]
    if credentials:
        urls = {value for key, value in known if key.endswith((".url", ".pushurl"))}
        for url in sorted(urls):
            config += _lend_remote(lent, url, folder)
        _lend_ssh_and_gh(lent)
    for number, (key, value) in enumerate(config):
        lent.env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    lent.env["GIT_CONFIG_COUNT"] = str(len(config))
    return lent


def _lend_remote(lent: Git, url: str, folder: Path) -> list[tuple[str, str]]:
    if url.startswith(("http://", "https://")) and "\n" not in url:
        # Away from the repository, whose own settings an agent may have written.
        said = _ask(["git", "credential", "fill"], Path("/"), f"url={url}\n\n")
        found = dict(line.partition("=")[::2] for line in said.splitlines())
        if password := found.get("password"):
            names = tuple(f"JUPYTER_AGENTS_GIT_{len(lent.secrets)}_{n}" for n in ("USER", "TOKEN"))
            lent.env |= dict(zip(names, (found.get("username", ""), password), strict=True))
            lent.secrets.append(password)
            parts = urlsplit(url)
            site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
            return [(f"credential.{site}.helper", _HELPER % names)]
    else:
        path = real(folder / url.removeprefix("file://"))
        if os.path.isfile(path / "HEAD") and os.path.isdir(path / "objects"):
            lent.remotes.append(path)
    return []


def _lend_ssh_and_gh(lent: Git) -> None:
    lent.ssh.append(Path.home() / ".ssh")
    if socket := os.environ.get("SSH_AUTH_SOCK"):
        lent.ssh.append(real(socket))
        lent.env["SSH_AUTH_SOCK"] = str(real(socket))
    token = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")
    if token := token or _ask(["gh", "auth", "token"], Path("/")).strip():
        lent.env["GH_TOKEN"] = token
        lent.secrets.append(token)


def _ask(command: list[str], cwd: Path, question: str = "") -> str:
    """The output; empty if the program is missing, fails, or would have to ask the person."""
    unattended: Mapping[str, str] = {
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "SSH_ASKPASS": "",
        "GCM_INTERACTIVE": "never",
    }
    if shutil.which(command[0]) is None:
        return ""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, **unattended},
            input=question,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_PATIENCE,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        return ""
    return done.stdout if done.returncode == 0 else ""
