"""The site's policy: what an instructor allows, in files that no user-level setting can move."""

import functools
import os
import sys
import threading
import time
import zoneinfo
from pathlib import Path
from typing import Annotated, Any, get_args

import psutil
from msgspec import Meta, Struct
from msgspec.structs import replace

from ..core.errors import Forbidden, Invalid
from ..core.shapes import Misfit
from .built_in import COMMAND
from .definitions import Argument, Definition, Permissions, Provider, read_toml

FILE = "agents-policy.toml"
VARIABLE = "JUPYTER_AGENTS_POLICY"  # names one more file, which can only add rules
# Not Jupyter's own list, which environment variables can change.
SYSTEM_FOLDERS = (
    Path("/etc/jupyter"),
    Path("/usr/local/etc/jupyter"),
    Path(sys.prefix, "etc/jupyter"),
)
MODES: tuple[Permissions, ...] = get_args(Permissions)  # from the lowest to the highest
MODE_NAMES = dict(zip(MODES, ("Read only", "Ask first", "Edit files", "Never ask"), strict=True))

_MAX_FILE = 1 << 20
_SETTLE = 0.1  # seconds for which a changed file must stay the same

Count = Annotated[int, Meta(ge=0)]
Words = Annotated[str, Meta(min_length=1)]


class Rules(Struct, frozen=True, forbid_unknown_fields=True):
    """One policy file. docs/course.md describes each key."""

    enabled: bool = True
    message: str | None = None
    allowed_agents: list[str] | None = None
    own_definitions: bool = True
    browser: bool = True
    require_guard: bool = False
    max_permissions: Permissions = "auto"
    environment: Words | None = None
    instructions: Argument | None = None
    provider: Provider | None = None
    turns_per_day: Count | None = None
    tokens_per_day: Count | None = None
    max_runtimes: Annotated[int, Meta(ge=1)] | None = None
    timezone: Words | None = None
    audit_log: Words | None = None
    notifications: bool = True
    notify_schemes: list[Words] | None = None
    notify_hosts: list[Words] | None = None
    hours_to_answer: Count | None = None

    def __post_init__(self) -> None:
        try:
            zoneinfo.ZoneInfo(self.timezone) if self.timezone else None
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            raise Misfit("`timezone` must be a name such as Europe/Paris.", "timezone") from None


class Policy(Rules, frozen=True):
    """All the files together. Its checks refuse in words for the person who asked."""

    files: list[Path] = []
    site_folders: tuple[Path, ...] = SYSTEM_FOLDERS  # with the site's definitions, the winner first
    fault: str | None = None  # of a file that cannot be used
    notify_host_lists: list[list[str]] = []  # each file's `notify_hosts`, which are patterns

    @property
    def off(self) -> str | None:
        """Why no agent may run."""
        if self.fault:
            return f"Agents are off until an administrator mends this site's policy. {self.fault}"
        if not self.enabled:
            return f"Agents are switched off on this site. {self.message or ''}".strip()
        return None

    def has(self, name: str) -> bool:
        """Whether an agent is listed at all. While agents are off they are, with the reason."""
        allowed = self.allowed_agents is None or name in self.allowed_agents
        return allowed and (self.own_definitions or name != COMMAND)

    def provides(self, provider: Provider | None) -> bool:
        """Whether this is the site's own provider."""
        return provider is not None and provider == self.provider

    def check_agent(self, name: str) -> None:
        if self.off:
            raise Forbidden(self.off)
        if self.allowed_agents is not None and name not in self.allowed_agents:
            allowed = ", ".join(self.allowed_agents) or "none"
            raise Forbidden(f"This site does not allow {name[:80]!r}. It allows: {allowed}.")
        if name == COMMAND:
            self.check_own_definitions()

    def check_own_definitions(self) -> None:
        if self.off:
            raise Forbidden(self.off)
        if not self.own_definitions:
            raise Forbidden("This site allows only its own agents, not your own or a command.")

    def check_permissions(self, mode: Permissions) -> None:
        if self.capped(mode) != mode:
            highest = MODE_NAMES[self.max_permissions]
            raise Forbidden(f"This site allows no permissions above “{highest}”.")

    def check_environment(self, name: str | None) -> None:
        if name and self.placed(name) != name:
            raise Forbidden(f"This site runs every agent in the environment `{self.environment}`.")

    def capped(self, mode: Permissions) -> Permissions:
        return min(mode, self.max_permissions, key=MODES.index)

    def placed(self, wanted: str) -> str:
        """The environment that is used instead. Working on a private copy is only stricter."""
        if wanted.startswith("disposable-") and self.environment in ("sandbox", "container"):
            return f"disposable-{self.environment}"
        return self.environment or wanted

    def applied_to(self, definition: Definition) -> Definition:
        provider = self.provider or definition.provider
        return replace(
            definition,
            permissions=self.capped(definition.permissions),
            environment=self.placed(definition.environment),
            instructions=_joined(definition.instructions, self.instructions),
            provider=provider,
            scripted=definition.scripted and provider == definition.provider,
        )


