"""The journal, in the shape in which jupyter-collaboration asks for one document's store."""

from collections.abc import AsyncIterator
from typing import Any, ClassVar

from pycrdt import Doc
from pycrdt.store import BaseYStore, YDocNotFound

from ..documents.journal import Journal


class JournalYStore(BaseYStore):
    journal: ClassVar[Journal]

    def __init__(self, path: str, *_: Any, **__: Any) -> None:
        self.path = path

    async def apply_updates(self, ydoc: Doc[Any]) -> None:
        if not (updates := await self.journal.begin(self.path)):
            raise YDocNotFound
        for update, _ in updates:
            ydoc.apply_update(update)

    async def read(self) -> AsyncIterator[tuple[bytes, bytes, float]]:
        """For jupyter-collaboration's slider of a document's past."""
        for update, time in await self.journal.read(self.path):
            yield update, b"", time

    async def write(self, data: bytes) -> None:
        self.journal.append(self.path, data)

    async def stop(self) -> None:
        self.journal.end(self.path)
        await super().stop()
