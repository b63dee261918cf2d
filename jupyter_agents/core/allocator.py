"""Keeps glibc from holding on to memory that the server has freed. Other systems need no help."""

import asyncio
import ctypes
import os
import platform

_GLIBC = platform.libc_ver()[0] == "glibc"
_ARENA_MAX, _ARENAS = -8, 2
TRIM_EVERY = 30  # seconds


def share_arenas() -> None:
    """glibc gives each thread an arena, up to eight for each core, and every arena keeps room
    for the largest work that it has seen. Python's threads take turns, so they need no more
    than two. A site's own `MALLOC_ARENA_MAX` holds."""
    if _GLIBC and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_ARENA_MAX, _ARENAS)


async def keep_trimming() -> None:
    """By itself, glibc gives back only what is free at an arena's end. The gaps that large work
    leaves would count against a Hub's memory limit for as long as the server runs."""
    while _GLIBC:
        await asyncio.sleep(TRIM_EVERY)
        await asyncio.to_thread(ctypes.CDLL(None).malloc_trim, 0)
