"""Hints from watchfiles about where to look. They make history prompt; scans make it true.

Only covered folders are watched, each by itself, so an environment costs nothing. A watcher's
list cannot grow, so new folders go to a small one that is cheap to replace.
"""

import logging
import math
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from ...core import disk, names
from .rules import is_litter

log = logging.getLogger(__name__)

SMALL = 200  # folders in a watcher that is replaced when more come
LARGE = 2500  # Setting up a watcher holds the GIL, for about 25 ms a thousand folders.
MOST_WATCHERS = 8
MOST_WATCHED = LARGE * MOST_WATCHERS  # folders
RECURSIVE = sys.platform == "darwin"  # There one watch covers a tree at no cost.


class Watcher:
    def __init__(self, root: str, hint: Callable[[set[str], bool], None]) -> None:
        """`hint` gets paths, and whether an event named them, on one of our threads."""
        self._root, self._hint = root, hint
        self._groups: list[_Group] = []
        self._retired: list[_Group] = []
        self._overflow = False
        self.last_event = 0.0

    @property
    def fault(self) -> str | None:
        if self._overflow:
            return f"the project has more than {MOST_WATCHED:,} folders"
        return next((group.fault for group in self._groups if group.fault), None)

    @property
    def ready_since(self) -> float:
        return max((group.ready_since for group in self._groups), default=math.inf)

    @property
    def starting(self) -> bool:
        return any(g.ready_since == math.inf and not g.fault for g in self._groups)

    def watch_all(self, folders: list[str]) -> None:
        folders = [""] if RECURSIVE else sorted(folders, key=lambda path: path.count("/"))
        self._overflow = len(folders) > MOST_WATCHED
        starts = range(0, min(len(folders), MOST_WATCHED), LARGE)
        self._replace(self._groups, [folders[start : start + LARGE] for start in starts])

    def add(self, folders: list[str], everything: Callable[[], list[str]]) -> None:
        """Watch new folders; one that was deleted and made again counts as new."""
        if RECURSIVE or self._overflow or not folders:
            return
        last = self._groups[-1:]
        if last and len(last[0].folders) + len(folders) <= SMALL:
            self._replace(last, [list({*last[0].folders, *folders})], fresh=folders)
        elif len(folders) <= LARGE and len(self._groups) < MOST_WATCHERS + 2:
            self._replace([], [folders], fresh=folders)
        else:
            self.watch_all(everything())

    def stop(self) -> None:
        for group in self._groups + self._retired:
            group.stopped.set()
        for group in self._groups + self._retired:
            group.join()
        self._groups, self._retired = [], []

    def report(self, locations: Iterable[str]) -> None:
        self.last_event = time.time()
        inside = (place[len(self._root) :].strip("/") for place in locations)
        paths = {names.from_disk(path) for path in inside if not is_litter(names.split(path)[1])}
        if paths:
            self._hint(paths, True)

    def _replace(
        self, old: list["_Group"], lists: list[list[str]], fresh: list[str] | None = None
    ) -> None:
        """The old groups go on until the new are ready, so that no event falls between."""
        new = [_Group(self, self._root, folders) for folders in lists]
        self._retired = [group for group in self._retired + old if group.is_alive()]
        self._groups = [group for group in self._groups if group not in old] + new
        stops = [group.stopped for group in old]  # Holding a group would hold all before it.

        def ready() -> None:
            if all(group.ready_since < math.inf or group.fault for group in new):
                for stop in stops:
                    stop.set()
                self._hint({""} if fresh is None else set(fresh), False)

        for group in new:
            group.on_ready = ready
            group.on_restart = lambda: self._hint({""}, False)
            group.start()


class _Group(threading.Thread):
    """One watchfiles watcher, started again whenever it dies."""

    on_ready: Callable[[], None]
    on_restart: Callable[[], None]

    def __init__(self, watcher: Watcher, root: str, folders: list[str]) -> None:
        super().__init__(name="history-watcher", daemon=True)
        self._watcher, self._root, self.folders = watcher, root, folders
        self.stopped = threading.Event()
        self.ready_since = math.inf
        self.fault: str | None = None

    def run(self) -> None:
        announce, failures = self.on_ready, 0
        while not self.stopped.is_set():
            began = time.monotonic()
            try:
                self._watch(announce)
            except Exception as error:  # watchfiles dies on a name that is not UTF-8, for one.
                log.debug("The watcher stopped: %r", error)
                failures = failures + 1 if time.monotonic() - began < 10 else 1
                self.ready_since = math.inf
                if failures >= 3:
                    self.fault = str(error)[:200] or type(error).__name__
                    announce()
            announce = self._announce_restart
            self.stopped.wait(min(0.02 * 2 ** min(failures, 12), 60))

    def _announce_restart(self) -> None:
        self.on_ready()
        self.on_restart()

    def _watch(self, announce: Callable[[], None]) -> None:
        import watchfiles

        places = (disk.locate(self._root, folder).rstrip("/") or "/" for folder in self.folders)
        usable = [place for place in places if _watchable(place)]
        for changes in watchfiles.watch(
            *usable,
            watch_filter=None,
            debounce=200,
            step=50,
            rust_timeout=100,
            yield_on_timeout=True,
            stop_event=self.stopped,
            recursive=RECURSIVE,
            force_polling=False,  # Our own scans poll for less.
            raise_interrupt=False,
        ):
            if self.ready_since == math.inf:
                self.ready_since, self.fault = time.time(), None
                announce()
            if changes:
                self._watcher.report(place for _, place in changes)


def _watchable(place: str) -> bool:
    try:
        place.encode()
    except UnicodeError:
        return False
    return os.path.isdir(place) and not os.path.islink(place) and os.access(place, os.R_OK)


def try_watching(patience: float) -> str | None:
    """Why files cannot be watched, if they cannot. The trial is in a temporary folder."""
    heard, deadline = threading.Event(), time.monotonic() + patience
    try:
        with tempfile.TemporaryDirectory() as folder:
            watcher = Watcher(
                os.path.realpath(folder), lambda _, named: heard.set() if named else None
            )
            watcher.watch_all([""])
            try:
                while not watcher.fault and time.monotonic() < deadline:
                    Path(folder, "sign").write_text("changed")
                    if heard.wait(0.25):
                        return None
                return watcher.fault or "no change was reported"
            finally:
                watcher.stop()
    except OSError as error:
        return str(error)
