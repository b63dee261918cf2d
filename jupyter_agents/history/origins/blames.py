"""Traces files off history's thread, and remembers how far it got with the last few."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from ...content.notebooks import Document
from ..records import Blame
from ..store import Store
from . import blame

_REMEMBERED = 8  # files
_AT_ONCE, _ROOM = 200, 4 << 20  # versions, and their bytes

AskStore = Callable[..., Awaitable[Any]]  # runs a job, with its arguments, on history's thread


class Blames:
    def __init__(self, ask_store: AskStore) -> None:
        self._ask_store = ask_store
        self._traced: dict[str, blame.Tracing] = {}  # up to the last step but one, which may grow

    async def of(self, path: str, version: str | None, typed: str | Document | None) -> Blame:
        def find(store: Store) -> list[blame.Step]:
            return blame.steps(store, blame.version_of(store, path, version))

        *earlier, last = await self._ask_store(find)
        known = self._traced.pop(path, None)
        usable = known and known.taken == earlier[: len(known.taken)]
        tracing = known if known and usable else blame.Tracing(path)
        await self._add(tracing, earlier[len(tracing.taken) :])
        self._traced[path] = tracing.copy()
        if len(self._traced) > _REMEMBERED:
            del self._traced[next(iter(self._traced))]
        await self._add(tracing, [last])
        return await asyncio.to_thread(tracing.blame, typed)

    async def _add(self, tracing: blame.Tracing, steps: list[blame.Step]) -> None:
        """Many at a time, since for a small file a change of thread costs more than the work."""

        def add(steps: list[blame.Step], contents: list[bytes | None]) -> None:
            for step, content in zip(steps, contents, strict=False):
                tracing.add(step, content)

        while steps:
            contents = await self._ask_store(_first_contents, steps)
            await asyncio.to_thread(add, steps, contents)
            steps = steps[len(contents) :]


def _first_contents(store: Store, steps: list[blame.Step]) -> list[bytes | None]:
    found, room = [], _ROOM
    for step in steps[:_AT_ONCE]:
        found.append(content := blame.content(store, step.row))
        if (room := room - len(content or b"")) < 0:
            break
    return found
