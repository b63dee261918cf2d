"""What an open document's file has held since anyone else wrote it: a writer may have read any."""

import asyncio
import time

from msgspec import Struct

from ..files.contents import Content, File
from . import merging

STALE_READ = 2.0  # seconds for which a program that is no agent may hold what it read
MOST_SAVES, MOST_BYTES = 30, 64 << 20


class _Save(Struct):
    content: Content
    size: int
    replaced: float | None = None


class Bases:
    def __init__(self) -> None:
        self._saves: list[_Save] = []

    @property
    def last(self) -> Content:
        return self._saves[-1].content

    def possible(self, agents_at_work: bool) -> list[Content]:
        """Oldest first."""
        stale = time.monotonic() - STALE_READ
        return [
            save.content
            for save in self._saves
            if agents_at_work or not save.replaced or save.replaced > stale
        ]

    def reset(self, content: Content, file: File) -> None:
        self._saves = [_Save(content, _size(file))]

    def forget(self) -> None:
        """Whoever writes next has read the file as it is now, or means to go back."""
        del self._saves[:-1]

    async def add(self, content: Content, file: File, by_agent: bool) -> None:
        saves = self._saves
        if by_agent and not merging.same_sources(self.last, content):
            # An agent that edits by a tool and then by shell may well take its own edit back.
            # That must not look like a stale read, so the edit goes into every earlier save too.
            *earlier, last = saves

            def rebase() -> None:
                for save in earlier:
                    save.content = merging.rebased(save.content, last.content, content)

            await asyncio.to_thread(rebase)
            saves[-1] = _Save(content, _size(file))
            return
        saves[-1].replaced = time.monotonic()
        saves.append(_Save(content, _size(file)))
        while len(saves) > 2 and (
            len(saves) > MOST_SAVES or sum(save.size for save in saves) > MOST_BYTES
        ):
            del saves[1]  # The first is what an agent read as its turn began.


def _size(file: File) -> int:
    return sum(len(seen.data) for seen in file.seen.values())
