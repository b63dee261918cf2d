"""Works out a repository with its lost work put back. No object goes, and later commits stay."""

import itertools
import time
from io import BytesIO
from typing import Literal

import msgspec
from msgspec.structs import replace

from ...core import disk, names
from ..observe import git_contents, git_losses
from ..observe.git_contents import STASHES, Objects, Recorded
from ..observe.repository import Entry, Manifest
from ..store.blobs import Blobs
from ..store.states import State

# `turn` takes back what a turn lost, `restore` all that a restore did, and `checkpoint` adds.
Way = Literal["turn", "restore", "checkpoint"]


def mend(
    location: str, blobs: Blobs, current: State, after: State, before: State, way: Way
) -> tuple[State, str]:
    """`current`, with what went between `before` and `after`; and what that does, in words."""
    now, new, old = (Recorded(blobs, state) for state in (current, after, before))
    with git_contents.objects(location, now) as objects:
        draft = _Draft(blobs, now)
        draft.mend_refs(new, old, objects, way)
        draft.mend_stashes(new, old, way)
        draft.folders |= {name: old.folders[name] for name in git_losses.lost_folders(old, now)}
        for path in git_losses.lost_files(old, now, objects):
            if path.startswith("objects/") or new.files.get(path) == now.files.get(path):
                draft.put(path, old.files[path])
    if draft.moved_head:
        draft.mend_index(new, old)
    if (draft.files, draft.folders) == (now.files, now.folders):
        return current, ""
    return draft.store(current), " ".join(draft.said) or "What git lost comes back."


