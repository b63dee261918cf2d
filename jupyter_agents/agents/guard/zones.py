"""Which zone a path lies in: the rule for the path itself, or else its folder's zone."""

import os

from ...core.shelves import ELSEWHERE
from .setting import Zone, Zoning

_REMEMBERED = 2000  # folders
_PACKAGES = ("/node_modules/", "/site-packages/")  # A package's `.npmrc` is nobody's credential.
_INTERPRETERS = ("node", "bun", "python")


class Zones:
    def __init__(self, zoning: Zoning) -> None:
        self._places, self._endings = dict(zoning["places"]), zoning["endings"]
        self._noise, self._renewers = tuple(zoning["noise"]), zoning["renewers"]
        self.usual_folders = frozenset(zoning["usual"])
        self._last_names = {ending.rpartition("/")[2] for ending in self._endings}
        self._folders: dict[str, Zone] = {}

    def of(self, path: str) -> Zone:
        if zone := self._places.get(path):
            return zone
        folder, _, name = path.rpartition("/")
        around = self._folders.get(folder) or self._of_folder(folder)
        if around in ("ours", "shelf"):
            return around
        if around == "fenced":  # The project may be the home folder.
            return "free" if path.startswith(self._noise) else around
        if name.startswith(ELSEWHERE):
            return "shelf"
        if around == "free" or path.startswith(self._noise):
            return "free"
        if name in self._last_names:
            for ending, zone in self._endings.items():
                if path.endswith(ending):
                    packaged = zone == "secret" and any(part in path for part in _PACKAGES)
                    return around if packaged else zone
        if name == "pkgs" and os.path.isdir(f"{folder}/conda-meta"):
            return "free"  # conda's cache
        return around

    def within(self, folder: str) -> set[Zone]:
        """The zones of the places that lie inside a folder."""
        start = f"{folder}/"
        return {zone for place, zone in self._places.items() if place.startswith(start)}

    def is_lent(self, path: str) -> bool:
        """Whether the path is in one of the agent's own folders among our state."""
        ours = (place for place, zone in self._places.items() if zone == "ours")
        return any(path.startswith(f"{place}/") for place in ours)

    def extend(self, zone: Zone, path: str) -> None:
        """Files have been moved here, and their zone follows them."""
        self._places[path] = zone
        self._folders.clear()

    def is_renewer(self, pid: int, path: str) -> bool:
        """Whether the process is the program that rewrites this credential in ordinary use."""
        programs = [name for ending, name in self._renewers.items() if f"{ending}/" in f"{path}/"]
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                first, *others = os.fsdecode(file.read(4096)).split("\0")
        except OSError:
            return False
        if (running := os.path.basename(first)).startswith(_INTERPRETERS):
            running = next((word for word in others if not word.startswith("-")), "")
            running = "" if "-c" in others or "-e" in others else running
        return any(name in running for name in programs)

    def _of_folder(self, folder: str) -> Zone:
        if len(self._folders) > _REMEMBERED:
            self._folders.clear()
        unknown = [folder]
        while (outer := unknown[-1].rpartition("/")[0]) and outer not in self._folders:
            unknown.append(outer)
        self._folders[""] = self._places[""]
        for each in reversed(unknown):
            self._folders[each] = self.of(each)
        return self._folders[folder]
