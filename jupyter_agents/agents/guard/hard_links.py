"""The files to which the runtime has made hard links, as with `cp -al data snapshot`.

A write to the new name changes the original too. Undo only removes the new name, so the journal
must have the change under the original's as well.
"""

from ...core import journal
from ...core.journal import Status

_MOST = 50_000  # files in each of two generations


class HardLinks:
    def __init__(self) -> None:
        self._sources: list[dict[int, tuple[str, ...]]] = [{}, {}]  # by inode

    def note(self, source: str) -> None:
        if (status := journal.status(source)) and source not in (known := self._of(status)):
            if len(self._sources[0]) >= _MOST:
                self._sources = [{}, self._sources[0]]
            self._sources[0][status.inode] = (*known, source)

    def originals(self, path: str, status: Status) -> list[str]:
        """The file's other names from which links were made, and which it still has."""
        found = ((name, journal.status(name)) for name in self._of(status) if name != path)
        return [name for name, now in found if now and now[1:4] == status[1:4]]

    def _of(self, status: Status) -> tuple[str, ...]:
        new, old = self._sources
        return new.get(status.inode) or old.get(status.inode, ())
