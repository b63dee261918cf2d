"""Turns what a survey found into versions. It owns the store, and runs on one thread."""

import os
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from . import disk, names, repository, subprocesses
from .authorship import Authorship, Credit, Note
from .blobs import MAX_CHUNK, Blobs, digest
from .disk import Capture
from .ledger import AT_ONCE, FOUND, Ledger, Row, state_of
from .pacing import Pacing
from .records import Progress
from .renames import Renames
from .rules import IGNORE_FILE, Rules
from .scan import Survey, Tree
from .settings import MIB, Settings
from .space import Space
from .states import ABSENT, BY_DESIGN, State

BATCH_BYTES = 32 * MIB  # read between commits, which bounds the log and what a kill wastes
Filling = Callable[[str], bool]  # whether an empty file is to be left for later


class Recorder:
    def __init__(
        self,
        root: Path,
        folder: Path,
        settings: Settings,
        notes: deque[Note],
        breathe: Callable[[], None],
    ) -> None:
        self.root = os.path.realpath(root)
        self.settings = settings
        self.breathe = breathe  # lets readers in during long work, and raises to stop it
        self.rules = Rules(Path(self.root), settings.exclude, [folder, settings.state_dir])
        self.space = Space(folder, settings)
        self.pacing = Pacing()
        self.progress: Progress | None = None
        self.root_missing = False
        self.touched = False  # whether memory has changed since `load`
        self.unfinished = 0  # restores that a kill cut short
        self.heard_until = 0.0  # The watcher has reported all that happened before this.
        self.scan_cost = 0.0  # seconds that the last whole survey took
        self.unhinted = 0.0  # when the newest change that a whole scan found was made
        self.new_folders: list[str] = []
        self._scanned = 0.0
        self.ledger = Ledger(folder)
        self.blobs = Blobs(self.ledger.db)
        self.authorship = Authorship(self.root, self.ledger, notes)
        self.tree = Tree()

    def load(self) -> None:
        """Make memory agree with the store: at the start, and after a failure."""
        self.ledger.reload()
        self.authorship.end_sittings()
        self._renames = Renames()
        self.tree, self._recheck, self._indexed = Tree(), True, self.ledger.indexed
        self.space.reset()
        self.touched = False
        for path, signature, *fields in self.ledger.db.execute(
            "SELECT path, signature, type, mode, size, hash, gap FROM versions"
            " WHERE until IS NULL AND type IS NOT NULL"
        ):
            state = State(*fields)
            self.tree.set(path, state, signature)
            self.space.count(state, +1)

    def scan(self, repositories: bool = True, filling: Filling | None = None) -> None:
        """Record every difference between the disk and the store."""
        began, stopwatch = time.time(), time.monotonic()
        self.space.require_room()
        # An agent must not be able to take files out of history's sight in mid-turn.
        if not (self.authorship.open and self._scanned):
            self._recheck |= self.rules.reload()
        for row in self.ledger.rows("until IS NULL AND gap IS NOT NULL"):
            held_back = row.state.gap in ("large", "budget", "disk")
            if held_back and self.space.refusal(row.state.size, ABSENT) is None:
                self.tree.distrust(row.path)
        survey = Survey(self.root, self.tree, self.rules, self._recheck, self.breathe)
        survey.everything()
        self.tree.route = survey.route
        self.scan_cost, self.root_missing = time.monotonic() - stopwatch, survey.root_missing
        if not self._indexed:
            self.ledger.expect_bulk(True)
        self.unhinted = self._record(survey, repositories, filling)
        if not self._indexed:
            self.ledger.mark_indexed()
            self.ledger.expect_bulk(False)
        ended = [id for id, turn in self.authorship.open.items() if turn.ended]
        for id in ended:
            self.ledger.finish(self.authorship.open[id].activity)
        self.ledger.db.commit()
        for id in ended:
            del self.authorship.open[id]
        self._recheck, self._indexed, self._scanned = False, True, began
        self.authorship.scanned(began)
        self.settle()

    def look(
        self, paths: Collection[str], repositories: bool = False, filling: Filling | None = None
    ) -> None:
        """Record these paths and what lies in them."""
        if "" in paths or (IGNORE_FILE in paths and not self.authorship.open):
            self.scan(repositories, filling)
        else:
            self._record_only(paths, repositories, filling)
            self.ledger.db.commit()

    def settle(self) -> None:
        """Record and credit the paths that notes have named."""
        saves, named = self.authorship.unsettled()
        if saves or named:
            paths = {save.path for save in saves}.union(*(note.paths for note in named))
            self._record_only(paths, repositories=False)
            self.authorship.settle(saves, named)

    def capture(self, path: str, like: State, repair: bool = False) -> Capture | None:
        """Store what is at `path` now, if it is a file, link or repository as `like` is."""
        location = disk.locate(self.root, path)
        if like.type == "link":
            return disk.capture_link(self.root, location, self.blobs, repair)
        if like.type == "repository":
            return repository.capture(self.root, path, self.blobs, like, _admit_all, repair=repair)
        return disk.capture_file(location, self.blobs, _admit_all, repair)

    def append(
        self, path: str, last: Row | None, state: State, credit: Credit, signature: int = 0
    ) -> None:
        """Make `state` the path's present version."""
        self.touched = True
        origin = self._renames.follow(path, last, state) if credit[0] != FOUND else None
        self.ledger.append(path, last, state, credit, signature, origin)
        if state.type == "folder" and not state.gap:
            self.new_folders.append(path)
        self.tree.set(path, state, signature)
        if last:
            self.space.count(last.state, -1)
        self.space.count(state, +1)

    def _record_only(
        self, paths: Collection[str], repositories: bool, filling: Filling | None = None
    ) -> None:
        self.space.require_room()
        survey = Survey(self.root, self.tree, self.rules, False, self.breathe)
        survey.only(paths)
        self.root_missing |= survey.root_missing
        self._record(survey, repositories, filling)

    def _record(self, survey: Survey, repositories: bool, filling: Filling | None) -> float:
        """Returns the time of the newest change that a watcher should have reported."""
        if filling:
            survey.files = [
                (size, path) for size, path in survey.files if size or not filling(path)
            ]
        self.authorship.hear()
        self.authorship.enrol()
        self.touched = True
        batch = _Batch(self, self._indexed, self._scanned)
        batch.delete(survey.gone)
        for path, found in survey.settled:
            batch.add(path, batch.head(path), found)
        for path in survey.links:
            found_link = disk.capture_link(self.root, disk.locate(self.root, path), self.blobs)
            batch.add(path, batch.head(path), found_link)
        units = set(survey.repositories if repositories else ())
        if any(names.split(path)[1] == repository.NAME for path in survey.gone):
            # It may have been moved, and must then be recorded at once to count as such.
            units.update(path for path in survey.repositories if not self.tree.has(path))
        work = survey.files + [(repository.rough_size(self.root, path), path) for path in units]
        if not self.space.fits(sum(size for size, _ in work)):
            work.sort()  # Smallest first. Otherwise folder by folder, which is quicker.
        self._store(batch, work, units)
        return batch.newest

    def _store(self, batch: "_Batch", work: list[tuple[int, str]], units: set[str]) -> None:
        unsaved = 0
        with self._packing([item for item in work if item[1] not in units]) as packed:
            for done, (size, path) in enumerate(work):
                if path in units:
                    batch.repository(path)
                else:
                    batch.file(path, next(packed, None) if size <= MAX_CHUNK else None)
                unsaved += size
                if unsaved > BATCH_BYTES:
                    self.ledger.db.commit()
                    unsaved = 0
                if not unsaved or done % 256 == 255:
                    self.progress = Progress(done + 1, len(work))
                    self.breathe()
        self.progress = None

    def _packing(
        self, files: list[tuple[int, str]]
    ) -> AbstractContextManager[Iterator[subprocesses.Packed | None]]:
        small = [(size, path) for size, path in files if size <= MAX_CHUNK]
        if len(small) < subprocesses.MANY_FILES or not self.space.fits(sum(n for n, _ in small)):
            return nullcontext(iter(()))
        return subprocesses.packing([disk.locate(self.root, path) for _, path in small])


