"""Credits a change by the guard's touches, and first records what others wrote in between.

The guard saw what each of an agent's calls found and what it left. Wherever those do not join up,
someone else wrote, and the contents that the guard kept become a version of theirs.
"""

import os
import stat
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from ....core import disk, journal
from ...store.rows import Credit, Row, state_of
from ...store.states import Stamp, State, storable_inode
from .. import captures, databases
from ..captures import Capture
from ..index import Index
from . import touches
from .intake import SHARED, Intake
from .touches import Touch, look

QUICK = 1.0  # A call that lasts longer holds a file open, so it neither deletes nor replaces one.
Judge = Callable[[str, State, float], Credit]  # credits what no guarded process wrote


class Outdated(Exception):
    """A file was seen in the middle of its writers' work, and has changed again since."""


class Evidence:
    def __init__(self, index: Index, intake: Intake, judge: Judge) -> None:
        self._index, self._store, self._intake, self._judge = index, index.store, intake, judge

    def settle(
        self, path: str, last: Row | None, found: Capture, looked: float
    ) -> tuple[Row | None, Credit | None]:
        """The path's last version once those between are in, and the credit for what was `found`.

        No credit means that no guarded process wrote it. The look began at the time `looked`.
        Raises `Outdated`.
        """
        if path not in self._intake.waiting:
            return last, self._of_other_name(found)
        waiting = [touch for touch in self._intake.waiting[path] if not touch.part]
        begun, is_theirs = _begun(waiting, found, looked, disk.locate(self._index.root, path))
        self._intake.forget(path, [touch for touch in begun[:-1] if touch.ended])
        recorded = touches.look_of_row(last)
        writer: Touch | None = None  # of what was on the disk, unless that is recorded
        for touch in begun:
            if touch.first_version or _is_recorded(touch, last):
                writer = touch
                continue
            if writer and not writer.ended:  # Two of the agents' calls have the file open at once.
                touch.shared |= writer.activity != touch.activity
            elif look(touch.before) != (look(writer.after) if writer else recorded):
                last, recorded_apart = self._before_others(path, last, writer, touch)
                touch.shared |= not recorded_apart
            elif writer and (writer.activity != touch.activity or touch.own):
                credit = self._credit(writer)
                last, added = self._add(path, last, touch.before, credit, touch)
                touch.shared |= not added and writer.activity != touch.activity
            elif writer:
                touch.shared |= writer.shared
            writer, touch.first_version = touch, self._store.last + 1
        if begun and begun[-1].ended:
            now = touches.look_of(found.state, found.stamp)
            if not is_theirs or now == look(begun[-1].after):
                self._intake.forget(path, begun[-1:])
        if begun and is_theirs:
            parts = self.of_parts(path, last)
            return last, self._credit(begun[-1], bool(parts and parts.certainty == "ambiguous"))
        if writer and writer.ended:
            last, added = self._add(path, last, writer.after, self._credit(writer), writer)
            if not added and found.state.type:
                return last, self._credit(writer, shared=True)
        return last, self.of_parts(path, last, changed=found.changed)

    def of_parts(
        self,
        path: str,
        last: Row | None,
        between: tuple[float, float] | None = None,
        changed: float = 0,
    ) -> Credit | None:
        """For a database or a repository, which changes by its parts."""
        parts = [touch for touch in self._intake.waiting.get(path, ()) if touch.part]
        if between:
            earliest, latest = between[0] - QUICK, between[1] + QUICK
            parts = [t for t in parts if t.time <= latest and max(t.time, t.latest) >= earliest]
        if not parts:
            return None
        shared = len({touch.activity for touch in parts}) > 1 or any(t.shared for t in parts)
        if last and last.state.type == "file" and (log := parts[0].before) and log.size:
            began = self._store.activities.get(parts[0].activity or 0).time
            shared |= not parts[0].first_version and log.mtime / 1e9 > max(last.time, began)
        if last and last.state.type == "file" and all(touch.ended for touch in parts):
            left = [t.after.ctime / 1e9 if t.after else max(t.time, t.latest) for t in parts]
            shared |= changed > max(left) + QUICK  # Someone else has written since.
        for touch in parts:
            touch.first_version = touch.first_version or self._store.last + 1
        return self._credit(parts[-1], shared)

    def parts_recorded(self, path: str, looked: float) -> None:
        waiting = self._intake.waiting.get(path, ())
        if done := [touch for touch in waiting if touch.part and 0 < touch.ended <= looked]:
            self._intake.forget(path, done)

    def _of_other_name(self, found: Capture) -> Credit | None:
        """A file that is written under one name changes under all of them."""
        if not (found.stamp and found.stamp.linked):
            return None
        touch = self._intake.linked.get(found.stamp.inode)
        same = touch and look(touch.after) == touches.look_of(found.state, found.stamp)
        return self._credit(touch) if touch and (same or not touch.ended) else None

    def _before_others(
        self, path: str, last: Row | None, writer: Touch | None, touch: Touch
    ) -> tuple[Row | None, bool]:
        """Record what `writer` left, and then what someone else made of that before `touch`."""
        credit, changed = None, touch.before.ctime / 1e9 if touch.before else touch.time
        if writer:
            last, added = self._add(path, last, writer.after, self._credit(writer), writer)
            credit = None if added or not touch.before else self._credit(writer, shared=True)
        return self._add(
            path, last, touch.before, credit or partial(self._judge_at, path, changed), touch
        )

    def _judge_at(self, path: str, changed: float, state: State) -> Credit:
        return self._judge(path, state, changed)

    def _credit(self, touch: Touch, shared: bool = False) -> Credit:
        if touch.activity is None:
            return self._judge(touch.path, State(), touch.time)
        if shared or touch.shared:
            return Credit(touch.activity, "ambiguous", SHARED, touch.command)
        return Credit(touch.activity, "exact", None, touch.command)

    def _add(
        self,
        path: str,
        last: Row | None,
        status: journal.Status | None,
        credit: Credit | Callable[[State], Credit],
        touch: Touch,
    ) -> tuple[Row | None, bool]:
        """Make what the path held for a while a version. False if its contents are gone."""
        if look(status) == touches.look_of_row(last):
            return last, True
        found = self._capture(path, status, last, touch)
        if found is None:
            return last, False
        before = state_of(last)
        if not found.state.same(before) and not (
            before.type == "folder" and self._holds_files(path, found.state)
        ):
            self._index.append(
                path, last, found, credit(found.state) if callable(credit) else credit
            )
            last = self._store.versions.head(path)
        return last, True

    def _holds_files(self, folder: str, state: State) -> bool:
        """Whether the index still has entries in a folder that is to give way to `state`."""
        return state.type != "folder" and bool(self._index.tree.folders.get(folder))

    def _capture(
        self, path: str, status: journal.Status | None, last: Row | None, touch: Touch
    ) -> Capture | None:
        index = self._index
        if status is None or not stat.S_ISREG(status.mode):
            return Capture(touches.state(status, index.store.blobs))
        stamp = Stamp(status.mtime, storable_inode(status.inode), status.links > 1)
        unstored = touches.state(status)
        if gap := index.space.admit(status.size, lambda: status.size, last):
            return Capture(replace(unstored, gap=gap), stamp=stamp)
        if (fd := self._open(status, touch)) is None:
            return None
        try:
            if databases.writes_ahead(fd):  # The file alone is no version.
                same = last and last.stamp and replace(last.stamp, linked=stamp.linked) == stamp
                return Capture(last.state) if last and same else None
            key = index.store.blobs.put_stream(disk.blocks(fd, status.size))
            whole = os.lseek(fd, 0, os.SEEK_CUR) == status.size
        finally:
            os.close(fd)
        return Capture(replace(unstored, hash=key, gap=None), stamp=stamp) if whole else None

    def _open(self, status: journal.Status, touch: Touch) -> int | None:
        """A file that starts with the contents that `status` describes."""
        root, key = self._index.root, touches.key(status)
        entry = self._store.shelf.get(key)
        if entry and entry.base and not entry.file:
            entry = self._store.shelf.get(key := entry.base)
        if entry and entry.file and not entry.base:
            location, kept = entry.file, True
        else:
            location, kept = disk.locate(root, self._intake.arrivals.get(key, touch.path)), False
        try:
            fd = os.open(location, disk.FILE_FLAGS)
        except OSError:
            return None
        now = os.fstat(fd)
        growing = touch.appends and now.st_ino == status.inode
        if kept or growing or captures.identity(now) == key:
            return fd
        os.close(fd)
        return None


