"""Writes an unpacked project's files. Nothing is written but into a folder that was made here."""

import os
from collections.abc import Callable, Iterable

from ..core import disk, names
from .format import Damaged

_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW


class Tree:
    """Give each folder before what it holds. A name that is taken, even by case, is an error."""

    def __init__(self, root: str) -> None:
        os.mkdir(root, 0o700)
        self._root = root
        self._folders: dict[str, tuple[int, int | None]] = {}  # with their modes and times

    def can_hold(self, path: str) -> bool:
        folder = names.split(path)[0]
        return not folder or folder in self._folders

    def folder(self, path: str, mode: int, mtime: int | None = None) -> None:
        os.mkdir(self._place(path), 0o700)
        self._folders[path] = mode, mtime

    def file(
        self, path: str, mode: int, mtime: int | None, blocks: Iterable[bytes]
    ) -> os.stat_result:
        with open(os.open(self._place(path), _NEW, 0o600), "wb") as file:
            file.writelines(blocks)
            file.flush()
            os.fchmod(file.fileno(), mode & 0o777)
            if mtime is not None:
                os.utime(file.fileno(), ns=(mtime, mtime))
            return os.fstat(file.fileno())

    def link(self, path: str, target: bytes) -> None:
        if not target or b"\0" in target:
            raise Damaged(f"the link {path[:200]!a} leads nowhere")
        os.symlink(target, os.fsencode(self._place(path)))

    def another_name(self, path: str, of: str) -> os.stat_result:
        os.link(self._place(of), self._place(path), follow_symlinks=False)
        return os.lstat(self._place(path))

    def move_to(self, root: str, moved: Callable[[str], None]) -> None:
        for name in os.listdir(self._root):
            os.rename(f"{self._root}/{name}", f"{root}/{name}")
            moved(name)
        for path, (mode, mtime) in reversed(self._folders.items()):
            if mtime is not None:
                os.utime(disk.locate(root, path), ns=(mtime, mtime))
            os.chmod(disk.locate(root, path), mode)

    def _place(self, path: str) -> str:
        if not self.can_hold(path):
            raise Damaged(f"{path[:200]!a} lies in no folder")
        return disk.locate(self._root, path)
