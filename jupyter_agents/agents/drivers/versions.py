"""Which versions of a program its driver can follow. A definition's `command` may name any."""

import re
from typing import NamedTuple

from ..events import Notice
from .base import AgentError, Driver, Exited

_BUNDLED = "remove `command` from the definition, to use the copy that comes with jupyter-agents"


class Versions(NamedTuple):
    program: str
    oldest: tuple[int, ...]
    untried: tuple[int, ...]  # the first that is newer than we know

    def check(self, driver: Driver, said: object) -> None:
        """Set the driver's `program`. Refuse an old version, which would ignore settings that it
        lacks, permissions too."""
        found = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", str(said)[:200])
        version = tuple(map(int, found.groups())) if found else ()
        driver.program = f"{self.program} {found[0]}" if found else self.program
        if not found or not any(version):  # A build from source calls itself 0.0.0.
            return
        if version < self.oldest:
            raise Exited(f"{self.program} {found[0]} is too old. {self._need}")
        if version >= self.untried and driver.launch.definition.command:
            text = (
                f"{self.program} {found[0]} is newer than this jupyter-agents knows. "
                f"If it misbehaves, update jupyter-agents, or {_BUNDLED}."
            )
            driver.host.emit(Notice("warning", text))

    def explain(self, driver: Driver, failure: AgentError) -> AgentError:
        """For a failure before the version is known. An old program fails at our arguments."""
        usage = re.search(r"(unknown|unexpected|unrecognized) \w+", str(failure), re.IGNORECASE)
        if driver.launch.definition.command and usage:
            return Exited(f"It may be too old, or another program. {self._need}\n{failure}")
        return failure

    @property
    def _need(self) -> str:
        oldest = ".".join(map(str, self.oldest))
        return f"{self.program} {oldest} or later is needed: update it, or {_BUNDLED}."


CODEX = Versions("Codex", (0, 167), (0, 170))  # as in pyproject.toml
# Before the oldest, a failed turn does not say what the provider answered.
CLAUDE = Versions("Claude Code", (2, 1, 110), (2, 2))
