"""Removes what an agent may have made, whatever its modes, without following its links."""

import contextlib
import os
import shutil
import stat
from pathlib import Path


def remove(path: Path, ignore_errors: bool = False) -> None:
    with contextlib.suppress(*[OSError] * ignore_errors):
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            return
        _unlock(path)
        for folder, inner, _ in os.walk(path):
            for name in inner:
                _unlock(Path(folder, name))
        shutil.rmtree(path, ignore_errors)


def _unlock(folder: Path) -> None:
    if not folder.is_symlink():
        with contextlib.suppress(OSError):  # The removal then fails, with the cause.
            folder.chmod(stat.S_IRWXU)