def _admit_all(*_: int) -> None:
    return None


class _Batch:
    """The findings of one survey, on their way into the store."""

    def __init__(self, recorder: Recorder, indexed: bool, scanned: float) -> None:
        self._recorder, self._indexed, self._scanned = recorder, indexed, scanned
        self._fresh = not recorder.ledger.last  # No path has a version to look up.
        self._unseen = set(recorder.tree.opaque)  # as it was before this batch
        self._touched: dict[str, float] = {}
        self.newest = 0.0

    def head(self, path: str) -> Row | None:
        known = not self._fresh or path in self._recorder.tree.folders
        return self._recorder.ledger.head(path) if known else None

    def delete(self, paths: list[str]) -> None:
        gone, ledger = Capture(ABSENT), self._recorder.ledger
        for start in range(0, len(paths), AT_ONCE):
            some = paths[start : start + AT_ONCE]
            heads = {row.path: row for row in ledger.each("+until IS NULL AND path IN", some)}
            for path in some:
                self.add(path, heads.pop(path, None), gone)

    def file(self, path: str, packed: subprocesses.Packed | None) -> None:
        recorder, last = self._recorder, self.head(path)
        if packed and not recorder.space.admit(packed[0].state.size, state_of(last)):
            assert packed[0].state.hash
            recorder.blobs.put_packed(packed[0].state.hash, packed[1])
            self.add(path, last, packed[0])
            return
        found = disk.capture_file(
            disk.locate(recorder.root, path),
            recorder.blobs,
            lambda size: recorder.space.admit(size, state_of(last)),
        )
        self.add(path, last, found)

    def repository(self, path: str) -> None:
        recorder, last = self._recorder, self.head(path)
        before = state_of(last)
        found = repository.capture(
            recorder.root,
            path,
            recorder.blobs,
            before,
            lambda size, largest: recorder.space.admit(size, before, largest),
            recorder.breathe,
        )
        if found is None or found.state == before:
            return
        if repository.replaced(recorder.blobs, before, found.state):
            self.delete([path])
            last = self.head(path)
        self.add(path, last, found)

    def add(self, path: str, last: Row | None, found: Capture | None) -> None:
        recorder = self._recorder
        if found and last and found.state.stored and found.state.type == "file":
            last = self._add_overwritten_save(path, last, found)
        if found is None:
            recorder.tree.distrust(path)
        elif found.state != state_of(last):
            credit = self._credit(path, state_of(last), found)
            recorder.append(path, last, found.state, credit, found.signature)
        elif last:
            recorder.tree.set(path, found.state, found.signature)
            recorder.ledger.db.execute(
                "UPDATE versions SET signature = ?1 WHERE id = ?2 AND signature != ?1",
                (found.signature, last.id),
            )

    def _add_overwritten_save(self, path: str, last: Row, found: Capture) -> Row | None:
        recorder = self._recorder
        save = recorder.authorship.overwritten(path, found.state, found.changed)
        if save is None or save.content is None or digest(save.content) == last.state.hash:
            return last
        state = State("file", found.state.mode, len(save.content), recorder.blobs.put(save.content))
        recorder.append(path, last, state, (recorder.authorship.sitting(save.person), "exact"))
        return recorder.ledger.head(path)

    def _credit(self, path: str, before: State, found: Capture) -> Credit:
        if not self._indexed:
            return FOUND, None
        after = found.state
        unseen = bool(self._unseen) and not self._unseen.isdisjoint(names.ancestors(path))
        if (unseen and before.type is None) or _only_cover_changed(before, after):
            return FOUND, None
        if before.type == "file" and before.lacking and after.stored and self._same(path, before):
            return FOUND, None  # The same file as before, which can now be stored.
        earliest = latest = found.changed
        if latest < self._scanned - 0.02:
            # Deleted, or moved along with its folder. The folders' times bound the moment.
            latest = self._last_touched(names.split(path)[0])
            earliest = min(latest, max(self._scanned, self._recorder.heard_until))
        if after.type != "repository" and not unseen:
            self.newest = max(self.newest, latest)
        if not latest % 1:  # This file system keeps whole seconds.
            latest += disk.COARSE_TICK
        return self._recorder.authorship.judge(path, after, earliest, latest, doubtful=unseen)

    def _same(self, path: str, unstored: State) -> bool:
        try:
            return disk.identity(os.lstat(disk.locate(self._recorder.root, path))) == unstored.hash
        except OSError:
            return False

    def _last_touched(self, folder: str) -> float:
        """When the innermost folder that has changed since the last scan last did so."""
        for place in (folder, *names.ancestors(folder), ""):
            if place not in self._touched:
                try:
                    self._touched[place] = os.lstat(
                        disk.locate(self._recorder.root, place)
                    ).st_ctime
                except OSError:
                    self._touched[place] = 0
            if self._touched[place] >= self._scanned - 0.02 and self._touched[place]:
                return self._touched[place]
        return time.time()


def _only_cover_changed(before: State, after: State) -> bool:
    """Whether history's view changed, rather than anything that an undo should take back."""
    if before.type is None or after.type is None:
        return False
    if before.type == after.type == "repository":
        return True
    if before.type == after.type == "folder":
        return before.mode == after.mode
    if before.gap in BY_DESIGN or after.gap in BY_DESIGN:
        return "folder" not in (before.type, after.type)
    return before.same(after)
