"""Takes activities' changes back out of the files as they are now, the newest activity first.

Each file is followed through later renames, and one that was moved goes back with its later edits.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...core import disk
from ..changes import later_work, places, review_marks, segments
from ..changes.merge import Clash, Lacking, Merger
from ..changes.places import Places
from ..changes.review_marks import GONE, SURE, WHOLE, Marked
from ..changes.segments import Segment
from ..changes.shares import Pair, Share
from ..observe import repository
from ..store.blobs import Damaged
from ..store.marks import Part
from ..store.rows import Activity, Row
from ..store.states import ABSENT, TOO_BIG, State
from . import git_mending
from .plan import Facts, Plan

BY_LATER_WORK = "Later work has made it so already."


class Job(Struct, gc=False):
    """Taking back one activity's share of one path."""

    share: Share
    wanted: set[str] | None  # hunks or cells; None for all
    mark: str  # to store when the whole share is taken back
    chosen: bool  # A person named this path.
    kept: bool = False

    @property
    def path(self) -> str:
        return self.share.runs[0].last.path

    @property
    def whole(self) -> bool:
        return self.wanted is None and not self.share.undone


class _Draft(Struct, gc=False):
    """What one path is to hold once the jobs so far are done."""

    state: State
    jobs: list[Job] = []
    undoes: list[Part] = []
    merged: bool = False
    note: str | None = None


