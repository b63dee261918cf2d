"""Turns journal records into touches that wait for a version, or into uncovered changes."""

import re
import stat
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import msgspec
from msgspec import Struct

from ....core import disk, journal, names
from ....core.text import shortened
from ...store.rows import Credit
from ...store.shelf import Shelved, Why
from ...store.states import State, storable_inode
from ...store.uncovered import Uncovered
from .. import repository
from ..index import Index
from ..pacing import LONGEST_WAIT
from ..rules import is_litter
from . import touches
from .places import Places
from .reading import Reader
from .touches import Touch, look

SHARED = "Someone else wrote it at the same time, and the two changes cannot be told apart."
BEING_WRITTEN = State("file", hash=b"open", gap="excluded")
LAST_WORDS = 5.0  # seconds after its journal's last record in which a runtime may still write
MOST_PARTS = 50
PIECE = 1000  # touches
_REF = re.compile(r"(?:^|/)\.git/(?:worktrees/[^/]+/)?(HEAD|refs/.+|reftable/.+)\.lock\Z")
# Hides a session's secrets in a command. None means that they are not known, as with no server.
Mask = Callable[[str, str], str | None]


class _Stored(Struct):
    """One piece of the state, since very many touches wait when an agent outruns history."""

    offsets: dict[str, int] = {}
    waiting: list[Touch] = []
    calls: dict[str, int] = {}  # the open ones, as places in `waiting`
    unclaimed: set[bytes] = set()


