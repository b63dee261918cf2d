"""What was deleted and can be brought back, and the alarm when a great deal goes at once."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec.structs import replace

from ...core import names
from ...core.errors import Missing
from ...core.records import iso
from ..changes.verdicts import WHOLE
from ..observe import repository
from ..observe.recorder import Recorder
from ..records import Deleted, MassDeletion, Outcome
from ..store.blobs import Damaged
from ..store.ledger import STORED, Ledger, Row, number, under
from . import restores
from .plan import Facts, Plan

MASS = 50  # files
LULL = 10.0  # seconds without a deletion that end a mass deletion
LONGEST = 600.0  # that one deletion is taken to last

_GONE = (
    "until IS NULL AND type IS NULL"
    " AND NOT EXISTS (SELECT 1 FROM versions moved WHERE moved.origin = versions.parent)"
)
# Leaves out what came and went meanwhile, and what a person's own restore removed.
_OF_DELETION = (
    f"id BETWEEN ?1 AND ?2 AND {_GONE}"
    " AND activity NOT IN (SELECT id FROM activities WHERE kind = 'restore')"
    " AND EXISTS (SELECT 1 FROM versions v WHERE v.path = versions.path"
    "  AND (v.id < ?1 OR +v.origin IS NOT NULL))"
)


def deleted(recorder: Recorder, limit: int) -> list[Deleted]:
    ledger = recorder.ledger
    gone = {row.path: row for row in ledger.rows(_GONE)}
    moved = names.folders_of(
        row.path for row in ledger.rows(f"until IS NULL AND type IS NULL AND NOT ({_GONE})")
    )
    groups: dict[str, list[Row]] = {}
    for row in gone.values():
        chain = [row.path, *(above for above in names.ancestors(row.path) if above in gone)]
        groups.setdefault(chain[-1], []).append(row)
    found: list[Deleted] = []
    for top in sorted((gone[path] for path in groups), key=lambda row: -row.id):
        last = _last_contents(ledger, top)
        if last is None or last.state.type is None:
            continue
        contents = [_last_contents(ledger, row) for row in _with(ledger, top, groups[top.path])]
        sizes = [row.state.size for row in contents if row and row.state.stored]
        if sizes or top.path not in moved:  # Otherwise the folder was renamed.
            author = ledger.activity(top.activity).author(top.certainty)
            facts = (len(sizes), sum(sizes), str(last.id))
            found.append(Deleted(top.path, last.state.type, iso(top.time), author, *facts))
        if len(found) == limit:
            break
    return found


def recover(
    recorder: Recorder, paths: list[str] | None, deletion: str | None, order: restores.Order
) -> Outcome:
    ledger = recorder.ledger
    with restores.planning(recorder, order) as plan:
        rows = [] if deletion is None else [*ledger.rows(_OF_DELETION, *_span(ledger, deletion))]
        for path in paths or ():
            where, args = under(path)
            inside = list(ledger.rows(f"{_GONE} AND {where}", *args))
            if not inside:
                plan.skip(path, "History knows of nothing deleted there.")
            top = next((row for row in inside if row.path == path), None)
            rows += _with(ledger, top, inside) if top else inside
        bring_back(plan, rows)
        return restores.carry_out(plan, order, "recover", "Brought back deleted files")


def standing(recorder: Recorder) -> list[MassDeletion]:
    ledger = recorder.ledger
    spans = ledger.db.execute(
        "SELECT id, last FROM deletions WHERE NOT dismissed ORDER BY id DESC LIMIT 20"
    )
    return [found for span in spans.fetchall() if (found := _describe(ledger, *span))]


def dismiss(recorder: Recorder, id: str) -> None:
    first, _ = _span(recorder.ledger, id)
    recorder.ledger.db.execute("UPDATE deletions SET dismissed = 1 WHERE id = ?", (first,))


class MassDeletionAlarm:
    """Follows runs of deletions. A mass deletion's id is that of its first version."""

    def __init__(self) -> None:
        self._first = 0
        self._began = self._latest = 0.0
        self._shown: dict[str, MassDeletion] | None = None

    def news(self, recorder: Recorder, since: int) -> list[MassDeletion]:
        """Those that began, grew, shrank or ended with the versions after `since`."""
        ledger = recorder.ledger
        if self._shown is None:
            self._shown = {deletion.id: deletion for deletion in standing(recorder)}
        count, first, last, other = ledger.db.execute(
            "SELECT count(*), min(id) FILTER (WHERE lost), max(id) FILTER (WHERE lost),"
            " max(origin IS NOT NULL OR (parent IS NOT NULL AND revived)) FROM ("
            "  SELECT v.*, v.type IS NULL AND a.kind != 'restore' AS lost,"
            "  (SELECT type IS NULL FROM versions WHERE id = v.parent) AS revived"
            "  FROM versions v JOIN activities a ON a.id = v.activity"
            "  WHERE v.id > ? AND +v.activity != 0)",
            (since,),
        ).fetchone()
        raised = bool(first) and self._extend(recorder, first, last)
        dismissed = any(
            ledger.value("SELECT dismissed FROM deletions WHERE id = ?", id) for id in self._shown
        )
        if not (raised or dismissed or (self._shown and count and other)):
            return []
        before, self._shown = self._shown, {found.id: found for found in standing(recorder)}
        over = [replace(found, count=0) for id, found in before.items() if id not in self._shown]
        for found in over:
            dismiss(recorder, found.id)
        ledger.db.commit()
        return over + [found for id, found in self._shown.items() if before.get(id) != found]

    def _extend(self, recorder: Recorder, first: int, last: int) -> bool:
        ledger, now = recorder.ledger, time.time()
        dealt_with = ledger.value("SELECT dismissed FROM deletions WHERE id = ?", self._first)
        lapsed = now - self._latest > LULL or now - self._began > LONGEST
        if lapsed or dealt_with or _last_edge(ledger, first) >= self._first:
            self._first, self._began = first, now
        self._latest = now
        found = _describe(ledger, self._first, last)
        if found is None:
            return False
        everything = found.count > 2 and not recorder.space.files
        if not (found.count >= MASS or found.repositories or everything):
            return False
        ledger.db.execute(
            "INSERT OR REPLACE INTO deletions VALUES (?, ?, ?, 0)", (self._first, last, now)
        )
        return True


