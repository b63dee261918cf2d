"""The bar that browsers show above a shared document whose file could not be merged or saved."""

import contextlib
import json
from collections.abc import Callable
from typing import Any, Literal

from ...core.errors import Refusal
from ...core.records import new_id
from ..files.contents import File
from .attribution import Attribution
from .shared import Change

KEY = "agents:trouble"  # in the document's shared state

Kind = Literal["conflict", "broken", "deleted", "unsaved"]


class Bar:
    def __init__(
        self, document: Any, apply: Callable[[Change], None], attribution: Attribution
    ) -> None:
        self._document, self._apply, self._attribution = document, apply, attribution

    async def report(self, kind: Kind, file: File, cause: Refusal | None = None) -> None:
        """An agent whose write is the cause is told too."""
        version = None if kind == "unsaved" else await self._attribution.latest(file)
        stored = version and not version.deleted and not version.unavailable
        trouble = {
            "id": new_id(),
            "kind": kind,
            "cause": cause and str(cause),
            "agent": version and version.author.agent,
            "version": version.id if version and stored else None,
        }
        self._show(json.dumps(trouble))
        if version and kind in ("conflict", "broken"):
            self._attribution.tell_agent(version, str(cause) if cause else None)

    def clear(self, *kinds: Kind) -> None:
        """Hide the bar if it shows one of these. Only a person dismisses a conflict."""
        with contextlib.suppress(ValueError, TypeError, KeyError):  # Browsers can write there.
            if json.loads(self._document.ystate.get(KEY))["kind"] in kinds:
                self._show(None)

    def _show(self, trouble: str | None) -> None:
        def show(document: Any) -> None:
            document.ystate[KEY] = trouble

        self._apply(show)
