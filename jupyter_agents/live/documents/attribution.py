"""What open documents tell history and agents. Documents work on while history is not running."""

import asyncio
import contextlib
import json
from collections.abc import Callable

from ...core.errors import Refusal
from ...core.paths import within
from ...core.records import Person
from ...history import History
from ...history.records import Version
from ..files.contents import Content, File, Written, for_disk
from ..mounts import Mounts

Writer = Person | str | None  # a person, or the id of an agent's turn

_PATIENCE = 2.0


class Attribution:
    def __init__(self, mounts: Mounts) -> None:
        self._mounts = mounts
        self.history: History | None = None
        self.agents_at_work: Callable[[], bool] = lambda: False
        # Gets an agent's version that could not be merged, and the cause unless it was a clash.
        self.tell_agent: Callable[[Version, str | None], None] = lambda version, cause: None

    def recorded(self, path: str) -> tuple[History | None, str]:
        """The history that covers one of Jupyter's paths, and the name that it knows it by."""
        found = self._mounts.find(path)
        return (found[0].history, found[1]) if found else (self.history, path)

    def _at(self, location: str) -> tuple[History, str] | None:
        """Likewise for an absolute path. A copy comes first: it may lie inside the project."""
        if found := self._mounts.holding(location):
            return found[0].history, found[1]
        path = within(self._mounts.root, location)
        return (self.history, path) if self.history and path else None

    async def before_write(self, file: File) -> None:
        """Whatever we are about to replace is recorded first, under its own author."""
        for location in {file.location, *file.seen}:
            if found := await asyncio.to_thread(self._at, location):
                await found[0].before_save(found[1])

    def crediting(self, writer: Writer) -> Written:
        def written(location: str, data: bytes) -> None:
            if found := self._at(location):
                history, path = found
                if isinstance(writer, Person):
                    history.note_save(path, writer, data)
                elif writer:
                    history.note_written(writer, path, data)

        return written

    async def latest(self, file: File) -> Version | None:
        """The version that is on disk."""
        history, path = await asyncio.to_thread(self._at, file.location) or (None, "")
        if history and history.follows_saves:
            await history.before_save(path)
            with contextlib.suppress(Refusal):
                found = await history.versions(path, limit=20)
                return next((version for version in found.versions if not version.unsaved), None)
        return None

    async def keep_unsaved(self, file: File, content: Content, person: Person) -> None:
        history, path = self.recorded(file.path)
        if history:
            data = await asyncio.to_thread(_encoded, content)
            with contextlib.suppress(Refusal, TimeoutError):
                keeping = history.record_unsaved(path, data, person)
                await asyncio.wait_for(asyncio.shield(keeping), _PATIENCE)


def _encoded(content: Content) -> bytes:
    if isinstance(content, str):
        return content.encode()
    return json.dumps(for_disk(content), indent=1, sort_keys=True, ensure_ascii=False).encode()
