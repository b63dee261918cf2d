"""A known program's name and version, which in a terminal only the program itself can be asked."""

import contextlib
import functools
import os
import re
import subprocess
from pathlib import Path

from ...launch import Launch

_PATIENCE = 20


def program(launch: Launch, title: str) -> str:
    """Call this off the event loop. Only the name, for a program that we may not run out here."""
    file = Path(launch.command[0])
    in_project = any(path.is_relative_to(launch.root) for path in (file, file.resolve()))
    if not file.is_absolute() or (launch.place.isolated and in_project):
        return title
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        env = tuple((name, launch.env.get(name, "")) for name in ("HOME", "PATH"))
        return f"{title} {_version(str(file), os.stat(file).st_ctime_ns, env)}".strip()
    return title


@functools.lru_cache(maxsize=32)
def _version(file: str, changed: int, env: tuple[tuple[str, str], ...]) -> str:
    """`changed` is there so that an update is noticed. It runs where no folder's settings lie."""
    said = subprocess.run(
        [file, "--version"],
        cwd="/",
        env=dict(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_PATIENCE,
    ).stdout
    found = re.search(rb"\d{1,9}\.\d{1,9}\.\d{1,9}", said)
    return found[0].decode() if found else ""
