"""Which versions belong to a turn or a restore, as segments: unbroken runs of one path."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from ...core import names
from ..observe.index import Index
from ..records import Certainty
from ..store import Store
from ..store.blobs import Damaged
from ..store.database import AT_ONCE
from ..store.rows import Activity, Row, state_of
from ..store.states import BY_DESIGN, Stamp, State
from .merge import Clash, Lacking, Merger

_STRENGTH: list[Certainty | None] = ["ambiguous", "inferred", "exact"]


class Segment(Struct, gc=False):
    """One activity's versions of a path, with nobody else's between them."""

    activity: int
    span: tuple[int, int]  # the activity's start and finish
    certainty: Certainty
    first: int  # the id of its first version
    parent: Row | None
    last: Row
    moved: bool  # One of its versions came from another path.
    cause: str | None  # why the author is not certain

    @property
    def shared(self) -> bool:
        """Whether the guard saw the agent write the file together with someone else."""
        return not self.sure and self.last.command is not None

    @property
    def before(self) -> State:
        return state_of(self.parent)

    @property
    def stamp_before(self) -> Stamp | None:
        return self.parent.stamp if self.parent else None

    @property
    def after(self) -> State:
        return self.last.state

    @property
    def sure(self) -> bool:
        return self.certainty != "ambiguous"


OfPath = tuple[str, list[Segment]]


def weakest(certainties: Iterable[Certainty]) -> Certainty:
    return min(certainties, key=_STRENGTH.index)


def cause(runs: Sequence[Segment]) -> str | None:
    """Why the least certain of these is not certain."""
    if len(runs) == 1:
        return runs[0].cause
    return min(runs, key=lambda run: _STRENGTH.index(run.certainty)).cause


def of_path(store: Store, activities: Sequence[Activity], path: str) -> list[Segment]:
    return dict(each(store, activities, only=path)).get(path, [])


def each(
    store: Store,
    activities: Sequence[Activity],
    wanted: Callable[[str], bool] | None = None,
    only: str | None = None,
) -> Iterator[OfPath]:
    """Each path's segments, oldest first, without those that end as they began.

    The paths come in order, and only a few paths' versions are held at once.
    """
    spans = {activity.id: activity.span(store.last) for activity in activities}
    every = [
        (path, id, activity.id)
        for activity in activities
        for path, id in store.authored.ids_by(activity, only)
        if wanted is None or wanted(path)
    ]
    every.sort(reverse=True)
    while every:
        owners, last = dict[int, int](), None
        while every and (len(owners) < AT_ONCE or every[-1][0] == last):
            last, id, owner = every.pop()
            owners[id] = owner
        rows = store.versions.get_each(list(owners))
        owned = {id: (row, owners[id]) for id, row in rows.items()}
        yield from sorted(_segments(store, spans, owned).items())


def _segments(
    store: Store, spans: dict[int, tuple[int, int]], owned: dict[int, tuple[Row, int]]
) -> dict[str, list[Segment]]:
    """`owned` has versions by their ids, each with the activity that it belongs to."""
    parents = store.versions.get_each([row.parent for row, _ in owned.values() if row.parent])
    found: dict[str, list[Segment]] = {}
    for id in sorted(owned):
        row, owner = owned[id]
        certainty, runs = row.certainty or "ambiguous", found.setdefault(row.path, [])
        run = runs[-1] if runs and runs[-1].last.id == row.parent else None
        if run and run.activity == owner and run.sure == (certainty != "ambiguous"):
            run.last, run.certainty = row, weakest([run.certainty, certainty])
            run.moved, run.cause = run.moved or bool(row.origin), row.cause or run.cause
        else:
            parent = parents.get(row.parent or 0)
            moved = bool(row.origin)
            runs.append(Segment(owner, spans[owner], certainty, id, parent, row, moved, row.cause))
    for runs in found.values():
        runs[:] = [run for run in runs if not run.before.same(run.after)]
    return {path: runs for path, runs in found.items() if runs}


def listed(index: Index, changed: Iterable[OfPath]) -> Iterator[OfPath]:
    """What a person wants listed: not the folders that merely came or went with their files.

    The folders that came or went with none are last.
    """
    around, folders = set(), []
    for path, runs in changed:
        if covered(index, runs):
            around.add(path.rpartition("/")[0])
            if (runs[0].before.type, runs[-1].after.type) in (("folder", None), (None, "folder")):
                folders.append((path, runs))
            else:
                yield path, runs
    holders = around | names.folders_of(around)
    for path, runs in folders:
        moment = runs[0].span[0] if runs[0].before.type else runs[-1].span[1]
        if path not in holders and all(
            row.path == path for row in index.store.versions.all_at(moment, path)
        ):
            yield path, runs


def covered(index: Index, runs: Sequence[Segment]) -> bool:
    """False for an environment or the like, and for files that were seen while one was made."""
    before, after = runs[0].before, runs[-1].after
    if before.type is None and index.tree.hides(runs[0].last.path):
        return False
    if not (before.gap or after.gap):
        return True
    present = [state for state in (before, after) if state.type]
    return not (present and all(state.gap in BY_DESIGN for state in present))


def net(merger: Merger, runs: Sequence[Segment]) -> tuple[State, State]:
    """Before and after, with other people's edits in between counted on both sides."""
    if len(runs) == 1:
        return runs[0].before, runs[0].after
    state = after = runs[-1].after
    try:
        for run in reversed(runs):
            state = merger.revert(state, run.after, run.before)
    except (Clash, Lacking, Damaged):
        state = runs[0].before
    return state, after
