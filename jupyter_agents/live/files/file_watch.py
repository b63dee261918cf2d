"""Notices that an open document's files have changed, and tells when their writer has finished."""

import asyncio
import contextlib
import time

from ...core.disk import UNSURE
from . import disk
from .disk import Seen

UNFINISHED = 10.0  # seconds for which a file that is open for writing is left to its writer
BRIEF = 0.5  # for which a missing or emptied file may just be on its way

Found = dict[str, Seen]  # by location


class FileWatch:
    def __init__(self) -> None:
        self.watched: dict[str, int | None] = {}  # signatures that need no second look
        self._unsettled: float | None = None  # since when

    def may_have_changed(self) -> bool:
        """Any thread may call this."""
        watched = list(self.watched.items())
        return any(disk.present_signature(place) != known for place, known in watched)

    def follow(self, seen: Found) -> None:
        self.watched = {place: found.signature for place, found in seen.items()}

    async def read(self, location: str, known: Found, missed: bool) -> Found | None:
        """What is there now, or None during a write. `missed`: the file was gone before."""
        places = {location, *known}
        found, signatures = await asyncio.to_thread(_read_all, places)
        patience = max(_patience(found.get(place), known.get(place)) for place in places)
        now = time.monotonic()
        self._unsettled = self._unsettled or now
        if now - self._unsettled < patience and not (missed and not found):
            self.watched = dict.fromkeys(places, UNSURE)
            return None
        self._unsettled, self.watched = None, signatures
        return found


def alike(one: Found, other: Found) -> bool:
    return one.keys() == other.keys() and all(one[p].data == other[p].data for p in one)


def _read_all(places: set[str]) -> tuple[Found, dict[str, int | None]]:
    found, signatures = {}, {}
    for place in places:
        signatures[place] = disk.present_signature(place)
        with contextlib.suppress(OSError):
            found[place] = disk.read(place)
            signatures[place] = found[place].signature
    return found, signatures


def _patience(found: Seen | None, known: Seen | None) -> float:
    """How long to wait before believing what was found. Most programs empty a file first."""
    if found is None:
        return BRIEF
    if known and found.data == known.data:
        return 0
    if found.writing:
        grew = known is not None and found.data.startswith(known.data)
        return BRIEF if grew else UNFINISHED
    if not found.data:
        return BRIEF
    if found.writing is None and found.signature == UNSURE:
        return BRIEF  # The file is trusted once it has been unchanged for a tick.
    return 0
