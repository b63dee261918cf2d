"""The project's news, for the browsers that follow it."""

import asyncio
import time
from typing import Any, Protocol

from ..core.records import new_id
from ..history import records
from ..live.documents import Documents

SAVE_PATIENCE = 2.0
CLAIM_LASTS = 30.0


class Follower(Protocol):
    def session_changed(self, id: str) -> None: ...

    def tell(self, message: dict[str, Any]) -> None: ...


class News:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._followers: dict[Follower, bool] = {}
        self._saving: dict[tuple[Follower, str], asyncio.Future[None]] = {}
        self._claims: dict[tuple[str, str], float] = {}  # until when

    def follow(self, follower: Follower, saves: bool) -> None:
        """A viewer has nothing to save, so no turn waits for their browser."""
        self._followers[follower] = saves

    def leave(self, follower: Follower) -> None:
        self._followers.pop(follower, None)
        for key in list(self._saving):
            if key[0] is follower:
                self.saved(*key)

    def session_changed(self, id: str) -> None:
        for follower in self._followers:
            follower.session_changed(id)

    def tell(self, message: dict[str, Any]) -> None:
        for follower in list(self._followers):
            follower.tell(message)

    def from_history(self, notice: records.Notice) -> None:
        match notice:
            case records.StatusChanged():
                self.tell({"type": "history", "status": notice.status})
            case records.Changed():
                self.tell({"type": "files", "paths": notice.paths, "all": notice.more > 0})
            case records.MassDeleted():
                self.tell({"type": "deletion", "deletion": notice.deletion})

    def records_changed(self) -> None:
        """A checkpoint, a restore, a review mark or a purge, which need not change any file."""
        self.tell({"type": "records"})

    async def save_documents(self, *, checkpoint: bool = False) -> None:
        """Save what is typed in shared documents, and in those that only a browser holds."""
        await asyncio.gather(self._documents.save_all(checkpoint), self._ask_browsers_to_save())

    def claim_save(self, path: str, modified: str) -> bool:
        """Of the browsers that would save over one state of a file, the first may."""
        now = time.monotonic()
        self._claims = {claim: until for claim, until in self._claims.items() if until > now}
        if (path, modified) in self._claims:
            return False
        self._claims[path, modified] = now + CLAIM_LASTS
        return True

    async def _ask_browsers_to_save(self) -> None:
        """One that is asleep holds nobody up long."""
        id, loop = new_id(), asyncio.get_running_loop()
        asked = {(one, id): loop.create_future() for one, saves in self._followers.items() if saves}
        if not asked:
            return
        self._saving |= asked
        try:
            for follower, _ in asked:
                follower.tell({"type": "save", "id": id})
            await asyncio.wait(asked.values(), timeout=SAVE_PATIENCE)
        finally:
            for key in asked:
                self._saving.pop(key, None)

    def saved(self, follower: Follower, id: str) -> None:
        if waiting := self._saving.pop((follower, id), None):
            waiting.set_result(None)
