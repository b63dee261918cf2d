"""The checks of `doctor`. A running server is asked, since it is its variables that count."""

import functools
import getpass
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
import psutil
from jupyter_core.paths import jupyter_config_path
from jupyter_server.extension.config import ExtensionConfigManager
from rich.filesize import decimal

from ..agents import environments, policy
from ..agents.catalog import Catalog
from ..agents.credentials.accounts import PROGRAMS, SERVED, WHERE, Accounts
from ..agents.drivers import DRIVERS, NotInstalled
from ..agents.environments import probing
from ..agents.guard.tracing import probe
from ..agents.setup.sign_ins import SignIns
from ..core import state
from ..core.errors import Refusal
from ..core.records import Person
from ..history import MOST_WATCHED, Settings, Space, last_settings, try_watching
from . import offline, server
from .common import Json

Status = Literal["ok", "warning", "failed"]
Check = Literal[
    "server", "programs", "credentials", "guard", "watcher", "disk", "sandbox", "container"
]

_PATIENCE = 10
_NETWORK_DISKS = re.compile(r"nfs\d?|cifs|smb\w*|lustre|gpfs|ceph|beegfs|9p|fuse\..*")
_MORE_WATCHES = (
    "Run `sudo sysctl fs.inotify.max_user_watches=524288 fs.inotify.max_user_instances=512`."
)
_LOCAL_DISK = "Keep the project on a local disk, if you want versions from within a turn."
_MOVE_STATE = "Set `JupyterAgents.state_dir` to another folder."


class Finding(msgspec.Struct):
    check: Check
    title: str
    status: Status
    detail: str
    fix: str | None = None


def examine(folder: Path, state_dir: Path) -> list[Finding]:
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder.")
    running, store = server.find(folder), state.holding(state_dir, folder)
    root = running.root if running else store.root if store else folder
    routes = ("definitions", "credentials", "environments")
    told = {r: running.get(r)[r] for r in routes} if running else _as_a_server_would(state_dir)
    history = running.get("history/status") if running else None
    return [
        *_server(running),
        *_policy(told["definitions"]),
        *_programs(told["definitions"]),
        *_credentials(told["credentials"], told["definitions"]),
        *_storage(root, state_dir, running),
        _guard(running),
        _watcher(root, history),
        _disk(root, state_dir, store, history),
        *_isolation(told["environments"]),
    ]


def _as_a_server_would(state_dir: Path) -> Json:
    settings = offline.configured()
    site = environments.Site(state_dir, tuple(settings.get("container_engine") or ()))
    folders = [Path(folder) for folder in jupyter_config_path()]
    catalog = Catalog(folders, settings.get("allowed_agents"), site)
    name = os.environ.get("JUPYTERHUB_USER")
    accounts, person = Accounts(state_dir, hub_owner=name), Person(*[name or getpass.getuser()] * 2)

    async def nobody() -> None:
        pass

    told: Json = msgspec.to_builtins(
        {
            "definitions": catalog.listings(functools.partial(accounts.check, person)),
            "credentials": SignIns(accounts, catalog, nobody).standings(person),
            "environments": environments.listings(site),
        }
    )
    return told


def _server(running: server.Server | None) -> Iterator[Finding]:
    finding = functools.partial(Finding, "server", "Server")
    if running:
        yield finding("ok", f"{running.url} holds {running.root}.")
    elif ExtensionConfigManager().enabled("jupyter_agents"):  # type: ignore[no-untyped-call]
        yield finding("ok", "None holds this folder, so the checks use this shell's variables.")
    else:
        fix = "Run `jupyter server extension enable jupyter_agents`, then restart Jupyter."
        yield finding("failed", "The extension is not enabled.", fix)


def _policy(definitions: list[Json]) -> Iterator[Finding]:
    finding, rules = functools.partial(Finding, "server", "Policy"), policy.refresh()
    listed = {each["name"] for each in definitions}
    if rules.off:
        yield finding("failed", rules.off, "Ask whoever runs this site.")
    elif unknown := [name for name in rules.allowed_agents or () if name not in listed]:
        detail = f"`allowed_agents` has {', '.join(unknown)}, but no such agent is offered."
        fix = "Use `codex`, `claude`, or the name of a definition's file without `.toml`."
        yield finding("warning" if listed else "failed", detail, fix)
    elif rules.files:
        yield finding("ok", f"It is read from {', '.join(map(str, rules.files))}.")


def _programs(definitions: list[Json]) -> Iterator[Finding]:
    finding = functools.partial(Finding, "programs")
    for title, driver in (("Codex", "codex"), ("Claude Code", "claude")):
        try:
            program = str((DRIVERS[driver].bundled or Path)())
        except NotInstalled as missing:
            yield finding(title, "warning", "It is not installed.", f"Run `{missing.install}`.")
            continue
        works, said = probing.ask(program, "--version")
        if works:
            yield finding(title, "ok", said.strip())
        else:
            fix = "Install jupyter-agents again, on a disk that allows programs to run."
            yield finding(title, "failed", f"{program} does not run: {said}.", fix)
    for each in definitions:
        told_elsewhere = each["install"] or each["sign_in"] in PROGRAMS or policy.current().off
        if not (each["launchable"] or told_elsewhere):
            fix = f"Mend that, or edit `{each['name']}` under Agent Definitions in JupyterLab."
            yield finding(each["title"], "warning", each["reason"], fix)
    if ready := [each["name"] for each in definitions if each["launchable"]]:
        yield finding("Ready to start", "ok", ", ".join(ready))
    if absent := sorted({each["install"] for each in definitions if each["install"]}):
        yield finding("More agents", "ok", "; ".join(f"`{install}`" for install in absent))


