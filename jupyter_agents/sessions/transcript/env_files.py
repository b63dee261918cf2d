"""The secrets in a project's `.env` files, which programs load and agents print."""

import contextlib
import functools
import io
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from ...core.secrets import names

_STAGES = ("local", "dev", "development", "prod", "production", "test")
_FILES = (".env", ".envrc", *(f".env.{stage}" for stage in _STAGES))
_LARGEST = 256 << 10


def secrets(root: Path, folders: Iterable[str]) -> set[str]:
    """Of the files in these project folders and above them. Call it off the event loop.

    Jupyter may have been started in `notebooks/`, and programs look for `.env` above that too.
    """
    found: set[str] = set()
    for folder in {up for at in map(root.joinpath, folders) for up in (at, *at.parents)}:
        for name in _FILES:
            with contextlib.suppress(OSError, ValueError):
                status = os.stat(file := f"{folder}/{name}")
                # Password managers offer a pipe there, which would wait for a writer.
                if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST:
                    found |= _read(file, status.st_ctime_ns, status.st_size)
    return found


@functools.lru_cache(64)
def _read(file: str, *_version: int) -> set[str]:
    from dotenv.parser import parse_stream

    text = Path(file).read_text("utf-8-sig", errors="replace")
    lines = parse_stream(io.StringIO(text))
    return names.of_variables((line.key, line.value) for line in lines if line.key and line.value)
