"""Tells whether a repository has lost work: commits, branches, stashes, or its own settings.

New commits, and git's repacking, lose nothing.
"""

import os
import re
from contextlib import suppress

from msgspec import Struct

from ...core import disk, names
from ..store.blobs import Blobs, Damaged
from ..store.states import State
from . import git_contents, repository
from .git_contents import Objects, Recorded, stem

_NAMED = 3
_MOST_DATED = 200
_IRREPLACEABLE = ("hooks/", "lfs/objects/", "annex/objects/")
# Git's own files, each with what it must start with for git to read it.
_SETTINGS = {
    "HEAD": rb"ref: |[0-9a-f]{40}",
    "config": rb"(?is).*\[core\]",
    "index": rb"DIRC",
    "info/exclude": rb"",
}


class Loss(Struct, frozen=True):
    note: str
    earliest: float
    latest: float


def find(location: str, blobs: Blobs, before: State, after: State) -> Loss | None:
    """`after` is the repository as it is on the disk now."""
    try:
        old, new = Recorded(blobs, before), Recorded(blobs, after)
        changed = [path for path, state in old.files.items() if new.files.get(path) != state]
        moved = old.refs.items() - new.refs.items()
        folders = lost_folders(old, new)
        if not (new.files and (moved or changed or folders)):
            return None
        with git_contents.objects(location, new) as objects:
            refs, files = lost_refs(old, new, objects), lost_files(old, new, objects) + folders
        stashes = len(old.stashes.keys() - new.stashes.keys())
    except Damaged:
        return None
    lost = [ref_words(name, name in new.refs) for name in refs]
    lost += [f"{stashes} stashes" if stashes > 1 else "a stash"] if stashes else []
    lost += dict.fromkeys(map(_file_words, files))
    if not lost:
        return None
    more = f" and {len(lost) - _NAMED} more" if len(lost) > _NAMED else ""
    touched = [*refs, *files[:_MOST_DATED], *([git_contents.STASHES] if stashes else ())]
    packed = ["packed-refs"] if refs and "packed-refs" in changed else []
    times = [_last_changed(location, path) for path in (*touched, *packed)]
    return Loss(f"Git lost {', '.join(lost[:_NAMED])}{more}.", min(times), max(times))


def lost_refs(old: Recorded, new: Recorded, objects: Objects) -> list[str]:
    """The refs that were deleted, or moved so that their old commits are out of reach."""
    return [
        name
        for name, id in sorted(old.refs.items() - new.refs.items())
        if name not in new.refs or not objects.leads_to(id, new.refs[name])
    ]


def lost_files(old: Recorded, new: Recorded, objects: Objects) -> list[str]:
    """The files of `old` with what the repository now lacks, and git cannot make again."""
    gone = old.files.keys() - new.files.keys()
    heads = (path for path in gone if path.startswith("modules/") and path.endswith("/HEAD"))
    modules = {folder for path in heads if f"{(folder := path[:-4])}config" in gone}
    spoilt = {
        stem(path)
        for path, state in old.files.items()
        if path.startswith("objects/")
        and (path in gone or new.files[path].hash != state.hash)
        and any(path not in gone or not objects.has(id) for id in old.objects_in(path))
    }
    ruined = {
        path
        for path, form in _SETTINGS.items()
        if old.files.get(path) != new.files.get(path)
        and (
            path in gone or (not re.match(form, new.read(path)) and re.match(form, old.read(path)))
        )
    }
    kept = (*_IRREPLACEABLE, *modules)
    return [
        path
        for path in old.files
        if stem(path) in spoilt or path in ruined or (path in gone and path.startswith(kept))
    ]


def lost_folders(old: Recorded, new: Recorded) -> list[str]:
    essential = repository.ESSENTIAL_FOLDERS
    return [name for name in essential if name in old.folders and name not in new.folders]


def ref_words(name: str, in_part: bool) -> str:
    _, kind, short = name.split("/", 2)
    noun = {"heads": "branch", "tags": "tag"}.get(kind, kind)
    return f"commits of the {noun} {short}" if in_part else f"the {noun} {short}"


def _file_words(path: str) -> str:
    top = path.partition("/")[0]
    return {"objects": "stored objects", "modules": "a submodule"}.get(top, f".git/{top}")


def _last_changed(location: str, path: str) -> float:
    """The time of the file or, where that has gone, of the nearest folder that is left."""
    for place in (path, *names.ancestors(path), ""):
        with suppress(OSError):
            return os.lstat(disk.locate(location, place)).st_ctime
    return 0
