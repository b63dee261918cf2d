"""Jupyter names a file by the way that a person took to it, and history by where it lies."""

import asyncio
from pathlib import Path

from ...core import names, paths
from ...history import History


async def followed(history: History, root: Path, path: str) -> str:
    """With no linked folder on the way, unless a file has once been at this very path."""
    folder, name = names.split(names.clean(path))
    if not folder:
        return path
    real = await asyncio.to_thread(paths.within, root, root / names.to_disk(folder))
    if real in (None, names.to_disk(folder)) or (await history.versions(path, None, 1)).versions:
        return path
    return names.join(names.from_disk(real or ""), name)
