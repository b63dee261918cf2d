"""Format 1 marked a part of several turns' combined diff under its own id, in each of the turns.

Marks are now those of each turn's own hunks and cells. `joint_marks` holds any left to divide.
"""

from collections.abc import Iterator
from contextlib import suppress

from ..observe.recorder import Recorder
from ..store.blobs import Damaged
from . import overlaps, segments, shares
from .merge import Lacking, Merger
from .overlaps import Piece


def divide(recorder: Recorder) -> None:
    db = recorder.ledger.db
    joint: dict[tuple[int, str, str], set[str]] = {}
    for restore, path, part, turns in db.execute(
        "SELECT restore, path, part, group_concat(activity) FROM"
        " (SELECT * FROM joint_marks ORDER BY activity)"
        " GROUP BY restore, path, part HAVING count(*) > 1"
    ):
        joint.setdefault((restore, path, turns), set()).add(part)
    for (restore, path, turns), parts in joint.items():
        with suppress(Lacking, Damaged):
            for activity, id in _pieces(recorder, path, turns, parts):
                if restore:
                    insert = "INSERT OR IGNORE INTO undone VALUES (?, ?, ?, ?, NULL)"
                    db.execute(insert, (restore, activity, path, id))
                else:
                    db.execute("INSERT OR IGNORE INTO kept VALUES (?, ?, ?)", (activity, path, id))
    if joint:
        db.execute("DELETE FROM joint_marks")
        db.commit()


def _pieces(recorder: Recorder, path: str, turns: str, parts: set[str]) -> Iterator[Piece]:
    ledger, merger = recorder.ledger, Merger(recorder.blobs, path)
    activities = [ledger.activity(int(id)) for id in turns.split(",")]
    if runs := segments.by_path(ledger, activities, path).get(path):
        each = {share.activity: share.sides(merger) for share in shares.of(runs, {})}
        for hunks, pieces in overlaps.groups(merger, segments.net(merger, runs), each, bool):
            if hunks and parts.issuperset(hunks):
                yield from pieces
