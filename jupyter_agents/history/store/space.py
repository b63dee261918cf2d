"""How much may be stored: the limit on one file, the budget, and the disk's free space."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...core.errors import Unavailable
from ...core.shelves import reserve_of
from ..settings import MIB, Settings
from . import Store
from .rows import Row, state_of
from .states import BY_DESIGN, Gap, State

MOST_SPARE = 8 * MIB
TARGET = 0.85  # of the budget, to which pruning goes, so that it is not needed again at once


class Space:
    """Decides what may be stored, from running counts of the project's present versions.

    A spare file holds a little of the disk. Once an agent has filled the rest, letting go of that
    file is what makes room to list the turn's changes and to undo them.
    """

    def __init__(self, folder: Path, settings: Settings, store: Store | None = None) -> None:
        self._folder, self._settings, self._store = folder, settings, store
        self._spare, self._has_spare = folder / "spare", False
        self._room = self._floor = 0
        self._urgent = False
        self.short = False  # whether the disk has less room than we like to leave
        self.pinned = 0  # bytes of earlier versions that may not be pruned
        self.reset()

    def reset(self) -> None:
        self.files = self.covered = self.unprotected = 0

    def count(self, state: State, cost: int, sign: int) -> None:
        if state.stored:
            self.files += sign
            self.covered += sign * cost
        if state.gap and state.gap not in BY_DESIGN:
            self.unprotected += sign

    def free(self) -> int:
        return self._usage()[1]

    @contextmanager
    def using_reserve(self, urgent: bool = True) -> Iterator[None]:
        """A restore may use the space that we otherwise leave free."""
        outer, self._urgent = self._urgent, urgent
        try:
            yield
        finally:
            self._urgent = outer

    def require_room(self) -> None:
        total, free = self._usage()
        keep, spare = self._margins(total)
        self.short, self._floor = free <= max(keep, spare), spare // 2
        if self._store:
            self._store.let_log_grow(free < 4 * spare)
        if self._urgent and free < spare and self.release_spare():
            free = self._usage()[1]
        unwritten = self._store.uncommitted_bytes() if self._store else 0
        self._room = free - unwritten - (0 if self._urgent else keep)
        if self._room <= 0 and not self._urgent:  # A few rows may still fit.
            raise Unavailable(
                f"The disk that holds {self._folder} is full or nearly so: history leaves "
                f"{keep / MIB:,.0f} MiB free. Free some space, and it resumes by itself."
            )

    def release_spare(self) -> bool:
        """Delete the spare file, and say whether there was one."""
        self._has_spare = False
        with suppress(OSError):
            self._spare.unlink()
            return True
        return False

    def hold_spare(self) -> None:
        if not self._has_spare and self._room > 2 * (size := self._margins(self._usage()[0])[1]):
            self._has_spare = True
            with suppress(OSError), open(self._spare, "ab") as file:
                # In pieces, since malloc would hold on to one large buffer for each thread.
                while (missing := size - file.tell()) > 0:
                    file.write(os.urandom(min(missing, 1 << 16)))  # Zeros may take no room.

    def _margins(self, total: int) -> tuple[int, int]:
        """The room that we leave free, and the size of the spare file."""
        keep = self._settings.keep_free
        spare = min(MOST_SPARE, total // 16, self._settings.budget // 100)
        return reserve_of(total) if keep is None else keep, spare

    def _usage(self) -> tuple[int, int]:
        # An agent may have deleted the store too. We hold it open, so undo still works.
        usage = shutil.disk_usage(next(filter(Path.exists, (self._folder, *self._folder.parents))))
        return usage.total, usage.free

    def fits(self, size: int) -> bool:
        """Whether this much can be stored with no need to choose among the files."""
        return self.covered + size <= self._settings.budget / 2 and self._disk_takes(size)

    def refusal(self, size: int, cost: int, last: Row | None, in_parts: bool = False) -> Gap | None:
        """Why contents that take `cost` bytes in the store may not follow `last`.

        For a repository, which is stored `in_parts`, `size` is that of its largest file.
        """
        before = state_of(last)
        held = last.cost if last and before.stored else 0
        if size > self._settings.max_file_size:
            return "large"
        if cost > held and not self._budget_takes(cost, held, bool(before.stored)):
            return "budget"
        return None if self._disk_takes(cost - held if in_parts else cost) else "disk"

    def admit(
        self, size: int, estimate: Callable[[], int], last: Row | None, whole: int | None = None
    ) -> Gap | None:
        """As `refusal`, for contents about to be stored. `whole` is the size of a repository."""
        cost = size if whole is None else whole
        if not self._disk_takes(cost):
            self.require_room()  # Compression and sharing make our running count too low.
        gap = self.refusal(size, cost, last, whole is not None)
        if gap in ("budget", "disk"):
            gap = self.refusal(size, cost := estimate(), last, whole is not None)
        if gap is None:
            self._room -= cost
        return gap

    def _budget_takes(self, cost: int, held: int, edit: bool) -> bool:
        budget = self._settings.budget
        # Data that fills the first half must not shut out new source files, or their edits.
        if edit or cost <= budget // 1000:
            room = budget * (0.8 if edit else 0.6) - cost
        else:
            room = min(budget * 0.5, budget * TARGET - self.pinned) - cost
        # Files share contents, so the whole store may be smaller than the sum of them.
        return self.covered - held <= room or bool(self._store and self._store.bytes() <= room)

    def _disk_takes(self, cost: int) -> bool:
        """Twice, because the write-ahead log holds a copy for a while. Room is left for rows."""
        if cost <= MIB and not self._urgent:
            return True
        return cost <= 0 or 2 * cost <= self._room - self._floor
