"""Turns what a survey found into versions. It owns the store, and runs on one thread."""

import os
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

from ...core import disk, names
from ...core.hashing import digest
from ..authors.authorship import UNSEEN, Authorship, Note
from ..records import Progress
from ..settings import MIB, Settings
from ..store.blobs import MAX_CHUNK, Blobs
from ..store.ledger import AT_ONCE, FOUND, NOBODY, Credit, Ledger, Row, state_of, under
from ..store.space import Space
from ..store.states import ABSENT, BY_DESIGN, State
from . import captures, databases, git_losses, ignore_file, renames, repository, subprocesses
from .captures import Capture
from .pacing import Pacing
from .rules import Rules
from .scan import Survey, Tree

BATCH_BYTES = 32 * MIB  # read between commits, which bounds the log and what a kill wastes
SMALL = 4096  # bytes of a file whose cost in the store is not worth looking up
JUST_MADE = 60.0  # seconds for which files may be those of an environment that is being made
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
        self.pacing = Pacing()
        self.progress: Progress | None = None
        self.root_missing = False
        self.root_away = False  # Missing, or an empty folder in its place, as when not mounted.
        self.touched = False  # whether memory has changed since `load`
        self.unfinished = 0  # restores that a kill cut short
        self.heard_until = 0.0  # The watcher has reported all that happened before this.
        self.scan_cost = 0.0  # seconds that the last whole survey took
        self.unhinted = 0.0  # when the newest change that a whole scan found was made
        self.new_folders: list[str] = []
        self._scanned, self._scratch = 0.0, folder / "scratch"
        self._root_inode: int | None = None  # as it last was with something in it
        self.ledger = Ledger(folder)
        self.space = Space(folder, settings, self.ledger.bytes)
        self.blobs = Blobs(self.ledger.db)
        self.authorship = Authorship(self.root, self.ledger, notes)
        self.tree = Tree()

    def load(self) -> None:
        """Make memory agree with the store: at the start, and after a failure."""
        self.ledger.reload()
        self.authorship.end_sittings()
        self._renames = renames.Renames()
        self.tree, self._recheck, self._indexed = Tree(), True, self.ledger.indexed
        self.space.reset()
        self.touched = False
        for path, signature, cost, *fields in self.ledger.db.execute(
            "SELECT path, signature, ifnull(cost, size), type, mode, size, hash, gap FROM versions"
            " WHERE until IS NULL AND type IS NOT NULL"
        ):
            state = State(*fields)
            self.tree.set(path, state, signature)
            self.space.count(state, cost, +1)

    def write_out_again(self) -> None:
        if not self.ledger.file.exists():
            self.ledger.write_out_again()
            self.blobs.db = self.ledger.db

    def complete_stamps(self) -> None:
        """Format 1 kept no times or hard links. They are taken from files that have not changed."""
        for id, path, signature in self.ledger.db.execute(
            "SELECT id, path, signature FROM versions"
            " WHERE until IS NULL AND mtime IS NULL AND type IN ('file', 'link') AND gap IS NULL"
        ).fetchall():
            with suppress(OSError):
                if disk.signature(status := os.lstat(disk.locate(self.root, path))) == signature:
                    self.ledger.restamp(id, signature, captures.stamp(status))

    def scan(self, repositories: bool = True, filling: Filling | None = None) -> None:
        """Record every difference between the disk and the store."""
        began, stopwatch = time.time(), time.monotonic()
        self.space.require_room()
        if self._indexed:
            self._record_only(ignore_file.sources(self.root), False, filling)
        self._recheck |= self.rules.adopt(
            ignore_file.lines_in_force(self.root, self.ledger, self.blobs)
        )
        for row in self.ledger.rows("until IS NULL AND gap IN ('large', 'budget', 'disk')"):
            if self.space.refusal(row.state.size, row.cost, None) is None:
                self.tree.distrust(row.path)
        survey = self._survey(self._recheck)
        survey.everything()
        self.tree.route = survey.route
        self.scan_cost, self.root_missing = time.monotonic() - stopwatch, survey.root_missing
        if not self._indexed:
            self.ledger.expect_bulk(True)
        self.unhinted = self._record(survey, repositories, filling)
        self._look_at_root()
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
        if "" in paths or ignore_file.NAME in paths:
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
        self.authorship.weigh_guesses()

    def capture(self, path: str, like: State, repair: bool = False) -> Capture | None:
        """Store what is at `path` now, if it is a file, link or repository as `like` is."""
        location = disk.locate(self.root, path)
        if like.type == "link":
            return captures.capture_link(self.root, location, self.blobs, repair)
        if like.type == "repository":
            blobs = self.blobs
            return repository.capture(
                self.root, path, blobs, like, captures.admit_all, repair=repair
            )
        return self.capture_file(path, captures.admit_all, repair)

    def capture_file(
        self, path: str, admit: captures.Admit, repair: bool = False
    ) -> Capture | None:
        location = disk.locate(self.root, path)
        if databases.logs(location):
            return databases.capture(location, self.blobs, admit, self._scratch, repair)
        return captures.capture_file(location, self.blobs, admit, repair)

    def append(
        self, path: str, last: Row | None, found: Capture, credit: Credit, note: str | None = None
    ) -> None:
        """Make what was found the path's present version."""
        self.touched, state = True, found.state
        origin = self._renames.follow(path, last, state) if credit.activity != FOUND else None
        cost = self.cost(state) if state.stored else found.cost
        self.ledger.append(
            path, last, state, credit, found.signature, origin, False, cost, note, found.stamp
        )
        if state.type == "folder" and not state.gap:
            self.new_folders.append(path)
        self.tree.set(path, state, found.signature)
        if last:
            self.space.count(last.state, last.cost, -1)
        self.space.count(state, cost or state.size, +1)

    def is_still(self, path: str, unstored: State) -> bool:
        """Whether a file that we have no copy of is as it was recorded."""
        found = self.capture_file(path, lambda *_: "large")
        return found is not None and found.state.same(unstored)

    def store_after_all(self, path: str, unstored: State) -> State | None:
        """Store a file that was too large, whatever its size. None if it has changed."""
        head, found = self.ledger.head(path), self.capture_file(path, captures.admit_all)
        if not (head and found and found.state.stored and self.is_still(path, unstored)):
            return None
        self.touched, cost = True, self.cost(found.state)
        self.ledger.fill(head.id, found.state, cost)
        self.space.count(head.state, head.cost, -1)
        self.space.count(found.state, cost or found.state.size, +1)
        return found.state

    def cost(self, state: State) -> int | None:
        """None where that is about its size. Git's objects are compressed already."""
        large = state.type == "file" and state.size > SMALL
        return self.blobs.cost(state.stored) if large and state.stored else None

    def _survey(self, recheck: bool) -> Survey:
        return Survey(self.root, self.tree, self.rules, recheck, self.breathe, self._holds_work)

    def _holds_work(self, folder: str) -> bool:
        """Whether it has a file that did not just come with the making of an environment."""
        where, args = under(folder)
        checkpoint = self.ledger.value(
            "SELECT max(start) FROM activities WHERE kind IN ('found', 'turn', 'checkpoint')"
        )
        old = "type = 'file' AND (id <= ? OR time < ? OR certainty = 'exact')"
        rows = self.ledger.rows(f"{where} AND {old}", *args, checkpoint, time.time() - JUST_MADE)
        return any(self.tree.has(row.path) for row in rows)

    def _look_at_root(self) -> None:
        self.root_away = self.root_missing
        with suppress(OSError):
            inode = os.lstat(self.root).st_ino
            if self.tree.folders[""]:
                self._root_inode = inode
            self.root_away |= self._root_inode not in (None, inode)

    def _record_only(
        self, paths: Collection[str], repositories: bool, filling: Filling | None = None
    ) -> None:
        self.space.require_room()
        survey = self._survey(recheck=False)
        survey.only(paths)
        self.root_missing |= survey.root_missing
        self._record(survey, repositories, filling)

    def _record(self, survey: Survey, repositories: bool, filling: Filling | None) -> float:
        """Returns the time of the newest change that a watcher should have reported."""
        if survey.databases:
            survey.files = [file for file in survey.files if file[1] not in survey.databases]
            survey.files += [(MAX_CHUNK + 1, path) for path in self._changed(survey.databases)]
        if filling:
            survey.files = [
                (size, path) for size, path in survey.files if size or not filling(path)
            ]
        self.authorship.hear()
        self.authorship.enrol()
        self.touched = True
        batch = _Batch(self, self._indexed, self._scanned)
        batch.delete(survey.gone + renames.displaced(self.root, self.ledger, self.tree, survey))
        for path, found in survey.settled:
            batch.add(path, batch.head(path), found)
        for path in survey.links:
            found_link = captures.capture_link(self.root, disk.locate(self.root, path), self.blobs)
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

    def _changed(self, paths: set[str]) -> Iterator[str]:
        """Those of these databases that may not be as they were recorded."""
        for path in sorted(paths):
            folder, name = names.split(path)
            now = databases.signature(disk.locate(self.root, path))
            if now == disk.UNSURE or now != self.tree.folders.get(folder, {}).get(name):
                yield path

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
        admit = partial(recorder.space.admit, last=last)
        if packed and not admit(packed[0].state.size, lambda: len(packed[1])):
            assert packed[0].state.hash
            recorder.blobs.put_packed(packed[0].state.hash, packed[1])
            self.add(path, last, packed[0])
        else:
            self.add(path, last, recorder.capture_file(path, admit))

    def repository(self, path: str) -> None:
        recorder, last = self._recorder, self.head(path)
        before = state_of(last)
        found = repository.capture(
            recorder.root,
            path,
            recorder.blobs,
            before,
            lambda size, largest: recorder.space.admit(largest, lambda: size, last, size),
            recorder.breathe,
        )
        if found is None or found.state == before:
            return
        if repository.replaced(recorder.blobs, before, found.state):
            self.delete([path])
            last = self.head(path)
        elif loss := git_losses.find(
            disk.locate(recorder.root, path), recorder.blobs, before, found.state
        ):
            credit = recorder.authorship.judge(path, found.state, loss.earliest, loss.latest, None)
            recorder.append(path, last, found, credit, loss.note)
            return
        self.add(path, last, found)

    def add(self, path: str, last: Row | None, found: Capture | None) -> None:
        recorder = self._recorder
        if found and last and found.state.stored and found.state.type == "file":
            last = self._add_overwritten_save(path, last, found)
        if found is None:
            recorder.tree.distrust(path)
        elif found.state != state_of(last):
            credit = self._credit(path, state_of(last), found)
            recorder.append(path, last, found, credit)
        elif last:
            recorder.tree.set(path, found.state, found.signature)
            recorder.ledger.restamp(last.id, found.signature, found.stamp)

    def _add_overwritten_save(self, path: str, last: Row, found: Capture) -> Row | None:
        recorder = self._recorder
        save = recorder.authorship.overwritten(path, found.state, found.changed)
        if save is None or save.content is None or digest(save.content) == last.state.hash:
            return last
        state = State("file", found.state.mode, len(save.content), recorder.blobs.put(save.content))
        credit = Credit(recorder.authorship.sitting(save.person), "exact")
        recorder.append(path, last, Capture(state), credit)
        return recorder.ledger.head(path)

    def _credit(self, path: str, before: State, found: Capture) -> Credit:
        if not self._indexed:
            return NOBODY
        after = found.state
        unseen = bool(self._unseen) and not self._unseen.isdisjoint(names.ancestors(path))
        if (unseen and before.type is None) or _only_cover_changed(before, after):
            return NOBODY
        if before.type == "file" and before.lacking and after.stored and self._same(path, before):
            return NOBODY  # The same file as before, which can now be stored.
        earliest = latest = found.changed
        if latest < self._scanned - 0.02:
            # Deleted, or moved along with its folder. The folders' times bound the moment.
            latest = self._last_touched(names.split(path)[0])
            earliest = min(latest, max(self._scanned, self._recorder.heard_until))
        if after.type != "repository" and not unseen:
            self.newest = max(self.newest, latest)
        if not latest % 1:  # This file system keeps whole seconds.
            latest += disk.COARSE_TICK
        return self._recorder.authorship.judge(
            path, after, earliest, latest, UNSEEN if unseen else None
        )

    def _same(self, path: str, unstored: State) -> bool:
        try:
            return (
                captures.identity(os.lstat(disk.locate(self._recorder.root, path))) == unstored.hash
            )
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
        return True  # It lost nothing, and what git adds stays.
    if before.type == after.type == "folder":
        return before.mode == after.mode
    if before.gap in BY_DESIGN or after.gap in BY_DESIGN:
        return "folder" not in (before.type, after.type)
    return before.same(after)
