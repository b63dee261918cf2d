"""Tells the layers above about new versions and mass deletions, once they are stored."""

from collections.abc import Callable

from ..observe.recorder import Recorder
from ..records import Certainty, Changed, MassDeleted, Notice
from ..restore import deletions
from ..store.ledger import FOUND

MOST_PATHS = 5000


class Announcer:
    def __init__(self, announced: int, send: Callable[[Notice], None]) -> None:
        self._announced, self._send = announced, send
        self._alarm = deletions.MassDeletionAlarm()

    def announce(self, recorder: Recorder) -> None:
        ledger, since = recorder.ledger, self._announced
        recredited, recorder.authorship.recredited = recorder.authorship.recredited, []
        groups: dict[tuple[int, Certainty | None], dict[str, None]] = {}
        if ledger.last > since or recredited:
            rows = [*ledger.rows("id > ? AND +activity != 0 AND until IS NOT id", since)]
            for row in (*filter(None, map(ledger.row, recredited)), *rows):
                if row.activity != FOUND:
                    groups.setdefault((row.activity, row.certainty), {})[row.path] = None
        self._announced = ledger.last
        for (activity, certainty), paths in groups.items():
            author = ledger.activity(activity).author(certainty)
            self._send(Changed([*paths][:MOST_PATHS], author, max(0, len(paths) - MOST_PATHS)))
        for deletion in self._alarm.news(recorder, since):
            self._send(MassDeleted(deletion))
