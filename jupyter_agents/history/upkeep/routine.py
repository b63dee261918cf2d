"""What history does unasked: follow the watcher, scan when it cannot be trusted, and tidy."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Literal

from ..observe.recorder import Recorder
from ..observe.watcher import Watcher
from ..records import Progress, Status
from ..store import salvage
from . import kept_files, retention

SWEEP = 30.0  # seconds between scans that check on the watcher, at the least
POLL = 1.0  # and between scans that stand in for a watcher that fails
HEAD_START = 0.1  # for a prompt to reach its agent, before its checkpoint's scan takes the cores
GRACE = 2.0  # for the watcher to report what a scan has found
DISTRUST = 600.0  # for which one miss counts against the watcher
TIDY = 600.0  # between thinnings
JOURNALS = 0.5  # between readings of the journals, while a guard runs
FLOOD = 5000  # paths at once, after which the kernel may drop events silently
FILLING = 1.0  # for which an empty file may be one that is about to be written


class Routine:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._hints: deque[tuple[set[str], bool, float]] = deque()
        self._watcher: Watcher | None = None
        self._rewatch = True
        self._swept = self._thorough = self._tidied = self._read = time.monotonic()
        self._costs = deque([0.0], maxlen=2)  # of sweeps; one that found much to store is no guide
        self._suspicion: tuple[float, float] | None = None  # a change's time, and when it is missed
        self._missed = self._flooded = -math.inf
        self._pruned_to = 0
        self._empty: dict[str, float] = {}  # paths, and when to believe that they are empty

    def restart(self) -> None:
        """After a pause, whose events were not followed."""
        self._rewatch = True
        self._hints.clear()
        self._empty.clear()

    def stop(self) -> None:
        if self._watcher:
            self._watcher.stop()

    def next_due(self, recorder: Recorder) -> float:
        if self._hints or self._needs_watches(recorder) or self._over_budget(recorder):
            return 0
        deadline = self._suspicion[1] if self._suspicion else math.inf
        if recorder.intake.guards_running:
            deadline = min(deadline, self._read + JOURNALS)
        return min(
            deadline, self._next_sweep(recorder), recorder.pacing.next_due(), *self._empty.values()
        )

    def run_what_is_due(self, recorder: Recorder) -> None:
        if self._watcher is None:
            self._watcher = Watcher(recorder.root, self._hint)
        self._read_journals(recorder)
        self._follow_hints(recorder)
        if time.monotonic() >= self._next_sweep(recorder):
            self._sweep(recorder)
        self._check_watcher(recorder, self._watcher)
        if self._needs_watches(recorder):
            fresh, recorder.index.new_folders = recorder.index.new_folders, []
            if self._rewatch:
                self._watcher.watch_all(recorder.index.tree.visible_folders())
            else:
                self._watcher.add(fresh, recorder.index.tree.visible_folders)
            self._rewatch = False
        if self._over_budget(recorder) or time.monotonic() - self._tidied > TIDY:
            retention.tidy(recorder)
            self._tidied, self._pruned_to = time.monotonic(), recorder.store.bytes()

    def status(self, recorder: Recorder, fault: str | None, caught_up: bool) -> Status:
        space, size, budget = recorder.space, recorder.store.bytes(), recorder.index.settings.budget
        state: Literal["indexing", "ready", "degraded", "paused"]
        reason = progress = None
        if fault:
            state, reason = "paused", fault
        elif not caught_up:
            state, progress = "indexing", recorder.index.progress or Progress(0, 0)
        else:
            reason = self._trouble(recorder)
            if not reason and size >= self._pruned_to > budget:
                reason = (
                    "History is over its budget, and what is left is all that there is of deleted "
                    "files and named checkpoints. Erase what you do not need, under Deleted or "
                    "Disk, or raise history_budget."
                )
            reason = reason or salvage.report(recorder.store.folder)
            state = "degraded" if reason else "ready"
        counts = (space.files, size, budget, space.unprotected)
        return Status(state, reason, *counts, progress, recorder.store.steps.unfinished)

    def _hint(self, paths: set[str], reported: bool) -> None:
        self._hints.append((paths, reported, time.monotonic()))
        self._wake()

    def _sweep(self, recorder: Recorder) -> None:
        missing, began = recorder.root_missing, time.monotonic()
        thorough = began - self._thorough >= SWEEP and not recorder.authorship.open
        if recorder.sweep(repositories=thorough, filling=partial(self._filling, began)):
            self._swept = time.monotonic()
            self._thorough = began if thorough else self._thorough
            self._costs.append(self._swept - began)
            self._rewatch |= missing and not recorder.root_missing

    def _read_journals(self, recorder: Recorder) -> None:
        """No watcher sees where history does not scan, and a watcher may be silent."""
        if (now := time.monotonic()) < self._read + JOURNALS:
            return
        intake, self._read = recorder.intake, now
        intake.read()
        hints, intake.hints = intake.hints, set()
        recorder.pacing.hint(
            [p for p in hints if p in intake.waiting and not p.endswith(".git")], now
        )
        intake.store()
        kept_files.make_room(recorder.index)

    def _follow_hints(self, recorder: Recorder) -> None:
        now, paths, folders = time.monotonic(), set[str](), list[str]()
        # Waits go by the monotonic clock. What is compared with files' times cannot.
        today, watcher = time.time(), self._watcher
        healthy = watcher and watcher.ready_since < today and not self._trouble(recorder)
        backlog = now - self._hints[0][2] if self._hints else 0
        recorder.watched_until = today - backlog - 1 if healthy else 0
        while self._hints:
            hinted, reported, when = self._hints.popleft()
            if reported:
                recorder.pacing.hint(hinted, when)
                # A folder that was deleted and made again has lost its watch.
                folders += hinted & recorder.index.tree.folders.keys()
            else:
                paths |= hinted
        paths |= recorder.pacing.take(now)
        if len(paths) > max(FLOOD, recorder.space.files // 4):
            paths = {""}
        elif len(paths) > FLOOD and self._flooded < self._swept:
            self._flooded = now  # A scan for each of a long flood's batches would add up.
        self._look(recorder, paths, now)
        tree = recorder.index.tree
        recorder.index.new_folders += [
            f for f in folders if f in tree.folders and f not in tree.opaque
        ]

    def _filling(self, now: float, path: str) -> bool:
        """Most programs empty a file and then write it. That moment is not worth a version."""
        return self._empty.setdefault(path, now + FILLING) > now

    def _look(self, recorder: Recorder, paths: set[str], now: float) -> None:
        believed = {path for path, due in self._empty.items() if due <= now}
        if paths | believed:
            recorder.look(paths | believed, filling=partial(self._filling, now))
            recorder.newest_scanned = 0
        for path in believed:
            del self._empty[path]

    def _needs_watches(self, recorder: Recorder) -> bool:
        wanted = self._rewatch or bool(recorder.index.new_folders)
        return wanted and not (self._watcher and self._watcher.starting)

    def _check_watcher(self, recorder: Recorder, watcher: Watcher) -> None:
        """A change that a scan found, and that the watcher never mentions, counts as a miss."""
        changed, recorder.newest_scanned = recorder.newest_scanned, 0
        if changed > watcher.ready_since and not self._suspicion:
            self._suspicion = changed, time.monotonic() + GRACE
        if self._suspicion and time.monotonic() >= self._suspicion[1]:
            if watcher.last_event < self._suspicion[0] - 1:
                self._missed = time.monotonic()
            self._suspicion = None

    def _trouble(self, recorder: Recorder) -> str | None:
        if recorder.root_missing:
            return f"The project's folder {recorder.root} is gone. History can bring it back."
        if self._watcher and self._watcher.fault:
            cause = f"Files cannot be watched: {self._watcher.fault}"
        elif time.monotonic() - self._missed < DISTRUST:
            cause = "The file system does not report changes, as on a network disk"
        else:
            return None
        return f"{cause}. History scans instead, and turns still list every change."

    def _next_sweep(self, recorder: Recorder) -> float:
        """Scans take at most 0.3% of the time, or 5% when they are all we have."""
        if recorder.index.scan_owed:
            return recorder.owed_since + HEAD_START
        cost = max(recorder.scan_cost, min(self._costs))
        if self._trouble(recorder):
            return self._swept + max(POLL, 20 * cost)
        due = self._swept + max(SWEEP, 300 * cost)
        if self._flooded > self._swept:
            return min(due, self._flooded + 20 * recorder.scan_cost)
        return due

    def _over_budget(self, recorder: Recorder) -> bool:
        budget = recorder.index.settings.budget
        stuck = self._pruned_to + budget // 20 if self._pruned_to > budget else 0
        return recorder.store.bytes() > max(budget, stuck)
