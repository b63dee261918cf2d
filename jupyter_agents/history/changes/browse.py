"""Lists for the history panel: versions, checkpoints, restores, the timeline and disk use."""

from ...core import names
from ...core.errors import Invalid
from ...core.records import iso
from .. import records as r
from ..observe.recorder import Recorder
from ..store.ledger import Activity, Ledger, Row, number, under
from ..store.states import REASONS
from . import verdicts

SAMPLE = 5  # paths named in an entry of the timeline
_NO_LIMIT = 1 << 62
_WROTE = "EXISTS (SELECT 1 FROM versions WHERE activity = activities.id AND activity != 0)"


def versions(recorder: Recorder, path: str, before: str | None, limit: int) -> r.Versions:
    ledger = recorder.ledger
    newest = _NO_LIMIT if before is None else number(before, "version") - 1
    shown = "ifnull(gap, '') NOT IN ('excluded', 'environment', 'purged') AND NOT (type IS NULL"
    shown += " AND (SELECT ifnull(gap, '') FROM versions p WHERE p.id = versions.parent)"
    shown += " IN ('excluded', 'environment', 'purged'))"
    rows = [
        row
        for name, upto in lineage(ledger, path).items()
        for row in ledger.rows(
            f"path = ? AND id <= ? AND {shown} ORDER BY id DESC LIMIT ?",
            name,
            min(upto, newest),
            limit + 1,
        )
    ]
    rows.sort(key=lambda row: -row.id)
    page = [_version(ledger, row) for row in rows[:limit]]
    return r.Versions(page, page[-1].id if len(rows) > limit else None)


def lineage(ledger: Ledger, path: str) -> dict[str, int]:
    """The names that a file has had, each with its last version under that name."""
    found, pending = {path: _NO_LIMIT}, [path]
    while pending:
        name = pending.pop()
        renames = ledger.rows("path = ? AND id <= ? AND +origin IS NOT NULL", name, found[name])
        for source in filter(None, [ledger.row(row.origin) for row in renames]):
            if source.id > found.get(source.path, 0):
                found[source.path] = source.id
                pending.append(source.path)
    return found


def version(recorder: Recorder, id: str) -> r.Version:
    return _version(recorder.ledger, recorder.ledger.version(id))


def _version(ledger: Ledger, row: Row) -> r.Version:
    source, state = ledger.row(row.origin), row.state
    parent = row.origin or row.parent
    return r.Version(
        id=str(row.id),
        path=row.path,
        time=iso(row.time),
        size=state.size,
        deleted=state.type is None,
        author=ledger.activity(row.activity).author(row.certainty),
        parent=None if parent is None else str(parent),
        type=state.type,
        mode=state.mode,
        renamed_from=source.path if source else None,
        unsaved=row.unsaved,
        unavailable=state.lacking,
    )


def checkpoints(recorder: Recorder, limit: int) -> list[r.Checkpoint]:
    ledger = recorder.ledger
    found = ledger.activities("kind = 'checkpoint'")
    found += ledger.activities("kind = 'turn' AND label = '' ORDER BY id DESC LIMIT ?", limit)
    return [
        r.Checkpoint(
            str(a.id),
            iso(a.time),
            f"Before a turn of {a.agent}" if a.turn else a.label,
            "turn" if a.turn else "named",
            a.author(),
            a.cwd or "",
        )
        for a in sorted(found, key=lambda activity: -activity.id)
    ]


def restores(recorder: Recorder, limit: int) -> list[r.Restore]:
    found = recorder.ledger.activities(
        f"kind = 'restore' AND (finish IS NULL OR {_WROTE})"
        " ORDER BY finish IS NULL DESC, id DESC LIMIT ?",
        limit,
    )
    return _restores(recorder.ledger, found)


def restore(recorder: Recorder, id: str) -> r.Restore:
    return _restores(recorder.ledger, [recorder.ledger.find(id, "restore")])[0]


