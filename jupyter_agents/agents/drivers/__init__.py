"""The drivers, by the name that a definition gives. Each is imported when it is first launched."""

import importlib
import importlib.util
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from ...core.errors import Invalid
from ..built_in import INSTALL
from ..definitions import Definition
from .base import Capabilities, Driver


class NotInstalled(Invalid):
    def __init__(self, program: str, install: str, where: str) -> None:
        super().__init__(f"{program} is not installed. Run `{install}` {where}.")
        self.install = install


def _codex() -> Path:
    from codex_cli_bin import bundled_codex_path

    return Path(bundled_codex_path())


def _claude() -> Path:
    # Importing the SDK takes a second, and listing the definitions should not.
    package = importlib.util.find_spec("claude_agent_sdk")
    if package is None or package.origin is None:
        raise NotInstalled(
            "Claude Code",
            "pip install 'claude-agent-sdk>=0.2.200,<0.3'",
            "in the Jupyter server's Python environment",
        )
    return Path(package.origin).with_name("_bundled") / "claude"


class Entry(NamedTuple):
    module: str
    name: str
    bundled: Callable[[], Path] | None = None
    capabilities: Capabilities = Capabilities()  # those that are known before the driver starts

    def load(self) -> type[Driver]:
        driver: type[Driver] = getattr(importlib.import_module(self.module, __name__), self.name)
        return driver

    def command(self, definition: Definition, env: Mapping[str, str]) -> list[str]:
        bundled = [str(self.bundled())] if self.bundled else []
        program, *arguments = definition.command or bundled
        found = shutil.which(Path(program).expanduser(), path=env["PATH"])
        if found is None and not definition.command:
            found = self._require_bundled()
        if found is None and program in DRIVERS and DRIVERS[program].bundled:
            found = DRIVERS[program]._require_bundled()  # It comes with us, but not on the PATH.
        if found is None and program in INSTALL:
            where = "so that it is on the Jupyter server's PATH"
            raise NotInstalled(f"The program `{program}`", INSTALL[program], where)
        if found is None and "/" in program and Path(program).expanduser().is_file():
            raise Invalid(f"The file `{program}` is not executable. Run `chmod +x` on it.")
        if found is None:
            raise Invalid(
                f"The program `{program}` was not found. Install it where the Jupyter server's "
                "PATH leads, or give its full path as the command."
            )
        return [str(Path(found).absolute()), *arguments]

    def _require_bundled(self) -> str:
        """Where a package keeps its program is that package's own business, and may change."""
        assert self.bundled
        if not shutil.which(program := str(self.bundled())):
            raise Invalid(
                f"{self.name}'s package has no program at {program}. Install jupyter-agents again, "
                "or give the program's full path as the definition's `command`."
            )
        return program


DRIVERS = {
    "codex": Entry(".codex.driver", "Codex", _codex),
    "claude": Entry(".claude.driver", "Claude", _claude),
    "acp": Entry(".acp.driver", "Acp"),
    "terminal": Entry(".terminal.driver", "Terminal", capabilities=Capabilities(terminal=True)),
}
