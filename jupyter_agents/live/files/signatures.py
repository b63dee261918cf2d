"""Signs a notebook that history is about to restore, if its outputs were trusted before."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from ...content import notebooks
from .stored_notebooks import StoredNotebook
from .trust import needing_trust

log = logging.getLogger(__name__)

T = TypeVar("T")

_PATIENCE = 10.0


class Signer:
    """It is made on the event loop, which owns Jupyter's store of signatures, and used off it."""

    def __init__(self, manager: Callable[[], Any]) -> None:
        self._manager, self._loop = manager, asyncio.get_running_loop()

    def vouch(self, restored: bytes, earlier: Iterator[bytes]) -> None:
        """A fault costs the notebook its trust, and never holds up the restore."""
        try:
            if manager := self._manager():
                with suppress(notebooks.Broken):
                    self._vouch(manager, StoredNotebook(restored).as_read(), earlier)
        except Exception as error:  # nbformat raises whatever a bad notebook happens to cause.
            log.warning("A restored notebook could not be signed: %r", error)

    def _vouch(self, manager: Any, restored: Any, earlier: Iterator[bytes]) -> None:
        notary, _ = self._on_loop(lambda: (manager.notary, manager.notary.secret))  # made on use

        def is_known(signature: str) -> object:
            return self._on_loop(lambda: notary.store.check_signature(signature, notary.algorithm))

        if is_known(signature := notary.compute_signature(restored)):
            return
        doubtful = needing_trust(restored)
        for data in earlier:
            try:
                version = StoredNotebook(data).as_read()
                shared = doubtful & needing_trust(version)
            except Exception:  # An agent may have broken it.
                continue
            if (shared or not doubtful) and is_known(notary.compute_signature(version)):
                doubtful -= shared
                if not doubtful:
                    self._on_loop(lambda: notary.store.store_signature(signature, notary.algorithm))
                    return

    def _on_loop(self, call: Callable[[], T]) -> T:
        async def called() -> T:
            return call()

        return asyncio.run_coroutine_threadsafe(called(), self._loop).result(_PATIENCE)
