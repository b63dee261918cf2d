"""The code that kernels have run. A row with no session is a person's own run."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from ..records import Run
from .database import Database, Queries

_OVERHEAD = 250  # bytes of a row's other columns and its indexes


class Runs(Queries):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.added = 0  # bytes, since the last `trim`

    def put(self, run: Run) -> None:
        """A run that has not ended is put again later."""
        record = msgspec.json.encode(run)
        self.added += len(record) + _OVERHEAD
        place = run.id, run.kernel, run.author.session, run.notebook, run.began, run.ended
        self._db.run("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", *place, record)

    def during(self, start: float, end: float, limit: int) -> list[Run]:
        """Newest first."""
        found = self._where("ended >= ? AND +began <= ?", start, end, limit=limit)
        return [run for run in found if not (run.in_copy or run.restored)]

    def get_each(self, ids: Iterable[str]) -> list[Run]:
        return [run for id in ids for run in self._where("id = ?", id, limit=1)]

    def newest(self, limit: int) -> list[Run]:
        return self._where("1", limit=limit)

    def of_session(self, session: str, start: float, end: float, limit: int) -> list[Run]:
        return self._where(
            "ended >= ? AND +began <= ? AND session = ?", start, end, session, limit=limit
        )

    def before(self, run: Run, limit: int) -> list[Run]:
        """Those of the same kernel since it last started, oldest first."""
        return self._where("kernel = ? AND began < ?", run.kernel, run.began, limit=limit)[::-1]

    def numbered(self, notebook: str, count: int, until: float, limit: int) -> list[Run]:
        """Those that had this execution count, newest first."""
        where = "notebook = ? AND began <= ? AND instr(record, ?)"
        found = self._where(where, notebook, until, b'"count":%d,' % count, limit=limit)
        return [run for run in found if run.count == count]

    def with_text(self, text: str) -> list[Run]:
        """All whose record has this anywhere."""
        return self._where("instr(record, ?)", msgspec.json.encode(text)[1:-1], limit=-1)

    def remove(self, runs: Iterable[Run]) -> None:
        self._db.run_for_each("DELETE FROM runs WHERE id = ?", [(run.id,) for run in runs])

    def trim(self, most: int) -> int:
        """Delete the oldest until the rest take at most this many bytes. Returns how many went."""
        self.added = 0
        newer = "SELECT rowid, sum(length(record) + ?) OVER (ORDER BY ended DESC) size FROM runs"
        delete = f"DELETE FROM runs WHERE rowid IN (SELECT rowid FROM ({newer}) WHERE size > ?)"
        return self._db.run(delete, _OVERHEAD, most).rowcount

    def _where(self, where: str, *args: object, limit: int) -> list[Run]:
        query, found = f"SELECT record FROM runs WHERE {where} ORDER BY began DESC LIMIT ?", []
        for (record,) in self._db.run(query, *args, limit):
            with suppress(msgspec.DecodeError):  # A damaged record reads as a run that is missing.
                found.append(msgspec.json.decode(record, type=Run))
        return found
