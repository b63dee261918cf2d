"""Holds the watcher's hints, and spaces out the versions of files that never stop changing."""

import math
from collections.abc import Iterable

FREE_VERSIONS = 8  # in a row, before a path has to wait
LONGEST_WAIT = 60.0
STREAK_GAP = 3.0  # seconds without a change that end a streak


class Pacing:
    """Only the watcher waits. Checkpoints, saves and named edits always record at once."""

    def __init__(self) -> None:
        self._due: dict[str, float] = {}
        self._streaks: dict[str, tuple[int, float]] = {}  # length, and the latest hint

    def hint(self, paths: Iterable[str], now: float) -> None:
        for path in paths:
            length, latest = self._streaks.get(path, (0, now))
            if now - latest > STREAK_GAP:
                length = 0
                self._due.pop(path, None)
            if path not in self._due:
                length += 1
                excess = min(length - FREE_VERSIONS, 10)
                self._due[path] = now + (min(2.0**excess / 2, LONGEST_WAIT) if excess > 0 else 0)
            self._streaks[path] = length, now

    def next_due(self) -> float:
        """A path whose streak has ended does not wait any longer."""
        times = (min(due, self._streaks[path][1] + STREAK_GAP) for path, due in self._due.items())
        return min(times, default=math.inf)

    def take(self, now: float) -> set[str]:
        ended = {path for path, (_, latest) in self._streaks.items() if now - latest >= STREAK_GAP}
        ready = {path for path, due in self._due.items() if due <= now or path in ended}
        for path in ready:
            del self._due[path]
        for path in ended:
            del self._streaks[path]
        return ready

    def ever_changing(self, now: float) -> list[str]:
        """The paths that something is writing all the time."""
        return [
            path
            for path, (length, latest) in self._streaks.items()
            if length > FREE_VERSIONS and now - latest < STREAK_GAP
        ]
