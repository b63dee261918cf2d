"""Makes the changes that some turns still have standing again, in another version of each file.

That version, such as git's, may lack what people did before the turns, and have some of the turns'
changes already.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, pairwise

from msgspec import Struct
from msgspec.structs import replace

from ...content import contained, notebooks
from ...core.errors import Missing
from ..observe.index import Index
from ..records import Contents, Replayed, Standing
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import Activity, state_of
from ..store.states import ABSENT, State
from . import places, review_marks, segments, shares
from .merge import Clash, Lacking, Merger
from .review_marks import Marked
from .segments import Segment

MIXED = "The agent changed lines that have other changes too, which are not committed."
UNTRACKED = "Git does not have this file yet, and not all of it comes from these turns."
UNSURE = "Something else was at work too, so it may not be the agent's change."
UNSTORED = "History lacks its contents, so the agent's change cannot be told from others."
_MOST_COMPARED = 200  # versions of a notebook, or pairs of a deleted file and a new one


class _Step(Struct):
    """One change that stands. Its states have no mode, since git keeps only one bit of that."""

    turn: str
    version: int  # the last that the step wrote
    before: State
    after: State
    sure: bool
    executable: bool | None  # what the step made the file, if it changed that or made the file


class _File(Struct):
    names: list[str]  # the present one first
    merger: Merger
    steps: list[_Step]


def standing(index: Index, turns: Sequence[str]) -> list[Standing]:
    found = []
    for path, file in _files(index, turns).items():
        steps, now = file.steps, state_of(index.store.versions.head(path))
        first, last = steps[0].before, steps[-1].after
        unbroken = all(one.after.same(then.before) for one, then in pairwise(steps))
        states = [state for step in steps for state in (step.before, step.after)]
        obstacle = None
        if not all(step.sure for step in steps):
            obstacle = UNSURE
        elif last.type and any(state.lacking for state in states):
            obstacle = UNSTORED
        alone = obstacle != UNSURE and unbroken and now.content == last.content
        found.append(
            Standing(
                path,
                earlier_names=file.names[1:],
                turns=list(dict.fromkeys(step.turn for step in steps)),
                deleted=last.type is None,
                all_new=alone and not first.type,
                obstacle=obstacle,
            )
        )
    return found


def replay(index: Index, turns: Sequence[str], onto: Sequence[Contents]) -> list[Replayed]:
    files = _files(index, turns)
    return [_replayed(index.store, files.get(each.path), each) for each in onto]


def _activity(store: Store, id: str) -> Activity | None:
    """A restore stands for the turns of the private copy that it applied."""
    with suppress(Missing):
        return store.activities.turn(id) or store.activities.find(id, "restore")
    return None


def _files(index: Index, turns: Sequence[str]) -> dict[str, _File]:
    store = index.store
    activities = sorted(filter(None, (_activity(store, id) for id in turns)), key=lambda a: a.id)
    ids = {activity.id: activity.turn or str(activity.id) for activity in activities}
    undone = review_marks.undone(store, activities)
    changed = {
        path: left
        for path, runs in sorted(segments.listed(index, segments.each(store, activities)))
        if (left := [run for run in runs if not review_marks.covers(undone, run)])
    }

    deleted: dict[int, list[Segment]] = {}
    for run in (run for runs in changed.values() for run in runs):
        if run.before.type == "file" and not run.after.type:
            deleted.setdefault(run.activity, []).append(run)
    comparisons = count()

    def source_of(run: Segment, merger: Merger) -> str | None:
        """History misses a rename when the file is then rewritten, so likeness counts too."""
        if row := places.moved_from(store, run):
            return row.path
        for gone in deleted.get(run.activity, ()):
            if next(comparisons) > _MOST_COMPARED:
                break
            with suppress(Lacking, Damaged):
                comparable = gone.before.size and merger.divide(gone.before, run.after)
                if comparable and merger.similar(gone.before, run.after):
                    return gone.last.path
        return None

    def follow(names: list[str], merger: Merger) -> _File:
        """A file that was renamed is not new: its steps go on from those of its earlier name."""
        runs = changed[names[-1]]
        steps = _steps(merger, runs, undone, ids)
        source = source_of(runs[0], merger) if steps and not steps[0].before.type else None
        if source and source in changed and source not in names:
            earlier = follow([*names, source], merger)
            for place, step in enumerate(earlier.steps):
                if step.turn == steps[0].turn and not step.after.type:
                    moved = replace(steps[0], before=step.before)
                    return replace(earlier, steps=[*earlier.steps[:place], moved, *steps[1:]])
        return _File(names, merger, steps)

    files = {path: follow([path], Merger(store.blobs, path)) for path in changed}
    return {path: file for path, file in files.items() if file.steps}


def _steps(merger: Merger, runs: list[Segment], undone: Marked, ids: dict[int, str]) -> list[_Step]:
    steps = []
    for share in shares.of(runs, undone):
        changes = [(run.before, run.after, run.last.id, run.sure) for run in share.runs]
        if share.undone:
            *_, version, _ = changes[-1]
            sure = all(run.sure for run in share.runs)
            try:
                changes = [(share.sides(merger)[0], share.standing(merger), version, sure)]
            except (Lacking, Damaged):
                changes = [(ABSENT, State("file", gap="lost"), version, sure)]
        for old, new, version, sure in changes:
            before, after = _bare(old), _bare(new)
            switched = after.type == "file" and (not before.type or (old.mode ^ new.mode) & 0o100)
            executable = bool(new.mode & 0o100) if switched else None
            if before.type or after.type:
                steps.append(_Step(ids[share.activity], version, before, after, sure, executable))
    return sorted(steps, key=lambda step: step.version)


def _bare(state: State) -> State:
    return replace(state, mode=0) if state.type in ("file", "link") else ABSENT


def _replayed(store: Store, file: _File | None, onto: Contents) -> Replayed:
    if file is None:
        return Replayed(onto)
    merger = file.merger
    try:
        start = _state(merger, onto)
        state, turns = _replay(store, file, start, onto.filtered)
        data = merger.read(state) if state.type else None
    except Clash:
        return Replayed(onto, conflict=UNTRACKED if onto.data is None else MIXED)
    except (Lacking, Damaged):
        return Replayed(onto, conflict=UNSTORED)
    modes = [step for step in file.steps if step.executable is not None]
    executable = bool(modes[-1].executable) if modes else onto.executable
    turns += [modes[-1].turn] if executable != onto.executable else []
    if state.content == start.content:
        data = onto.data
    result = replace(onto, data=data, link=state.type == "link", executable=executable)
    on_disk = state_of(store.versions.head(onto.path)).content == state.content
    return Replayed(result, list(dict.fromkeys(turns)), on_disk)


def _state(merger: Merger, contents: Contents) -> State:
    if (data := contents.data) is None:
        return ABSENT
    if contents.filtered and notebooks.is_notebook(contents.path):
        data = _without_counted_ids(data)
    return replace(merger.make(data, 0), type="link" if contents.link else "file")


def _without_counted_ids(data: bytes) -> bytes:
    """nbstripout numbers the cells afresh each time, so its ids would pair the wrong ones."""
    with suppress(notebooks.Broken):
        notebook = notebooks.parse(data)
        if all(cell.get("id") == str(place) for place, cell in enumerate(notebook.cells)):
            cells = [{k: v for k, v in cell.items() if k != "id"} for cell in notebook.cells]
            return json.dumps(notebook.document | {"cells": cells}, indent=1).encode()
    return data


def _replay(store: Store, file: _File, start: State, filtered: bool) -> tuple[State, list[str]]:
    """The result, and the turns that `start` did not have.

    What it has is first taken out, last step first, so that each step meets what it once met.
    That ends at a state which the file once had, since such a one has all the steps until then.
    """
    merger, state = file.merger, start
    rows = [row for row in store.past.newest_first(file.names[0]) if not row.unsaved]
    first_had = {row.state.content: row for row in rows if row.state.type}
    if filtered and start.type == "file" and notebooks.is_notebook(file.names[0]):
        stored = [row for row in rows[:_MOST_COMPARED] if row.state.stored]
        if row := next((r for r in reversed(stored) if merger.reads_alike(r.state, start)), None):
            first_had.setdefault(start.content, row)
    activities = {row.id: row.activity for row in rows}
    steps: list[_Step] = []
    lacking: list[str] = []
    for step in reversed(file.steps):
        if row := first_had.get(state.content):
            if step.version <= row.id:
                break
            if row.activity == activities.get(step.version):  # The agent has committed halfway.
                step = replace(step, before=_bare(row.state))
            there = step.before
        else:
            there = _as_far_as(merger, step, state)
            with suppress(Clash):
                state = merger.revert(state, there, step.before)
        steps.append(step)
        lacking += [] if there.same(step.after) else [step.turn]
    if not lacking:
        return start, []
    for step in reversed(steps):
        state = _apply(merger, step, state)
    return state, lacking[::-1]


def _as_far_as(merger: Merger, step: _Step, state: State) -> State:
    """The step's `before`, with those of its parts made that `state` has."""
    before, after = step.before, step.after
    if state.content in (before.content, after.content):
        return state
    if not state.type == after.type == "file" or not (kind := merger.divide(before, after)):
        return before
    _, old, new = kind
    if kind[0] == "lines":
        there = contained.hunks(old, new, merger.read(state))
        parts = merger.parts(before, after)
    else:
        sides = [merger.notebook(data) for data in (old, new, _readable(merger, state))]
        there, parts = contained.cells(*sides), contained.written_cells(*sides[:2])
    if not there:
        return before
    return after if parts <= there else merger.take_back(before, after, parts - there)


def _readable(merger: Merger, state: State) -> bytes:
    try:
        merger.notebook(data := merger.read(state))
    except notebooks.Broken as error:
        raise Clash(str(error)) from None
    return data


def _apply(merger: Merger, step: _Step, state: State) -> State:
    if step.after.type is None:
        return ABSENT
    if state.type is None and step.before.type:
        raise Clash(UNTRACKED)
    base = _as_far_as(merger, step, state)
    match merger.divide(base, step.after) if state.type == base.type == "file" else None:
        case ("cells", old, new):
            sides = map(merger.notebook, (old, new, _readable(merger, state)))
            if contained.lacks_edited_cell(*sides):
                raise Clash(MIXED)
    return merger.revert(state, base, step.after)