_Contents = dict[Path, bytes | str]  # each file's bytes, or why it cannot be read
_reading = threading.Lock()
_last: tuple[_Contents, Policy] = ({}, Policy())


def current() -> Policy:
    """The policy as it was last read, which a server does every second. This never waits."""
    return _last[1]


def refresh() -> Policy:
    """The policy as it is on disk now. Call this off the event loop."""
    global _last
    with _reading:
        contents = _contents()
        if contents != _last[0]:
            for _ in range(10):  # An editor's half-written file must not count, either way.
                time.sleep(_SETTLE)
                earlier, contents = contents, _contents()
                if contents == earlier:
                    break
            _last = (contents, _combine(contents))
        return _last[1]


@functools.cache
def _named_at_start() -> str | None:
    """A person's Python config file runs before we do, and could have changed `os.environ`."""
    return psutil.Process().environ().get(VARIABLE)


def _named() -> Path | None:
    named = _named_at_start() or os.environ.get(VARIABLE)
    return Path(named).absolute() if named else None


def _contents() -> _Contents:
    named = _named()
    contents: _Contents = {}
    for path in [*(folder / FILE for folder in SYSTEM_FOLDERS), *([named] if named else [])]:
        try:
            if path != named:
                try:
                    path.lstat()
                except (FileNotFoundError, NotADirectoryError):
                    continue
            if path.stat().st_size > _MAX_FILE or not path.is_file():
                contents[path] = "It is not a file of at most 1 MiB."
            else:
                contents[path] = path.read_bytes() or "It is empty."
        except OSError as error:
            contents[path] = f"{error.strerror}."
    return contents


def _combine(contents: _Contents) -> Policy:
    """Every file's rules apply. Where two conflict, the earlier file wins."""
    every: list[Rules] = []
    folders = list(SYSTEM_FOLDERS)
    for path, content in contents.items():
        try:
            if isinstance(content, str):
                raise Invalid(content)
            rules = read_toml(content, Rules)
        except Invalid as error:
            fault = f"{path} cannot be used. {error}"
            audit_log = next((rules.audit_log for rules in every if rules.audit_log), None)
            audit_log = audit_log or current().audit_log  # The fault must be logged too.
            return Policy(enabled=False, files=list(contents), fault=fault, audit_log=audit_log)
        if path.parent not in folders and all(earlier.own_definitions for earlier in every):
            folders.append(path.parent)
        every.append(rules)

    def given(key: str) -> list[Any]:
        return [value for rules in every if (value := getattr(rules, key)) is not None]

    def in_all(key: str) -> list[str] | None:
        lists = given(key)
        return [name for name in lists[0] if all(name in o for o in lists)] if lists else None

    first = ("environment", "provider", "timezone", "audit_log")
    least = ("turns_per_day", "tokens_per_day", "max_runtimes", "hours_to_answer")
    return Policy(
        enabled=all(given("enabled")),
        message=_joined(*(rules.message for rules in every if not rules.enabled)),
        allowed_agents=in_all("allowed_agents"),
        notifications=all(given("notifications")),
        notify_schemes=in_all("notify_schemes"),
        notify_host_lists=given("notify_hosts"),
        own_definitions=all(given("own_definitions")),
        browser=all(given("browser")),
        require_guard=any(given("require_guard")),
        max_permissions=min(given("max_permissions"), key=MODES.index, default="auto"),
        instructions=_joined(*reversed(given("instructions"))),
        files=list(contents),
        site_folders=tuple(folders),
        **{key: next(iter(given(key)), None) for key in first},
        **{key: min(given(key), default=None) for key in least},
    )


def _joined(*texts: str | None) -> str | None:
    return "\n\n".join(text.strip() for text in texts if text and text.strip()) or None
