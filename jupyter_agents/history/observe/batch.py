"""Takes what one survey found into the store, and has each change credited to its author."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

from ...core import disk, journal, names
from ...core.hashing import digest
from ..authors.authorship import UNSEEN, Authorship
from ..records import Progress
from ..settings import MIB
from ..store.blobs import MAX_CHUNK
from ..store.rows import NOBODY, Credit, Row, state_of
from ..store.states import ABSENT, BY_DESIGN, State
from . import captures, databases, git_losses, renames, repository, subprocesses
from .captures import Capture
from .guard import touches
from .guard.evidence import Evidence, Outdated
from .guard.intake import Intake
from .index import Index
from .survey import Survey

BATCH_BYTES = 32 * MIB  # read between commits, which bounds the log and what a kill wastes
Filling = Callable[[str], bool]  # whether an empty file may be about to be written, and is to wait


class Batch:
    def __init__(
        self,
        index: Index,
        authorship: Authorship,
        intake: Intake,
        let_readers_in: Callable[[], None],
        indexed: bool,
        scanned: float,
        watched_until: float,
    ) -> None:
        """The last three are as `Recorder` has them."""
        self._index, self._authorship, self._let_readers_in = index, authorship, let_readers_in
        self._indexed, self._scanned, self._watched_until = indexed, scanned, watched_until
        self._intake, self._evidence = intake, Evidence(index, intake, self._judge_between)
        self._looked = intake.read_at  # just before the survey
        self._fresh = not index.store.last  # No path has a version to look up.
        self._unseen = set(index.tree.opaque)  # as it was before this batch
        self._put_off: set[str] = set()  # paths that changed, but are not recorded this time
        self._folder_times: dict[str, float] = {}
        self.newest = 0.0  # the time of the newest change that a watcher should have reported

    def record(
        self, survey: Survey, repositories: bool, filling: Filling | None, pause: Callable[[], None]
    ) -> None:
        """`pause` is called now and then between two files, and may raise to leave the rest."""
        index, root = self._index, self._index.root
        self._intake.read()
        if survey.databases:
            survey.files = [file for file in survey.files if file[1] not in survey.databases]
            survey.files += [(MAX_CHUNK + 1, path) for path in self._changed(survey.databases)]
        if filling:
            self._put_off = {path for size, path in survey.files if not size and filling(path)}
            survey.files = [file for file in survey.files if file[1] not in self._put_off]
        self._delete(survey.gone + renames.displaced(root, index.store, index.tree, survey))
        for path, found in survey.without_contents:
            self._add(path, self._head(path), found)
        for path in survey.links:
            link = captures.capture_link(root, disk.locate(root, path), index.store.blobs)
            self._add(path, self._head(path), link)
        gits = set(survey.repositories if repositories else ())
        if any(names.split(path)[1] == repository.NAME for path in survey.gone):
            # A repository may have been moved, and counts as such only if it is recorded at once.
            gits.update(path for path in survey.repositories if not index.tree.has(path))
        work = survey.files + [(repository.rough_size(root, path), path) for path in gits]
        if not index.space.fits(sum(size for size, _ in work)):
            work.sort()  # Smallest first. Otherwise folder by folder, which is quicker.
        uncommitted = 0
        with self._packing([item for item in work if item[1] not in gits]) as packed:
            for done, (size, path) in enumerate(work, 1):
                if path in gits:
                    self._add_repository(path)
                else:
                    self._add_file(path, next(packed, None) if size <= MAX_CHUNK else None)
                uncommitted += size
                if uncommitted > BATCH_BYTES:
                    index.store.commit()
                    uncommitted = 0
                if not uncommitted or done % 256 == 0:
                    index.progress = Progress(done, len(work))
                    pause()
        index.progress = None

    def settle_unchanged(self, paths: Collection[str] | None) -> None:
        """Account for touches among these paths, or all, that have left no difference to see."""
        index, intake, chosen = self._index, self._intake, {""} if paths is None else set(paths)
        intake.move_uncovered([path for path in intake.waiting if names.among(path, chosen)])
        for path in [path for path in intake.waiting if names.among(path, chosen)]:
            head = self._head(path)
            if state_of(head).type == "repository" or path in self._put_off:
                continue
            status = journal.status(disk.locate(index.root, path))
            if touches.look(status) == touches.look_of_row(head):
                changed, stamp = (status.ctime / 1e9, head.stamp) if status and head else (0, None)
                self._add(path, head, Capture(state_of(head), disk.UNSURE, changed, stamp), False)
            self._evidence.parts_recorded(path, self._looked)
            if databases.owner(path) and not index.tree.has(path):  # A side file gets no version.
                waiting = intake.waiting.get(path, ())
                intake.forget(path, [t for t in waiting if 0 < t.ended <= self._looked])

    def _changed(self, paths: set[str]) -> Iterator[str]:
        """Those of these databases that may not be as they were recorded."""
        for path in sorted(paths):
            folder, name = names.split(path)
            now = databases.signature(disk.locate(self._index.root, path))
            if now == disk.UNSURE or now != self._index.tree.folders.get(folder, {}).get(name):
                yield path

    def _packing(
        self, files: list[tuple[int, str]]
    ) -> AbstractContextManager[Iterator[subprocesses.Packed | None]]:
        index, small = self._index, [file for file in files if file[0] <= MAX_CHUNK]
        if len(small) < subprocesses.MANY_FILES or not index.space.fits(sum(n for n, _ in small)):
            return nullcontext(iter(()))
        return subprocesses.packing(index.root, [path for _, path in small])

    def _head(self, path: str) -> Row | None:
        known = not self._fresh or path in self._index.tree.folders
        return self._index.store.versions.head(path) if known else None

    def _delete(self, paths: list[str]) -> None:
        gone = Capture(ABSENT)
        for path, head in self._index.store.versions.with_heads(paths):
            self._add(path, head, gone)

    def _add_file(self, path: str, packed: subprocesses.Packed | None) -> None:
        index, last = self._index, self._head(path)
        admit = partial(index.space.admit, last=last)
        if packed and not admit(packed[0].state.size, lambda: len(packed[1])):
            assert packed[0].state.hash
            index.store.blobs.put_packed(packed[0].state.hash, packed[1])
            self._add(path, last, packed[0])
        else:
            self._add(path, last, index.capture_file(path, admit))

    def _add_repository(self, path: str) -> None:
        index, last = self._index, self._head(path)
        before = state_of(last)
        found = repository.capture(
            index.root,
            path,
            index.store.blobs,
            before,
            lambda size, largest: index.space.admit(largest, lambda: size, last, size),
            self._let_readers_in,
        )
        self._catch_up(time.time())
        if found is not None and found.state != before:
            self._add_changed_repository(path, last, found)
        if found is not None:
            self._evidence.parts_recorded(path, self._looked)

    def _add_changed_repository(self, path: str, last: Row | None, found: Capture) -> None:
        index, before = self._index, state_of(last)
        if repository.replaced(index.store.blobs, before, found.state):
            self._delete([path])
            last = self._head(path)
        elif loss := git_losses.find(
            disk.locate(index.root, path), index.store.blobs, before, found.state
        ):
            then = loss.earliest, loss.latest
            credit = self._evidence.of_parts(path, last, then)
            credit = credit or self._authorship.judge(path, found.state, *then, None)
            index.append(path, last, found, credit, loss.note)
            return
        self._add(path, last, found)

    def _add(self, path: str, last: Row | None, found: Capture | None, seen: bool = True) -> None:
        """`seen` is False where `found` only repeats the last version."""
        index = self._index
        if found is None:
            self._look_later(path)
            return
        self._catch_up(found.changed)
        try:
            last, guards = self._evidence.settle(path, last, found, self._looked)
        except Outdated:
            self._look_later(path)
            return
        if last and found.state.stored and found.state.type == "file" and not guards:
            last = self._add_overwritten_save(path, last, found)
        if found.state != state_of(last):
            index.append(path, last, found, self._credit(path, last, found, guards))
        elif last and seen:
            index.tree.set(path, found.state, found.signature)
            index.store.versions.restamp(last.id, found.signature, found.stamp)
        if found.state.type != "repository":
            self._evidence.parts_recorded(path, self._looked)

    def _look_later(self, path: str) -> None:
        self._index.tree.distrust(path)
        self._put_off.add(path)

    def _catch_up(self, changed: float) -> None:
        """A call is in its journal before it changes anything."""
        tick = disk.FINE_TICK if changed % 1 else disk.COARSE_TICK
        if changed >= self._intake.read_at - tick and self._intake.guards_running:
            self._intake.read()

    def _judge_between(self, path: str, state: State, changed: float) -> Credit:
        if not (self._indexed or self._index.scan_owed):
            return NOBODY
        return self._authorship.judge(path, state, changed, changed, None)

    def _add_overwritten_save(self, path: str, last: Row, found: Capture) -> Row | None:
        index = self._index
        save = self._authorship.overwritten(path, found.state, found.changed)
        if save is None or save.content is None or digest(save.content) == last.state.hash:
            return last
        key = index.store.blobs.put(save.content)
        state = State("file", found.state.mode, len(save.content), key)
        credit = Credit(self._authorship.save_group(save.person), "exact")
        index.append(path, last, Capture(state), credit)
        return index.store.versions.head(path)

    def _credit(self, path: str, last: Row | None, found: Capture, guards: Credit | None) -> Credit:
        # A turn may be at work during first indexing, and then some changes have authors.
        if not (self._indexed or (self._index.scan_owed and (last or guards))):
            return NOBODY
        before, after = state_of(last), found.state
        if all(state.lacking or not state.type for state in (before, after)):
            listed = self._index.store.uncovered.latest(path)
            if listed and (last is None or listed.time > last.time):
                return NOBODY  # The change is among the uncovered ones.
        unseen = bool(self._unseen) and not self._unseen.isdisjoint(names.ancestors(path))
        if (unseen and before.type is None) or _only_cover_changed(before, after):
            return NOBODY
        if before.type == "file" and before.lacking and after.stored and self._same(path, before):
            return NOBODY  # The same file as before, which can now be stored.
        earliest = latest = found.changed
        if latest < self._scanned - 0.02:
            # Deleted, or moved along with its folder. The folders' times bound the moment.
            latest = self._last_touched(names.split(path)[0])
            earliest = min(latest, max(self._scanned, self._watched_until))
        if after.type != "repository" and not unseen:
            self.newest = max(self.newest, latest)
        if guards:
            return guards
        if not latest % 1:  # This file system keeps whole seconds.
            latest += disk.COARSE_TICK
        return self._authorship.judge(path, after, earliest, latest, UNSEEN if unseen else None)

    def _same(self, path: str, unstored: State) -> bool:
        try:
            return captures.identity(os.lstat(disk.locate(self._index.root, path))) == unstored.hash
        except OSError:
            return False

    def _last_touched(self, folder: str) -> float:
        """When the innermost folder that has changed since the last scan last did so."""
        for place in (folder, *names.ancestors(folder), ""):
            if place not in self._folder_times:
                self._folder_times[place] = 0
                with suppress(OSError):
                    status = os.lstat(disk.locate(self._index.root, place))
                    self._folder_times[place] = status.st_ctime
            if (changed := self._folder_times[place]) and changed >= self._scanned - 0.02:
                return changed
        return time.time()


def _only_cover_changed(before: State, after: State) -> bool:
    """Whether history's view changed, rather than anything that an undo should take back."""
    if before.type is None or after.type is None:
        return False
    if before.type == after.type == "repository":
        return True  # The repository lost nothing, and what git adds stays.
    if before.type == after.type == "folder":
        return before.mode == after.mode
    if before.gap in BY_DESIGN or after.gap in BY_DESIGN:
        return "folder" not in (before.type, after.type)
    return before.same(after)
