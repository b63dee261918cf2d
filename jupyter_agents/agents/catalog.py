"""Finds the definitions, and says whether each can be launched. These calls read the disk."""

import os
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from ..core.errors import Forbidden, Invalid, Missing, Refusal
from ..core.schema import doc
from . import environments, policy, variables
from .built_in import BUILT_IN, COMMAND
from .credentials.accounts import Credential, SignedOut
from .credentials.endpoint import Endpoint
from .definitions import Definition, parse
from .drivers import DRIVERS, NotInstalled
from .environments import kernels
from .launch import Launch

MAX_FILE = 1 << 20
# What a definition would run on for some person: see `Accounts.check`.
Check = Callable[[Definition], Credential | None]


class Listing(Struct):
    name: str
    title: str
    driver: Annotated[
        str | None,
        doc("`codex`, `claude`, `acp` or `terminal`; null for a file that cannot be read"),
    ]
    launchable: bool
    reason: Annotated[str | None, doc("Why not, and the fix. Commands are in backticks.")]
    default: bool = False
    scripted: Annotated[bool, doc("It talks to the scripted model, and must be labelled so")] = (
        False
    )
    environment: Annotated[str | None, doc("Where it runs unless a session names another")] = None
    install: Annotated[
        str | None,
        doc("For a built-in definition whose program is missing, the command that installs it"),
    ] = None
    sign_in: Annotated[
        str | None,
        doc(
            "The program that the caller has no credential for. JupyterLab's command "
            "`agents:sign-in` takes it as `program`."
        ),
    ] = None


class Catalog:
    """Reads the files at every call, so that a change shows at once."""

    def __init__(
        self,
        config_dirs: Sequence[Path],
        allowed: Collection[str] | None,
        site: environments.Site | None = None,
    ) -> None:
        self.site = site or environments.Site()
        self._config_dirs = config_dirs
        self._allowed = allowed

    def get(self, name: str) -> Definition:
        """The definition, if it can be read and this site allows it."""
        source = self._sources().get(name)
        if source is None:
            policy.current().check_agent(name)
            raise Missing(f"There is no agent named {name!r}.")
        self.check_allowed(name)
        return _read(name, source)

    def definitions(self) -> dict[str, Definition]:
        """Every definition that `get` would give."""
        found = {}
        for name, source in self._sources().items():
            with suppress(Refusal):
                self.check_allowed(name)
                found[name] = _read(name, source)
        return found

    def is_own(self, name: str) -> bool:
        """Whether the definition is a person's, and neither built in nor the site's."""
        source = self._sources().get(name)
        return isinstance(source, Path) and source.parents[1] not in policy.current().site_folders

    def source(self, name: str) -> Definition | Path | None:
        """A built-in definition, or the file that holds this one."""
        return self._sources().get(name)

    def check(self, name: str, check: Check, environment: str | None) -> None:
        """Refuse an agent that `listings` would show as not launchable."""
        self._check_launch(self.get(name), check, environment)

    def listings(
        self, check: Check = lambda _: None, environment: str | None = None
    ) -> list[Listing]:
        """Every agent, as it would launch in `environment`, or else in its own environment.

        The default is a chat if any can start, on the credential that was added last.
        """
        sources, rules = self._sources(), policy.current()
        if environment is not None:
            rules.check_environment(environment)
            environments.get(environment)
        found = [
            self._listing(name, source, check, environment)
            for name, source in sources.items()
            if rules.has(name)
        ]
        ready = [pair for pair in found if pair[0].launchable and pair[0].name != COMMAND]
        if ready:
            max(ready, key=lambda pair: (pair[0].driver != "terminal", pair[1]))[0].default = True
        return [listing for listing, _ in found]

    def _sources(self) -> dict[str, Definition | Path]:
        rules = policy.refresh()
        sites: dict[str, Definition | Path] = {**BUILT_IN, **_files(rules.site_folders)}
        if not rules.own_definitions:
            return sites
        everyones = sites | _files(self._config_dirs)
        # A list of names would mean nothing if a person's file could take one of them.
        return everyones if rules.allowed_agents is None else everyones | sites

    def check_allowed(self, name: str) -> None:
        policy.current().check_agent(name)
        if self._allowed is not None and name not in self._allowed:
            raise Forbidden(f"This server does not allow {name!r}: see `allowed_agents`.")

    def check_room(self) -> None:
        """Refuse if no new definition could be launched, whatever its name."""
        lists = (policy.current().allowed_agents, self._allowed)
        limits = [set(names) for names in lists if names is not None]
        if limits and set.intersection(*limits) <= self._sources().keys():
            raise Forbidden("This server allows no further agents: see `allowed_agents`.")

    def _check_launch(
        self, definition: Definition, check: Check, environment: str | None
    ) -> Credential | None:
        definition = replace(definition, environment=environment or definition.environment)
        command(definition)
        environments.check(definition.environment, self.site)
        return check(definition)

    def _listing(
        self, name: str, source: Definition | Path, check: Check, environment: str | None
    ) -> tuple[Listing, str]:
        """The listing, and when its credential was added, or an empty string."""
        credential = None
        listing = Listing(name, name, None, launchable=False, reason=None)
        try:
            definition = _read(name, source)
            listing.title, listing.driver = definition.title, definition.driver
            listing.scripted, listing.environment = definition.scripted, definition.environment
            self.check_allowed(name)
            credential = self._check_launch(definition, check, environment)
            listing.launchable = True
        except Refusal as refusal:
            listing.reason = str(refusal)
            if isinstance(refusal, NotInstalled) and isinstance(source, Definition):
                listing.install = refusal.install
            if isinstance(refusal, SignedOut):
                listing.sign_in = refusal.program
        return listing, (credential and credential.added) or ""


