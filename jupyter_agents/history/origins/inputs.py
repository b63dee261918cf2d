"""The files that some runs or a command read, each in the version that it had then."""

import fnmatch
import os
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ...content.code import mentions
from ...content.code.mentions import Mention
from ...core import disk, names
from ..changes.places import Places
from ..observe.index import Index
from ..records import FileRead, Input, Run
from ..store.blobs import Damaged
from ..store.rows import FOUND, Row
from . import blame

MOST = 500
_LAG = 600  # seconds after a write by which history has recorded it
_SCRIPTS = (".py", ".r", ".jl", ".sh", ".js")
_MOST_SCRIPTS = 30
_MOST_LINKS = 8


class Inputs:
    """Gathers them in the order in which the code ran."""

    def __init__(self, index: Index, result: Row | None, began: float, session: str | None) -> None:
        self._began, self._session = began, session
        self._root, self._store, self._result = index.root, index.store, result
        self._found: dict[tuple[str, str | None], Input] = {}
        self._written: list[str] = []  # patterns. What the code itself wrote first is no input.
        self._lacking: set[str] = set()  # paths that history has never had
        self.scripts: list[Row] = []
        self.modules: list[str] = []  # that the scripts import

    def listed(self) -> list[Input]:
        return list(self._found.values())[:MOST]

    def add_read(self, read: FileRead, run: Run) -> None:
        """A file that was seen being opened. History may have missed it in that state."""
        if self._is_own_work(read.path, read.mtime / 1e9):
            return
        outside, time = read.path.startswith("/"), max(run.began, read.mtime / 1e9 + 1e-6)
        row = None if outside else self._version_at(read.path, time)
        if row and _was_read(row, read, run.in_copy):
            self._add(row, True)
            return
        change = "deleted"
        with suppress(OSError):
            now = os.stat(disk.locate(self._root, read.path))
            change = "" if (now.st_size, now.st_mtime_ns) == (read.size, read.mtime) else "changed"
        self._found[read.path, None] = Input(
            read.path, None, True, bool(change), change == "deleted"
        )

    def add_named(
        self, named: Iterable[Mention], modules: Iterable[str], folders: Sequence[str], time: float
    ) -> None:
        """What code names. Its paths start in the first of the `folders` that has such a file."""
        sources = [module.replace(".", "/") for module in modules]
        imported = [Mention(f"{s}{end}", False) for s in sources for end in (".py", "/__init__.py")]
        for mention in dict.fromkeys([*imported, *named]):
            patterns = [path for folder in folders if (path := self._placed(mention, folder, time))]
            if mention.writes:
                self._written += patterns
                continue
            for rows in (self._matching(pattern, time) for pattern in patterns):
                for row in rows:
                    written = row.stamp.mtime / 1e9 if row.stamp else row.time
                    if not self._is_own_work(row.path, written):
                        self._add(row, False)
                        self._follow(row, folders, time)
                if rows:
                    break

    def _placed(self, mention: Mention, folder: str, time: float) -> str | None:
        """As a path of the project, whose links lead where they did at that time."""
        top, given = f"{self._root}/", mention.pattern
        whole = posixpath.join(
            top, folder, os.path.expanduser(given) if given[:2] == "~/" else given
        )
        for _ in range(_MOST_LINKS):
            if not (whole := posixpath.normpath(whole)).startswith(top):
                around, name = posixpath.split(whole)
                whole = posixpath.join(os.path.realpath(around), name)
            if not whole.startswith(top):
                break
            path = whole.removeprefix(top)
            rows = (self._version_at(each, time) for each in names.ancestors(path))
            link = next((row for row in rows if row and row.state.type == "link"), None)
            if not (link and link.state.stored):
                return path
            try:
                text = self._store.blobs.get(link.state.stored)
            except Damaged:
                break
            rest = path.removeprefix(f"{link.path}/")
            whole = posixpath.join(top, names.split(link.path)[0], os.fsdecode(text), rest)
        return None

    def names_result(self, named: Iterable[Mention], folder: str, time: float) -> bool:
        """Whether the result is among these paths, or what scripts write, when they start there."""
        path = self._result.path if self._result else ""
        return self.is_written(path) or any(self._placed(m, folder, time) == path for m in named)

    def _version_at(self, path: str, time: float) -> Row | None:
        store = self._store
        if path in self._lacking:
            return None
        # What a session wrote in its private copy came here only later.
        for id in store.brought.versions_of(path, self._session) if self._session else ():
            row, source = store.versions.get(id), store.brought.get(id)
            if row and source and source.time <= time < row.time:
                return row
        before, after = store.past.around(path, time)
        if not (before or after):
            self._lacking.add(path)
        if after and after.stamp and not after.origin and after.stamp.mtime / 1e9 <= time:
            newer = not (before and before.stamp) or after.stamp.mtime > before.stamp.mtime
            if newer and (after.activity == FOUND or after.time - time < _LAG):
                before = after  # It had been written by then, and was recorded later.
        return before if before and before.state.type in ("file", "link") else None

    def _matching(self, pattern: str, time: float) -> list[Row]:
        paths = [pattern]
        if "*" in pattern and len(self._found) < MOST:
            paths = self._store.past.paths_like(pattern.replace("[", "[[]"), 4 * MOST)
            depth = pattern.count("/")
            paths = [path for path in paths if "**" in pattern or path.count("/") == depth]
        return [row for path in paths if (row := self._version_at(path, time))]

    def is_written(self, path: str) -> bool:
        return any(matches(path, pattern) for pattern in self._written)

    def _is_own_work(self, path: str, written: float) -> bool:
        return written > self._began - disk.FINE_TICK and self.is_written(path)

    def _add(self, row: Row, known: bool) -> None:
        result, key = self._result, (row.path, str(row.id))
        if (result and row.path == result.path and row.id >= result.id) or (
            key in self._found and not known
        ):
            return
        path = Places(self._store).of(row)
        now = self._store.versions.head(path)
        deleted = now is None or now.state.type is None
        changed = now is None or now.state.content != row.state.content
        moved = None if deleted or path == row.path else path
        self._found[key] = Input(*key, known, changed, deleted, moved, self._store.author(row))

    def _follow(self, script: Row, folders: Sequence[str], time: float) -> None:
        """What a script names is read too."""
        name = script.path.lower()
        if not name.endswith(_SCRIPTS) or script in self.scripts:
            return
        if len(self.scripts) < _MOST_SCRIPTS:
            self.scripts.append(script)
            code = (blame.content(self._store, script) or b"").decode("utf-8-sig", "replace")
            python = name.endswith(".py")
            self.modules += (modules := mentions.imports(code) if python else [])
            named = mentions.Mentions().in_code(code, python)
            self.add_named(named, modules, [*folders, names.split(script.path)[0]], time)


def _was_read(row: Row, read: FileRead, in_copy: bool) -> bool:
    """A version's time moves on when the same bytes are written again. A copy has its own times."""
    if row.state.type == "link":
        return True
    in_time = in_copy or row.stamp is None or row.stamp.mtime >= read.mtime
    return in_time and row.state.size == read.size


def matches(path: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(path, pattern.replace("[", "[[]"))
