"""Tells the paths that history scans from those that only the guard sees, and groups the latter."""

import os

from ....core import disk, names
from .. import databases, repository
from ..index import Index

_PACKAGE_FOLDERS = ("node_modules", "site-packages", "dist-packages", repository.NAME)
_SIGNS = ("pyvenv.cfg", "conda-meta")


class Places:
    """For one reading of the journals, during which what it remembers holds."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._around: dict[str, str | None] = {"": None, "/": None}

    def of(self, path: str, is_folder: bool) -> str | None:
        """The outermost uncovered folder that holds the path, else the path; None if covered."""
        folder, name = names.split(path)
        if is_folder or name == repository.NAME:
            return self._folder(path) or (path if path.startswith("/") else None)
        if place := self._folder(folder):
            return place
        if path.startswith("/") or self._index.rules.excludes(path, name, False):
            return path
        return path if self._is_large_database(databases.owner(path) or path, path) else None

    def whole_of(self, path: str) -> str | None:
        """The repository or database that history records this covered path as a part of."""
        if whole := repository.around(path):
            return whole
        if (owner := databases.owner(path)) and not self._index.tree.has(path):
            location = disk.locate(self._index.root, owner)
            deleted = self._index.tree.has(owner) and not os.path.lexists(location)
            if deleted or databases.is_database(location):
                return owner
        return None

    def _folder(self, path: str) -> str | None:
        if path not in self._around:
            outer, name = names.split(path)
            self._around[path] = self._folder(outer) or (path if self._begins(path, name) else None)
        return self._around[path]

    def _begins(self, folder: str, name: str) -> bool:
        index = self._index
        if folder.startswith("/"):
            location = names.to_disk(folder)
            signed = any(os.path.lexists(f"{location}/{sign}") for sign in _SIGNS)
            return signed or name in _PACKAGE_FOLDERS
        if name == repository.NAME:
            head = index.store.versions.head(folder)
            return bool(head and head.state.lacking)
        return folder in index.tree.opaque or index.rules.excludes(folder, name, True)

    def _is_large_database(self, owner: str, path: str) -> bool:
        """With no copy of the whole, a database and its side files are kept one by one."""
        if not self._index.space.unprotected:
            return False
        head = self._index.store.versions.head(owner)
        if not (head and head.stamp and head.state.type == "file" and head.state.lacking):
            return False
        with_logs = head.state.hash != head.identity
        return with_logs or owner != path