def _restores(ledger: Ledger, activities: list[Activity]) -> list[r.Restore]:
    undone = verdicts.undone(ledger, activities) if activities else {}
    found = []
    for activity in activities:
        paths, first = _paths(ledger, activity), activity
        while first.target:
            first = ledger.activity(first.target)
        turns = ledger.activities(
            "kind = 'turn' AND id IN (SELECT activity FROM undone WHERE restore = ?)", first.id
        )
        found.append(
            r.Restore(
                id=str(activity.id),
                time=iso(activity.time),
                kind=activity.action or "restore",
                label=activity.label,
                author=activity.author(),
                turns=[turn.turn for turn in turns if turn.turn],
                count=len(paths),
                finished=activity.finish is not None,
                undone=bool(paths) and all((activity.id, path) in undone for path in paths),
            )
        )
    return found


def timeline(
    recorder: Recorder, author: str | None, folder: str, before: str | None, limit: int
) -> r.Timeline:
    ledger = recorder.ledger
    where, args = _author_filter(author)
    inside, bounds = under(folder)
    wrote = (
        f"id IN (SELECT activity FROM versions WHERE {inside}) AND id != 0" if folder else _WROTE
    )
    found = ledger.activities(
        f"id < ? AND {where} AND (kind = 'checkpoint' OR {wrote}) ORDER BY id DESC LIMIT ?",
        _NO_LIMIT if before is None else number(before, "entry"),
        *args,
        *bounds,
        limit + 1,
    )
    entries = []
    for activity in found[:limit]:
        paths = [path for path in _paths(ledger, activity) if names.among(path, {folder})]
        certainty = ledger.value(
            "SELECT certainty FROM versions WHERE activity = ? AND activity != 0"
            " ORDER BY certainty = 'exact', certainty LIMIT 1",
            activity.id,
        )
        entries.append(
            r.TimelineEntry(
                id=str(activity.id),
                kind="unknown" if activity.kind == "found" else activity.kind,
                time=iso(activity.time),
                author=activity.author(certainty or "exact"),
                label=activity.agent or activity.label,
                count=len(paths),
                paths=paths[:SAMPLE],
                checkpoint=str(activity.id),
                cwd=activity.cwd or "",
            )
        )
    return r.Timeline(entries, entries[-1].id if len(found) > limit else None)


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


def _paths(ledger: Ledger, activity: Activity) -> list[str]:
    """What it wrote; folders only if that is all."""
    rows = ledger.db.execute(
        "SELECT v.path, max(ifnull(v.type, p.type) != 'folder') FROM versions v"
        " LEFT JOIN versions p ON p.id = v.parent"
        " WHERE v.activity = ? AND v.activity != 0 GROUP BY v.path ORDER BY v.path",
        (activity.id,),
    ).fetchall()
    return [path for path, is_file in rows if is_file] or [path for path, _ in rows]


def unprotected(recorder: Recorder, limit: int) -> list[r.PathReason]:
    rows = recorder.ledger.rows(
        "until IS NULL AND gap IS NOT NULL AND gap NOT IN ('excluded', 'environment')"
        " ORDER BY +path LIMIT ?",
        limit,
    )
    return [r.PathReason(row.path, REASONS[row.state.gap]) for row in rows if row.state.gap]


def disk_use(recorder: Recorder) -> r.DiskUse:
    ledger = recorder.ledger
    stored = "FROM versions WHERE hash IS NOT NULL AND gap IS NULL"
    count, oldest = ledger.db.execute(f"SELECT count(*), min(time) {stored}").fetchone()
    largest = ledger.db.execute(
        f"SELECT path, count(*), sum(size) {stored} GROUP BY path ORDER BY 3 DESC LIMIT 20"
    )
    return r.DiskUse(
        ledger.bytes(),
        recorder.settings.budget,
        recorder.space.free(),
        recorder.space.files,
        count,
        oldest and iso(oldest),
        [r.PathUse(*row) for row in largest],
    )
