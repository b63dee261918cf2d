"""Serves private copies through Jupyter's contents manager, each at `@copies/SESSION`.

A second manager of the same kind has a folder of links to the copies as its root, so a path means
the same to both, and a call is only passed on. Jupyter's handlers, and so its authorizer, stay in
front of it.
"""

import asyncio
import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from tornado.web import HTTPError
from traitlets.config import Config

from ..core import sharing
from ..core.paths import within
from ..core.removal import remove
from ..history import History
from . import server_internals

TOP = "@copies"
_PLACES = ("root_dir", "preferred_dir")  # settings that name places in the project
_READING = ("get", "exists", "file_exists", "dir_exists", "is_hidden", "list_checkpoints")
# Whether each writes to the file itself, and not just to its folder.
_WRITING = {
    "save": True,
    "restore_checkpoint": True,
    "delete": False,
    "rename": False,
    "create_checkpoint": False,
    "delete_checkpoint": False,
}


def inside(path: str) -> str:
    """The project's path that one of Jupyter's stands for."""
    return re.sub(f"^{TOP}/[0-9a-f]{{16}}(/|$)", "", path)


class Mounted(Protocol):
    """A private copy."""

    folder: Path
    root: Path
    history: History

    @property
    def agents_at_work(self) -> bool: ...

    @property
    def may_share(self) -> bool:
        """False for an isolated agent's, in which any link to the project is the agent's own."""


class Mounts:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder: Path | None = None  # of links, once the project's state is open
        self._mounted: dict[str, Mounted] = {}
        self._manager: Any = None
        self._prepare: Callable[[Any], None] = lambda _: None
        self._second: Any = None

    def prefix(self, session: str) -> str:
        return f"{TOP}/{session}"

    async def open(self, folder: Path) -> None:
        await asyncio.to_thread(remove, folder)
        self.folder = folder

    async def add(self, session: str, copy: Mounted) -> None:
        def link(folder: Path) -> None:
            (folder / TOP).mkdir(parents=True, exist_ok=True)
            if not (place := folder / self.prefix(session)).is_symlink():
                place.symlink_to(copy.root)

        if self.folder:
            await asyncio.to_thread(link, self.folder)
        self._mounted[session] = copy

    async def remove(self, session: str) -> None:
        if self._mounted.pop(session, None) and self.folder:
            await asyncio.to_thread(remove, self.folder / self.prefix(session))

    def all(self) -> list[Mounted]:
        return list(self._mounted.values())

    def find(self, path: str) -> tuple[Mounted, str] | None:
        """The copy that one of Jupyter's paths lies in, and its path in there."""
        top, session, inner = [*path.strip("/").split("/", 2), "", ""][:3]
        copy = self._mounted.get(session) if top == TOP else None
        return (copy, inner) if copy else None

    def split(self, path: str) -> tuple[Path, str]:
        """The real folder that stands for the project at one of Jupyter's paths, and the rest."""
        return (found[0].root, found[1]) if (found := self.find(path)) else (self.root, path)

    def location(self, path: str) -> Path:
        return Path(*self.split(path))

    def real(self, path: str) -> str:
        """Jupyter's path with no link in it, unless links lead out of the project or the copy.

        This reads the disk.
        """
        root, inner = self.split(path)
        real = within(root, root / inner)
        return path.removesuffix(inner) + real if real else path

    def stays_inside(self, path: str) -> bool:
        """Whether links lead no further than the project, or than a copy and what it shares."""
        location, found = self.location(path), self.find(path)
        if found and not self.shared_link(path):
            return within(found[0].root, location) is not None
        return within(self.root, location) is not None

    def shared_link(self, path: str) -> str | None:
        """The link by which a copy shares this path with the project. This reads the disk."""
        if (found := self.find(path)) and (copy := found[0]).may_share:
            return sharing.shared_on_the_way(f"{copy.root}/{found[1]}", str(copy.folder))
        return None

    def holding(self, location: str) -> tuple[Mounted, str] | None:
        """As `find`, for an absolute path. This reads the disk."""
        inside = ((copy, within(copy.root, location)) for copy in self.all())
        return next(((copy, path) for copy, path in inside if path is not None), None)

    def serve(self, manager: Any, prepare: Callable[[Any], None]) -> None:
        """`prepare` gets the second manager, which is made when it is first needed."""
        self._manager, self._prepare = manager, prepare
        for name in (*_READING, *_WRITING, server_internals.LOCATING):
            setattr(manager, name, self._passing_on(getattr(manager, name), name))

    def _passing_on(self, method: Callable[..., Any], name: str) -> Callable[..., Any]:
        signature = inspect.signature(method)

        def ours(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[str]:
            """The call's paths, if they are for the second manager."""
            if not (self._mounted and self.folder):
                return []
            given = signature.bind(*args, **kwargs).arguments
            paths = [value.strip("/") for key, value in given.items() if key.endswith("path")]
            found = [self.find(path) for path in paths]
            if not any(found):
                listing = paths == [TOP] and name not in _WRITING
                return paths if listing and not (self.root / TOP).exists() else []
            if any(".." in path.split("/") for path in paths):
                raise HTTPError(404, "There is no such file.")
            if name in _WRITING and not all(each and each[1] for each in found):
                raise HTTPError(403, "Use the copy's own Apply and Discard for that.")
            if len({id(each[0]) for each in found if each}) > 1:
                raise HTTPError(403, "A file cannot be moved from one copy to another.")
            return paths

        @functools.wraps(method)
        async def asynchronous(*args: Any, **kwargs: Any) -> Any:
            if not (paths := ours(args, kwargs)):
                return await method(*args, **kwargs)
            if name in _WRITING:
                await asyncio.to_thread(self._before_write, paths, _WRITING[name])
            return await getattr(self._second_manager(), name)(*args, **kwargs)

        @functools.wraps(method)
        def synchronous(*args: Any, **kwargs: Any) -> Any:
            if not (paths := ours(args, kwargs)):
                return method(*args, **kwargs)
            if name in _WRITING:
                self._before_write(paths, _WRITING[name])
            return getattr(self._second_manager(), name)(*args, **kwargs)

        return asynchronous if inspect.iscoroutinefunction(method) else synchronous

    def _before_write(self, paths: list[str], file_too: bool) -> None:
        """People who change a copy's file count on the original staying as it is."""
        self.unshare(paths, file_too)
        for copy, path in filter(None, map(self.find, paths)):
            place = copy.root / path if file_too else (copy.root / path).parent
            if within(copy.root, place) is None:
                raise HTTPError(
                    403, "A link leads out of the copy, so this would change the original."
                )

    def unshare(self, paths: list[str], file_too: bool) -> None:
        """No guard stands between the server and the project's data."""
        for copy, path in filter(None, map(self.find, paths)):
            place = copy.root / path if file_too else (copy.root / path).parent
            try:
                if copy.may_share:
                    sharing.unshare_on_the_way(str(place), str(copy.folder), anew=file_too)
            except OSError as error:
                raise HTTPError(500, "The copy cannot have its own: %s.", error.strerror) from None

    def _second_manager(self) -> Any:
        if self._second is None:
            first, root = self._manager, str(self.folder)
            shared = ("allow_hidden", "hide_globs", "notary", "event_logger", "log", "parent")
            same = {name: getattr(first, name) for name in shared}
            config = Config()
            for kind, section in first.config.items():
                if isinstance(section, Config):
                    config[kind] = Config({k: v for k, v in section.items() if k not in _PLACES})
            self._second = type(first)(root_dir=root, config=config, **same)
            self._second.checkpoints.root_dir = root
            self._prepare(self._second)
        return self._second
