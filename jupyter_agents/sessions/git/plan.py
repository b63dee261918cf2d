"""Decides what a commit of some turns holds, and what the person's index holds after it."""

import asyncio
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ...core import names
from ...core.git import top_of
from ...history import History
from ...history.records import Contents, PathReason, Replayed, Standing
from .staging import Entry, Staging

_STAGED = "The agent changed lines in which you have staged other changes."
_STAGED_AND_DELETED = "The agent deleted it, and only git's index has the changes that you staged."
_BACK = "The agent deleted it, but it has been made again since."


@dataclass
class Plan:
    staging: Staging
    history: History
    root: Path  # the project's
    top: Path  # the repository's
    changes: dict[str, Entry | None] = field(default_factory=dict)  # by git's path
    staged: dict[str, Entry | None] = field(default_factory=dict)  # where that has more than they
    turns: dict[str, list[str]] = field(default_factory=dict)  # those that each change comes from
    in_part: set[str] = field(default_factory=set)  # files with other changes, which stay out
    skipped: list[PathReason] = field(default_factory=list)  # that git has no use for
    conflicts: list[PathReason] = field(default_factory=list)

    def in_git(self, path: str) -> str:
        return os.path.relpath(self.root / names.to_disk(path), self.top)

    def in_project(self, path: str) -> str:
        """Absolute for what lies outside, such as a file that a hook has added."""
        file = self.top / path
        inside = file.is_relative_to(self.root)
        return names.from_disk(str(file.relative_to(self.root) if inside else file))

    async def make(
        self, turns: Sequence[str], files: list[Standing], whole: Collection[str]
    ) -> None:
        staging = self.staging
        entries: dict[str, Entry | None] = {}
        from_disk: list[str] = []
        to_replay: dict[str, Standing] = {}
        own = await asyncio.to_thread(self._gits_own, files)
        back = await asyncio.to_thread(self._on_disk, [p for p, f in own.items() if f.deleted])
        for path, file in own.items():
            self.turns[path] = file.turns
            known = staging.committed.get(path), staging.staged.get(path)
            if file.path in whole or (file.all_new and not any(known)):
                from_disk.append(path)
            elif file.deleted and path in back:
                self.skipped += [PathReason(file.path, _BACK)] if known[0] else []
            elif file.obstacle:
                if file.deleted and not any(known):
                    continue
                self.conflicts.append(PathReason(file.path, file.obstacle))
            elif file.deleted and known[0] == known[1]:
                entries[path] = None
            else:
                to_replay[path] = file
        onto_head = await self._replay(turns, to_replay, staged=False)
        with_more = {
            path: file
            for path, file in to_replay.items()
            if any(self._is_staged(name) for name in (file.path, *file.earlier_names))
        }
        onto_index = await self._replay(turns, with_more, staged=True)

        def store() -> None:
            for path, (start, done) in onto_head.items():
                _, with_staged = onto_index.get(path, (None, None))
                if reason := done.conflict or (with_staged and with_staged.conflict and _STAGED):
                    self.conflicts.append(PathReason(to_replay[path].path, reason))
                elif done.contents != start or path not in staging.committed:
                    self.turns[path] = done.turns or self.turns[path]
                    entries[path] = staging.store(path, done.contents)
                    self.in_part |= set() if done.on_disk else {path}
                    if with_staged:
                        self.staged[path] = staging.store(path, with_staged.contents)
            self._keep_sources(files, entries)
            self._keep_staged(to_replay, entries)
            staging.put(entries, from_disk)
            self.changes = staging.changes()

        await asyncio.to_thread(store)

    def _gits_own(self, files: list[Standing]) -> dict[str, Standing]:
        tops = {f: top_of(self.root / names.to_disk(f)) for f in {_folder(each) for each in files}}
        own = {self.in_git(file.path): file for file in files if tops[_folder(file)] == self.top}
        ignored = self.staging.ignored(own)
        for file in files:
            if tops[_folder(file)] != self.top:
                self.skipped.append(PathReason(file.path, "It is not in this repository."))
            elif self.in_git(file.path) in ignored and not file.deleted:
                self.skipped.append(PathReason(file.path, "Git ignores it."))
        return {path: file for path, file in own.items() if path not in ignored}

    def _on_disk(self, paths: Sequence[str]) -> set[str]:
        return {p for p in paths if os.path.isfile(self.top / p) or os.path.islink(self.top / p)}

    def _is_staged(self, path: str) -> bool:
        name = self.in_git(path)
        return self.staging.committed.get(name) != self.staging.staged.get(name)

    async def _replay(
        self, turns: Sequence[str], files: dict[str, Standing], staged: bool
    ) -> dict[str, tuple[Contents, Replayed]]:
        """What git has of each file, under any of its names, and what the turns make of that."""
        if not files:
            return {}
        there = self.staging.staged if staged else self.staging.committed
        sources = {
            path: next((p for p in (path, *map(self.in_git, f.earlier_names)) if p in there), path)
            for path, f in files.items()
        }
        read = await asyncio.to_thread(self.staging.read, sources, staged)
        onto = [replace(read[path], path=file.path) for path, file in files.items()]
        results = await self.history.replay(turns, onto)
        return dict(zip(files, zip(onto, results, strict=True), strict=True))

    def _keep_sources(self, files: Collection[Standing], entries: dict[str, Entry | None]) -> None:
        """Half of a rename would only delete the file."""
        left = {conflict.path for conflict in self.conflicts}
        for file in files:
            for name in map(self.in_git, file.earlier_names if file.path in left else ()):
                if name in entries and entries[name] is None:
                    del entries[name]

    def _keep_staged(self, files: dict[str, Standing], entries: dict[str, Entry | None]) -> None:
        """A deletion would drop what is staged of the file, unless a new name takes that over."""
        carried = {name for path in self.staged for name in files[path].earlier_names}
        for path, file in files.items():
            deleted = path in entries and entries[path] is None and path in self.staging.committed
            if (
                deleted
                and path in self.staging.staged
                and file.path not in carried
                and self._is_staged(file.path)
            ):
                del entries[path]
                self.conflicts.append(PathReason(file.path, _STAGED_AND_DELETED))


def _folder(file: Standing) -> str:
    return names.split(file.path)[0]
