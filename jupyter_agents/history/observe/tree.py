"""The project's present paths, in memory, for a survey to compare the disk with."""

from collections.abc import Iterator

from ...core import disk, names
from ..store.states import State
from .listings import Listings


class Tree:
    """What was last recorded: for each folder, the signatures of its entries by name."""

    def __init__(self) -> None:
        self.folders: dict[str, dict[str, int]] = {"": {}}
        self.opaque: set[str] = set()  # folders that we do not look into
        self.listings = Listings()
        self.route: list[str] = []  # the folders of the last whole survey, in its order

    def set(self, path: str, state: State, signature: int) -> None:
        folder, name = names.split(path)
        self.opaque.discard(path)
        if state.type is None:
            self.folders.get(folder, {}).pop(name, None)
        else:
            self.folders.setdefault(folder, {})[name] = signature
        if state.type != "folder":
            if self.folders.pop(path, None) is not None:
                self.listings.forget(path)
        else:
            self.folders.setdefault(path, {})
            if state.gap:
                self.opaque.add(path)

    def has(self, path: str) -> bool:
        folder, name = names.split(path)
        return name in self.folders.get(folder, ())

    def distrust(self, path: str) -> None:
        if self.has(path):
            folder, name = names.split(path)
            self.folders[folder][name] = disk.UNSURE

    def hides(self, path: str) -> bool:
        return bool(self.opaque) and not self.opaque.isdisjoint(names.ancestors(path))

    def inside(self, path: str) -> Iterator[str]:
        """Everything below `path`, each folder before its entries."""
        pending = [path]
        while pending:
            folder = pending.pop()
            for name in self.folders.get(folder, ()):
                yield (inner := names.join(folder, name))
                if inner in self.folders:
                    pending.append(inner)

    def visible_folders(self) -> list[str]:
        return [path for path in self.folders if path not in self.opaque and not self.hides(path)]
