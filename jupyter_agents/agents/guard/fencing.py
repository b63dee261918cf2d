"""The server's side of the fence around a private copy: what lies behind it, for `fence.py`."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .setting import Fencing, Setting, Zone


class CopySite(NamedTuple):
    """Where a private copy is, and what it was made from."""

    folder: Path  # has all that is the copy's
    root: Path  # stands for the project's root
    originals: tuple[Path, ...]  # the project, and any copy that this one was made from
    recorded: bool = True  # whether a history follows the copy's own files

    @property
    def layers(self) -> Path:
        """Has the Python packages that were installed in the copy."""
        return self.folder / "python"


def fenced(setting: Setting, site: CopySite, environments: Iterable[Path], home: Path) -> Setting:
    """The project's setting, for work in a copy of the project. This reads the disk."""

    def real(path: Path) -> str:
        return os.path.realpath(path).rstrip("/")

    places, root = dict(setting["zoning"]["places"]), real(site.root)
    originals, too_wide = [*map(real, site.originals)], ("", real(home))
    shared = f"{real(site.folder)}/project/"
    prefixes = sorted({*map(real, environments)} - {*too_wide, *originals})
    linked = {
        target: link
        for link, target in _ways_out(root, shared, originals[0])
        if target not in places and target not in too_wide
    }
    for place, zone in places.items():
        if zone == "covered" and any(_within(place, original) for original in originals):
            places[place] = "fenced"
    places |= dict.fromkeys((*originals, *prefixes, *linked), "fenced")
    own: Zone = "covered" if site.recorded else "free"
    places |= {real(site.folder): "ours", root: own, real(site.layers): own}
    fencing = Fencing(
        copy=root,
        recorded=site.recorded,
        shared=shared,
        originals=originals,
        environments=prefixes,
        linked=linked,
    )
    return {**setting, "zoning": {**setting["zoning"], "places": places}, "fence": fencing}


def _ways_out(root: str, shared: str, project: str) -> Iterator[tuple[str, str]]:
    """The project's links to what lies outside it, such as data on another disk, by their places
    in the copy and their targets."""
    folders = [root]
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.path] if entry.name != ".git" else []
                elif entry.is_symlink() and not os.readlink(entry).startswith(shared):
                    original = project + entry.path[len(root) :]
                    if os.path.islink(original):
                        target = os.path.realpath(original).rstrip("/")
                        if not _within(target, project):
                            yield entry.path, target


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
