"""Lists what was deleted, and brings it back."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from ...core import names
from ...core.records import iso
from ..changes.review_marks import WHOLE
from ..observe import repository
from ..observe.recorder import Recorder
from ..records import Deleted, Outcome
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import Row
from . import restores
from .plan import Facts, Plan

LONGEST = 600.0  # seconds that one deletion is taken to last, at most


def deleted(store: Store, limit: int) -> list[Deleted]:
    gone = {row.path: row for row in store.deletions.still_gone()}
    moved = names.folders_of(row.path for row in store.deletions.renamed_away())
    groups: dict[str, list[Row]] = {}
    for row in gone.values():
        chain = [row.path, *(above for above in names.ancestors(row.path) if above in gone)]
        groups.setdefault(chain[-1], []).append(row)
    found: list[Deleted] = []
    for top in sorted((gone[path] for path in groups), key=lambda row: -row.id):
        last = store.past.last_stored_before(top)
        if last is None or last.state.type is None:
            continue
        contents = [
            store.past.last_stored_before(row) for row in _together(store, top, groups[top.path])
        ]
        sizes = [row.state.size for row in contents if row and row.state.type != "folder"]
        if sizes or top.path not in moved:  # Otherwise the folder was renamed.
            author = store.author(top)
            facts = (len(sizes), sum(sizes), str(last.id))
            found.append(Deleted(top.path, last.state.type, iso(top.time), author, *facts))
        if len(found) == limit:
            break
    return found


def recover(
    recorder: Recorder, paths: list[str] | None, deletion: str | None, order: restores.Order
) -> Outcome:
    store = recorder.store
    with restores.planning(recorder, order) as plan:
        found = store.deletions
        rows = [] if deletion is None else found.between(*found.find_mass(deletion))
        for path in paths or ():
            inside = found.still_gone(path)
            if not inside:
                plan.skip(path, "History knows of nothing deleted there.")
            top = next((row for row in inside if row.path == path), None)
            rows += _together(store, top, inside) if top else inside
        bring_back(plan, rows)
        return restores.carry_out(recorder, plan, order, "recover", "Brought back deleted files")


def _together(store: Store, top: Row, inside: Iterable[Row]) -> list[Row]:
    """What went together with the folder `top`, rather than long before it."""
    edge = store.activities.checkpoint_before(top.id)
    return [row for row in inside if row.id > edge and row.time > top.time - LONGEST]


def went_with(store: Store, folder: Row) -> list[Row]:
    """The deletions of what went together with a folder, given the deletion of that folder."""
    return _together(store, folder, store.deletions.inside(folder))


def bring_back(plan: Plan, deletions: Iterable[Row], place: Callable[[str], str] = str) -> None:
    """`place` says where each path goes."""
    store = plan.index.store
    for deletion in deletions:
        last = store.past.last_stored_before(deletion) or store.versions.get(deletion.parent)
        if last and last.state.type == "repository":
            last = _before_its_deletion(store, last)
        elif last and last.id != deletion.parent:
            plan.warn(f"{last.path} comes back as it was last recorded, on {iso(last.time)}.")
        if last:
            # If a turn did nothing to the file but delete it, that change is now undone.
            by, path = deletion.activity, deletion.path
            undone = last.id == deletion.parent and last.activity != by
            undone = undone and store.activities.get(by).kind == "turn" and place(path) == path
            undoes = [(by, path, WHOLE)] if undone else []
            facts = Facts(known_as=path, as_copy=place(path) != path)
            plan.want(place(path), last.state, undoes, facts=facts)


def _before_its_deletion(store: Store, last: Row) -> Row:
    """A repository may have been recorded in the middle of an `rm -r`."""
    with suppress(Damaged):
        while (earlier := store.versions.get(last.parent)) and repository.only_shrank(
            store.blobs, earlier.state, last.state
        ):
            last = earlier
    return last