def _span(ledger: Ledger, id: str) -> tuple[int, int]:
    first = number(id, "deletion")
    last = ledger.value("SELECT last FROM deletions WHERE id = ?", first)
    if last is None:
        raise Missing(f"There is no deletion {id!r}.")
    return first, last


def _describe(ledger: Ledger, first: int, last: int) -> MassDeletion | None:
    """The files that went, and are still gone. SQLite counts them, as they may be very many."""
    count, repositories, low, high, newest = ledger.db.execute(
        "SELECT count(*), sum(type = 'repository'), min(path), max(path), max(until) FROM versions"
        f" WHERE id IN (SELECT parent FROM versions WHERE {_OF_DELETION}) AND {STORED}",
        (first, last),
    ).fetchone()
    if (end := ledger.row(newest)) is None:
        return None
    folder = os.path.commonpath([names.split(path)[0] for path in (low, high)])
    author = ledger.activity(end.activity).author(end.certainty)
    return MassDeletion(str(first), iso(end.time), count, folder, author, repositories)


def _with(ledger: Ledger, top: Row, inside: Iterable[Row]) -> list[Row]:
    """What went together with the folder `top`, rather than long before it."""
    edge = _last_edge(ledger, top.id)
    return [row for row in inside if row.id > edge and row.time > top.time - LONGEST]


def _last_edge(ledger: Ledger, version: int) -> int:
    """The last checkpoint before that version."""
    edges = "FROM activities WHERE start < ? AND kind IN ('turn', 'checkpoint', 'restore')"
    return ledger.value(f"SELECT start {edges} ORDER BY id DESC LIMIT 1", version) or 0


def _last_contents(ledger: Ledger, deletion: Row) -> Row | None:
    stored = "type IS NOT NULL AND (gap IS NULL OR gap = 'outside') AND until IS NOT id"
    where = f"path = ? AND id < ? AND {stored} ORDER BY id DESC"
    return ledger.first(where, deletion.path, deletion.id)


def went_with(ledger: Ledger, folder: Row) -> list[Row]:
    """The deletions of what went together with a folder, given the deletion of that folder."""
    where, args = under(folder.path)
    then = "type IS NULL AND +id < ?1 AND (until IS NULL OR until > ?1)"
    return _with(ledger, folder, ledger.rows(f"{then} AND {where}", folder.id, *args))


def bring_back(plan: Plan, deletions: Iterable[Row], place: Callable[[str], str] = str) -> None:
    """`place` says where each path goes."""
    ledger = plan.recorder.ledger
    for deletion in deletions:
        last = _last_contents(ledger, deletion) or ledger.row(deletion.parent)
        if last and last.state.type == "repository":
            last = _before_its_deletion(plan.recorder, last)
        elif last and last.id != deletion.parent:
            plan.warn(f"{last.path} comes back as it was last recorded, on {iso(last.time)}.")
        if last:
            # Where deleting it is all that a turn did to it, that turn's change is now undone.
            by, path = deletion.activity, deletion.path
            undone = last.id == deletion.parent and last.activity != by
            undone = undone and ledger.activity(by).kind == "turn" and place(path) == path
            undoes = [(by, path, WHOLE)] if undone else []
            plan.want(place(path), last.state, undoes, facts=Facts(known_as=path))


def _before_its_deletion(recorder: Recorder, last: Row) -> Row:
    """A repository may have been recorded in the middle of an `rm -r`."""
    with suppress(Damaged):
        while (earlier := recorder.ledger.row(last.parent)) and repository.only_shrank(
            recorder.blobs, earlier.state, last.state
        ):
            last = earlier
    return last
