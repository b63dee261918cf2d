"""Leaves out of lists of changes the paths that a person is not to be told of."""

from collections.abc import Callable
from typing import Any

import msgspec

from ...core.records import to_json
from ...history.records import Change
from . import titles

_LISTS = ("changes", "outside", "unprotected", "files", "conflicts", "failed", "applied", "paths")
_EVENTS = (b'"type":"changes"', b'"type":"undo"', b'"type":"redo"')


class PathFilter:
    def __init__(self, shows: Callable[[str], bool] | None) -> None:
        """With None, every path is named."""
        self._shows = shows

    def shows(self, path: str) -> bool:
        return self._shows is None or self._shows(path)

    def within(self, value: object) -> Any:
        """For a turn, a review or a copy's summary. A long list takes a while."""
        return self._without(msgspec.to_builtins(value)) if self._shows else value

    def events(self, encoded: list[bytes]) -> list[bytes]:
        """No event is dropped, so their numbers have no gap."""
        if self._shows is None:
            return encoded
        return [
            to_json(self._without(msgspec.json.decode(event)))
            if any(kind in event for kind in _EVENTS)
            else event
            for event in encoded
        ]

    def _without(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._without(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        kept = dict(value)
        for key, inner in value.items():
            if key in _LISTS and isinstance(inner, list | tuple):  # A change's `files` is a number.
                inner = [e for e in inner if self.shows(e if isinstance(e, str) else e["path"])]
            if key == "parts" and isinstance(inner, dict):
                kept[key] = {path: ids for path, ids in inner.items() if self.shows(path)}
            elif key in ("renamed_from", "renamed_to") and inner and not self.shows(inner):
                kept[key] = None
            else:
                kept[key] = self._without(inner)
        if "unprotected" in kept and kept.get("title") and _changes(kept) != _changes(value):
            kept["title"] = titles.of_changes(msgspec.convert(_changes(kept), list[Change]))
        if "total" in kept:
            kept["total"] -= len(value["changes"]) - len(kept["changes"])
        if "total" in kept and "deleted" in kept:
            kept["deleted"] -= _deletions(value) - _deletions(kept)
        if "total_outside" in kept:
            kept["total_outside"] -= len(value["outside"]) - len(kept["outside"])
        return kept


def _deletions(listing: dict[str, Any]) -> int:
    return sum(change["kind"] == "deleted" for change in listing["changes"])


def _changes(listing: dict[str, Any]) -> list[Any]:
    return [*listing["changes"], *listing.get("outside", ())]
