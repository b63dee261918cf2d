"""Deletes a temporary session, such as a definition's test, once nobody is watching it.

The page that made the session may be reloaded or closed with no chance to say so.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sized

from ..core.errors import Refusal

FIRST_WATCHER = 60.0  # seconds for which a new session waits for one
RECONNECTION = 5.0  # and for which it waits for a watcher to come back
_PACE = 0.5


async def delete_when_left(
    watchers: Callable[[], Sized], delete: Callable[[], Awaitable[None]], patience: float
) -> None:
    """`patience` is for the first watcher."""
    deadline = time.monotonic() + patience
    while True:
        await asyncio.sleep(_PACE)
        if watchers():
            deadline = time.monotonic() + RECONNECTION
        elif time.monotonic() > deadline:
            with contextlib.suppress(Refusal):  # as on a full disk
                return await delete()
            deadline = time.monotonic() + FIRST_WATCHER
