"""Keeps the memory that the C library holds on to from growing with the server's threads."""

import ctypes
import os
import platform

_ARENA_MAX, _ARENAS = -8, 2


def share_arenas() -> None:
    """glibc gives each thread an arena, up to eight for each core, and every arena keeps room
    for the largest work that it has seen. Python's threads take turns, so they need no more
    than two. A site's own `MALLOC_ARENA_MAX` holds."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_ARENA_MAX, _ARENAS)
