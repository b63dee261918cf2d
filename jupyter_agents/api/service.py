"""What the routes can reach. `project.py` makes it, and fills it in once the store is open."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from ..agents import variables
from ..agents.catalog import Catalog
from ..agents.credentials.accounts import Accounts
from ..agents.definitions import Definition
from ..agents.setup.sign_ins import SignIns
from ..core.errors import Unavailable
from ..hub.unattended import WakeCall
from ..live.documents.manager import Documents
from ..live.kernels.recording import RunRecorder
from ..packs.backup import Backup
from ..packs.stores import Stores
from ..sessions.course.enforcer import Enforcer
from ..sessions.manager import Sessions
from ..sessions.notifications.outbox import Outbox
from ..sessions.review.edit_markers import Markers
from ..tools.access import Access
from .news import News


@dataclass
class Service:
    root: Path
    documents: Documents
    catalog: Catalog
    accounts: Accounts
    news: News
    enforcer: Enforcer
    outbox: Outbox

    def __post_init__(self) -> None:
        self.markers = Markers()
        self.sign_ins = SignIns(self.accounts, self.catalog, self.credentials_changed)
        self.notes: list[str] = []  # for the status route
        self.tried = asyncio.Event()  # set once the first try to open the store is over
        self.why_closed: str | None = None
        self.opened: Sessions | None = None
        self.tools: Access | None = None
        self.stores: Stores | None = None  # to pack
        self.backup: Backup | None = None
        self.runs: RunRecorder | None = None
        self.wake_call: WakeCall | None = None

    async def fault(self) -> str | None:
        await self.tried.wait()
        return self.opened.services.store.fault if self.opened else self.why_closed

    @property
    def damage_notes(self) -> list[str]:
        return self.opened.services.store.damaged.notes if self.opened else []

    def why_late(self) -> str | None:
        """Why a Hub may not have this server running when a prompt is due."""
        if self.accounts.personal and not self.wake_call:
            return (
                "This Hub does not start a stopped server for a schedule. What falls due "
                "meanwhile runs when the server next starts."
            )
        return self.wake_call.fault if self.wake_call else None

    async def sessions(self) -> Sessions:
        await self.tried.wait()
        if self.opened is None:
            raise Unavailable(self.why_closed)
        return self.opened

    def secrets(self) -> set[str]:
        """Everyone's credentials and notification addresses. This reads the disk."""
        return self.accounts.secrets(os.environ) | self.outbox.secrets()

    async def credentials_changed(self) -> None:
        """Mask the new credential at once, and let panels offer a restart."""
        secrets = await asyncio.to_thread(self.secrets)
        if self.opened:
            self.opened.hide(secrets | variables.secrets(Definition("codex")))
