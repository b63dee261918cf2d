"""Keeps Codex's SQLite files to one machine.

They use a write-ahead log, whose index is shared memory: two machines that open them over NFS
damage them. One server holds a project's store at a time, so there they are safe. The
conversations' own files stay in Codex's home.
"""

from pathlib import Path

from ..launch import Launch
from .accounts import PROGRAMS, program_of

_VARIABLE = "CODEX_SQLITE_HOME"


def kept_apart(launch: Launch, store: Path) -> dict[str, str]:
    """The launch's variables, with Codex's databases moved into the project's store."""
    if program_of(launch.definition) is not PROGRAMS["codex"] or launch.env.get(_VARIABLE):
        return launch.env
    (folder := store / "codex").mkdir(mode=0o700, exist_ok=True)
    return {**launch.env, _VARIABLE: str(folder)}
