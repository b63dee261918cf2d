"""Who may use the tools: each runtime gets a token of its own, which ends with it."""

import asyncio
import hashlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ..agents.definitions import McpServer
from ..content.notebooks import Notebook
from ..live.documents.notebook_files import NotebookFiles
from ..live.kernels.manager import Kernels
from ..sessions.manager import Sessions
from ..sessions.session import Session
from .notebooks import copy_kernels
from .notebooks.fresh_check import CheckView, FreshCheck
from .notebooks.runs import Run

CheckKey = tuple[str, str]  # an agent's turn, or "" for people, and Jupyter's path of the notebook


@dataclass
class Workbench:
    """What all the sessions' tools work on."""

    sessions: Sessions
    files: NotebookFiles
    kernels: Kernels
    runs: list[Run] = field(default_factory=list)  # unfinished, or not yet reported
    checks: dict[CheckKey, FreshCheck] = field(default_factory=dict)

    async def begin_check(
        self, key: CheckKey, notebook: Notebook, agent: Session | None = None
    ) -> None:
        """Unless that check is running already."""
        owner, path = copy_kernels.owner(self.sessions, key[1]) or (None, key[1])
        if key not in self.checks or self.checks[key].done:
            services = self.sessions.services
            self.checks[key] = FreshCheck(services, self.kernels, path, notebook, owner, agent)

    async def checked(self, key: CheckKey, seconds: float, forget: bool = True) -> CheckView:
        check = self.checks[key]
        try:
            return await check.wait(seconds)
        finally:
            if forget and check.done:
                self.checks.pop(key, None)

    async def cancel_check(self, key: CheckKey) -> None:
        if check := self.checks.pop(key, None):
            await check.cancel()


@dataclass
class Grant:
    """One runtime's use of the tools."""

    session: Session
    workbench: Workbench
    used: bool = False
    always: set[tuple[str, str]] = field(default_factory=set)  # what a person allowed for good
    seen: dict[tuple[str, str], int] = field(default_factory=dict)  # hashes of cells as last read
    # The calls under way, by request id.
    calls: dict[str | int, asyncio.Task[dict[str, Any]]] = field(default_factory=dict)


class Access:
    def __init__(self, address: Callable[[], str], workbench: Workbench) -> None:
        """`address` gives the URL at which agents reach the tools, or refuses."""
        self._address, self.workbench = address, workbench
        self._grants: dict[bytes, Grant] = {}

    @contextmanager
    def lend(self, session: Session) -> Iterator[McpServer]:
        # Streamed text is held back while its end may be a secret's start, so that start is rare.
        token, url = f"~{secrets.token_urlsafe(32)}", self._address()
        grant = self._grants[_key(token)] = Grant(session, self.workbench)
        try:
            yield McpServer(url=url, headers={"Authorization": f"Bearer {token}"})
        finally:
            del self._grants[_key(token)]
            for call in grant.calls.values():
                call.cancel()
            runs = self.workbench.runs  # A stopped agent will not collect its finished runs.
            runs[:] = [run for run in runs if not run.done or run.session.driver]

    def find(self, token: str) -> Grant | None:
        return self._grants.get(_key(token))

    def used_by(self, session: Session) -> bool:
        """Whether the session's present runtime has called our server."""
        return any(grant.used and grant.session is session for grant in self._grants.values())

    async def close(self) -> None:
        """Save what running cells have put out so far."""
        await asyncio.gather(*(run.abandon() for run in list(self.workbench.runs)))
        await asyncio.gather(*map(self.workbench.cancel_check, list(self.workbench.checks)))
        for session in self.workbench.sessions.all():
            await copy_kernels.end(session, self.workbench.kernels)
        await self.workbench.kernels.close()


def _key(token: str) -> bytes:
    """Looking up a hash takes no longer for a token that is nearly right."""
    return hashlib.sha256(token.encode(errors="replace")).digest()
