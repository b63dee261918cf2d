"""Makes a project's files and history from a pack's, of which nothing is believed unchecked."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace as with_fields
from pathlib import Path
from typing import Any

import msgspec

from .. import history
from ..core import disk, shelves
from ..core.errors import Invalid, Unavailable
from ..core.tables import Table
from . import format, git
from .format import Content, Damaged, Entry, Hash, PackedTable, Repository, Unrecorded
from .reader import Reader
from .recorded import TOO_BIG
from .tree import Tree

Row = dict[str, Any]
GitFiles = list[tuple[Entry, bytes | None]]  # as `git.disarmed` gives them
MAX_LINK = 4096  # bytes

_VERSIONS = with_fields(
    history.VERSIONS, columns={**history.VERSIONS.columns, "parts": Hash | None}
)


def pages(
    reader: Reader, tables: Sequence[Table], packed: Mapping[str, PackedTable]
) -> Iterator[tuple[Table, list[Row]]]:
    """Each page of each table that this release packs. An unknown one is never passed over."""
    known = {table.name: table.columns for table in tables}
    for name, table in packed.items():
        if name not in known or not known[name].keys() >= set(table.columns):
            raise Invalid(
                f"This pack has a table {name[:80]!a} in a form that this release does not know. "
                "Upgrade jupyter-agents."
            )
    for own in tables:
        table = packed.get(own.name, PackedTable([], []))
        if table.pages and set(table.columns) != own.columns.keys():
            raise Damaged(f"the table {own.name} lacks a column")
        for page in table.pages:
            try:
                rows = format.decode(reader.read(page), list[Any], f"a page of {own.name}")
                yield own, own.checked(table.columns, rows)
            except (msgspec.ValidationError, ValueError) as error:
                raise Damaged(f"a row of {own.name} is not right ({str(error)[:200]!a})") from None


class ArrivingProject:
    def __init__(self, reader: Reader, tree: Tree, store: Path, same_person: bool) -> None:
        self._reader, self._tree, self._store, self._same_person = reader, tree, store, same_person
        self._arrival = history.Arrival(store / "history")
        self._present: dict[str, Row] = {}
        self._stored: dict[bytes, int] = {}  # the size of all contents so far
        self._repositories: dict[Content, tuple[bytes, int]] = {}  # each one's new hash and size
        self._linked: dict[tuple[int, bytes], str] = {}  # a name of each file that has several
        self.renamed: dict[bytes, bytes] = {}  # the hash that each large file is now known by
        self.files = 0
        self.set_aside: list[str] = []  # what git would have run

    def close(self) -> None:
        self._arrival.close()

    def take_history(self, packed: Mapping[str, PackedTable]) -> None:
        tables = [_VERSIONS if t is history.VERSIONS else t for t in history.PACKED_TABLES]
        for table, rows in pages(self._reader, tables, packed):
            if table is _VERSIONS:
                for row in rows:
                    self._take_version(row)
            elif table.name == "activities" and any((r["target"] or -1) >= r["id"] for r in rows):
                raise Damaged("a restore takes back a later one")
            self._arrival.add(history.VERSIONS if table is _VERSIONS else table, rows)
        self._arrival.end_rows()

    def write_files(self, unrecorded: Unrecorded, final_store: Path) -> None:
        loose = {entry.path: entry for entry in unrecorded.files}
        for path, row in sorted(self._present.items()):
            if not (self._tree.can_hold(path) and self._write(row, loose, unrecorded.repositories)):
                self._arrival.never_came(path)
        shelf = f"history/{shelves.FOLDER}"
        kept = Tree(f"{self._store}/{shelf}")
        for number, entry in enumerate(unrecorded.earlier):
            if entry.identity and entry.content:
                status = self._file(kept, name := f"unpacked-{number}", entry)
                file = f"{final_store}/{shelf}/{name}"
                self._arrival.shelve(
                    entry.identity, entry.path, status.st_size, status.st_mtime_ns, file
                )

    def _take_version(self, row: Row) -> None:
        id, path, parts = row["id"], row["path"], row.pop("parts")
        in_order = (row["parent"] or 0) < id and (row["origin"] or 0) < id <= (row["until"] or id)
        if not in_order or row["until"] == 0:
            raise Damaged(f"a version of {path[:200]!a} is out of place")
        row["mode"] &= 0o3777 if row["type"] == "folder" else 0o777
        content = row["hash"] and Content(row["size"], row["hash"], parts)
        if row["type"] not in ("file", "link", "repository"):
            row["hash"] = content = None
        elif row["gap"] not in (None, "outside"):
            content = None
        elif not content:
            raise Damaged(f"a version of {path[:200]!a} has no contents")
        if self._misleads_git(row, content):
            row["hash"], row["gap"], content = None, "excluded", None
            self.set_aside += [path] if row["until"] is None else []
        elif content and row["type"] == "repository":
            row["hash"], row["size"] = self._store_repository(content)
        elif content:
            self._store_contents(content)
        if row["until"] is None and row["type"]:
            if path in self._present:
                raise Damaged(f"{path[:200]!a} is there twice")
            self._present[path] = row | {"content": content}

    def _misleads_git(self, row: Row, content: Content | None) -> bool:
        """A `.git` that is no folder sends git elsewhere, to settings that it would obey.

        A folder such as `.GIT` is git's own where case is ignored. History does record one.
        """
        if row["type"] and git.is_inside(row["path"]):
            return True
        is_named = row["path"].rpartition("/")[2].casefold() == git.NAME
        if not is_named or row["type"] not in ("file", "link"):
            return False
        if row["type"] == "link" or not content or content.size > MAX_LINK:
            return True
        return not git.leads_to_a_submodule(row["path"], self._reader.read(content))

    def _store_contents(self, content: Content) -> None:
        if self._stored.get(content.hash) != content.size:
            self._arrival.put(self._stream(content))
            self._stored[content.hash] = content.size

    def _store_repository(self, content: Content) -> tuple[bytes, int]:
        """Every version is disarmed, since an undo can bring any of them back."""
        if content not in self._repositories:
            repository = self._reader.record(content, Repository, "a repository")
            files: list[tuple[str, Sequence[Any]]] = []
            for entry, other in self._disarmed(repository):
                stored: tuple[int, bytes | None] = 0, None
                if other is not None:
                    stored = len(other), self._arrival.put([other])
                elif entry.content and entry.type == "file":
                    self._store_contents(entry.content)
                    stored = entry.content.size, entry.content.hash
                files.append((entry.path, (entry.type, entry.mode & 0o777, *stored)))
            key = self._arrival.put_repository(repository.born, sorted(files))
            self._repositories[content] = key, sum(state[2] for _, state in files)
        return self._repositories[content]

    def _disarmed(self, repository: Repository) -> GitFiles:
        def read(entry: Entry) -> bytes:
            return self._reader.read(entry.content, git.MAX_CONFIG) if entry.content else b""

        return list(git.disarmed(repository.entries, read, self._same_person))

    def _write(
        self, row: Row, loose: Mapping[str, Entry], repositories: Mapping[str, Repository]
    ) -> bool:
        """False if the pack does not hold what was at this path."""
        path, type, content = row["path"], row["type"], row["content"]
        from_disk = row["gap"] in (*TOO_BIG, "lost")
        if type == "folder" and not row["gap"]:
            self._tree.folder(path, row["mode"])
        elif type == "repository" and content:
            self._write_repository(row, self._reader.record(content, Repository, "a repository"))
        elif type == "repository" and from_disk and path in repositories:
            self._write_repository(row, repositories[path])
        elif type == "link" and content:
            self._tree.link(path, self._reader.read(content, MAX_LINK))
        elif type == "file" and content:
            self._write_file(row, Entry(path, type, row["mode"], content, row["mtime"]))
        elif type == "file" and from_disk and path in loose:
            status = self._write_file(row, loose[path])
            if row["hash"]:
                self._arrival.large_file_came(row["hash"], status)
                self.renamed[row["hash"]] = history.file_identity(status)
            if (log := loose.get(f"{path}-wal")) and log.path not in self._present:
                self._file(self._tree, log.path, log)
        else:
            return False
        self.files += type != "folder"
        return True

    def _write_file(self, row: Row, entry: Entry) -> os.stat_result:
        if row["linked"] and entry.content:
            first = self._linked.setdefault((row["inode"], entry.content.hash), entry.path)
            if first != entry.path:
                with suppress(OSError):  # Not every disk has hard links.
                    return self._tree.another_name(entry.path, first)
        return self._file(self._tree, entry.path, entry)

    def _write_repository(self, row: Row, repository: Repository) -> None:
        top, given = row["path"], {entry.path for entry in repository.entries}
        self._tree.folder(top, row["mode"] or 0o755)
        files = self._disarmed(repository)
        for entry, other in files:
            path = f"{top}/{entry.path}"
            if entry.type == "folder":
                self._tree.folder(path, entry.mode)
            elif other is not None:
                self._tree.file(path, entry.mode, None, [other])
            elif entry.path == "description" and repository.born:
                self._file(self._tree, path, msgspec.structs.replace(entry, mtime=repository.born))
            else:
                self._file(self._tree, path, entry)
        written = {entry.path for entry, _ in files}
        self.set_aside += sorted(f"{top}/{path}" for path in written - given)
        self.set_aside += [f"{top}/{e.path}" for e in repository.entries if e.type == "link"]

    def _file(self, tree: Tree, path: str, entry: Entry) -> os.stat_result:
        blocks = self._stream(entry.content) if entry.content else ()
        return tree.file(path, entry.mode, entry.mtime, blocks)

    def _stream(self, content: Content) -> Iterator[bytes]:
        """A small pack can claim to hold more than any disk does."""
        if content.size > disk.BLOCK and content.size > shutil.disk_usage(self._store).free:
            raise Unavailable(f"The disk has no room for a file of {content.size:,} bytes.")
        return self._reader.stream(content)
