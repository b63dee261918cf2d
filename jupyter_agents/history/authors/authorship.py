"""Who made a change, and how sure we are, from what the layers above tell us."""

import math
import os
import time
from collections import deque

from msgspec import Struct
from msgspec.structs import replace

from ...core import disk, names
from ...core.hashing import digest
from ...core.records import Person
from ..store import Store
from ..store.rows import FOUND, Activity, Credit, Row
from ..store.states import State
from . import cells
from .guesses import Guess, Guesses
from .notes import Busy, Doing, Ended, Named, Note, Saved, Unguarded, Unprotected

NAMING_WINDOW = 3.0  # seconds between a write and the note that names it, either way round
BUSY_LEAD = 0.1  # a kernel starts work a little before we hear of it
NOTE_LAG = 0.05  # between a save and its note
SAVE_GROUP_GAP = 300  # seconds: saves this close together are one entry of the timeline

IN_A_CELL = "was running code in a kernel"
UNNAMED = "A cell of the agent's was running, but its code does not name this file."
PERSONS_CELL = "Their cell was running, and nothing else that we know of was at work."
BY_TIME = "It changed during the turn, and nothing else that we know of was at work."
UNWATCHED = "History was not recording at the time."
UNSEEN = "History could not see into its folder at the time."
JUST_SAVED = "Someone saved it at that very moment."
EVER_CHANGING = "Something was already writing it before the turn."


class OpenTurn(Struct):
    activity: int
    cwd: str
    agent: str
    sure_until: float = math.inf  # later changes are at best ambiguous
    ended: bool = False
    ever_changing: frozenset[str] = frozenset()  # something was already writing these all the time
    guarded: bool = False  # The guard sees all that the turn writes, apart from its cells.
    ran_cells: bool = False
    before_scan: bool = False  # What was changed before the turn may be yet to be found.


def _truncated(state: State) -> bool:
    """Most programs empty a file before they write it, and we may look just then."""
    return state.type == "file" and not state.size


