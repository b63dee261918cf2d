"""The audit trail: who did what, as jupyter-events. It holds no prompt, reply or file content."""

import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from jupyter_events import EventLogger

from ...agents import policy

Kind = Literal["action", "answer", "policy", "share", "tool", "turn"]
SCHEMAS = Path(__file__).with_name("event_schemas")

log = logging.getLogger(__name__)


class Audit:
    def __init__(self, events: EventLogger | None = None) -> None:
        self._events = events
        self._log: _PolicysLog | None = None
        self._owner = os.environ.get("JUPYTERHUB_USER") or os.environ.get("USER", "")
        self._server = f"{self._owner}/{os.environ.get('JUPYTERHUB_SERVER_NAME', '')}"
        if events:
            for schema in sorted(SCHEMAS.glob("*.yaml")):
                events.register_event_schema(schema)

    def record(self, kind: Kind, /, **fields: Any) -> None:
        if self._events is None:
            return
        if (target := policy.current().audit_log) and self._log is None:
            self._log = _PolicysLog()
            self._events.register_handler(self._log)
        data = {"server": self._server} | {k: v for k, v in fields.items() if v is not None}
        if self._log and target:
            self._log.target = target.replace("{user}", quote(self._owner, safe="@"))
        try:
            self._events.emit(schema_id=f"urn:jupyter-agents:{kind}:v1", data=data)
        except Exception:  # A site's own handler or modifier must not break a turn.
            log.exception("An audit event was not recorded")
        finally:
            if self._log:
                self._log.target = None


class _PolicysLog(logging.Handler):
    """Appends to the policy's `audit_log`, off the event loop.

    It has a `target` only while we emit, as anyone may post an event to Jupyter's /api/events.
    """

    def __init__(self) -> None:
        super().__init__()
        self.target: str | None = None
        self._thread = ThreadPoolExecutor(1, "jupyter-agents-audit")

    def emit(self, record: logging.LogRecord) -> None:
        if self.target:
            # jupyter-events ends its time with both an offset and a Z, which no parser accepts.
            line = self.format(record).replace('+00:00Z"', 'Z"', 1)
            self._thread.submit(_append, self.target, line)


def _append(target: str, line: str) -> None:
    if target != "-":
        try:
            with open(target, "a", encoding="utf-8") as file:
                file.write(line + "\n")
            return
        except (OSError, ValueError) as error:
            log.warning("The audit log cannot be written, so its event follows here: %s", error)
    sys.stderr.write(line + "\n")
    sys.stderr.flush()
