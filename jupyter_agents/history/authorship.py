"""Who made a change, and how sure we are, from what the layers above tell us."""

import math
import os
import time
from collections import deque

from msgspec import Struct
from msgspec.structs import replace

from ..core.records import Person
from . import disk, names
from .blobs import digest
from .contests import Contests, Still
from .ledger import FOUND, Ledger, Row, under
from .records import Certainty, TurnRef
from .states import State

NAMING_WINDOW = 3.0  # seconds between a write and the note that names it, either way round
BUSY_LEAD = 0.1  # a kernel starts work a little before we hear of it
NOTE_LAG = 0.05  # between a save and its note
SITTING = 300  # saves this close together are one entry of the timeline

Credit = tuple[int, Certainty | None]  # an activity, and how sure we are of it


class Named(Struct, frozen=True):
    turn: str
    paths: list[str]
    time: float
    ahead: bool  # the write is known to be yet to come


class Saved(Struct, frozen=True):
    path: str
    person: Person
    time: float
    content: bytes | None = None
    heard: int = 0  # the last version that was credited before this note arrived


class Busy(Struct, frozen=True):
    key: str
    busy: bool
    time: float


class Unprotected(Struct, frozen=True):
    """A turn may be running although its checkpoint failed."""

    turn: TurnRef
    cause: str


class Ended(Struct, frozen=True):
    """A turn ended while nothing could be stored."""

    turn: str
    time: float


Note = Named | Saved | Busy | Unprotected | Ended | Still


class OpenTurn(Struct):
    activity: int
    cwd: str
    sure_until: float = math.inf  # later changes are at best ambiguous
    ended: bool = False
    restless: frozenset[str] = frozenset()  # something was already writing these all the time


def _truncated(state: State) -> bool:
    """Most programs empty a file before they write it, and we may look just then."""
    return state.type == "file" and not state.size