def _credentials(standings: list[Json], definitions: list[Json]) -> Iterator[Finding]:
    """Being signed out is a failure only when no other agent could start either."""
    some = any(each["default"] for each in definitions)
    kinds = {"key": "an API key", "sign-in": "a sign-in", "server": "this user's own sign-in"}
    wanted = [standing for standing in standings if standing["offered"]]
    for standing in wanted:
        finding = functools.partial(Finding, "credentials", f"{standing['title']} account")
        if standing["kind"]:
            yield finding("ok", f"It has {kinds[standing['kind']]}, which was not tried.")
        elif standing["lender"]:
            yield finding("ok", f"It has {standing['lender']['name']}'s, which was not tried.")
        else:
            yield finding("warning" if some else "failed", "It is not signed in.", WHERE)
    if not wanted:
        yield Finding("credentials", "Accounts", "ok", "No agent here needs one of yours.")


def _storage(root: Path, state_dir: Path, running: server.Server | None) -> Iterator[Finding]:
    finding = functools.partial(Finding, "credentials", "Stored credentials", "warning")
    if running and SERVED in running.get("status")["notes"]:
        fix = "Turn `allow_hidden` off, or start Jupyter in a folder that does not hold them."
        yield finding(SERVED, fix)
    elif (vault := Accounts(state_dir).vault.folder.resolve()).is_relative_to(root):
        detail = (
            f"They are kept inside the project, in {vault}. History leaves them out, and Jupyter "
            "serves them only if `allow_hidden` is on, but a copy of the project would hold them."
        )
        yield finding(detail, _MOVE_STATE)


def _guard(running: server.Server | None) -> Finding:
    obstacle = running.get("status")["no_guard"] if running else probe.obstacle()
    if obstacle is None:
        detail = "It sees each change that an agent makes to a file, and keeps the old contents."
        return Finding("guard", "Guard", "ok", detail)
    detail = (
        f"{obstacle} The fallback is in force: who wrote is inferred from timing, and Undo covers "
        "only what history records in the project."
    )
    fix = "For the guard, run Jupyter on Linux, where it may trace its own processes."
    return Finding("guard", "Guard", "warning", detail, fix)


def _watcher(root: Path, history: Json | None) -> Finding:
    finding = functools.partial(Finding, "watcher", "Watcher")
    if history and history["state"] == "degraded":
        reason = history["reason"]
        fix = _MORE_WATCHES if "cannot be watched" in reason else _LOCAL_DISK
        if "scans instead" in reason:
            return finding("warning", reason, fix)
    fallback = "History scans instead, and turns still list every change."
    if _NETWORK_DISKS.fullmatch(kind := _file_system(root)):
        detail = (
            f"The project is on {kind}, where other machines' changes go unreported. {fallback}"
        )
        return finding("warning", detail, _LOCAL_DISK)
    with suppress(OSError, ValueError):
        most = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
        if most < MOST_WATCHED:
            return finding("warning", f"Only {most:,} folders can be watched.", _MORE_WATCHES)
    if not history and (fault := try_watching(_PATIENCE)):
        fix = _MORE_WATCHES if sys.platform == "linux" else _LOCAL_DISK
        return finding("warning", f"Files cannot be watched: {fault}. {fallback}", fix)
    return finding("ok", "Changes to files are reported.")


def _file_system(folder: Path) -> str:
    around = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    return max(around, key=lambda mount: len(mount.mountpoint)).fstype if around else ""


def _disk(root: Path, state_dir: Path, store: state.Store | None, history: Json | None) -> Finding:
    finding = functools.partial(Finding, "disk", "Disk")
    room = "Free some space, or set `JupyterAgents.state_dir` to a folder on another disk."
    if history and history["state"] == "paused":
        return finding("failed", f"History is paused. {history['reason']}", room)
    if history and history["state"] == "degraded" and "scans instead" not in history["reason"]:
        return finding("warning", history["reason"], "See Project History in JupyterLab.")
    space = Space(state_dir, last_settings(store.folder) if store else Settings())
    try:
        space.require_room()
        with tempfile.TemporaryFile(
            dir=next(filter(Path.exists, [state_dir, *state_dir.parents]))
        ) as file:
            file.write(b"written")
            file.flush()
            os.fsync(file.fileno())  # A quota shows only now.
    except Refusal as refusal:
        return finding("failed", str(refusal), room)
    except OSError as error:
        return finding("failed", f"{state_dir} cannot be written: {error.strerror}.", _MOVE_STATE)
    if state_dir.resolve().is_relative_to(root):
        detail = (
            f"History is kept inside the project, in {state_dir}, and would be deleted with it."
        )
        return finding("warning", detail, _MOVE_STATE)
    return finding("ok", f"{decimal(space.free())} is free for {state_dir}.")


def _isolation(listed: list[Json]) -> Iterator[Finding]:
    checks: tuple[Check, ...] = ("sandbox", "container")
    for check in checks:
        for found in (each for each in listed if each["name"] == check):
            if found["launchable"]:
                yield Finding(check, found["title"], "ok", "It works.")
            else:
                needed = (policy.current().environment or "").endswith(check)
                cause = found["reason"].removesuffix(found["fix"] or "").strip()
                status: Status = "failed" if needed else "warning"
                yield Finding(check, found["title"], status, cause, found["fix"])
