"""What history leaves out: litter, environments, credentials, our own state, and patterns."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...core import names
from ...core.disk import TEMPORARY
from ...core.names import LITTER
from ...core.paths import within
from ...core.secrets.stores import STORES
from . import ignore_file

_LITTER_PREFIXES = (TEMPORARY, ".jupyter_ystore.db", ".nfs000")

# A folder with one of these is an environment or a cache, unless it holds work too.
ENVIRONMENT_SIGNS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
ENVIRONMENT_FOLDERS = frozenset(
    {"bin", "lib", "lib64", "include", "share", "etc", "man", "Lib", "Scripts", "conda-meta"}
)
_ENVIRONMENT_ENTRIES = (
    ENVIRONMENT_FOLDERS | ENVIRONMENT_SIGNS | {".gitignore", ".lock", ".DS_Store"}
)

# Matched against the end of a path, at any depth.
_BUILT_IN = """
    node_modules .venv .tox .nox .pixi .conda .mamba .npm .nvm .rustup .cargo/registry .cache
    .julia/packages .julia/artifacts .julia/compiled renv/library .vscode-server Library/Caches
    .local/lib .local/state .local/share/Trash .local/share/uv .local/share/containers .Trash
    .codex .claude.json .claude.json.backup .claude/projects
    .claude/backups .claude/debug .claude/file-history .claude/history.jsonl .claude/session-env
    .claude/shell-snapshots .claude/statsig .claude/todos
    .local/share/opencode .local/share/claude .local/share/jupyter Library/Jupyter
    .jupyter/collaboration_sessions.json .jupyter/lab/workspaces
    .jupyter/agents-stores
    .ipython/profile_default/history.sqlite .bash_history .zsh_history .python_history
"""
# These move some of the above to a place of the person's choosing.
_MOVED_BY = ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_TOKEN_FILE")
_ENDINGS = tuple(f"/{ending}" for ending in (*_BUILT_IN.split(), *STORES))
_LAST_NAMES = frozenset(names.split(ending)[1] for ending in _ENDINGS)


def is_litter(name: str) -> bool:
    return name in LITTER or name.startswith(_LITTER_PREFIXES)


def shares_an_environment(listed: list[str]) -> bool:
    """Whether a Python environment lies among other things, as after `python -m venv .`."""
    return "pyvenv.cfg" in listed and not all(
        name in _ENVIRONMENT_ENTRIES or is_litter(name) for name in listed
    )


def moved_credentials(root: Path) -> list[str]:
    """Patterns for the credentials that this process's variables put in the project."""
    inside = (within(root, place) for name in _MOVED_BY if (place := os.environ.get(name)))
    return ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) for path in inside if path]


class Rules:
    def __init__(self, root: Path, patterns: list[str], own: Iterable[Path | None]) -> None:
        self._patterns = patterns
        inside = (within(root, folder) for folder in own if folder)
        self._own = {names.from_disk(path) for path in inside if path}
        self._lines: list[str] | None = None
        self._matchers: list[tuple[re.Pattern[str], bool]] = []
        self.adopt([])

    def adopt(self, ignored: list[str]) -> bool:
        """Take these lines of the ignore file, and say whether the rules changed."""
        lines = [*ignored, *self._patterns]  # The site has the last word.
        if lines == self._lines:
            return False
        self._lines, self._matchers = lines, []
        for line in reversed(lines):
            from pathspec import PathSpec  # Most projects have no patterns.

            with suppress(ValueError, re.error):  # Git too passes over a line it cannot read.
                for pattern in PathSpec.from_lines("gitignore", [line]).patterns:
                    if pattern.regex and pattern.include is not None:
                        self._matchers.append((pattern.regex, pattern.include))
        return True

    def excludes(self, path: str, name: str, is_folder: bool) -> bool:
        if path in self._own or (name in _LAST_NAMES and f"/{path}".endswith(_ENDINGS)):
            return True
        for regex, excluded in self._matchers:
            if regex.search(path + "/" if is_folder else path):
                return excluded and path != ignore_file.NAME
        return False
