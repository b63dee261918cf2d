"""Whether a shell script only reads, in the folder where it would run. In doubt it does not."""

import itertools
import os
import re
import subprocess
from pathlib import Path

from . import programs, syntax

_MOST_FOLDERS = 16
# A repository's settings with which `git status`, `diff` or `log` would start a program.
_GIT_RUNS = re.compile(
    r"core\.(fsmonitor|pager|alternaterefscommand)|pager\..*|diff\.(external|submodule)"
    r"|gpg\..*program|diff\..*\.(command|textconv)|filter\..*|hook\..*|merge\..*\.driver"
    r"|extensions\.partialclone|remote\..*\.(promisor|partialclonefilter)",
    re.DOTALL,
)


def only_reads(script: str, cwd: Path, venv: Path | None = None) -> bool:
    """`venv` is an environment that leads the PATH. This reads the disk, and may run git."""
    commands = syntax.commands(script)
    if not commands or not all(map(programs.only_reads, commands)):
        return False
    folders = {cwd}  # any of which may be the current one, since a `cd` can fail
    try:
        for words in commands:
            program = words[0].text
            if venv and _has_own_program(venv, words):
                return False
            expands = any(word.pattern for word in words) and not programs.always_reads(program)
            if expands and any(map(_has_name_like_an_option, _existing(folders))):
                return False
            if program == "cd":
                folders = _entered(folders, words[1])
            elif program == "git":
                seen = folders
                for option, value in itertools.pairwise(words):
                    seen = _entered(seen, value) if option.text == "-C" else seen
                if any(map(_git_runs_programs, _existing(seen))):
                    return False
    except (OSError, ValueError, RecursionError, subprocess.SubprocessError):
        return False
    return True


def _has_own_program(venv: Path, words: list[syntax.Word]) -> bool:
    """An environment may come with a folder, and hold anything under the name `ls`."""
    for word in words if words[0].text in ("find", "xargs") else words[:1]:
        file = venv / "bin" / word.text
        if word.text.isalnum() and file.is_file():
            real = file.resolve()
            python = word.text.startswith("python") and real.name.startswith("python")
            if not python or real.is_relative_to(venv.resolve().parent):
                return True
    return False


def _existing(folders: set[Path]) -> list[Path]:
    return [folder for folder in folders if folder.is_dir()]


def _has_name_like_an_option(folder: Path) -> bool:
    return any(name.startswith("-") for name in os.listdir(folder))


def _entered(folders: set[Path], target: syntax.Word) -> set[Path]:
    if target.pattern or len(folders) > _MOST_FOLDERS:
        raise ValueError("the folder is not known")
    paths = [folder / target.text for folder in folders]
    if any(map(_depends_on_who_looks, paths)):
        raise ValueError("the folder is not known")
    # The shell takes `link/..` by its spelling, and git by where the link leads.
    return {*folders, *paths, *(Path(os.path.normpath(path)) for path in paths)}


def _depends_on_who_looks(path: Path) -> bool:
    """As `/proc/self/cwd` does, and any link that leads through it."""
    for part in (path, *path.parents):
        if part.is_symlink():
            folder = part.parent.resolve()
            if folder.is_relative_to("/proc") or _depends_on_who_looks(folder / part.readlink()):
                return True
    return False


def _git_runs_programs(folder: Path) -> bool:
    """A repository that came as an archive brings its own settings, hooks and submodules."""

    def git(*arguments: str) -> str:
        command = ["git", "-c", "core.fsmonitor=false", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=5, check=False)
        return os.fsdecode(done.stdout)

    listed = git("config", "--list", "--name-only", "--show-scope", "-z").split("\0")
    for scope, key in zip(listed[::2], listed[1::2], strict=False):
        if scope in ("local", "worktree") and _GIT_RUNS.fullmatch(key):
            return True
    hook = git("rev-parse", "--git-path", "hooks/post-index-change").removesuffix("\n")
    if hook and (folder / hook).exists():
        return True
    entries = git("ls-files", "--stage", "-z", ":/").split("\0")
    inner = [folder / e.partition("\t")[2] for e in entries if e.startswith("160000 ")]
    return any(_git_runs_programs(path) for path in inner if (path / ".git").exists())
