"""Keeps history from showing a person the files that Jupyter hides from them.

Hidden files are recorded, undone and restored like any other. A turn's changes and a preview name
them only to those who may undo, since nobody should undo blindly.
"""

import fnmatch
import re
from collections.abc import Iterable
from typing import Any, Protocol, Self, TypeVar

from jupyter_server.base.handlers import JupyterHandler
from msgspec.structs import replace

from ..core import names
from ..core.errors import Forbidden
from ..history import records as r
from ..hub.roles import may
from ..sessions.transcript.path_filter import PathFilter
from .messages import FilesChanged, ManyDeleted, NewsItem


class _Placed(Protocol):
    @property
    def path(self) -> str: ...


Placed = TypeVar("Placed", bound=_Placed)


class Visibility:
    def __init__(self, contents_manager: Any, may_read: bool, may_undo: bool) -> None:
        self.changes = PathFilter(None if may_undo else self.shows)
        self._may_read = may_read
        self._dots = not contents_manager.allow_hidden
        self._globs = re.compile(
            "|".join(map(fnmatch.translate, contents_manager.hide_globs)) or "/"
        )

    @classmethod
    async def of(cls, handler: JupyterHandler) -> Self:
        reads, undoes = await may(handler, "read", "contents"), await may(handler, "write")
        return cls(handler.contents_manager, reads, undoes)

    def reason(self, path: str) -> str | None:
        """Why this clean project path is hidden, if it is."""
        if not self._may_read:
            return "You may not read this server's files."
        if self._dots and "/." in f"/{path}":
            setting = "`ContentsManager.allow_hidden = True` shows it"
        elif any(map(self._globs.match, path.split("/"))):
            setting = "It matches `ContentsManager.hide_globs`"
        else:
            return None
        return f"Jupyter hides this file, so history does too. Undo still covers it. {setting}."

    def shows(self, path: str) -> bool:
        return self.reason(path) is None

    def require(self, path: str) -> None:
        if reason := self.reason(names.clean(path)):
            raise Forbidden(reason)

    def only(self, things: Iterable[Placed]) -> list[Placed]:
        return [thing for thing in things if self.shows(thing.path)]

    def paths(self, paths: Iterable[str]) -> list[str]:
        return list(filter(self.shows, paths))

    def in_place_of_diff(self, path: str) -> r.Diff | None:
        reason = self.reason(path := names.clean(path))
        return r.BinaryDiff(path, None, None, reason) if reason else None

    def conflict(self, view: r.ConflictView) -> r.ConflictView:
        """Without its texts, a conflict can still be settled by taking one side whole."""
        if self.shows(view.path):
            return view
        return r.ConflictView(view.path, view.version, view.reason, None, None, None)

    def versions(self, page: r.Versions) -> r.Versions:
        """Versions follow renames, so a file that is shown may once have been hidden."""
        shown = [
            version
            if self.shows(version.renamed_from or "")
            else replace(version, renamed_from=None)
            for version in self.only(page.versions)
        ]
        return replace(page, versions=shown)

    def timeline(self, page: r.Timeline) -> r.Timeline:
        entries = []
        for entry in page.entries:
            shown = self.paths(entry.paths)
            if shown or entry.count > len(entry.paths) or entry.kind not in ("save", "unknown"):
                entries.append(replace(entry, paths=shown))
        return replace(page, entries=entries)

    def deleted(self, entries: list[r.Deleted]) -> list[r.Deleted]:
        """That a folder has lost its git repository gives nothing away, and must be seen."""
        return [
            entry
            for entry in entries
            if self.shows(names.split(entry.path)[0] if entry.type == "repository" else entry.path)
        ]

    def deletion(self, deletion: r.MassDeletion) -> r.MassDeletion:
        return deletion if self.shows(deletion.folder) else replace(deletion, folder="")

    def news(self, message: NewsItem) -> NewsItem:
        match message:
            case FilesChanged():
                return replace(message, paths=self.paths(message.paths))
            case ManyDeleted():
                return replace(message, deletion=self.deletion(message.deletion))
        return message
