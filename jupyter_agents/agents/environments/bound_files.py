"""Keeps a mounted sign-in file in step with the real one.

A mount holds on to a file, not to its name. Claude Code renews a sign-in by renaming a new file
over the old, after which an isolated agent would be left with a token that no longer works.
"""

import contextlib
import json
import os
import threading
import weakref
from pathlib import Path

from ...core import stored

_LARGEST = 1 << 20


class BoundFile:
    """Make it just before the mount. It reaches the agent's side only by its descriptor."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._bound = os.open(path, os.O_RDWR)
        weakref.finalize(self, os.close, self._bound)
        self._agreed = os.pread(self._bound, _LARGEST, 0)
        self._lock = threading.Lock()

    def reconcile(self) -> None:
        """Where both sides have changed, the real file wins. A failure waits for the next call."""
        with self._lock, contextlib.suppress(OSError, ValueError, RecursionError):
            inside = os.pread(self._bound, _LARGEST, 0)
            try:
                if os.path.samestat(os.fstat(self._bound), self._path.stat()):
                    self._agreed = inside
                    return
                outside = self._path.read_bytes()
            except FileNotFoundError:  # The person has signed out.
                outside = b""
            if outside and outside == self._agreed != inside:
                json.loads(inside)  # The agent may be halfway through writing.
                stored.write(self._path, inside)
                outside = inside
            elif outside != inside:
                os.pwrite(self._bound, outside, 0)
                os.ftruncate(self._bound, len(outside))
            self._agreed = outside
