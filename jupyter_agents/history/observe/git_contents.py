"""What a repository holds, read from one of its versions or from the disk. Git is never run."""

import heapq
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, Any

from ..store.blobs import Blobs
from ..store.states import State
from . import repository

if TYPE_CHECKING:
    from dulwich.object_format import ObjectFormat

STASHES = "logs/refs/stash"
_OWN_REFS = ("refs/heads/", "refs/tags/", "refs/notes/")  # The rest are copies, or tools' own.
_ID = re.compile(rb"[0-9a-f]{40}([0-9a-f]{24})?")
_LOOSE = re.compile(r"objects/([0-9a-f]{2})/([0-9a-f]{38,62})")
_SKEW = 7 * 86400  # seconds by which a commit may be dated before its parent


class Recorded:
    """A repository as one of its versions has it."""

    def __init__(self, blobs: Blobs, state: State) -> None:
        self._blobs, self.manifest = blobs, repository.manifest(blobs, state)
        self.files = {e.path: e.state for e in self.manifest.entries if e.state.type != "folder"}
        self.folders = {e.path: e.state for e in self.manifest.entries if e.state.type == "folder"}

    def read(self, path: str) -> bytes:
        state = self.files.get(path)
        return self._blobs.get(state.hash) if state and state.hash else b""

    @cached_property
    def refs(self) -> dict[str, bytes]:
        """The commit of each branch, tag and note."""
        lines = (line.partition(b" ") for line in self.read("packed-refs").splitlines())
        found = {name.decode(errors="replace"): id for id, _, name in lines}
        found |= {
            path: self.read(path).strip() for path in self.files if path.startswith(_OWN_REFS)
        }
        return {n: id for n, id in found.items() if _is_own_ref(n) and _ID.fullmatch(id)}

    @cached_property
    def stashes(self) -> dict[bytes, bytes]:
        """The line of the log for each stash's commit, oldest first."""
        if "refs/stash" not in self.files and b" refs/stash\n" not in self.read("packed-refs"):
            return {}  # Git then ignores the log.
        lines = self.read(STASHES).splitlines(keepends=True)
        return {words[1]: line for line in lines if len(words := line.split(b" ", 2)) == 3}

    @property
    def branch(self) -> str:
        """The ref that is checked out."""
        return self.read("HEAD").strip().removeprefix(b"ref: ").decode(errors="replace")

    @cached_property
    def object_format(self) -> "ObjectFormat":
        from dulwich.object_format import SHA1, SHA256

        return SHA256 if re.search(rb"(?i)objectformat\s*=\s*sha256", self.read("config")) else SHA1

    def objects_in(self, path: str) -> Iterator[bytes]:
        """The ids that a loose object's file, or either file of a pack, stands for."""
        from dulwich.pack import load_pack_index_file

        if loose := _LOOSE.fullmatch(path):
            yield (loose[1] + loose[2]).encode()
        elif path.endswith((".pack", ".idx")) and (index := self.read(f"{stem(path)}.idx")):
            with suppress(Exception):  # Dulwich has no one error for a file that it cannot read.
                yield from load_pack_index_file(path, BytesIO(index), self.object_format)


def _is_own_ref(name: str) -> bool:
    """An undo writes a file of that name. Git allows no part of one to begin with a dot."""
    return name.startswith(_OWN_REFS) and not re.search(r"/[./]|/\Z|\x00", name)


def stem(path: str) -> str:
    """What the files of one pack have in common."""
    return path.partition(".")[0]


class Objects:
    """The objects that a repository has on the disk now."""

    def __init__(self, store: Any) -> None:
        self._store = store

    def has(self, id: bytes) -> bool:
        with suppress(Exception):
            return bool(self._store.contains_packed(id) or id in self._store)
        return False

    def leads_to(self, old: bytes, new: bytes) -> bool:
        """Whether the commit `old` is `new`, or one of those that `new` was built on."""
        oldest = self._commit(old)[0] - _SKEW
        seen, pending = {new}, [(0, [new])]
        while pending and old not in seen:
            for id in heapq.heappop(pending)[1]:
                time, parents = self._commit(id)
                if time >= oldest and (unseen := [p for p in parents if p not in seen]):
                    seen.update(unseen)
                    heapq.heappush(pending, (-time, unseen))
        return old in seen

    def _commit(self, id: bytes) -> tuple[int, list[bytes]]:
        with suppress(Exception):
            commit = self._store[id]
            return commit.commit_time, commit.parents
        return 0, []


@contextmanager
def objects(location: str, like: Recorded) -> Iterator[Objects]:
    from dulwich.object_store import DiskObjectStore

    store = DiskObjectStore(f"{location}/objects", object_format=like.object_format)
    try:
        yield Objects(store)
    finally:
        store.close()
