"""Tells the layers above about new versions and mass deletions, once they are stored."""

from collections.abc import Callable
from itertools import chain

from ..observe.recorder import Recorder
from ..records import Certainty, Changed, MassDeleted, Notice, WroteLate
from ..store.rows import FOUND
from . import mass_deletions

MOST_PATHS = 5000


class Announcer:
    def __init__(self, announced: int, send: Callable[[Notice], None]) -> None:
        self._announced, self._send = announced, send
        self._open: set[int] = set()  # at the last announcement; their ends list their changes
        self._alarm = mass_deletions.Alarm()

    def announce(self, recorder: Recorder) -> None:
        store, since = recorder.store, self._announced
        recredited, recorder.authorship.recredited = recorder.authorship.recredited, []
        groups: dict[tuple[int, Certainty | None], dict[str, None]] = {}
        if store.last > since or recredited:
            rows = filter(None, map(store.versions.get, recredited))
            earlier = [(row.activity, row.certainty, row.path) for row in rows]
            for activity, certainty, path in chain(earlier, store.authored.by_anyone_since(since)):
                if activity != FOUND:
                    groups.setdefault((activity, certainty), {})[path] = None
        self._announced = store.last
        for (activity, certainty), paths in groups.items():
            author = store.activities.get(activity).author(certainty)
            self._send(Changed([*paths][:MOST_PATHS], author, max(0, len(paths) - MOST_PATHS)))
        grown, recorder.intake.grown = recorder.intake.grown, set()
        for turn in map(store.activities.get, grown | {activity for activity, _ in groups}):
            if turn.session and turn.turn and turn.finish is not None and turn.id not in self._open:
                self._send(WroteLate(turn.session, turn.turn))
        self._open = {turn.activity for turn in recorder.authorship.open.values()}
        for deletion in self._alarm.news(recorder.index, since):
            self._send(MassDeleted(deletion))
