"""How much may be stored: the limit on one file, the budget, and the disk's free space."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import Unavailable
from .settings import MIB, Settings
from .states import BY_DESIGN, Gap, State

MOST_KEPT_FREE = 5120 * MIB  # 5% of a cluster's shared disk may never be free


class Space:
    """Also counts the project's present versions, on which those limits depend."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        self._room = 0
        self._urgent = False
        self.reset()

    def reset(self) -> None:
        self.files = self.covered = self.unprotected = 0

    def count(self, state: State, sign: int) -> None:
        if state.stored:
            self.files += sign
            self.covered += sign * state.size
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
        keep = self._settings.keep_free
        if keep is None:
            keep = min(total // 20, MOST_KEPT_FREE)
        self._room = free - (0 if self._urgent else keep)
        if self._room <= 0:
            raise Unavailable(
                f"The disk that holds {self._folder} is full or nearly so: history leaves "
                f"{keep / MIB:,.0f} MiB free. Free some space, and it resumes by itself."
            )

    def _usage(self) -> tuple[int, int]:
        # An agent may have deleted the store too. We hold it open, so undo still works.
        usage = shutil.disk_usage(next(filter(Path.exists, (self._folder, *self._folder.parents))))
        return usage.total, usage.free

    def fits(self, size: int) -> bool:
        """Whether this much can be stored with no need to choose among the files."""
        return self.covered + size <= self._settings.budget / 2 and 2 * size <= self._room

    def refusal(self, size: int, last: State, largest: int | None = None) -> Gap | None:
        """Why contents of this size may not follow `last`. `largest` is for a repository."""
        if (size if largest is None else largest) > self._settings.max_file_size:
            return "large"
        budget = self._settings.budget
        held = last.size if last.stored else 0
        # Data that fills the first half must not shut out new source files, or their edits.
        share = 0.8 if last.stored else 0.6 if size <= budget // 1000 else 0.5
        if size > held and self.covered - held + size > budget * share:
            return "budget"
        needed = size if largest is None else size - held
        # Twice, because the write-ahead log holds a copy for a while.
        return "disk" if needed > MIB and 2 * needed > self._room else None

    def admit(self, size: int, last: State, largest: int | None = None) -> Gap | None:
        """As `refusal`, for contents that are about to be stored."""
        if 2 * size > self._room:
            self.require_room()  # Compression and sharing make our running count too low.
        gap = self.refusal(size, last, largest)
        if gap is None:
            self._room -= size
        return gap
