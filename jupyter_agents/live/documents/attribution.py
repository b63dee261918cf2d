"""What open documents tell history and agents. Documents work on while history is not running."""

import asyncio
import contextlib
import json
from collections.abc import Callable
from pathlib import Path

from ...core.errors import Refusal
from ...core.paths import within
from ...core.records import Person
from ...history import History
from ...history.records import Version
from ..files.contents import Content, File, Written, for_disk

Writer = Person | str | None  # a person, or the id of an agent's turn

_PATIENCE = 2.0


class Attribution:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.history: History | None = None
        self.agents_at_work: Callable[[], bool] = lambda: False
        # Gets an agent's version that could not be merged, and the cause unless it was a clash.
        self.tell_agent: Callable[[Version, str | None], None] = lambda version, cause: None

    async def before_write(self, file: File) -> None:
        """Whatever we are about to replace is recorded first, under its own author."""
        for location in {file.location, *file.seen}:
            if self.history and (path := await asyncio.to_thread(within, self._root, location)):
                await self.history.before_save(path)

    def crediting(self, writer: Writer) -> Written:
        def written(location: str, data: bytes) -> None:
            if self.history and (path := within(self._root, location)):
                if isinstance(writer, Person):
                    self.history.note_save(path, writer, data)
                elif writer:
                    self.history.note_written(writer, path, data)

        return written

    async def latest(self, file: File) -> Version | None:
        """The version that is on disk."""
        path = await asyncio.to_thread(within, self._root, file.location)
        if self.history and path and self.history.status().state in ("ready", "degraded"):
            await self.history.before_save(path)
            with contextlib.suppress(Refusal):
                found = await self.history.versions(path, limit=20)
                return next((version for version in found.versions if not version.unsaved), None)
        return None

    async def keep_unsaved(self, file: File, content: Content, person: Person) -> None:
        if self.history:
            data = await asyncio.to_thread(_encoded, content)
            with contextlib.suppress(Refusal, TimeoutError):
                keeping = self.history.record_unsaved(file.path, data, person)
                await asyncio.wait_for(asyncio.shield(keeping), _PATIENCE)


def _encoded(content: Content) -> bytes:
    if isinstance(content, str):
        return content.encode()
    return json.dumps(for_disk(content), indent=1, sort_keys=True, ensure_ascii=False).encode()
