"""Decides how the contents that one call would destroy are kept, and holds the call meanwhile."""

import os
import threading
from collections.abc import Callable
from typing import NamedTuple

from ...core import journal
from ...core.journal import Status
from .calls import AGAIN, Call, Tracing
from .channel import Channel
from .copies import QUICK, Copies, NoCopy

HISTORY_PATIENCE = 1.0  # seconds
_WORTH_A_LINK = 1 << 20  # for what the turn itself wrote


class Held(Exception):
    """The call waits, and will be judged again."""


class Kept(NamedTuple):
    before: Status
    file: str | None = None  # None with no `cause` means that none is needed.
    cause: str | None = None  # why there can be no copy


class _Found(NamedTuple):
    """What slow work has found out, as the note of each call that waited for it."""

    status: Status
    copied: bool = False
    cause: str | None = None


class Keeping:
    def __init__(self, copies: Copies, channel: Channel, tracer: Tracing) -> None:
        self._copies, self._channel, self._tracer = copies, channel, tracer
        self._waiting: dict[tuple[str, int], list[Call]] = {}  # by the work and the file's inode

    def of_the_turn(self, call: Call, before: Status) -> Kept:
        """For what the turn itself wrote, which never holds a call up."""
        copies, loses_name = self._copies, call.kind in ("unlink", "rename")
        worth_it = loses_name and before.size > _WORTH_A_LINK and not call.still_open
        if worth_it and before.links == 1 and copies.has_plenty_of_room(call.path, before.size):
            return Kept(before, copies.link(call.path))
        return Kept(before)

    def keep(self, call: Call, before: Status, can_record: bool) -> Kept:
        """Raises `Held`. Unless the journal `can_record` it, no copy is of any use."""
        path, copies, loses_name = call.path, self._copies, call.kind in ("unlink", "rename")
        found = call.note if isinstance(call.note, _Found) else None
        if found and found.status.inode == before.inode:
            # A file that someone keeps writing to would never be as its copy is.
            if found.copied and (spare := copies.take_spare(found.status)):
                return Kept(found.status, spare)
            if found.cause or (found.status == before and not found.copied):
                return Kept(before, cause=found.cause)
        if can_record:
            small = before.size <= QUICK
            linkable = loses_name and not call.still_open
            linkable = linkable and (small or copies.link_is_a_copy(path, before))
            if linkable and (link := copies.link(path)):
                return Kept(before, link)
            if copy := copies.take_spare(before) or (small and copies.quick(path)):
                return Kept(before, copy)
        if call.resumed or not before.size or _is_bound_to_fail(call):
            return Kept(before)
        raise self._hold(call, "keep", before, lambda: self._find(path, before, can_record))

    def detach(self, call: Call, before: Status) -> str | None:
        """A write must not reach a shelf through a link. Raises `Held`, or gives the obstacle."""
        if not (names := self._copies.shelves.names_of(call.path)) or call.resumed:
            return None
        if isinstance(call.note, _Found) and call.note.cause:
            return call.note.cause

        def work() -> tuple[_Found | None, str | None]:
            self._copies.detach(call.path, names)
            return None, None

        raise self._hold(call, "detach", before, work)

    def withdraw(self, call: Call) -> None:
        for waiting in self._waiting.values():
            if call in waiting:
                waiting.remove(call)

    def _find(self, path: str, before: Status, can_record: bool) -> tuple[_Found, str | None]:
        if self._channel.wait_for(HISTORY_PATIENCE, "has", path, before):
            return _Found(before), None
        if not can_record:
            raise NoCopy("journal")
        copy = self._copies.slow(path, before.size)
        if (now := journal.status(path)) and now.inode == before.inode and now != before:
            self._copies.shelves.remove(copy)  # Someone wrote meanwhile. One more try may be whole.
            before, copy = now, self._copies.slow(path, now.size)
        return _Found(before, copied=True), copy

    def _hold(
        self,
        call: Call,
        name: str,
        before: Status,
        work: Callable[[], tuple[_Found | None, str | None]],
    ) -> Held:
        key = name, before.inode

        def finish(found: _Found | None, copy: str | None) -> None:
            if found and copy:
                self._copies.add_spare(found.status, copy)
            for each in self._waiting.pop(key):
                each.note = found
                self._tracer.release(each, AGAIN)

        def run() -> None:
            result: tuple[_Found | None, str | None] = _Found(before, cause="room"), None
            try:
                result = work()
            except NoCopy as refusal:
                result = _Found(before, cause=refusal.args[0]), None
            except OSError:
                pass
            finally:
                self._tracer.soon(lambda: finish(*result))

        if key not in self._waiting:
            threading.Thread(target=run, daemon=True).start()
        self._waiting.setdefault(key, []).append(call)
        return Held()


def _is_bound_to_fail(call: Call) -> bool:
    loses_name = call.kind in ("unlink", "rename")
    return not os.access(os.path.dirname(call.path) if loses_name else call.path, os.W_OK)
