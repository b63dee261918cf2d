"""The project's news, for the browsers that follow it."""

import asyncio
import time
from typing import Any, Protocol

from ..core.records import new_id
from ..history import records
from ..live.documents.manager import Documents
from ..live.kernels.variables.keeper import Restore
from . import messages

SAVE_PATIENCE = 2.0  # seconds for a browser to show that it is awake
CLAIM_LASTS = 20.0  # and then to save


class Follower(Protocol):
    @property
    def current_user(self) -> Any: ...

    def session_changed(self, id: str) -> None: ...

    def tell(self, message: messages.NewsItem) -> None: ...


class News:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._followers: dict[Follower, bool] = {}
        self._empty_handed: set[Follower] = set()
        self._saving: dict[tuple[Follower, str], asyncio.Future[None]] = {}
        self._claims: dict[tuple[str, str], float] = {}  # until when
        self._at_work: set[str] = set()  # the requests to save under which a claim was granted

    def follow(self, follower: Follower, saves: bool) -> None:
        """A viewer has nothing to save, so no turn waits for their browser."""
        self._followers[follower] = saves

    def tell_pages_of_others(self, settings: dict[str, Any]) -> None:
        """A page that opens while someone else is here takes a JupyterLab workspace of its own."""
        earlier = settings.get("page_config_hook") or (lambda _, page: page)

        def hook(handler: Any, page: dict[str, Any]) -> dict[str, Any]:
            here = {follower.current_user.username for follower in self._followers}
            others = here - {handler.current_user.username}
            return {**earlier(handler, page), "agentsOthersHere": bool(others)}

        settings["page_config_hook"] = hook

    def holds(self, follower: Follower, documents: bool) -> None:
        """Whether a browser has a document that only it can save. Until it says, it may have.

        A browser tells us before such a document has loaded, so before anyone can type in it.
        """
        if documents:
            self._empty_handed.discard(follower)
        else:
            self._empty_handed.add(follower)

    def leave(self, follower: Follower) -> None:
        self._followers.pop(follower, None)
        self._empty_handed.discard(follower)
        for key in list(self._saving):
            if key[0] is follower:
                self.saved(*key)

    def session_changed(self, id: str) -> None:
        for follower in self._followers:
            follower.session_changed(id)

    def tell(self, message: messages.NewsItem) -> None:
        for follower in list(self._followers):
            follower.tell(message)

    def from_history(self, notice: records.Notice) -> None:
        match notice:
            case records.StatusChanged():
                self.tell(messages.HistoryChanged(notice.status))
            case records.Changed():
                self.tell(messages.FilesChanged(notice.paths, all=notice.more > 0))
            case records.MassDeleted():
                self.tell(messages.ManyDeleted(notice.deletion))

    def variables_restored(self, restore: Restore) -> None:
        for kernel in restore.kernel_ids:
            back = [step for step in restore.steps if step.source.kernel.id == kernel]
            names, redo = [step.name for step in back], back[0].undoes
            self.tell(messages.VariablesRestored(restore.author, kernel, names, redo))

    def records_changed(self) -> None:
        """A checkpoint, a restore, a review mark or a purge, which need not change any file."""
        self.tell(messages.RecordsChanged())

    async def save_documents(self, *, checkpoint: bool = False) -> None:
        """Save what is typed in shared documents, and in those that only a browser holds."""
        await asyncio.gather(self._documents.save_all(checkpoint), self._ask_browsers_to_save())

    def claim_save(self, id: str, path: str, modified: str) -> bool:
        """Of the browsers that would save over one state of a file, the first may. None may once
        we have stopped waiting for it, since an agent may be writing by then."""
        now = time.monotonic()
        self._claims = {claim: until for claim, until in self._claims.items() if until > now}
        if (path, modified) in self._claims or all(id != asked for _, asked in self._saving):
            return False
        self._claims[path, modified] = now + CLAIM_LASTS
        self._at_work.add(id)
        return True

    async def _ask_browsers_to_save(self) -> None:
        await asyncio.gather(*(self._ask_to_save(follower) for follower in self._followers))

    async def _ask_to_save(self, follower: Follower) -> None:
        """A browser that is asleep holds nobody up long."""
        if not self._followers.get(follower) or follower in self._empty_handed:
            return
        id = new_id()
        saved = self._saving[follower, id] = asyncio.get_running_loop().create_future()
        try:
            follower.tell(messages.SaveRequest(id))
            await asyncio.wait([saved], timeout=SAVE_PATIENCE)
            if id in self._at_work:
                await asyncio.wait([saved], timeout=CLAIM_LASTS)
        finally:
            self._saving.pop((follower, id), None)
            self._at_work.discard(id)

    def saved(self, follower: Follower, id: str) -> None:
        if waiting := self._saving.pop((follower, id), None):
            waiting.set_result(None)
