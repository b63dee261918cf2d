"""What work with nobody present needs of the Hub: who may still edit, and a start when it's due."""

import asyncio
import json
import logging
import os
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from ..core.errors import Unavailable
from ..sessions.schedules.scheduler import Scheduler
from . import api, roles

WAKE_URL = "JUPYTER_AGENTS_WAKE_URL"  # deploy/wake.py sets this variable.
_RETRY = 10.0
_REMIND = 300.0  # seconds, in case the service has lost its file

log = logging.getLogger(__name__)


async def may_edit(hub_auth: Any, username: str) -> bool:
    """Only deploy/roles.py can say that of a guest who is away. Without it the answer is no."""
    if username == os.environ.get("JUPYTERHUB_USER"):
        return not await _owner_is_blocked(hub_auth)
    query = urlencode({"server": roles.server_name(), "user": username, "no_track_activity": 1})
    reply = await api.ask(hub_auth, hub_auth.api_token, "GET", f"/agents/editor?{query}")
    if reply.code not in (200, 404):
        raise Unavailable(f"The Hub answered with status {reply.code}. Try again.")
    return reply.code == 200 and json.loads(reply.body)["editor"] is True


async def _owner_is_blocked(hub_auth: Any) -> bool:
    """The Hub lets a blocked user's server run on, but strips its token of the scopes."""
    try:
        reply = await api.ask(hub_auth, hub_auth.api_token, "GET", "/user?no_track_activity=1")
    except Unavailable:
        return False  # The owner's own work does not wait for the Hub.
    scopes = json.loads(reply.body).get("scopes") if reply.code == 200 else None
    return scopes is not None and not any(each.startswith("users:activity") for each in scopes)


class WakeCall:
    """Keeps the Hub's wake service told of when this server's next prompt is due."""

    def __init__(self, hub_auth: Any, url: str, schedules: Scheduler) -> None:
        self.fault: str | None = None
        self._hub, self._url, self._schedules = hub_auth, url, schedules
        self._changed = asyncio.Event()
        schedules.observers.append(self._changed.set)

    async def keep_told(self) -> None:
        while True:
            due = self._schedules.next_due
            told = await self._tell(due)
            try:
                async with asyncio.timeout(_RETRY if not told else _REMIND if due else None):
                    while self._schedules.next_due == due:
                        self._changed.clear()
                        await self._changed.wait()
            except TimeoutError:
                continue

    async def _tell(self, due: datetime | None) -> bool:
        name = os.environ.get("JUPYTERHUB_SERVER_NAME", "")
        body, cause = {"server": name, "due": due and due.timestamp()}, None
        try:
            reply = await api.ask(self._hub, self._hub.api_token, "PUT", self._url, body)
            if reply.code != 204:
                cause = f"answered with status {reply.code}"
        except Unavailable:
            cause = "cannot be reached"
        fault = cause and f"The Hub's wake service {cause}, so it may not start this server."
        if fault and fault != self.fault:
            log.warning("%s", fault)
        self.fault = fault
        return fault is None
