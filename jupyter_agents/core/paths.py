"""Project paths: relative to the project, with `/`, and `""` for the project itself."""

import os
from pathlib import Path, PurePosixPath

from .errors import Invalid

MAX_PATH = 4096


def clean(path: str) -> str:
    """Normalize a path that someone sent, refusing one that could name a file elsewhere."""
    if "\0" in path or len(path) > MAX_PATH:
        raise Invalid(f"{path[:80]!r} is not a usable path.")
    parsed = PurePosixPath(path)
    if parsed.is_absolute() or ".." in parsed.parts:
        raise Invalid(f"{path!r} is outside the project. Paths are relative to it, with no '..'.")
    return "/".join(parsed.parts)


def folder(root: Path, path: str) -> Path:
    """The real folder that a project path names."""
    real = Path(os.path.realpath(root / clean(path)))
    if not real.is_relative_to(root):
        raise Invalid(f"{path!r} is a link that leads outside the project.")
    if not os.path.isdir(real):
        raise Invalid(f"There is no folder {path!r} in the project.")
    return real


def within(root: Path, path: str | Path) -> str | None:
    """The project path of an absolute one, or None when it lies elsewhere."""
    if "\0" in str(path):
        return None
    real = Path(os.path.realpath(path))
    return "/".join(real.relative_to(root).parts) if real.is_relative_to(root) else None


def under_root(root: Path, path: Path) -> Path:
    """For a path that reaches the project by a link outside it, the same place named from `root`.

    Links inside the project are not followed. A path that does not reach it stays as it is.
    """
    for above in reversed((path, *path.parents)):
        if (real := Path(os.path.realpath(above))).is_relative_to(root):
            return real / path.relative_to(above)
    return path