def _is_recorded(touch: Touch, last: Row | None) -> bool:
    """After a kill, part of a journal is read again."""
    return bool(
        last
        and last.activity == touch.activity
        and last.time > touch.time
        and not touch.own
        and look(touch.after) == touches.look_of_row(last)
    )


def _begun(
    waiting: list[Touch], found: Capture, looked: float, location: str
) -> tuple[list[Touch], bool]:
    """The touches that had begun when the path was seen, and whether the last wrote that.

    Files' times are too coarse to tell. What the disk still holds came after all that ended.
    """
    seen = touches.look_of(found.state, found.stamp)
    for count in range(len(waiting), 0, -1):
        touch = waiting[count - 1]
        if touch.ended and seen == look(touch.after):
            return waiting[:count], True
        if 0 < touch.ended <= looked:
            return waiting[:count], False
        stands = seen == look(journal.status(location))
        if touch.ended and stands:
            return waiting[:count], False
        if seen == look(touch.before) and not touch.first_version:
            continue
        if not touch.ended and touch.time < looked - QUICK:  # The file is being held open.
            inode = storable_inode(touch.before.inode) if touch.before else None
            return waiting[:count], bool(found.stamp and inode in (None, found.stamp.inode))
        if stands:
            return waiting[:count], True
        if found.state.type == "file":
            raise Outdated
    return [], False
