"""An isolated agent's own home folder, which keeps its conversations from runtime to runtime.

The home has copies of the program's settings, so that the agent cannot change what runs outside.
Only the sign-in's file is the real one, because the program must be able to renew a sign-in.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...core.removal import remove
from ..launch import Launch
from .bound_files import BoundFile
from .layout import Layout, real

HOME = Path("/run/agent")  # the same for every session, so that a fork's saved paths hold
INSTALLED = (".cache", ".npm", ".local/bin", ".local/lib")  # what Rebuild throws away

_MODEL_KEYS = ("OPENAI_", "ANTHROPIC_", "GEMINI_", "OPENROUTER_", "DEEPSEEK_", "MISTRAL_", "GROQ_")


class Program(NamedTuple):
    variables: tuple[str, ...] = ()  # the prefixes of its own variables
    folder: str = ""  # in the home folder
    moved_by: str = ""  # the variable that names another folder
    settings: tuple[str, ...] = ()  # in that folder
    sign_in: tuple[str, ...] = ()
    by_full_path: tuple[str, ...] = ()  # files there that the settings name, such as a stored key


_PROGRAMS = {
    "codex": Program(
        ("OPENAI_", "CODEX_"),
        ".codex",
        "CODEX_HOME",
        ("config.toml", "AGENTS.md", "prompts", "rules", "skills"),
        ("auth.json",),
    ),
    "claude": Program(
        ("ANTHROPIC_", "CLAUDE_"),
        ".claude",
        "CLAUDE_CONFIG_DIR",
        (".claude.json", "settings.json", "CLAUDE.md", "agents", "commands", "skills"),
        (".credentials.json",),
        ("api-key",),
    ),
    "opencode": Program(
        ("OPENCODE_", *_MODEL_KEYS),
        settings=(".config/opencode",),
        sign_in=(".local/share/opencode/auth.json",),
    ),
    "gemini": Program(
        ("GEMINI_", "GOOGLE_API_KEY", "GOOGLE_CLOUD_"),
        ".gemini",
        settings=("settings.json", "GEMINI.md", "google_accounts.json"),
        sign_in=("oauth_creds.json",),
    ),
    "goose": Program(("GOOSE_", *_MODEL_KEYS), settings=(".config/goose",)),
    "copilot": Program(("COPILOT_",), ".copilot", settings=("config.json", "mcp-config.json")),
    "aider": Program(("AIDER_", *_MODEL_KEYS), settings=(".aider.conf.yml",)),
}


def program_of(launch: Launch) -> Program:
    by_name = _PROGRAMS.get(Path(launch.command[0]).name, Program())
    return _PROGRAMS.get(launch.definition.driver, by_name)


def state_folder(program: Program, env: Mapping[str, str]) -> Path:
    """Where the program keeps its settings outside."""
    return real(env.get(program.moved_by) or Path(env.get("HOME") or Path.home(), program.folder))


def fill(
    home: Path, launch: Launch, env: Mapping[str, str], layout: Layout, bound: list[BoundFile]
) -> dict[str, str]:
    """Bring the program's settings up to date, and give the variables that lead to them.

    The sign-in's files are added to `bound`.
    """
    program = program_of(launch)
    source, inner = state_folder(program, env), Path(program.folder)
    home.mkdir(mode=0o700, exist_ok=True)
    layout.show(home, writable=True, at=HOME)
    _make_folder(home, inner)
    settings: dict[Path, Path] = {}
    for name in program.settings:
        # Claude Code keeps this one beside its folder, unless that was moved.
        beside = name == ".claude.json" and not env.get(program.moved_by)
        settings |= _files((Path.home() if beside else source) / name, inner / name)
    _copy_changed(settings, home)
    for name in program.by_full_path:
        layout.show(source / name)
    for name in program.sign_in:
        _make_folder(home, (inner / name).parent)
        mount_point = home / inner / name
        if launch.definition.provider is None and (source / name).is_file():
            _mount(home, inner / name, real(source / name), layout, writable=True)
            if os.access(source / name, os.R_OK | os.W_OK):
                bound.append(BoundFile(real(source / name)))
        elif os.path.lexists(mount_point) and mount_point.lstat().st_size == 0:
            remove(mount_point)
    moved = {program.moved_by: str(HOME / inner)} if program.moved_by else {}
    return {"HOME": str(HOME), **moved}


def share(home: Path, path: Path, layout: Layout) -> None:
    """Let the agent read a person's file, by its full path and where programs look for it."""
    layout.show(real(path), at=path)
    if Path.home() in path.parents and os.path.exists(path):
        _mount(home, path.relative_to(Path.home()), real(path), layout, writable=False)


def _mount(home: Path, inner: Path, source: Path, layout: Layout, writable: bool) -> None:
    if source.is_dir():
        _make_folder(home, inner)
    else:
        _make_folder(home, inner.parent)
        remove(home / inner)
        (home / inner).touch(0o600)
    layout.show(source, writable, at=HOME / inner)


def clear_installed(home: Path) -> None:
    for name in INSTALLED:
        if real((home / name).parent).is_relative_to(real(home)):
            remove(home / name)


def _make_folder(home: Path, inner: Path) -> None:
    """The agent may have left a link here, to have us write somewhere else."""
    for part in inner.parts:
        home = home / part
        if home.is_symlink() or not home.is_dir():
            remove(home)
            home.mkdir()


def _files(source: Path, inner: Path, depth: int = 0) -> Iterator[tuple[Path, Path]]:
    if source.is_dir() and depth < 12:  # Links may lead in a circle.
        for name in os.listdir(source):
            yield from _files(source / name, inner / name, depth + 1)
    elif source.is_file() and os.access(source, os.R_OK):
        yield inner, source


def _copy_changed(settings: Mapping[Path, Path], home: Path) -> None:
    """What the program adds to a copy lasts until the original changes."""
    record = home.with_name("settings.json")
    try:
        copied: dict[str, str] = json.loads(record.read_bytes())
    except (FileNotFoundError, ValueError):
        copied = {}
    now = {
        str(inner): f"{real(file)} {file.stat().st_mtime_ns}" for inner, file in settings.items()
    }
    for name in now.keys() | copied.keys():
        if now.get(name) != copied.get(name) or not os.path.lexists(home / name):
            _make_folder(home, Path(name).parent)
            remove(home / name)
            if name in now:
                shutil.copy(settings[Path(name)], home / name)
    record.write_text(json.dumps(now))
