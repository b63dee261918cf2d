"""Which files an isolated agent sees, and which it may write. Sandbox and container share this."""

import contextlib
import os
import pwd
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from jupyter_core.paths import jupyter_config_path, jupyter_data_dir, jupyter_runtime_dir

from ...core.removal import remove
from .probing import Unusable
from .settings import Site

TMP = Path("/tmp")
_SYSTEM = re.compile(r"/(usr|bin|sbin|lib\w*|etc|proc|sys|dev)(/|$)")
# A mount can only guard what exists, so in a writable home folder these are made first.
_START_UP_FOLDERS = ".config .local .jupyter .ipython .ssh .codex .claude"
_START_UP_FILES = """
    .profile .bashrc .bash_aliases .bash_logout .zshenv .zprofile .zshrc .zlogin .gitconfig
    .Rprofile .condarc
"""
# Bash reads only the first of these three that exists, so an empty one would change things.
_BASH_PROFILE = """\
if [ -f ~/.bash_login ]; then . ~/.bash_login; elif [ -f ~/.profile ]; then . ~/.profile; fi
"""


class Bind(NamedTuple):
    source: Path
    target: Path
    writable: bool


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def homes() -> set[Path]:
    found = {real(Path.home())}
    with contextlib.suppress(KeyError):
        found.add(real(pwd.getpwuid(os.getuid()).pw_dir))
    return {home for home in found if home != Path("/") and home.is_dir()}


def is_system_path(path: Path) -> bool:
    return _SYSTEM.match(str(path)) is not None and not any(
        p.endswith("-packages") for p in path.parts
    )


def secret_paths(site: Site, folder: Path) -> set[Path]:
    """What stays hidden even where it lies in `folder`, which itself is no secret."""
    found = [jupyter_runtime_dir(), jupyter_data_dir(), *jupyter_config_path(), site.state_dir]
    found.append(os.environ.get("JUPYTER_TOKEN_FILE"))
    found += [os.environ.get(name) for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR")]
    for home in homes():
        with contextlib.suppress(OSError):
            settings = (real(home / name) for name in os.listdir(home) if _is_settings(name))
            # One may be a link to /dev/null, say.
            found += [p for p in settings if p.is_relative_to(home) or not is_system_path(p)]
    present = {real(path) for path in found if path and os.path.exists(path)}
    return {path for path in present if not folder.is_relative_to(path)}


def own_code() -> set[Path]:
    """What the server runs, which an isolated agent must not change even in its own folder."""
    return {real(sys.prefix), real(sys.base_prefix), real(Path(__file__).parents[2])}


def is_home_setting(path: Path, homes: Iterable[Path]) -> bool:
    inside = (path.relative_to(home).parts for home in homes if path.is_relative_to(home))
    return any(parts and _is_settings(parts[0]) for parts in inside)


def _is_settings(name: str) -> bool:
    # Jupyter keeps its own copies of the home folder's documents under these names.
    if name == ".ipynb_checkpoints" or name.startswith(".~"):
        return False
    return name.startswith(".") or (name == "Library" and sys.platform == "darwin")


def guard_start_up_files(folder: Path) -> None:
    """Where the agent may write in the home folder, leave it no start-up file to create."""
    for home in (home for home in homes() if home.is_relative_to(folder)):
        files = dict.fromkeys(_START_UP_FILES.split(), "")
        files |= {".bash_profile": _BASH_PROFILE, ".claude.json": "{}\n"}
        if not os.path.lexists(home / ".bash_login"):
            files[".bash_login"] = "if [ -f ~/.profile ]; then . ~/.profile; fi\n"
        for name in (*files, *_START_UP_FOLDERS.split()):
            if (home / name).is_symlink():
                raise Unusable(
                    f"{home / name} is a link, which an agent that may write in {home} could "
                    "replace.",
                    "Start the session in a folder inside the home folder.",
                )
        for name in _START_UP_FOLDERS.split():
            (home / name).mkdir(mode=0o700, exist_ok=True)
        for name, content in files.items():
            with contextlib.suppress(FileExistsError), open(home / name, "x") as file:
                file.write(content)


class Layout:
    """For each path, the rule of its nearest ancestor holds. A later rule replaces an earlier."""

    def __init__(self, whole_system: bool) -> None:
        self._whole_system = whole_system  # is readable, where no rule says otherwise
        self._rules: dict[Path, Bind | None] = {}  # None hides

    def show(self, source: Path, writable: bool = False, at: Path | None = None) -> None:
        if os.path.exists(source):
            self._rules[at or source] = Bind(source, at or source, writable)

    def reveal(self, path: Path) -> None:
        """Make a path readable, both where it really is and by the name given."""
        for target in (real(path), path):
            if not self.readable(target):
                self.show(real(path), at=target)

    def hide(self, paths: Iterable[Path]) -> None:
        for path in sorted(paths):
            if self.readable(path) and os.path.exists(path):
                self._rules[path] = None

    def freeze(self, path: Path) -> None:
        if self.writable(path) and not path.is_symlink():
            self.show(path)

    def freeze_repository(self, git: Path) -> None:
        """Git runs what its hooks and config name, when a person next uses git outside."""
        if self.writable(git) and git.is_dir() and not git.is_symlink():
            self.show(git, writable=True)
            self.freeze(git / "hooks")
            self.freeze(git / "config")
        else:
            self.freeze(git)

    def readable(self, path: Path) -> bool:
        nearest = self._nearest(path)
        if nearest is None:
            return self._whole_system
        return self._rules[nearest] is not None and not self._is_private_tmp(nearest)

    def writable(self, path: Path) -> bool:
        """Whether a write inside arrives at this same path outside."""
        nearest = self._nearest(path)
        rule = self._rules[nearest] if nearest else None
        return rule is not None and rule.writable and rule.source == rule.target

    def covered_by(self, path: Path, copy: Path) -> bool:
        """Whether a write inside arrives in this copy."""
        nearest = self._nearest(path)
        rule = self._rules[nearest] if nearest else None
        return rule is not None and rule.writable and rule.source == copy

    def binds(self, blanks: Path) -> list[Bind]:
        """Outermost first. What is hidden is covered by something empty, made in `blanks`."""
        rules = self._rules
        for target in list(rules):
            # Otherwise a write beside the project would seem to work, in the private /tmp.
            if len(target.parts) > 3 and self._is_private_tmp(self._nearest(target.parent)):
                rules.setdefault(Path(*target.parts[:3]), None)
            # A folder that is not a mount can be renamed, and another put in its place.
            for folder in target.parents:
                if folder not in rules and self.writable(folder):
                    self.show(folder, writable=True)
        remove(blanks)
        blanks.mkdir()
        binds: dict[Path, Bind] = {}
        for number, (target, rule) in enumerate(sorted(rules.items(), key=lambda pair: pair[0])):
            if rule is None:
                _make_like(target, blanks / str(number))
            bind = binds[target] = rule or Bind(blanks / str(number), target, False)
            outer = self._nearest(target.parent)
            if outer and rules[outer] is None:
                _make_like(bind.source, binds[outer].source / target.relative_to(outer))
        return list(binds.values())

    def _is_private_tmp(self, target: Path | None) -> bool:
        rule = self._rules[TMP] if target == TMP else None
        return rule is not None and rule.source != TMP

    def _nearest(self, path: Path) -> Path | None:
        return next((place for place in (path, *path.parents) if place in self._rules), None)


def _make_like(model: Path, blank: Path) -> None:
    blank.parent.mkdir(parents=True, exist_ok=True)
    if model.is_dir() or not model.exists():
        blank.mkdir(exist_ok=True)
    else:
        blank.touch()