def command(definition: Definition) -> list[str]:
    """The command that starts the agent. Refuses, with the fix, when something is missing."""
    kind, driver = environments.get(definition.environment), DRIVERS[definition.driver]
    env = variables.for_agent(definition)
    if Endpoint.of(definition) is None:  # Otherwise its key is a person's: see `Accounts.check`.
        variables.provider_key(definition, env)
        if definition.driver == "acp":
            variables.with_provider(definition, env)
    if kind.own_programs:
        given = definition.command or [definition.driver]
        # Codex and Claude Code are mounted, so that any image will do. Their files are Linux's.
        if given[0] not in ("codex", "claude") or sys.platform != "linux":
            return given
        return driver.command(replace(definition, command=given), {"PATH": ""})
    return driver.command(definition, kernels.search_path(definition.environment, env))


def typed_command(launch: Launch) -> list[str]:
    """A person's own command, found as a shell would in the launch's folder and environment."""
    definition, (program, *arguments) = launch.definition, launch.command
    if environments.get(definition.environment).own_programs:
        return launch.command
    if "/" in program:
        program = str(launch.cwd / os.path.expanduser(program))
    env = kernels.search_path(definition.environment, launch.env)
    return DRIVERS[definition.driver].command(
        replace(definition, command=[program, *arguments]), env
    )


def _files(folders: Sequence[Path]) -> dict[str, Path]:
    return {
        file.stem: file
        for folder in reversed(folders)  # Jupyter lists the one that wins first.
        for file in sorted(folder.glob("agents/[!.]*.[tT][oO][mM][lL]"))
    }


def _read(name: str, source: Definition | Path) -> Definition:
    """The definition as the site's policy leaves it."""
    if isinstance(source, Definition):
        return policy.current().applied_to(source)
    try:
        if not source.is_file() or source.stat().st_size > MAX_FILE:
            raise Invalid("It is not a file of at most 1 MiB.")
        return policy.current().applied_to(parse(name, source.read_bytes()))
    except OSError as error:
        raise Invalid(f"{source} cannot be read: {error.strerror}.") from None
    except Invalid as error:
        raise Invalid(f"{source} cannot be used. {error}") from None
