"""Keeps Codex's SQLite files to one machine.

They use a write-ahead log, whose index is shared memory: two machines that open them over NFS
damage them. One server holds a project's store at a time, so there they are safe. The
conversations' own files stay in Codex's home.

Before it answers, Codex fills new databases from all of those files, which can take minutes. It
finds a conversation by its id without that, so we have it count the work as done.
"""

import contextlib
import logging
import os
import sqlite3
import subprocess
import tempfile
import threading
from pathlib import Path

from .. import environments
from ..launch import Launch
from .accounts import PROGRAMS, program_of

_VARIABLE = "CODEX_SQLITE_HOME"
_OFFLINE = ("analytics.enabled", "features.plugins", "features.apps")
_PATIENCE = 30
_preparing = threading.Lock()

log = logging.getLogger(__name__)


def kept_apart(launch: Launch, store: Path) -> dict[str, str]:
    """The launch's variables, with Codex's databases moved into the project's store."""
    if program_of(launch.definition) is not PROGRAMS["codex"] or launch.env.get(_VARIABLE):
        return launch.env
    (folder := store / "codex").mkdir(mode=0o700, exist_ok=True)
    # An isolated agent has a home of its own, and its command must not be run out here.
    if not environments.get(launch.definition.environment).isolated:
        try:
            with _preparing:
                _skip_indexing(launch, folder)
        except (OSError, sqlite3.Error, subprocess.SubprocessError) as error:
            log.warning("Codex may start slowly, as it indexes old conversations: %s", error)
    return {**launch.env, _VARIABLE: str(folder)}


def _skip_indexing(launch: Launch, folder: Path) -> None:
    if indexes := list(folder.glob("state_*.sqlite")):
        # After a start that was cut short, the next would wait for it in vain.
        finish = "UPDATE backfill_state SET status = 'complete' WHERE status != 'complete'"
        for index in indexes:
            with contextlib.closing(sqlite3.connect(index)) as database, database:
                database.execute(finish)
        return
    home = PROGRAMS["codex"].home(launch.env)
    if any(os.path.isdir(home / name) for name in ("sessions", "archived_sessions")):
        _start_with_empty_home(launch, folder)


def _start_with_empty_home(launch: Launch, folder: Path) -> None:
    program = launch.command[:1] if launch.definition.driver == "terminal" else launch.command
    with tempfile.TemporaryDirectory(dir=folder) as home:
        subprocess.run(
            [*program, "app-server", *(f"--config={name}=false" for name in _OFFLINE)],
            cwd=folder,
            env={**launch.env, "CODEX_HOME": home, _VARIABLE: str(folder)},
            stdin=subprocess.DEVNULL,  # It ends once it has started.
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_PATIENCE,
            check=True,
        )