class Authorship:
    def __init__(self, root: str, store: Store, notes: deque[Note]) -> None:
        self._root, self._store = root, store
        self._notes = notes  # appended to by the event loop
        self._busy: dict[tuple[str, Person | None], Busy] = {}
        self._busy_periods: list[tuple[Busy, float]] = []  # each with its end
        self._claims: dict[str, dict[str, Named]] = {}  # by path, then by turn
        self._saves: dict[str, Saved] = {}
        self._named: list[Named] = []
        self._saving: dict[str, tuple[int, float]] = {}  # the moment and time before each save
        self._save_groups: dict[Person | None, tuple[int, float, float]] = {}  # id, began, used
        self.unstored_turns: dict[str, Unprotected] = {}
        self._ended: dict[str, float] = {}
        self.recredited: list[int] = []
        self._guesses = Guesses()
        # A turn that is open in the store outlived its server.
        self.open = {
            turn.turn or "": OpenTurn(
                turn.id,
                turn.cwd or "",
                turn.agent or "",
                -math.inf,
                True,
                guarded=bool(turn.guarded),
            )
            for turn in store.activities.unfinished("turn")
        }

    def read_notes(self) -> None:
        """Take in the notes sent so far. Nothing is stored, so a full disk is no obstacle."""
        while self._notes:
            match note := self._notes.popleft():
                case Busy(key, work, when):
                    if was := self._busy.pop((key, note.person), None):
                        self._busy_periods.append((was, when))
                    if work is not None:
                        self._busy[key, note.person] = note
                    if note.turn in self.open:
                        self.open[note.turn].ran_cells = True
                case Unguarded(turn) if turn in self.open:
                    self.open[turn].guarded = False
                    if self.open[turn].before_scan:
                        self.open[turn].sure_until = -math.inf
                case Saved():
                    for path in self._written(note.path, note.time):
                        self._saves[path] = replace(note, path=path, heard=self._store.last)
                case Named(turn, reported=True) if turn in self.open and self.open[turn].guarded:
                    pass
                case Named() if note.turn in self.open:
                    paths = [real for p in note.paths for real in self._written(p, note.time)]
                    self._named.append(note := replace(note, paths=paths))
                    for path in note.paths:
                        self._claims.setdefault(path, {})[note.turn] = note
                case Named(content=bytes()):
                    paths = [real for p in note.paths for real in self._written(p, note.time)]
                    self._named.append(replace(note, paths=paths))
                case Doing() if note.turn in self.open:
                    self._guesses.learn(note)
                case Unprotected() if note.turn.turn not in self.open:
                    self.unstored_turns[note.turn.turn] = note
                case Ended(turn, when) if turn in self.open:
                    self.open[turn].sure_until = min(when, self.open[turn].sure_until)
                    self.open[turn].ended = True
                case Ended(turn, when) if turn in self.unstored_turns:
                    self._ended[turn] = when

    def store_turns(self) -> None:
        """Store the turns that began without a checkpoint. All their changes are ambiguous."""
        for id, note in list(self.unstored_turns.items()):
            if not self._store.activities.turn(id):
                activity = self._store.activities.begin("turn", note.turn, note.cause)
                self._store.commit()
                turn, ended = note.turn, id in self._ended
                self.open[id] = OpenTurn(
                    activity, turn.cwd, turn.agent, -math.inf, ended, guarded=turn.guarded
                )
            del self.unstored_turns[id]
            self._ended.pop(id, None)

    def scanned(self, began: float) -> None:
        """Everything up to `began` has been recorded."""
        for turn in self.open.values():
            turn.before_scan = False
        self._busy_periods = [period for period in self._busy_periods if period[1] >= began - 1]
        stale = began - NAMING_WINDOW
        if not self._named:
            self._claims = {
                path: claims
                for path, claims in self._claims.items()
                if any(claim.time > stale for claim in claims.values())
            }
        self._saving = {p: at for p, at in self._saving.items() if at[1] > began - SAVE_GROUP_GAP}

    def judge(
        self, path: str, state: State, earliest: float, latest: float, doubt: str | None
    ) -> Credit:
        """Credit a change to `state` that was made between those two times."""
        self.read_notes()
        if save := self._save_of(path):
            if earliest <= save.time or (save.content and digest(save.content) == state.hash):
                return Credit(self.save_group(save.person), "exact")
            if not self.open:
                return Credit(self.save_group(save.person), "inferred")
            doubt = JUST_SAVED  # The file changed again after the save, before we looked.
        claims = self._claims.get(path, {}) if _truncated(state) else self._claims.pop(path, {})
        claimants = [
            self.open[turn]
            for turn, claim in claims.items()
            if turn in self.open
            and earliest <= claim.time + NAMING_WINDOW
            and not (claim.ahead and latest < claim.time - 0.02)
        ]
        at_work = self._at_work(earliest, latest)
        in_cells = {busy.turn for busy in at_work}
        suspects = {id: t for id, t in self.open.items() if not t.guarded or id in in_cells}
        if not (turns := claimants or list(suspects.values())):
            if not (doubt or self.unstored_turns) and (credit := self._of_cell(path, at_work)):
                return credit
            return Credit(self.save_group(None), "inferred" if self.open else "ambiguous")
        for each in turns if len(turns) > 1 or not turns[0].guarded else ():
            self._store.activities.open_to_doubt(each.activity)
        turn = max(turns, key=lambda t: (names.among(path, {t.cwd}), len(t.cwd), t.activity))
        if doubt or any(latest > each.sure_until for each in turns):
            return Credit(turn.activity, "ambiguous", doubt or UNWATCHED)
        agents = " and ".join(dict.fromkeys(each.agent for each in turns))
        several = f"{len(turns)} sessions were at work together, of {agents}."
        if claimants:
            alone = len(turns) == 1
            return (
                Credit(turn.activity, "exact")
                if alone
                else Credit(turn.activity, "ambiguous", several)
            )
        others = [f"{busy.work}." for busy in at_work if busy.turn not in self.open]
        rivals = " ".join([*dict.fromkeys(others)][-3:])
        if not rivals and any(path in each.ever_changing for each in turns):
            rivals = EVER_CHANGING
        if not all(each.guarded for each in turns):
            change = self._store.last + 1, path, earliest, latest
            person = cells.only_person(at_work)
            self._guesses.add(Guess(*change, tuple(suspects), bool(rivals), person))
        elif not (rivals or cells.names_file(at_work, path)):
            rivals = UNNAMED  # The guard would have seen Python write it. An editor is as likely.
        if rivals or len(turns) > 1:
            return Credit(turn.activity, "ambiguous", rivals or several)
        return Credit(
            turn.activity, "inferred", BY_TIME if not turn.guarded else f"{turn.agent} {IN_A_CELL}."
        )

    def _of_cell(self, path: str, at_work: list[Busy]) -> Credit | None:
        """With no open turn to suspect: a person's cell, or one that has outlasted its turn."""
        if person := cells.only_person(at_work):
            return Credit(self.save_group(person), "inferred", PERSONS_CELL)
        late = [busy for busy in at_work if busy.turn]
        naming = [busy for busy in late if cells.names_file([busy], path)]
        # A cell can last for hours, and what people edit meanwhile is not for its turn's card.
        if not (naming or (late and cells.holds_data(self._root, path))):
            return None
        id = (naming or late)[-1].turn or ""
        if not (turn := self._store.activities.turn(id)):
            return None
        rivals = " ".join([*{f"{b.work}.": None for b in at_work if b.turn != id}][-3:])
        if rivals or not naming:
            return Credit(turn.id, "ambiguous", rivals or UNNAMED)
        return Credit(turn.id, "inferred", f"{turn.agent} {IN_A_CELL}.")

    def _at_work(self, earliest: float, latest: float) -> list[Busy]:
        """The kernels and terminals that were busy then."""
        periods = [*self._busy_periods, *((busy, math.inf) for busy in self._busy.values())]
        return [
            busy for busy, end in periods if busy.time - BUSY_LEAD <= latest and earliest <= end
        ]

    def weigh_guesses(self, ended: str | None = None) -> None:
        """An idle agent wrote nothing. When a turn has `ended`, its guesses can wait no longer."""
        self.read_notes()
        store, turns = self._store, dict[str, Activity]()
        due = [
            (guess, work)
            for guess, work in self._guesses.due(ended)
            if not work or (len(work) == 1 and not guess.rivalled)
        ]
        rows = store.versions.get_each([guess.version for guess, _ in due])
        for guess, work in due:
            row = rows.get(guess.version)
            turns |= {id: store.activities.turns([id])[0] for id in guess.turns if id not in turns}
            guessed = row and row.activity in (turns[id].id for id in guess.turns)
            if (
                not (row and guessed and row.path == guess.path)
                or row.certainty == "exact"
                or row.command
            ):
                continue
            if not work:  # Not ambiguous, which would give the change to every open turn.
                group = self.save_group(guess.person, row.id - 1)
                cause = PERSONS_CELL if guess.person else None
                self._credit([row], Credit(group, "inferred", cause))
            else:
                ((id, what),) = work.items()
                cause = f"{turns[id].agent} {what}." if what else BY_TIME
                self._credit([row], Credit(turns[id].id, "inferred", cause))

    def overwritten(self, path: str, state: State, changed: float) -> Saved | None:
        """The save that `state` has overwritten, if the saved content is known."""
        self.read_notes()
        save = self._saves.get(path)
        if save is None or save.content is None or changed < save.time - NOTE_LAG:
            return None
        return None if digest(save.content) == state.hash else self._saves.pop(path)

    def save_group(self, person: Person | None, start: int | None = None) -> int:
        """The activity that gathers a person's saves, or else changes by nobody we know."""
        now = time.time()
        activity, began, used = self._save_groups.get(person, (FOUND, 0, 0))
        if now - used > SAVE_GROUP_GAP or now - began > 12 * SAVE_GROUP_GAP:
            activity = self._store.activities.begin(
                "save" if person else "unknown", person, start=start
            )
            began = now
        self._save_groups[person] = activity, began, now
        return activity

    def end_save_groups(self) -> None:
        self._save_groups.clear()

    def expect_save(self, path: str) -> None:
        self._saving[path] = self._store.last, time.time()

    def noted(self) -> tuple[list[Saved], list[Named]]:
        self.read_notes()
        return list(self._saves.values()), list(self._named)

    def credit_noted(self, saves: list[Saved], named: list[Named]) -> None:
        """Once these notes' paths are recorded: credit what the watcher saw before they came."""
        for save in saves:
            self._credit_save(save)
        for note in named:
            for path in () if note.ahead else note.paths:
                if note.turn in self.open:
                    self._credit_name(note, path)
                elif note.content is not None:
                    self._credit_late(note, path, digest(note.content))
        self._store.commit()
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

    def _credit_save(self, save: Saved) -> None:
        authored = self._store.authored
        if save.path in self._saving:
            rows = authored.uncertain_between(save.path, self._saving[save.path][0], save.heard)
        else:
            heads = authored.uncertain_heads(save.path, save.time - NAMING_WINDOW, save.heard)
            rows = [row for head in heads for row in self._one_write(head)]
        if rows:
            group = self.save_group(save.person, min(row.id for row in rows) - 1)
            self._credit(rows, Credit(group, "exact"))

    def _credit_name(self, note: Named, path: str) -> None:
        turn, head = self.open[note.turn], self._store.versions.head(path)
        if head is None or head.id <= self._store.activities.get(turn.activity).start:
            return
        if head.certainty != "exact":
            claimed = note.turn in self._claims.get(path, ())  # If not, `judge` has used the note.
            recent = head.time > note.time - NAMING_WINDOW and head.time < turn.sure_until
            if not (claimed and recent) or head.activity == FOUND:
                return
            self._credit(self._one_write(head), Credit(turn.activity, "exact"))
        elif head.activity != turn.activity:
            return
        # The note is explained, so it must not claim the next write too.
        if self._claims.get(path, {}).get(note.turn) is note and not _truncated(head.state):
            del self._claims[path][note.turn]

    def _credit_late(self, note: Named, path: str, hash: bytes) -> None:
        """The turn has ended, so only a recent version with the very bytes is taken for its."""
        turn, versions = self._store.activities.turn(note.turn), self._store.versions
        row = versions.head(path)
        while turn and row and row.id > turn.start and row.time > note.time - NAMING_WINDOW:
            if row.state.hash == hash:
                if row.certainty != "exact" and row.activity != FOUND:
                    self._credit(self._one_write(row), Credit(turn.id, "exact"))
                return
            row = versions.get(row.parent)

    def _one_write(self, head: Row) -> list[Row]:
        """`head`, and the empty file that the watcher may have caught on the way to it."""
        parent = self._store.versions.get(head.parent)
        if parent and _truncated(parent.state):
            unclaimed = parent.certainty in ("inferred", "ambiguous")
            if unclaimed and parent.activity == head.activity and head.time - parent.time < 1:
                return [parent, head]
        return [head]

    def _credit(self, rows: list[Row], credit: Credit) -> None:
        self._store.authored.credit(rows, credit)
        self.recredited += [row.id for row in rows if (row.activity, row.certainty) != credit[:2]]
