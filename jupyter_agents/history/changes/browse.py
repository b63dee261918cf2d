"""Lists for the history panel: versions, checkpoints, restores, the timeline and disk use."""

from ...core import names
from ...core.records import iso
from ...core.text import one_line
from .. import records as r
from ..observe.index import Index
from ..store import Store
from ..store.rows import NEWEST, Activity, Row, number
from ..store.states import REASONS, TOO_BIG, State
from . import review_marks

SAMPLE = 5  # paths named in an entry of the timeline
KEPT_WHOLE = "It is too large to show. It is kept whole for now, and can be restored."


def versions(store: Store, path: str, before: str | None, limit: int) -> r.Versions:
    newest = NEWEST if before is None else number(before, "version") - 1
    rows = [
        row
        for name, upto in store.past.names(path).items()
        for row in store.past.listed(name, min(upto, newest), limit + 1)
    ]
    rows.sort(key=lambda row: -row.id)
    page = [describe(store, row) for row in rows[:limit]]
    return r.Versions(page, page[-1].id if len(rows) > limit else None)


def version(store: Store, id: str) -> r.Version:
    return describe(store, store.versions.find(id))


def is_kept_whole(store: Store, state: State) -> bool:
    return state.gap in TOO_BIG and store.shelf.get(state.hash) is not None


def describe(store: Store, row: Row) -> r.Version:
    source, state = store.versions.get(row.origin), row.state
    parent = row.origin or row.parent
    kept = is_kept_whole(store, state)
    return r.Version(
        id=str(row.id),
        path=row.path,
        time=iso(row.time),
        size=state.size,
        deleted=state.type is None,
        author=store.author(row),
        parent=None if parent is None else str(parent),
        type=state.type,
        mode=state.mode,
        renamed_from=source.path if source else None,
        unsaved=row.unsaved,
        unavailable=KEPT_WHOLE if kept else state.lacking,
        kept_whole=kept,
        command=row.command and one_line(row.command, 300),
        cause=row.cause,
    )


def checkpoints(store: Store, limit: int) -> list[r.Checkpoint]:
    return [
        r.Checkpoint(
            str(a.id),
            iso(a.time),
            f"Before a turn of {a.agent}" if a.turn else a.label,
            "turn" if a.turn else "named",
            a.author(),
            a.cwd or "",
        )
        for a in store.activities.checkpoints(limit)
    ]


def restores(store: Store, limit: int) -> list[r.Restore]:
    return _restores(store, store.activities.restores(limit))


def restore(store: Store, id: str) -> r.Restore:
    return _restores(store, [store.activities.find(id, "restore")])[0]


def _restores(store: Store, activities: list[Activity]) -> list[r.Restore]:
    undone = review_marks.undone(store, activities) if activities else {}
    found = []
    for activity in activities:
        paths, first = store.authored.paths(activity.id), activity
        while first.target:
            first = store.activities.get(first.target)
        found.append(
            r.Restore(
                id=str(activity.id),
                time=iso(activity.time),
                kind=activity.action or "restore",
                label=activity.label,
                author=activity.author(),
                turns=store.activities.turns_undone_by(first.id),
                count=len(paths),
                finished=activity.finish is not None,
                undone=bool(paths) and all((activity.id, path) in undone for path in paths),
            )
        )
    return found


def timeline(
    store: Store, author: str | None, folder: str, before: str | None, limit: int
) -> r.Timeline:
    newest = NEWEST if before is None else number(before, "entry")
    found = store.activities.timeline(author, folder, newest, limit + 1)
    entries = []
    for activity in found[:limit]:
        paths = [path for path in store.authored.paths(activity.id) if names.among(path, {folder})]
        entries.append(
            r.TimelineEntry(
                id=str(activity.id),
                kind="unknown" if activity.kind == "found" else activity.kind,
                time=iso(activity.time),
                author=activity.author(store.authored.weakest_certainty(activity.id)),
                label=activity.agent or activity.label,
                count=len(paths),
                paths=paths[:SAMPLE],
                checkpoint=str(activity.id),
                cwd=activity.cwd or "",
            )
        )
    return r.Timeline(entries, entries[-1].id if len(found) > limit else None)


def unprotected(store: Store, limit: int) -> list[r.PathReason]:
    rows = store.coverage.unprotected(limit)
    return [r.PathReason(row.path, REASONS[row.state.gap]) for row in rows if row.state.gap]


def disk_use(index: Index) -> r.DiskUse:
    count, oldest, largest = index.store.upkeep.use()
    room = (index.store.bytes(), index.settings.budget, index.space.free())
    return r.DiskUse(*room, index.space.files, count, iso(oldest) if oldest else None, largest)
