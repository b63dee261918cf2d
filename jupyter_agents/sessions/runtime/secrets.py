"""Keeps a transcript's mask up to date with the secrets that its agent can read."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...agents.credentials.accounts import Accounts
from ..stored import StoredSession
from ..transcript import env_files

_FRESH = 1.0  # seconds for which the credentials, as last read, do for an agent's own words


class Secrets:
    def __init__(self, stored: StoredSession, root: Path, accounts: Accounts) -> None:
        self._stored, self._root, self._accounts = stored, root, accounts
        self._env: Mapping[str, str] | None = None  # that leads to the server's own sign-ins
        self._read_at = -math.inf

    def launching_with(self, env: Mapping[str, str]) -> None:
        self._env, self._read_at = env, -math.inf

    async def refresh(self, printed: bool = True) -> None:
        """A program renews its token or writes `.env`, and may print either the next moment."""
        stored, env = self._stored, self._env
        printed |= stored.record.capabilities.terminal

        def read(_: object) -> set[str]:
            found = env_files.secrets(self._root, [stored.record.cwd])
            with suppress(OSError, ValueError):
                found |= set() if env is None else self._accounts.secrets(env)
            return found

        began = time.monotonic()
        if printed or began - self._read_at > _FRESH:
            # On the store's thread: every transcript waits for this, and other threads may be busy.
            stored.transcript.hide(await stored.store.use(read))
            if env is self._env:
                self._read_at = began