class Reverter:
    def __init__(
        self,
        plan: Plan,
        activities: Sequence[Activity],
        changed: dict[str, list[Segment]],
        undone: Marked,
    ) -> None:
        self._plan, self._index, self._store = plan, plan.index, plan.index.store
        self._activities = {activity.id: activity for activity in activities}
        self._changed, self._undone = changed, undone
        self._places = Places(plan.index.store, self._activities)
        self._later = later_work.LaterWork(self._store)
        self._jobs: dict[int, dict[str, Job]] = {id: {} for id in self._activities}
        self._drafts: dict[str, _Draft] = {}
        self._stuck: set[str] = set()
        # A large new file may be all that is left of one that we have no copy of.
        self._lost_a_file = any(
            run.before.type == "file"
            and run.before.gap in TOO_BIG
            and run.before.hash != run.after.hash
            and not self._store.shelf.get(run.before.hash)
            and not self._store.versions.moved(run.parent.id if run.parent else None)
            for runs in changed.values()
            for run in runs
        )

    def add(self, job: Job) -> None:
        self._jobs[job.share.activity][job.path] = job

    def plan_all(self) -> None:
        for jobs in reversed(self._jobs.values()):
            where = {path: self._place_of(job.share.runs[-1]) for path, job in jobs.items()}
            changes: dict[str, list[Pair]] = {}  # in place of a job's own, for a move
            for job in jobs.values():
                if source := places.moved_from(self._store, job.share.runs[0]):
                    self._move_back(job, source, jobs, where, changes)
            for path, job in jobs.items():
                self._take_back(job, where[path], changes.get(path))
        for path, draft in self._drafts.items():
            self._add_to_plan(path, draft)
        for path, runs in self._changed.items():
            if runs[0].before.type is None and runs[-1].after.type == "folder":
                undoes = [(run.activity, path, WHOLE) for run in runs]
                self._plan.if_emptied[self._places.of(runs[-1].last)] = undoes

    def _place_of(self, run: Segment) -> str:
        return self._places.of(run.last, run.parent)

    def _current(self, path: str) -> State:
        return self._drafts[path].state if path in self._drafts else self._plan.current(path)

    def _move_back(
        self,
        job: Job,
        source: Row,
        jobs: dict[str, Job],
        where: dict[str, str],
        changes: dict[str, list[Pair]],
    ) -> None:
        runs, back = job.share.runs, jobs.get(source.path)
        leaving = [r for r in self._changed.get(source.path, ()) if r.activity == runs[0].activity]
        if job.wanted is not None or all(review_marks.covers(self._undone, run) for run in leaving):
            return
        here, after = where[job.path], runs[-1].after
        current, edited = self._current(here), False
        if back and back.whole and job.whole and current.type == after.type:
            original, left = back.share.runs[0].before, back.share.runs[-1].after
            if here != self._places.in_its_folder(runs[-1].last) and not runs[0].before.type:
                # Someone has renamed the file again, and that name stays.
                changes[job.path] = [(after, original)]
                changes[back.path] = [(left, ABSENT)] if left.type else []
                return
            merger = Merger(self._index.store.blobs, here)
            try:
                carried = merger.revert(current, after, original)
            except (Clash, Lacking, Damaged):
                return
            if edited := not current.same(after):
                merger.keep(carried)
                changes[job.path], changes[back.path] = (
                    [(current, runs[0].before)],
                    [(left, carried)],
                )
            self._places.moved_back[source.id] = where[back.path]
        if edited or not job.chosen:
            self._plan.moved_from[here] = where.get(source.path, source.path)

    def _take_back(self, job: Job, path: str, changes: list[Pair] | None) -> None:
        if path in self._stuck:
            return
        merger = Merger(self._index.store.blobs, path)
        draft = self._drafts.get(path) or _Draft(self._plan.current(path))
        try:
            own, earned = job.share.reversal(merger, job.wanted, job.mark)
            state = draft.state
            for after, before in own if changes is None else changes:
                if "repository" in (state.type, before.type):
                    state = self._repository(job, path, draft, state, (after, before))
                else:
                    state = merger.revert(state, self._as_stored(path, after), before)
            if self._later_work_rests_on(merger, job, draft, own):
                if not (draft.jobs or state.content != draft.state.content):
                    self._plan.skip(job.path, BY_LATER_WORK, already=True)
                    return
                raise Clash("The same lines have been written again since.")
        except (Clash, Lacking, Damaged) as error:
            self._stuck.add(path)
            self._drafts.pop(path, None)
            if not isinstance(error, Clash):
                self._plan.skip(job.path, str(error))
            elif job.mark != SURE:  # Otherwise the path is already listed as ambiguous.
                self._plan.conflict(job.path, str(error))
            return
        by_turn = self._activities[job.share.activity].kind == "turn"
        if by_turn and job.share.runs[-1].after.type and not (draft.state.type or state.type):
            earned = [GONE if mark == WHOLE else mark for mark in earned]
        draft.state, draft.merged = state, merger.keep(state) or draft.merged
        draft.jobs.append(job)
        draft.undoes += [(job.share.activity, job.path, mark) for mark in earned]
        self._drafts[path] = draft

    def _later_work_rests_on(
        self, merger: Merger, job: Job, draft: _Draft, changes: list[Pair]
    ) -> bool:
        if job.share.runs[-1].last.until is None:  # Nobody has written the file since.
            return False
        planned = {each.share.activity for each in (job, *draft.jobs)}
        return any(self._later.rests_on(merger, job.share, c, planned) for c in changes)

    def _as_stored(self, path: str, state: State) -> State:
        """A file for which history had no room at the time may have been stored since."""
        head = self._store.versions.head(path) if state.gap in TOO_BIG else None
        if head and head.state.stored and head.identity == state.hash:
            return replace(head.state, mode=state.mode)
        return state

    def _repository(
        self, job: Job, path: str, draft: _Draft, current: State, change: Pair
    ) -> State:
        """A repository that is still there is mended. Others come back whole, or not at all."""
        after, before = change
        blobs, states = self._index.store.blobs, (current, after, before)
        if not all(state.type == "repository" and state.stored for state in states):
            return before
        if repository.replaced(blobs, before, current):
            return before
        by_turn = self._activities[job.share.activity].kind == "turn"
        location = disk.locate(self._index.root, path)
        mended, draft.note = git_mending.mend(
            location, blobs, *states, "turn" if by_turn else "restore"
        )
        return mended

    def _add_to_plan(self, path: str, draft: _Draft) -> None:
        runs = [run for job in reversed(draft.jobs) for run in job.share.runs]
        chosen, first = any(job.chosen for job in draft.jobs), self._activities[runs[0].activity]
        # A file that is older than the turn was moved here, from where history does not look.
        stamp = runs[-1].last.stamp
        own = not self._lost_a_file and bool(stamp and stamp.mtime / 1e9 > first.time - 2)
        own |= (guarded := all(run.last.command for run in runs))
        by_turn = first.kind == "turn"
        run = runs[0]
        is_latest = len(runs) == 1 and run.first == run.last.id and run.last.until is None
        facts = Facts(
            known_as=run.last.path,
            was=run.stamp_before,
            stamp=run.stamp_before if is_latest and draft.state == run.before else None,
            certainty=segments.weakest(run.certainty for run in runs) if by_turn else None,
            cause=segments.cause(runs),
            note=draft.note or None,
            kept=any(job.kept for job in draft.jobs),
            guarded=guarded,
            unstored="remove"
            if chosen
            else "if_needed"
            if own and by_turn
            else None
            if by_turn
            else "keep",
        )
        if draft.note is not None:
            self._plan.mend(path, draft.state, draft.undoes, facts)
        else:
            self._plan.want(path, draft.state, draft.undoes, draft.merged, facts)