class Authorship:
    def __init__(self, root: str, ledger: Ledger, notes: deque[Note]) -> None:
        self._root, self._ledger = root, ledger
        self._notes = notes  # The event loop appends to it.
        self._busy: dict[str, float] = {}
        self._spells: list[tuple[float, float]] = []
        self._claims: dict[str, dict[str, Named]] = {}  # by path, then by turn
        self._saves: dict[str, Saved] = {}
        self._named: list[Named] = []
        self._saving: dict[str, tuple[int, float]] = {}
        self._sittings: dict[Person | None, tuple[int, float, float]] = {}
        self.unenrolled: dict[str, Unprotected] = {}
        self._ended: dict[str, float] = {}
        self.recredited: list[int] = []
        self._contests = Contests(ledger)
        # A turn that is open in the store outlived its server.
        self.open = {
            turn.turn or "": OpenTurn(turn.id, turn.cwd or "", -math.inf, ended=True)
            for turn in ledger.activities("kind = 'turn' AND finish IS NULL")
        }

    def hear(self) -> None:
        """Take in the notes sent so far. This stores nothing, so it works on a full disk."""
        while self._notes:
            match note := self._notes.popleft():
                case Busy(key, True, when):
                    self._busy.setdefault(key, when - BUSY_LEAD)
                case Busy(key, False, when) if key in self._busy:
                    self._spells.append((self._busy.pop(key), when))
                case Saved():
                    for path in self._written(note.path, note.time):
                        self._saves[path] = replace(note, path=path, heard=self._ledger.last)
                case Named() if note.turn in self.open:
                    paths = [real for p in note.paths for real in self._written(p, note.time)]
                    self._named.append(note := replace(note, paths=paths))
                    for path in note.paths:
                        self._claims.setdefault(path, {})[note.turn] = note
                case Still(turn, spells) if turn in self.open:
                    self._contests.still[turn] = spells
                case Unprotected() if note.turn.turn not in self.open:
                    self.unenrolled[note.turn.turn] = note
                case Ended(turn, when) if turn in self.open:
                    self.open[turn].sure_until = min(when, self.open[turn].sure_until)
                    self.open[turn].ended = True
                case Ended(turn, when) if turn in self.unenrolled:
                    self._ended[turn] = when

    def enrol(self) -> None:
        """Store the turns that began without a checkpoint. All their changes are ambiguous."""
        for id, note in list(self.unenrolled.items()):
            if not self._ledger.activities("turn = ?", id):
                activity = self._ledger.begin("turn", note.turn, note.cause)
                self._ledger.db.commit()
                self.open[id] = OpenTurn(activity, note.turn.cwd, -math.inf, id in self._ended)
            del self.unenrolled[id]
            self._ended.pop(id, None)

    def scanned(self, began: float) -> None:
        """Everything up to `began` has been recorded."""
        self._spells = [spell for spell in self._spells if spell[1] >= began - 1]
        stale = began - NAMING_WINDOW
        if not self._named:
            self._claims = {
                path: claims
                for path, claims in self._claims.items()
                if any(claim.time > stale for claim in claims.values())
            }
        self._saving = {p: at for p, at in self._saving.items() if at[1] > began - SITTING}

    def judge(
        self, path: str, state: State, earliest: float, latest: float, doubtful: bool
    ) -> Credit:
        """Credit a change to `state` that was made between those two times."""
        self.hear()
        if save := self._save_of(path):
            if earliest <= save.time or (save.content and digest(save.content) == state.hash):
                return self.sitting(save.person), "exact"
            if not self.open:
                return self.sitting(save.person), "inferred"
            doubtful = True  # It changed again after the save, and we missed what lay between.
        claims = self._claims.get(path, {}) if _truncated(state) else self._claims.pop(path, {})
        claimants = [
            self.open[turn]
            for turn, claim in claims.items()
            if turn in self.open
            and earliest <= claim.time + NAMING_WINDOW
            and not (claim.ahead and latest < claim.time - 0.02)
        ]
        turns = claimants or list(self.open.values())
        if not turns:
            return self.sitting(None), "ambiguous"
        turn = max(turns, key=lambda t: (names.among(path, {t.cwd}), len(t.cwd), t.activity))
        if doubtful or any(latest > each.sure_until for each in turns):
            return turn.activity, "ambiguous"
        if claimants:
            return turn.activity, "exact" if len(turns) == 1 else "ambiguous"
        busy = any(start <= latest for start in self._busy.values()) or any(
            start <= latest and earliest <= end for start, end in self._spells
        )
        if busy or any(path in each.restless for each in turns):
            return turn.activity, "ambiguous"
        if len(turns) > 1:
            self._contests.add(path, earliest, latest, list(self.open))
        return turn.activity, "inferred" if len(turns) == 1 else "ambiguous"

    def decide_contests(self, ended: str) -> None:
        """Credit what only one of the turns that were open with this one can have written."""
        self.hear()
        for row, turn in self._contests.decide(ended):
            (activity,) = self._ledger.turns([turn])
            self._credit([row], activity.id, "inferred")
        self._ledger.db.commit()

    def overwritten(self, path: str, state: State, changed: float) -> Saved | None:
        """A save of known content, when `state` is a later write. That is then judged alone."""
        self.hear()
        save = self._saves.get(path)
        if save is None or save.content is None or changed < save.time - NOTE_LAG:
            return None
        return None if digest(save.content) == state.hash else self._saves.pop(path)

    def sitting(self, person: Person | None, start: int | None = None) -> int:
        """The activity for a person's saves, or for changes by nobody we know."""
        now = time.time()
        activity, began, used = self._sittings.get(person, (FOUND, 0, 0))
        if now - used > SITTING or now - began > 12 * SITTING:
            activity = self._ledger.begin("save" if person else "unknown", person, start=start)
            began = now
        self._sittings[person] = activity, began, now
        return activity

    def end_sittings(self) -> None:
        self._sittings.clear()

    def expect_save(self, path: str) -> None:
        self._saving[path] = self._ledger.last, time.time()

    def unsettled(self) -> tuple[list[Saved], list[Named]]:
        self.hear()
        return list(self._saves.values()), list(self._named)

    def settle(self, saves: list[Saved], named: list[Named]) -> None:
        """With their paths just recorded, claim what the watcher saw before these notes came."""
        for save in saves:
            self._settle_save(save)
        for note in named:
            for path in note.paths if note.turn in self.open and not note.ahead else ():
                self._settle_name(note, path)
        self._ledger.db.commit()
        del self._named[: len(named)]
        for save in saves:
            self._saving.pop(save.path, None)
            if self._saves.get(save.path) is save:
                del self._saves[save.path]

    def _written(self, path: str, when: float) -> set[str]:
        """Writing to a link changes its target. Making or renaming one does not."""
        place = disk.real_path(self._root, path, through_last=False)
        try:
            made = os.lstat(disk.locate(self._root, place)).st_ctime
        except OSError:
            return {place}
        target = disk.real_path(self._root, path, through_last=True)
        through = made < when - NAMING_WINDOW or target in self._saving
        return {place, target} if through and target else {place}

    def _save_of(self, path: str) -> Saved | None:
        if not self._saves:
            return None
        found = (self._saves.get(place) for place in (path, *names.ancestors(path)))
        return next(filter(None, found), None)

    def _settle_save(self, save: Saved) -> None:
        where, args = under(save.path)
        unclaimed = f"{where} AND activity != 0 AND certainty != 'exact' AND id <= ?"
        if save.path in self._saving:
            since = self._saving[save.path][0]
            rows = list(self._ledger.rows(f"{unclaimed} AND id > ?", *args, save.heard, since))
        else:
            recent = f"{unclaimed} AND until IS NULL AND time > ?"
            heads = list(self._ledger.rows(recent, *args, save.heard, save.time - NAMING_WINDOW))
            rows = [row for head in heads for row in self._one_write(head)]
        if rows:
            self._credit(rows, self.sitting(save.person, min(row.id for row in rows) - 1))

    def _settle_name(self, note: Named, path: str) -> None:
        turn, head = self.open[note.turn], self._ledger.head(path)
        if head is None or head.id <= self._ledger.activity(turn.activity).start:
            return
        if head.certainty != "exact":
            claimed = note.turn in self._claims.get(path, ())  # If not, `judge` has weighed it.
            recent = head.time > note.time - NAMING_WINDOW and head.time < turn.sure_until
            if not (claimed and recent) or head.activity == FOUND:
                return
            self._credit(self._one_write(head), turn.activity)
        elif head.activity != turn.activity:
            return
        # The note is explained, so it must not claim the next write too.
        if self._claims.get(path, {}).get(note.turn) is note and not _truncated(head.state):
            del self._claims[path][note.turn]

    def _one_write(self, head: Row) -> list[Row]:
        """`head`, and the empty file that the watcher may have caught on the way to it."""
        parent = self._ledger.row(head.parent)
        if parent and _truncated(parent.state):
            unclaimed = parent.certainty in ("inferred", "ambiguous")
            if unclaimed and parent.activity == head.activity and head.time - parent.time < 1:
                return [parent, head]
        return [head]

    def _credit(self, rows: list[Row], activity: int, certainty: Certainty = "exact") -> None:
        self._ledger.db.executemany(
            "UPDATE versions SET activity = ?, certainty = ? WHERE id = ?",
            [(activity, certainty, row.id) for row in rows],
        )
        self.recredited += [row.id for row in rows]
