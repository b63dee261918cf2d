"""Finds what history does not cover, or did not at some moment."""

from collections.abc import Iterator

from .database import ALIVE, SHELVED, TOO_BIG, Queries, under
from .rows import Row


class Coverage(Queries):
    def unprotected(self, limit: int) -> Iterator[Row]:
        where = "until IS NULL AND gap IS NOT NULL AND gap NOT IN ('excluded', 'environment')"
        return self._db.rows(f"{where} AND NOT {SHELVED} ORDER BY +path LIMIT ?", limit)

    def unprotected_between(self, start: int, finish: int) -> Iterator[Row]:
        gap = "gap IS NOT NULL AND gap NOT IN ('excluded', 'environment', 'pruned', 'lost')"
        gap += f" AND NOT {SHELVED}"
        yield from self._db.rows(f"until IS NULL AND {gap} AND +id <= ?", finish)
        replaced = "id IN (SELECT parent FROM versions WHERE id > ?1) AND until > ?1 AND id <= ?2"
        yield from self._db.rows(f"{replaced} AND {gap}", start, finish)

    def too_big(self) -> Iterator[Row]:
        return self._db.rows(f"until IS NULL AND gap IS NOT NULL AND +{TOO_BIG}")

    def unseen_folders(self, moment: int) -> set[str]:
        where = f"{ALIVE} AND type = 'folder' AND gap IS NOT NULL"
        return {row.path for row in self._db.rows(where, moment, moment)}

    def established_files(self, folder: str, before_time: float) -> Iterator[Row]:
        """Files that a checkpoint has, that are older than that time, or of a known author."""
        where, args = under(folder)
        checkpoint = self._db.value(
            "SELECT max(ifnull(scanned, start)) FROM activities"
            " WHERE kind IN ('found', 'turn', 'checkpoint')"
        )
        old = "type = 'file' AND (id <= ? OR time < ? OR certainty = 'exact')"
        return self._db.rows(f"{where} AND {old}", *args, checkpoint, before_time)
