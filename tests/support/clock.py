"""Moves the clock of the processes that are started with its `env`."""

import os
from pathlib import Path

from tests.support.server import QUICK_START

_HOOK = Path(__file__).parents[1] / "soak/clock"


class Clock:
    def __init__(self, folder):
        self._file = folder / "clock"
        paths = os.pathsep.join([str(_HOOK), QUICK_START["PYTHONPATH"]])
        self.env = {"SOAK_CLOCK": str(self._file), "PYTHONPATH": paths}
        self.ahead(0)

    def ahead(self, seconds):
        (draft := self._file.with_suffix(".draft")).write_text(str(seconds))
        draft.replace(self._file)
