"""Turns, saves, restores and named checkpoints: begins them, finishes them and finds them."""

import json
import time
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import astuple

from ...core.errors import Invalid, Missing
from ...core.records import Person
from ..records import RestoreKind, TurnRef
from .database import Queries, under
from .rows import FOUND, OWED, Activity, Kind, Row, number

_NONE = Activity(FOUND, "found", 0, 0, 0, "", None, None, None, None, None, None, None, None)
_NEXT_ID = "(SELECT max(ifnull(max(id), 0), ?) + 1 FROM activities)"
_WROTE = """(EXISTS (SELECT 1 FROM versions WHERE activity = activities.id AND activity != 0)
    OR EXISTS (SELECT 1 FROM uncovered WHERE activity = activities.id))"""


class Activities(Queries):
    def begin(
        self,
        kind: Kind,
        who: Person | TurnRef | None,
        label: str = "",
        start: int | None = None,
        action: RestoreKind | None = None,
        target: int | None = None,
    ) -> int:
        start = self._db.last if start is None else start
        finish = None if kind in ("turn", "restore") else start
        person = who.prompted_by if isinstance(who, TurnRef) else who
        names = (person.username, person.name) if person else (None, None)
        turn = astuple(who)[:4] if isinstance(who, TurnRef) else (None,) * 4
        cursor = self._db.run(
            f"INSERT INTO activities VALUES ({_NEXT_ID}{', ?' * 14}, NULL)",
            self._db.origin,
            *(kind, time.time(), start, finish, label, *names, *turn, action, target),
            isinstance(who, TurnRef) and who.guarded,
        )
        return cursor.lastrowid or 0

    def begin_again(self, id: int) -> None:
        """Give a turn whose checkpoint failed the present moment as its checkpoint."""
        self._db.run("UPDATE activities SET start = ?, label = '' WHERE id = ?", self._db.last, id)

    def owe_scan(self, id: int) -> None:
        """The turn's checkpoint is whole only once the next scan has ended."""
        self._db.run("UPDATE activities SET scanned = ? WHERE id = ?", OWED, id)

    def is_scan_owed(self) -> bool:
        return bool(self._where("scanned = ? LIMIT 1", OWED))

    def mark_scanned(self) -> None:
        self._db.run("UPDATE activities SET scanned = ? WHERE scanned = ?", self._db.last, OWED)

    def open_to_doubt(self, id: int) -> None:
        """From now on, the turn's ambiguous versions include those credited to other turns."""
        self._db.run("UPDATE activities SET guarded = 0 WHERE id = ? AND guarded", id)

    def finish(self, id: int) -> None:
        self._db.run("UPDATE activities SET finish = ? WHERE id = ?", self._db.last, id)

    def is_indexed(self) -> bool:
        """Whether a whole scan has ever been recorded."""
        return bool(self._where("id = ?", FOUND))

    def mark_indexed(self) -> None:
        self._db.run(
            "INSERT INTO activities (id, kind, time, start, finish, label)"
            " VALUES (?, 'found', ?, ?, ?, '')",
            *(FOUND, time.time(), self._db.last, self._db.last),
        )

    def get(self, id: int) -> Activity:
        return next(iter(self._where("id = ?", id)), _NONE)

    def find(self, id: str, what: Literal["restore", "checkpoint"]) -> Activity:
        """Any activity's start serves as a checkpoint, unless history could not make one then."""
        found = self.get(number(id, what))
        unprotected = found.kind == "turn" and found.label
        if found.id == FOUND or unprotected or (what == "restore" and found.kind != what):
            raise Missing(f"There is no {what} {id!r}.")
        return found

    def turn(self, id: str) -> Activity | None:
        return next(iter(self._where("turn = ?", id)), None)

    def turns(self, ids: Sequence[str]) -> list[Activity]:
        """Oldest first. Turns that never began are left out, unless that leaves none."""
        found = [turn for id in set(ids) if id.isprintable() and (turn := self.turn(id))]
        if ids and not found:
            raise Missing(f"History has no record of the turn {ids[0][:40]!a}.")
        return sorted(found, key=lambda turn: turn.id)

    def wrote_late(self, turn: str) -> bool:
        """Whether the turn may have changes that came after its end."""
        later = "SELECT 1 FROM versions v WHERE activity = activities.id AND activity != 0"
        unscanned = "SELECT 1 FROM uncovered WHERE activity = activities.id"
        where = f"turn = ? AND (EXISTS ({later} AND v.id > finish) OR EXISTS ({unscanned}))"
        return bool(self._where(where, turn))

    def oldest_first(self) -> list[Activity]:
        return self._where("1 ORDER BY id")

    def unfinished(self, kind: Literal["turn", "restore"]) -> list[Activity]:
        return self._where(f"kind = '{kind}' AND finish IS NULL")

    def checkpoints(self, turns: int) -> list[Activity]:
        """Newest first: every named one, and that many of the turns that have one."""
        found = self._where("kind = 'checkpoint'")
        found += self._where("kind = 'turn' AND label = '' ORDER BY id DESC LIMIT ?", turns)
        return sorted(found, key=lambda activity: -activity.id)

    def restores(self, limit: int) -> list[Activity]:
        """Unfinished ones, then the newest that wrote anything."""
        where = f"kind = 'restore' AND (finish IS NULL OR {_WROTE})"
        return self._where(f"{where} ORDER BY finish IS NULL DESC, id DESC LIMIT ?", limit)

    def timeline(self, author: str | None, folder: str, before: int, limit: int) -> list[Activity]:
        """Newest first: named checkpoints, and whatever wrote in the folder."""
        (where, args), (inside, bounds) = _author_filter(author), under(folder)
        in_folder = f"id IN (SELECT activity FROM versions WHERE {inside}) AND id != 0"
        where += f" AND (kind = 'checkpoint' OR {in_folder if folder else _WROTE})"
        where = f"id < ? AND {where} ORDER BY id DESC LIMIT ?"
        return self._where(where, before, *args, *bounds, limit)

    def turns_undone_by(self, restore: int) -> list[str]:
        where = "kind = 'turn' AND id IN (SELECT activity FROM undone WHERE restore = ?)"
        return [activity.turn for activity in self._where(where, restore) if activity.turn]

    def wrote_after(self, row: Row) -> list[Activity]:
        """The turns and restores that made later versions of that path."""
        since = "id IN (SELECT activity FROM versions WHERE path = ? AND id > ?)"
        return self._where(f"{since} AND kind IN ('turn', 'restore')", row.path, row.id)

    def wrote_only_after(self, path: str, moment: int) -> list[int]:
        """The turns and restores whose first version of `path` came after that moment."""
        found = self._db.run(
            "SELECT activity FROM versions v JOIN activities a ON a.id = activity"
            " WHERE path = ? AND kind IN ('turn', 'restore')"
            " GROUP BY activity HAVING min(v.id) > ?",
            *(path, moment),
        )
        return [activity for (activity,) in found]

    def start_of_other_turn(self, session: str, turns: Sequence[str]) -> int | None:
        """The moment at which the session's latest turn, apart from these, began."""
        others = "turn NOT IN (SELECT value FROM json_each(?))"
        query = f"SELECT max(start) FROM activities WHERE session = ? AND {others}"
        start: int | None = self._db.value(query, session, json.dumps([*turns]))
        return start

    def checkpoint_before(self, version: int) -> int:
        """The last moment before that version at which a turn, checkpoint or restore began."""
        edges = "FROM activities WHERE start < ? AND kind IN ('turn', 'checkpoint', 'restore')"
        return self._db.value(f"SELECT start {edges} ORDER BY id DESC LIMIT 1", version) or 0

    def _where(self, where: str, *args: object) -> list[Activity]:
        found = self._db.run(f"SELECT * FROM activities WHERE {where}", *args)
        return [Activity(*row) for row in found]


def _author_filter(author: str | None) -> tuple[str, tuple[str, ...]]:
    match (author or "").partition(":"):
        case ("", "", ""):
            return "1", ()
        case ("agent", "", ""):
            return "kind = 'turn'", ()
        case ("person", "", ""):
            return "kind IN ('save', 'restore', 'checkpoint')", ()
        case ("unknown", "", ""):
            return "kind = 'unknown'", ()
        case ("user", ":", name) if name.isprintable():
            return "kind != 'turn' AND username = ?", (name,)
        case ("session", ":", id) if id.isprintable():
            return "session = ?", (id,)
    raise Invalid("The author is one of agent, person, unknown, user:NAME and session:ID.")
