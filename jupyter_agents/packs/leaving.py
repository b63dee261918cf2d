"""Makes the rows of `sessions.db` fit to leave: no credential, and nothing from outside."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from ..core.records import to_json
from ..core.secrets.names import SHORTEST
from ..core.tables import Rows
from ..sessions.records import SessionRecord
from ..sessions.store.bookmarks import Bookmark
from ..sessions.transcript.masking import Mask
from . import records
from .withholding import Withholding

Json = dict[str, Any]

OUTSIDE = "This was outside the project, so the pack does not have it."
NOT_PACKED = "History does not record this, so the pack has nothing to undo it with."
_LOOKED_AT = ("tool", "request", "tool_output", "changes", "notice")


class LeavingRows:
    """Give it a session's events before its outputs."""

    def __init__(
        self, packed: Collection[str] | None, secrets: set[str], withholding: Withholding | None
    ) -> None:
        """A backup, which is for the same person, has no `withholding`."""
        self._packed, self._mask, self._withholding = packed, Mask(secrets), withholding
        lines = {line.strip() for secret in secrets for line in secret.split("\n")}
        self._telling = [line for line in lines if len(line) >= SHORTEST]
        self._telling_bytes = {
            form for line in self._telling for form in (to_json(line)[1:-1], _bytes(line))
        }
        self._outside: set[tuple[str, str]] = set()  # sessions, and their calls

    def of(self, table: str, rows: Rows) -> Rows:
        return [tuple(map(self._masked, row)) for row in self._portable(table, rows)]

    def _portable(self, table: str, rows: Rows) -> Iterator[tuple[Any, ...]]:
        for row in rows:
            if table == "sessions":
                record = records.decoded(row[1], SessionRecord)
                if record and not record.temporary:
                    if self._withholding:
                        record.title = self._withholding.title(record.title)
                    yield row[0], to_json(records.portable(record, self._packed))
            elif table == "bookmarks":
                if bookmark := records.decoded(row[-1], Bookmark):
                    yield *row[:-1], to_json(records.portable_bookmark(bookmark, self._packed))
            elif table in ("schedules", "comments"):  # Their text is stored as it was typed.
                if typed := _json(row[-1]):
                    yield *row[:-1], to_json(self._mask.within(typed))
            elif table == "turns":
                yield *row[:-1], self._turn(row[-2], row[-1])
            elif table == "events":
                yield *row[:-1], self._event(row[1], row[3], row[4])
            elif table != "outputs" or not self._is_outside(*row[:2]):
                yield row

    def _masked(self, value: Any) -> Any:
        """What was stored before a key was known to be one has it in the clear."""
        if isinstance(value, str) and any(secret in value for secret in self._telling):
            return self._mask.without_guessing(value)
        if isinstance(value, bytes) and any(secret in value for secret in self._telling_bytes):
            if record := _json(value):
                return to_json(self._mask.within(record))
            return _bytes(self._mask.without_guessing(value.decode(errors="replace")))
        return value

    def _turn(self, state: str, stored: bytes) -> bytes:
        plain = state != "queued" and b'"outside":[{' not in stored and b'"files":' not in stored
        if plain or not (turn := _json(stored)):
            return stored
        if state == "queued":  # Its prompt is stored as it was typed, for the agent.
            turn |= self._mask.within(
                {key: turn[key] for key in ("prompt", "context") if key in turn}
            )
        _drop_unpacked_changes(turn)
        return to_json(turn)

    def _is_outside(self, session: str, call: str) -> bool:
        """A picture is stored under its call, a slash and a number."""
        return not self._outside.isdisjoint([(session, call), (session, call.rpartition("/")[0])])

    def _event(self, session: str, kind: str, stored: bytes) -> bytes:
        """Takes out what an agent's tools read or overwrote outside the project."""
        if kind not in _LOOKED_AT or not (event := _json(stored)):
            return stored
        if kind == "changes":
            return to_json(event) if _drop_unpacked_changes(event) else stored
        withholding = self._withholding
        if kind == "notice":
            text = event.get("text", "")
            return to_json(event | {"text": withholding.notice(text)}) if withholding else stored
        call, patches = str(event.get("call")), event.get("patches", [])
        named = [*event.get("paths", []), *(patch["path"] for patch in patches)]
        if not (
            any(path.startswith("/") for path in named)
            or self._is_outside(session, call)
            or (withholding and withholding.names_outside(session, event.get("command") or ""))
        ):
            return stored
        if event.get("call"):
            self._outside.add((session, call))
        for patch in patches:
            if patch["path"].startswith("/"):
                patch["diff"] = ""
        for name in ("detail", "images", "truncated"):
            event.pop(name, None)
        event |= {"text": ""} if kind == "tool_output" else {}
        event |= {"output": OUTSIDE} if event.get("output") else {}
        return to_json(event)


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _drop_unpacked_changes(listing: Json) -> bool:
    """From a turn or its `changes` event, so that no undo is offered that would do nothing."""
    changes = listing.get("changes", [])
    guarded = [change for change in changes if change.get("files") is not None]
    if not (lost := [*guarded, *listing.get("outside", [])]):
        return False
    listing["changes"] = [change for change in changes if change.get("files") is None]
    listing["outside"] = []
    listing["unprotected"] = listing.get("unprotected", []) + [
        {"path": change["path"], "reason": NOT_PACKED} for change in lost
    ]
    if "total" in listing:
        listing |= {"total": listing["total"] - len(guarded), "total_outside": 0}
    return True


def _json(stored: bytes) -> Json | None:
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return msgspec.json.decode(stored, type=dict[str, Any])
    return None
