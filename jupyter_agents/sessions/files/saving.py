"""Saves one of a session's files into the project, as a person's own change."""

import asyncio
import os
import shutil
from pathlib import Path

from ...core import paths
from ...core.errors import Conflict, Invalid
from ...core.records import Person, new_id
from ..workspace.project import ProjectWorkspace
from .storage import File, Storage


async def save(
    project: ProjectWorkspace,
    state: Path,
    storage: Storage,
    file: File,
    given: str,
    overwrite: bool,
    by: Person,
) -> str:
    """Gives the project path. A file that is replaced is kept first, unsaved typing included."""
    path, taken = await asyncio.to_thread(_target, project.root, state, given)
    if taken and not overwrite:
        raise _exists(path)
    await project.before_write(path, replacing=taken)
    try:
        await asyncio.to_thread(_write, storage, file, project.root / path, taken)
    except FileExistsError:
        raise _exists(path) from None
    except OSError as error:
        raise Invalid(f"{path} cannot be written: {error.strerror}.") from None
    project.history.note_save(path, by)
    return path


def _exists(path: str) -> Conflict:
    return Conflict(f"{path} exists already. Choose another name, or ask to overwrite it.")


def _target(root: Path, state: Path, given: str) -> tuple[str, bool]:
    path = paths.within(root, root / paths.clean(given))
    if path is None:
        raise Invalid(f"{given!r} is a link that leads outside the project.")
    if not path or given.endswith("/") or os.path.isdir(root / path):
        raise Invalid(f"{given!r} is a folder. Give the file's name too.")
    if ".git" in path.lower().split("/") or (root / path).is_relative_to(state):
        raise Invalid(f"{given!r} is in a folder that a program keeps for itself.")
    if any(os.path.isfile(parent) for parent in (root / path).parents):
        raise Invalid(f"{given!r} has a file where a folder should be.")
    return path, os.path.lexists(root / path)


def _write(storage: Storage, file: File, target: Path, replacing: bool) -> None:
    """A full disk leaves the project as it was. History ignores the draft, as it does Jupyter's."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".~{new_id()}")
    try:
        with storage.open(file) as source, draft.open("xb") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            os.fsync(copy.fileno())
        if replacing:
            shutil.copymode(target, draft)
        else:
            target.touch(exist_ok=False)  # Whoever made it meanwhile keeps it.
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