class _Draft:
    def __init__(self, blobs: Blobs, now: Recorded) -> None:
        self._blobs, self._now = blobs, now
        self.files, self.folders = dict(now.files), dict(now.folders)
        self.said: list[str] = []
        self.moved_head = False
        self._made: dict[str, bytes | None] = {}
        self._below = {folder: name for name in now.refs for folder in names.ancestors(name)}

    def put(self, path: str, content: State | bytes | None) -> None:
        if isinstance(content, bytes):
            like = self.files.get(path) or self.files.get("HEAD")
            mode = like.mode if like else 0o644
            content = State("file", mode, len(content), self._blobs.put(content))
        if content:
            self.files[path] = content
        else:
            self.files.pop(path, None)

    def mend_refs(self, new: Recorded, old: Recorded, objects: Objects, way: Way) -> None:
        if way == "restore":
            for name in sorted(dict(old.refs.items() ^ new.refs.items())):
                if self._now.refs.get(name) == new.refs.get(name):
                    self._point(name, old.refs.get(name), old)
            return
        for name in git_losses.lost_refs(old, new, objects):
            wanted, present = old.refs[name], self._now.refs.get(name)
            if present and objects.leads_to(wanted, present):
                continue
            untouched = way == "turn" and present == new.refs.get(name)
            if rival := self._in_the_way(name):
                aside = self._free_name(min(name, rival, key=len), wanted)
                self._point(aside, wanted, old)
                self.said.append(
                    f"Git gets back {git_losses.ref_words(name, False)} as "
                    f"{aside.split('/', 2)[2]}, since {rival.split('/', 2)[2]} is in its way."
                )
            elif present and not (untouched or objects.leads_to(present, wanted)):
                aside = self._free_name(name, wanted)
                self._point(aside, wanted, old)
                self.said.append(
                    f"{name.split('/', 2)[2]} keeps its later commits, and those that it lost "
                    f"come back as {aside.split('/', 2)[2]}."
                )
            else:
                self._point(name, wanted, old)
                self.said.append(f"Git gets back {git_losses.ref_words(name, bool(present))}.")

    def mend_stashes(self, new: Recorded, old: Recorded, way: Way) -> None:
        stashes = {id: line for id, line in old.stashes.items() if id not in new.stashes}
        if stashes.keys() - self._now.stashes.keys():
            self.said.append("Git gets back its stashes.")
        added = new.stashes.keys() - old.stashes.keys() if way == "restore" else ()
        stashes |= {id: line for id, line in self._now.stashes.items() if id not in added}
        if stashes.keys() != self._now.stashes.keys():
            order = [id for id in old.stashes | stashes if id in stashes]
            # Each line starts with the stash before it, which is what git counts by.
            earlier = [b"0" * len(order[0]), *order] if order else []
            lines = (was + stashes[id][len(id) :] for was, id in zip(earlier, order, strict=False))
            self.put(STASHES, b"".join(lines) or None)
            self._set("refs/stash", order[-1] if order else None)

    def mend_index(self, new: Recorded, old: Recorded) -> None:
        """With the index left as it is, the next commit would remove what has just come back."""
        from dulwich.index import read_index_dict, write_index_dict

        now, form = self._now, self._now.object_format
        if "index" not in old.files or now.files.get("index") in (None, new.files.get("index")):
            self.put("index", old.files.get("index") or self.files.get("index"))
            return
        try:
            ours, base, theirs = (
                read_index_dict(BytesIO(side.read("index")), form) for side in (now, new, old)
            )
        except Exception:  # Dulwich has no one error for a file that it cannot read.
            self.said.append("What is staged stays as it is: look at `git status`.")
            return
        for name in {*base, *theirs}:
            mine, was, wanted = (_staged(side.get(name)) for side in (ours, base, theirs))
            if mine == was != wanted:
                ours.pop(name, None)
                ours |= {name: theirs[name]} if name in theirs else {}
        write_index_dict(buffer := BytesIO(), ours, object_format=form)
        content = buffer.getvalue()
        self.put("index", content + form.hash_object(content))

    def store(self, current: State) -> State:
        known = {entry.path: entry for entry in self._now.manifest.entries}
        needed = dict.fromkeys(names.folders_of(self.files), State("folder", current.mode))
        entries = [
            known[path]
            if path in known and known[path].state == state
            else Entry(path, state, disk.UNSURE)
            for path, state in sorted((needed | self.folders | self.files).items())
        ]
        key = self._blobs.put(msgspec.msgpack.encode(Manifest(self._now.manifest.born, entries)))
        return replace(current, size=sum(state.size for state in self.files.values()), hash=key)

    def _point(self, name: str, id: bytes | None, old: Recorded) -> None:
        present, log = self._now.refs.get(name), f"logs/{name}"
        self._set(name, id)
        self._made[name] = id
        self.moved_head |= name == self._now.branch and bool(id)
        if id is None:
            self.put(log, None)
        elif name.startswith("refs/heads/"):  # The log keeps the branch's old commit in reach.
            ids = (present or b"0" * len(id), id, time.time())
            line = b"%b %b jupyter-agents <> %d +0000\tundo\n" % ids
            self.put(log, (self._now.read(log) or old.read(log)) + line)

    def _set(self, name: str, id: bytes | None) -> None:
        self.put(name, id and id + b"\n")
        packed = self.files.get("packed-refs")
        if id is None and packed and packed.hash:
            # A line that starts with `^` belongs to the one above it.
            lines = self._blobs.get(packed.hash).replace(b"\n^", b"\0").splitlines(keepends=True)
            ending = f" {name}".encode()
            left = (line for line in lines if not line.split(b"\0")[0].rstrip().endswith(ending))
            self.put("packed-refs", b"".join(left).replace(b"\0", b"\n^"))

    def _free_name(self, name: str, id: bytes) -> str:
        numbered = (f"{name}-recovered-{number}" for number in itertools.count(2))
        candidates = itertools.chain([f"{name}-recovered"], numbered)
        taken = (self._now.refs, self._made)
        return next(free for free in candidates if all(t.get(free, id) == id for t in taken))

    def _in_the_way(self, name: str) -> str | None:
        """Git cannot have both `idea` and `idea/more`."""
        above = (folder for folder in names.ancestors(name) if folder in self._now.refs)
        return next(above, None) or self._below.get(name)


def _staged(entry: object) -> object:
    """An entry of the index without the file's times, which `git status` keeps rewriting."""
    return getattr(entry, "sha", entry), getattr(entry, "mode", None)