class Intake:
    def __init__(self, index: Index, mask: Mask) -> None:
        self._index, self._store, self._mask = index, index.store, mask
        self.waiting: dict[str, list[Touch]] = {}  # by covered path, oldest first
        self.arrivals: dict[bytes, str] = {}  # where files that were lately moved now lie
        self.linked: dict[int, Touch] = {}  # the latest on each file with several names, by inode
        self.hints: set[str] = set()  # covered paths that records were about, for the routine
        self.grown: set[int] = set()  # activities that have new uncovered changes
        # A repository's versions have no author, so this alone tells who used git: turn, ref, time.
        self.ref_writes: deque[tuple[str | None, str, float]] = deque(maxlen=10_000)
        self.read_at = 0.0
        self._open: dict[str, Touch] = {}  # by runtime and number
        self._outermost: dict[tuple[str, int | None], Touch] = {}  # open, by path and activity
        self._unclaimed: set[bytes] = set()  # keys on the shelf that nothing may turn out to need
        self._turns: dict[str, tuple[int, str]] = {}
        self._commands: dict[str, str] = {}
        self._dirty = False
        self._reader = Reader(self._store.folder / journal.FOLDER, {})

    def load(self) -> None:
        offsets: dict[str, int] = {}
        self._open, self._unclaimed, self.waiting, self._turns = {}, set(), {}, {}
        for packed in self._store.journals.state():
            stored = msgspec.json.decode(packed, type=_Stored)
            offsets |= stored.offsets
            self._open |= {call: stored.waiting[place] for call, place in stored.calls.items()}
            self._unclaimed |= stored.unclaimed
            for touch in stored.waiting:
                if touch.place is None:
                    self.waiting.setdefault(touch.path, []).append(touch)
        self._reader = Reader(self._store.folder / journal.FOLDER, offsets)
        self._outermost = {(t.path, t.activity): t for t in self._open.values() if not t.part}

    @property
    def guards_running(self) -> bool:
        return bool(self._reader.running)

    def read(self) -> None:
        self.read_at, places = time.time(), Places(self._index)
        for runtime, record in self._reader.records():
            self._dirty = self._index.touched = True
            call = f"{runtime} {record.number}"
            if isinstance(record, journal.Begin):
                touch = self._begin(record, places)
                self._open |= {call: touch} if touch else {}
                if touch and not touch.part:
                    self._outermost[touch.path, touch.activity] = touch
            elif touch := self._open.pop(call, None):
                self._end(touch, record)
            if touch and touch.place is None:
                self.hints.add(touch.path)
        for runtime, last_record in self._reader.gone.items():
            for call in [call for call in self._open if call.startswith(f"{runtime} ")]:
                self._end_unheard(self._open.pop(call), last_record)

    def move_uncovered(self, paths: Iterable[str]) -> None:
        """A folder is known for an environment only once history has looked at it."""
        places = Places(self._index)
        for path in list(paths):
            waiting = self.waiting[path]
            if place := places.of(path, _is_folder(waiting[0]) and not waiting[0].part):
                for touch in self.forget(path, waiting):
                    if not touch.part:
                        touch.place = place
                        self._record_uncovered(touch, began=True)

    def forget(self, path: str, done: list[Touch]) -> list[Touch]:
        ids = set(map(id, done))
        if left := [touch for touch in self.waiting.pop(path, ()) if id(touch) not in ids]:
            self.waiting[path] = left
        self._dirty = True
        return done

    def store(self) -> None:
        """Commit, with what it takes to go on from here after a restart."""
        if not (self._dirty or self._reader.finished):
            return
        waiting = [touch for each in self.waiting.values() for touch in each]
        listed = set(map(id, self._open.values())).intersection(map(id, waiting))
        waiting += [touch for touch in self._open.values() if id(touch) not in listed]
        unneeded = self._unclaimed.union(self.arrivals)
        unneeded.difference_update(
            touches.key(s) for t in waiting for s in (t.before, t.after) if s
        )
        self._store.shelf.drop_unwanted(sorted(self._unclaimed & unneeded))
        self._unclaimed -= unneeded
        self.arrivals = {key: path for key, path in self.arrivals.items() if key not in unneeded}
        self._store.journals.set_state(map(msgspec.json.encode, self._pieces(waiting)))
        self._store.commit()
        self._reader.delete_finished()
        self._dirty = False
        self._commands.clear()
        recent = time.time() - 2 * LONGEST_WAIT
        self.linked = {i: t for i, t in self.linked.items() if not 0 < t.ended < recent}

    def _pieces(self, waiting: list[Touch]) -> Iterator[_Stored]:
        yield _Stored(self._reader.offsets, unclaimed=self._unclaimed)
        for start in range(0, len(waiting), PIECE):
            some = waiting[start : start + PIECE]
            places = {id(touch): place for place, touch in enumerate(some)}
            calls = {call: places[id(t)] for call, t in self._open.items() if id(t) in places}
            yield _Stored(waiting=some, calls=calls)

    def _begin(self, record: journal.Begin, places: Places) -> Touch | None:
        path, before = self._path(record.path), _storable(record.before)
        if record.kept and before:
            self._shelve(path, before, record.kept, "own" if record.own else "destroyed")
        if not path or any(map(is_litter, path.split("/"))):
            return None
        if path.endswith(".lock") and (ref := _REF.search(path)):
            self.ref_writes.append((record.turn, ref[1], record.time))
        activity, session = self._turn(record.turn)
        if outer := self._outermost.get((path, activity)):
            if before and not record.appends:
                self._note_growth(outer, before)
                outer.appends = False
            outer.open_calls += 1
            return outer
        if record.command not in self._commands:
            typed = names.from_disk(record.command)
            masked = self._mask(session, typed) or typed.partition(" ")[0].partition("=")[0]
            self._commands[record.command] = shortened(masked.strip(), 300)
        command = self._commands[record.command]
        touch = Touch(path, record.time, activity, command, before, record.appends, record.own)
        if before and before.links > 1 and stat.S_ISREG(before.mode):
            self.linked[storable_inode(before.inode)] = touch
        touch.place = places.of(path, _is_folder(touch))
        if touch.place:
            self._record_uncovered(touch, began=True)
            return touch
        if whole := places.whole_of(path):
            if path.endswith(("/index", ".lock", "-shm")):  # Even reading writes these.
                return None
            touch.path, touch.part = whole, True
        touch.part |= names.split(path)[1] == repository.NAME
        self.waiting.setdefault(touch.path, []).append(touch)
        return touch

    def _end(self, touch: Touch, record: journal.End) -> None:
        touch.open_calls -= 1
        touch.shared |= record.shared
        if (after := _storable(record.after)) and record.kept:
            self._shelve(touch.path, after, record.kept, "own")
        if touch.open_calls:
            return
        if not touch.part:
            self._outermost.pop((touch.path, touch.activity), None)
        touch.after, touch.ended = after, time.time()
        unchanged = look(touch.before) == look(after)
        if after and not unchanged and stat.S_ISREG(after.mode):
            self.arrivals[touches.key(after)] = touch.path
            self._note_growth(touch, after)
        if touch.place:
            self._record_uncovered(touch, began=False)
        elif touch.first_version:
            self._doubt_if_shared(touch)
        elif unchanged:
            self.forget(touch.path, [touch])
        else:
            self._join(touch)

    def _note_growth(self, touch: Touch, now: journal.Status) -> None:
        """What a file held before an append needs no copy: it is the start of what it holds now."""
        start, key = touch.before if touch.appends and not touch.part else None, touches.key(now)
        if start and start.inode == now.inode and start.size <= now.size:
            entry = Shelved(touches.key(start), touch.path, start.size, start.mtime, None, key)
            if entry.key != key:
                self._store.shelf.grew(entry)
                self._unclaimed.add(entry.key)

    def _end_unheard(self, touch: Touch, last_record: float) -> None:
        """The guard was killed. What is there now is the call's doing, unless it came later."""
        self._dirty = self._index.touched = True
        now = journal.status(disk.locate(self._index.root, touch.path))
        later = bool(now and now.ctime / 1e9 > last_record + LAST_WORDS)
        self._end(touch, journal.End(0, now, later))

    def _join(self, touch: Touch) -> None:
        """One turn's calls that follow one another are one touch, so a busy job's list is short."""
        waiting = self.waiting.get(touch.path, [])
        if len(waiting) < 2 or waiting[-1] is not touch:
            return
        last = waiting[-2]
        if not last.ended or (last.activity, last.part) != (touch.activity, touch.part):
            return
        if touch.part:
            joins = last.command == touch.command or len(waiting) > MOST_PARTS
        else:
            made = touch.before if touch.own and touch.after is None else None
            kept = self._store.shelf.get(touches.key(made)) if made else None
            kept_between = kept and kept.path == touch.path
            joins = look(last.after) == look(touch.before) and not kept_between
        if joins:
            waiting.pop()
            last.after, last.ended, last.command = touch.after, touch.ended, touch.command
            last.shared, last.latest = last.shared or touch.shared, touch.time
            last.appends &= touch.appends

    def _doubt_if_shared(self, touch: Touch) -> None:
        """Versions were credited to the touch while it lasted, or before its end was read."""
        rows = self._store.past.since(touch.path, touch.first_version - 1)
        own = [row for row in rows if row.activity == touch.activity]
        if own and not touch.part and (after := touch.after):
            stamp = own[-1].stamp
            if stamp and stat.S_ISREG(after.mode):
                touch.shared |= (
                    stamp.inode != storable_inode(after.inode) or stamp.mtime > after.ctime
                )
        if touch.shared and touch.activity:
            self._store.authored.credit(own, Credit(touch.activity, "ambiguous", SHARED))
            self.grown.add(touch.activity)

    def _record_uncovered(self, touch: Touch, began: bool) -> None:
        if touch.activity is None or touch.place is None:
            if touch.before and touch.ended and look(touch.before) != look(touch.after):
                self._keep_regardless(touches.key(touch.before))
            return
        store = self._store
        before = touches.state(touch.before, store.blobs)
        after = touches.state(touch.after, store.blobs) if touch.ended else BEING_WRITTEN
        row = store.uncovered.get(touch.activity, touch.path)
        if row and began and row.time > touch.time:
            return  # The journal is being read again, after a kill.
        if row and began and not row.after.same(before) and not row.after.same(BEING_WRITTEN):
            latest = store.uncovered.latest(touch.path)
            if latest and store.activities.get(latest.activity).kind == "restore":
                row = None  # A job writes on after its turn was undone.
            else:
                row.shared = True
                if before.type == "file" and not touch.own:  # This is someone else's work.
                    self._keep_regardless(row.before.hash)
                    row.before = before
        row = row or Uncovered(touch.activity, touch.path, touch.place, 0, before, after)
        row.after, row.time = after, max(row.time, touch.latest, touch.time)
        row.shared |= touch.shared
        row.was_gone |= after.type is None
        store.uncovered.put(row)
        self.grown.add(touch.activity)

    def _keep_regardless(self, key: bytes | None) -> None:
        """No undo asks for these contents, but they may be someone's only copy."""
        self._unclaimed -= {key}

    def _shelve(self, path: str, status: journal.Status, file: str, why: Why) -> None:
        key, linked = touches.key(status), int(status.links > 1)
        entry = Shelved(key, path, status.size, status.mtime, file, why=why, names=linked)
        self._store.shelf.add(entry)
        self._unclaimed.add(key)

    def _turn(self, turn: str | None) -> tuple[int | None, str]:
        if turn and turn not in self._turns and (found := self._store.activities.turn(turn)):
            self._turns[turn] = found.id, found.session or ""
        return self._turns.get(turn or "", (None, ""))

    def _path(self, location: str) -> str:
        root = self._index.root.rstrip("/")
        return names.from_disk("" if location == root else location.removeprefix(root + "/"))


def _is_folder(touch: Touch) -> bool:
    status = touch.before or touch.after
    return bool(status and stat.S_ISDIR(status.mode))


def _storable(status: journal.Status | None) -> journal.Status | None:
    """A socket or a pipe counts as nothing."""
    kinds = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
    if status is None or stat.S_IFMT(status.mode) not in kinds:
        return None
    return status._replace(target=names.from_disk(status.target)) if status.target else status
