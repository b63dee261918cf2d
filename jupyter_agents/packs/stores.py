"""A project's open stores, as the thread that packs them reaches them."""

import asyncio
import concurrent.futures
import sqlite3
import threading
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..history import History, Source
from ..sessions.store.database import SessionStore, Write

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Stores:
    """Make this on the event loop, and call its methods off it."""

    root: Path
    folder: Path  # the project's, in the state folder
    history: History
    sessions: SessionStore
    secrets: Callable[[], set[str]]  # the credentials that this machine knows of
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    packing: asyncio.Lock = field(default_factory=asyncio.Lock)  # Two packs may share a place.

    def ask_history(
        self, job: Callable[Concatenate[Source, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return self._wait(self.history.for_pack(lambda source: job(source, *args, **kwargs)))

    def in_history(self, job: Callable[[sqlite3.Connection], T]) -> T:
        return self.ask_history(lambda source: job(source.db))

    def in_sessions(self, job: Callable[[sqlite3.Connection], T]) -> T:
        return self._wait(self.sessions.use(job))

    def write_sessions(self, write: Write) -> None:
        self._wait(self.sessions.write(write))

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()


async def in_own_thread(work: Callable[[], T]) -> T:
    """Unlike the loop's own threads, one that waits on a dead connection holds up no exit."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="pack", daemon=True).start()
    return await asyncio.wrap_future(future)
