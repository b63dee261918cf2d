"""Jupyter names a file by the way that a person took to it, and history by where it lies."""

import asyncio
from pathlib import Path

from ...core import disk, names
from ...history import History


async def followed(history: History, root: Path, path: str) -> str:
    """With no linked folder on the way, unless a file has once been at this very path."""
    if "/" not in (given := names.clean(path)):
        return path
    real = await asyncio.to_thread(disk.real_path, str(root), given, through_last=False)
    return path if real == given or (await history.versions(path, None, 1)).versions else real
