"""Brings the index up to date with the disk: all of it, or the paths that something has named."""

import os
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from ..authors.authorship import Authorship
from ..authors.notes import Note
from . import ignore_file
from .batch import Batch, Filling
from .guard.intake import Intake, Mask
from .index import Index
from .pacing import Pacing
from .survey import Survey

LARGE = 2000  # entries, below which a scan is too quick to be worth going ahead of
BULK = 1 << 20  # bytes to index, below which changing the store's journal costs more than it saves
MOST_AHEAD = 32  # jobs for which one sweep starts again
# Gets a notebook that is about to be restored, and the versions that its outputs may come from.
Vouch = Callable[[bytes, Iterator[bytes]], None]


class _GaveWay(Exception):
    pass


class Recorder:
    def __init__(
        self,
        index: Index,
        notes: deque[Note],
        let_readers_in: Callable[[], None],
        hurried_job: Callable[[], object | None],
        mask: Mask,
        vouch: Vouch,
    ) -> None:
        """`hurried_job` gives the job that is next in line, if it may go ahead of a sweep."""
        self.index, self.store, self.space, self.root = index, index.store, index.space, index.root
        self.authorship = Authorship(self.root, self.store, notes)
        self.intake = Intake(index, mask)
        self.vouch = vouch
        self.pacing = Pacing()
        self.let_readers_in = let_readers_in  # called in long work; raises to stop that work
        self._hurried_job = hurried_job
        self._gone_ahead: set[object] = set()  # since the last whole scan
        self.root_missing = False
        self.root_away = False  # Missing, or an empty folder in its place, as when not mounted.
        self.watched_until = 0.0  # The watcher has reported all that happened before this.
        self.owed_since = 0.0  # when a turn went ahead of the scan that is owed
        self.scan_cost = 0.0  # seconds that the last whole survey took
        self.newest_scanned = 0.0  # when the newest change that a whole scan found was made
        self._scanned = 0.0  # when the last whole scan began
        self._root_inode: int | None = None  # from when the project's folder last held anything

    def load(self) -> None:
        """Make memory agree with the store: at the start, and after a failure."""
        self.store.roll_back()
        self.authorship.end_save_groups()
        self._recheck, self._indexed = True, self.store.activities.is_indexed()
        self._entries = 0  # that the last whole survey met
        self.index.load()
        self.intake.load()

    @property
    def scan_can_wait(self) -> bool:
        """Whether a scan is slow, and a look at a few paths finds what a scan would there."""
        return self._entries >= LARGE and not (self._recheck and self._indexed)

    def scan(self, repositories: bool = True, filling: Filling | None = None) -> None:
        """Record every difference between the disk and the store."""
        self._scan(repositories, filling, self.let_readers_in)

    def sweep(self, repositories: bool = True, filling: Filling | None = None) -> bool:
        """A scan that nobody waits for. False if it gave way to a job, and is to be made again.

        A survey changes nothing, and first indexing goes on from what it has stored.
        """
        try:
            self._scan(repositories, filling, self._give_way)
        except _GaveWay:
            self.intake.store()
            self.store.commit()
            return False
        return True

    def _give_way(self) -> None:
        if self.scan_can_wait and (job := self._hurried_job()):
            self._gone_ahead.add(job)
            if len(self._gone_ahead) <= MOST_AHEAD:
                raise _GaveWay
        self.let_readers_in()

    def _scan(self, repositories: bool, filling: Filling | None, pause: Callable[[], None]) -> None:
        began, stopwatch = time.time(), time.monotonic()
        self.space.require_room()
        if self.index.scan_owed:  # This scan completes a checkpoint.
            repositories, filling = True, None
        if self._indexed:
            self._record_only(ignore_file.sources(self.root), False, filling)
        self._recheck |= self.index.rules.adopt(ignore_file.lines_in_force(self.root, self.store))
        for row in self.store.coverage.too_big():
            if self.space.refusal(row.state.size, row.cost, None) is None:
                self.index.tree.distrust(row.path)
        pause()
        survey = self._survey(self._recheck, pause)
        survey.everything()
        self._entries = sum(map(len, self.index.tree.folders.values())) + len(survey.files)
        self.index.tree.route = survey.route
        self.scan_cost, self.root_missing = time.monotonic() - stopwatch, survey.root_missing
        if not self._indexed and sum(size for size, _ in survey.files) > BULK:
            self.store.expect_bulk(True)
        if self._indexed:  # The two ends of a rename must be recorded together.
            pause = self.let_readers_in
        self.newest_scanned = self._record(survey, None, repositories, filling, pause)
        self._look_at_root()
        if not self._indexed:
            self.store.activities.mark_indexed()
            self.store.expect_bulk(False)
        if self.index.scan_owed:
            self.store.activities.mark_scanned()
        self.finish_turns([id for id, turn in self.authorship.open.items() if turn.ended])
        self._recheck, self._indexed, self._scanned = False, True, began
        self.index.scan_owed = False
        self._gone_ahead.clear()
        self.authorship.scanned(began)
        self.record_noted()

    def finish_turns(self, turns: list[str]) -> None:
        """Commit, now that all that these turns wrote is recorded."""
        for id in turns:
            self.store.activities.finish(self.authorship.open[id].activity)
        self.store.commit()
        for id in turns:
            del self.authorship.open[id]

    def look(
        self, paths: Collection[str], repositories: bool = False, filling: Filling | None = None
    ) -> None:
        """Record these paths and what lies in them."""
        if "" in paths or ignore_file.NAME in paths:
            self.scan(repositories, filling)
        else:
            self._record_only(paths, repositories, filling)
            self.store.commit()

    def record_noted(self) -> None:
        """Record and credit the paths that notes have named."""
        saves, named = self.authorship.noted()
        if saves or named:
            paths = {save.path for save in saves}.union(*(note.paths for note in named))
            self._record_only(paths, repositories=False)
            self.authorship.credit_noted(saves, named)
        self.authorship.weigh_guesses()

    def read_news(self) -> None:
        """Take in the notes, and then the journals, whose turns the notes may tell of."""
        self.authorship.read_notes()
        self.authorship.store_turns()
        self.intake.read()

    def _survey(self, recheck: bool, pause: Callable[[], None]) -> Survey:
        self.read_news()
        index = self.index
        return Survey(self.root, index.tree, index.rules, recheck, pause, index.holds_work)

    def _look_at_root(self) -> None:
        self.root_away = self.root_missing
        with suppress(OSError):
            inode = os.lstat(self.root).st_ino
            if self.index.tree.folders[""]:
                self._root_inode = inode
            self.root_away |= self._root_inode not in (None, inode)

    def _record_only(
        self, paths: Collection[str], repositories: bool, filling: Filling | None = None
    ) -> None:
        self.space.require_room()
        survey = self._survey(False, self.let_readers_in)
        survey.only(paths)
        self.root_missing |= survey.root_missing
        self._record(survey, paths, repositories, filling, self.let_readers_in)

    def _record(
        self,
        survey: Survey,
        paths: Collection[str] | None,
        repositories: bool,
        filling: Filling | None,
        pause: Callable[[], None],
    ) -> float:
        """Returns the time of the newest change that a watcher should have reported."""
        self.index.touched = True
        known = (self._indexed, self._scanned, self.watched_until)
        batch = Batch(self.index, self.authorship, self.intake, self.let_readers_in, *known)
        batch.record(survey, repositories, filling, pause)
        batch.settle_unchanged(paths)
        self.intake.store()
        return batch.newest
