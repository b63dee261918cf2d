"""Holds calls while a turn is ahead of its checkpoint's scan, until history has their files."""

from stat import S_ISREG

from ...core.journal import Status
from . import effects
from .calls import AGAIN, Call, Tracing
from .channel import Channel
from .zones import Zones

_INDEX_LOCK = "/.git/index.lock"  # Git renews its index even to show a status.


class Unscanned:
    """One question is open at a time. Its reply says whether the scan has still to end."""

    def __init__(self, project: str, zones: Zones, channel: Channel, tracer: Tracing) -> None:
        """`project` ends with a slash."""
        self._project, self._zones, self._channel, self._tracer = project, zones, channel, tracer
        self._recorded: set[str] | None = None  # None when no scan is owed
        self._failed = False  # History could not record, and is asked no more in this turn.
        self._held: list[Call] = []

    def begin_turn(self, scan_owed: bool) -> None:
        self._recorded, self._failed = set() if scan_owed else None, False
        self._tracer.reports_unseen = scan_owed

    def holds(self, call: Call, before: Status | None) -> bool:
        """If so, the call will be judged again."""
        if self._failed or not (paths := self._lacking(call, before)):
            return False
        recorded = self._recorded

        def replied(still_owed: bool | None) -> None:
            if recorded is not None and recorded is self._recorded:
                if still_owed is None:
                    self._failed = True
                elif still_owed:
                    recorded.update(paths)
                else:
                    self.begin_turn(False)
            held, self._held = self._held, []
            for each in held:
                self._tracer.release(each, AGAIN)

        if not self._held:
            soon = self._tracer.soon
            self._channel.ask(lambda reply: soon(lambda: replied(reply)), "record", paths)
        self._held.append(call)
        return True

    def failed_for(self, call: Call, before: Status) -> bool:
        """Whether history may never have seen the contents that this call would destroy."""
        return self._failed and bool(self._lacking(call, before))

    def _lacking(self, call: Call, before: Status | None) -> list[str]:
        """The project's own path stands for all of it."""
        if self._recorded is None or call.resumed:
            return []
        if call.kind == "unseen":
            return [self._project]
        if effects.changes_nothing(call, before) or (call.source or call.path).endswith(
            _INDEX_LOCK
        ):
            return []
        linked = before and before.links > 1 and S_ISREG(before.mode)
        if linked and call.kind not in ("unlink", "rename"):  # Its other names may be anywhere.
            return [self._project]
        return [
            path
            for path in filter(None, (call.path, call.source))
            if path.startswith(self._project) or self._project.startswith(f"{path}/")
            if path not in self._recorded and self._zones.of(path) != "free"
        ]
