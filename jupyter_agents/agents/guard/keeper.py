"""The tracer's watcher: journals each change, and keeps what it would destroy, before it happens.

This runs in the supervisor, with only the standard library. No ordinary call waits for the server.
"""

import errno
import itertools
import json
import os
import time
from collections.abc import Callable
from functools import partial
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

from ...core import journal
from ...core.journal import Begin, End, Status
from . import effects, moves
from .calls import GO, HOLD, IGNORE, PRETEND, RENAME_EXCHANGE, Call, Tracing
from .channel import Channel
from .consent import Consents
from .copies import Copies
from .fence import Fence
from .hard_links import HardLinks
from .journaling import JournalWriter
from .keeping import Held, Keeping, Kept
from .moves import Move
from .origins import Origin, Origins
from .setting import Setting, Zone
from .unscanned import Unscanned
from .zones import Zones

_MERGEABLE = 256 << 10  # Up to this size, what a call has left is kept too.
_NEVER_MERGED = ("/.git/", "/site-packages/", "/node_modules/", "/.venv/", "/conda-meta/")
_BATCH = 500  # records in one write
_SHIELDED = {
    "ours": "{} holds Jupyter's record of agents' work, which an agent may not change or move.",
    "shelf": "{} keeps deleted files so that they can be brought back, and stays. A person can "
    "empty it in Project History.",
}


class _Begun(NamedTuple):
    """A call's note, from its `before` to its `after`."""

    first: int  # the number of the first path's record
    paths: list[str]  # those in the journal, starting with the call's own if that is
    before: Status | None
    origin: Origin | None  # of the file, once the call has changed it
    was_own: bool
    arriving: Status | None = None  # the file that a rename puts at the call's path


class Keeper:
    def __init__(self, told: str, of_kernels: bool = False) -> None:
        """`told` comes from `GuardLink.connect`. The supervisor forks after this.

        What kernels do outside a turn is a person's work, which only the fence concerns.
        """
        setting: Setting
        fd, self._first_turn, self._scan_owed, setting = json.loads(told)
        self.contained = setting["contained"]
        self._fencing, self._of_kernels = setting.get("fence"), of_kernels
        self.shared = self._fencing["shared"] if self._fencing else None
        self._project, self._state = setting["project"].rstrip("/") + "/", setting["state"]
        self._channel = Channel(fd)
        self._zones, self._origins = Zones(setting["zoning"]), Origins()
        self._hard_links = HardLinks()
        self._journal = JournalWriter(setting["history"], self._journal_changed)
        self._copies = Copies(setting["history"], setting["largest_copy"])
        self._number = 1  # of the next record
        self._explained = 0  # the last process that was told of our state

    def start(self, tracer: Tracing) -> None:
        self._tracer = tracer
        self._keeping = Keeping(self._copies, self._channel, tracer)
        self._consents = Consents(self._channel, tracer)
        self._unscanned = Unscanned(self._project, self._zones, self._channel, tracer)
        self._unscanned.begin_turn(self._scan_owed)
        self._fence = None
        if self._fencing:
            self._fence = Fence(self._fencing, self._zones, self._channel, self._consents, tracer)
        if self._first_turn:
            tracer.set_turn(self._first_turn)
        self._journal.check()
        self._channel.listen(self._heard)

    def unguarded(self, reason: str) -> None:
        self._channel.tell("fault", reason)
        self._channel.listen(lambda _, number, *__: self._channel.tell("done", number))

    def close(self) -> None:
        self._copies.drop_spares()
        self._journal.close()

    def _heard(
        self, name: str, number: int, turn: str = "", link: str = "", scan_owed: bool = False
    ) -> None:
        def settle() -> None:
            self._copies.drop_spares()
            self._journal.check()
            self._channel.tell("done", number)

        def unshare() -> None:
            assert self._fence
            begin = partial(self._unsharing, turn, "An edit", link, journal.status(link))
            self._fence.replace(link, begin, lambda _: settle())

        if name == "turn":
            self._tracer.soon(lambda: self._unscanned.begin_turn(scan_owed))
            self._tracer.set_turn(turn)
        self._tracer.soon(unshare if name == "unshare" else settle)

    def _journal_changed(self, fault: str | None) -> None:
        self._channel.tell("fault", fault and f"The guard's journal cannot be written: {fault}.")

    # What the tracer calls

    def before(self, call: Call) -> int:
        before = journal.status_from(call.path, call.found)
        if self._unscanned.holds(call, before):
            return HOLD
        if call.kind == "unseen":
            return IGNORE
        zone = self._zones.of(call.path)
        fence, persons = self._fence, self._of_kernels and call.turn is None
        if fence and zone in ("covered", "free") and fence.is_through_link(call):
            link = before if zone == "covered" and not persons else None
            begin = partial(self._unsharing, call.turn, call.command, call.path, link)
            return fence.unshare(call, begin)
        if call.beyond is None and effects.changes_nothing(call, before):
            return IGNORE
        if fence and (refusal := fence.refusal(call)):
            return refusal
        if zone in _SHIELDED:
            return self._shield(call, zone, call.path)
        if call.beyond is not None:
            return errno.EACCES
        if persons and not (call.source and self._zones.of(call.source) in _SHIELDED):
            return IGNORE
        if call.kind == "mkdir" and call.path in self._zones.usual_folders:
            return IGNORE
        try:
            if call.kind == "rename":
                return self._rename(call, zone, before)
            if before and before.links > 1 and call.kind in effects.IN_PLACE:
                cause = self._keeping.detach(call, before)
                if cause and self._consents.judge(call, call.path, before.size, cause) == HOLD:
                    return HOLD
            if zone == "free":
                if before is None and call.kind == "open":
                    self._origins.made_in_scratch(call.turn, call.path)
                return IGNORE
            self._change(call, zone, before)
            if call.kind == "link" and call.source and self._zones.of(call.source) == "covered":
                self._hard_links.note(call.source)
            return GO
        except Held:
            return HOLD

    def after(self, call: Call, shared: bool) -> None:
        assert isinstance(call.note, _Begun)
        first, paths, before, origin, was_own, arriving = call.note
        after, left = journal.status_from(call.path, call.found), None
        changed = after is None or before is None or after[1:4] != before[1:4]
        # Someone else may have been at the path since the call returned.
        if changed and call.kind == "unlink":
            after = None
        elif changed and arriving and after and after[1:4] != arriving[1:4]:
            after = arriving
        if before and changed:
            self._copies.drop_spare(before.inode)
            self._origins.forget(call.turn, before.inode)
        if origin and call.kind == "open":
            self._origins.closed(call.turn, call.path)
        if origin and after and changed and not shared:
            self._origins.note(call.turn, after, origin)
        if not paths:
            return
        if before and after and changed and not was_own and paths[0] == call.path:
            left = self._keep_result(call.path, after)
        for start in range(0, len(paths), _BATCH):
            ends = [
                End(number, after, shared, left)
                if path == call.path
                else End(number, journal.status(path), shared and call.kind != "rename")
                for number, path in enumerate(paths[start : start + _BATCH], first + start)
            ]
            self._journal.end(b"".join(map(journal.encode, ends)))

    def withdrawn(self, call: Call) -> None:
        self._keeping.withdraw(call)
        self._consents.withdraw(call)

    def cannot_run(self, program: str) -> None:
        self._channel.tell("cannot_run", program[:200])

    def cannot_see(self, program: str) -> None:
        self._channel.tell("cannot_see", program[:200])

    # One path

    def _unsharing(
        self, turn: str | None, command: str, path: str, link: Status | None
    ) -> Callable[[], None]:
        """Journal that a link to shared data gives way to a copy. Undo needs only the link back."""
        number = self._number
        begun = link and self._write([Begin(number, time.time(), turn, command, path, link)])

        def end() -> None:
            after = journal.status(path)
            if not begun:
                return
            self._journal.end(journal.encode(End(number, after)))
            if after and S_ISREG(after.mode):
                self._origins.note(turn, after, "rewritten")
            for inner, status in list(moves.tree(path, after))[1:] if after else ():
                entry = Begin(self._number, time.time(), turn, command, path + inner, None)
                if self._write([entry]):
                    self._journal.end(journal.encode(End(entry.number, status)))

        return end

    def _change(self, call: Call, zone: Zone, before: Status | None) -> _Begun:
        """Deal with the call's own path, and leave the note for `after`. Raises `Held`."""
        path, turn, kind, first = call.path, call.turn, call.kind, self._number
        origin = was = self._origins.of(call, path, before) if before else None
        destroys = before is not None and effects.destroys(call, before)
        if zone == "secret" and before and destroys and not effects.may_only_read(call):
            self._require_consent_for_secret(call, path, before)
        begin = self._begin(call, before, destroys, was) if zone == "covered" else None
        if before is None and (kind == "open" or (kind == "link" and call.source is None)):
            origin = "made"
        elif kind in ("unlink", "rename"):
            origin = None
        elif begin and destroys and not origin and (begin.kept or not call.resumed):
            origin = "rewritten"
        if origin and kind == "open":
            self._origins.opened(turn, path, origin)
        call.note = begun = _Begun(first, [path] if begin else [], before, origin, was == "made")
        if begin and begin.before and begin.before.links > 1 and kind not in ("unlink", "rename"):
            for name in self._hard_links.originals(path, begin.before):
                if self._write([begin._replace(number=self._number, path=name, kept=None)]):
                    begun.paths.append(name)
        return begun

    def _begin(
        self, call: Call, before: Status | None, destroys: bool, origin: Origin | None
    ) -> Begin | None:
        """Keep what is there if need be, and journal the call. None if that cannot be done."""
        kept = None
        stays = bool(before and S_ISREG(before.mode) and not destroys and call.kind != "rename")
        if before and destroys:
            before, kept, _ = self._keep(call, before, origin, self._journal.works())
        where = self._number, time.time(), call.turn, call.command, call.path
        begin = Begin(*where, before, kept, stays, origin == "made")
        if not self._write([begin]):
            if before and kept and not origin:
                self._keep(call, before, origin, can_record=False)
            return None
        if before and kept and call.kind == "open" and not call.flags & os.O_TRUNC:
            self._copies.share(before, kept)
        return begin

    def _keep(self, call: Call, before: Status, origin: Origin | None, can_record: bool) -> Kept:
        if origin:
            return self._keeping.of_the_turn(call, before)
        unrecorded = self._unscanned.failed_for(call, before)
        if unrecorded and self._consents.judge(call, call.path, before.size, "journal") == HOLD:
            raise Held
        kept = self._keeping.keep(call, before, can_record)
        if kept.cause is None:
            return kept
        if self._consents.judge(call, call.path, before.size, kept.cause) == HOLD:
            raise Held
        # A link that may yet change is better than nothing.
        linkable = can_record and call.kind not in effects.IN_PLACE
        return Kept(before, self._copies.link(call.path) if linkable else None)

    def _require_consent_for_secret(self, call: Call, path: str, status: Status) -> None:
        if call.resumed or not status.size or self._origins.of(call, path, status):
            return
        if self._zones.is_renewer(call.caller.pid, path):
            return
        if self._consents.judge(call, path, status.size, "secret") == HOLD:
            raise Held

    def _keep_result(self, path: str, after: Status) -> str | None:
        """With a copy of what the agent left, history can tell that from the next writer's work."""
        wanted = S_ISREG(after.mode) and after.size <= _MERGEABLE and path.startswith(self._project)
        if not wanted or any(part in path for part in _NEVER_MERGED):
            return None
        if (copy := self._copies.quick(path)) and journal.status(path) != after:
            self._copies.shelves.remove(copy)
            return None
        return copy

    def _shield(self, call: Call, zone: Zone, path: str) -> int:
        # Whoever empties the folder around a shelf did not mean the shelf, and need not fail.
        swept_along = zone == "shelf" and call.kind in ("unlink", "rmdir")
        verdict = PRETEND if swept_along else errno.EACCES
        if call.resumed or call.caller.pid == self._explained:
            return verdict
        self._explained = call.caller.pid
        while self._zones.of(folder := os.path.dirname(path)) == zone and folder != path:
            path = folder
        text = _SHIELDED[zone].format(path)
        if self._fencing and zone == "ours":
            text += f" Your own copy of the project is {self._fencing['copy']}."
        return self._consents.explain(call, text, verdict)

    # Renames

    def _rename(self, call: Call, zone: Zone, before: Status | None) -> int:
        source, target, zones = call.source, call.path, self._zones
        if source is None or (moved := journal.status(source)) is None:
            return IGNORE
        if (source_zone := zones.of(source)) in _SHIELDED:
            return self._shield(call, source_zone, source)
        made = [Move(source, target, moved)]
        if before and call.flags & RENAME_EXCHANGE:
            made.append(Move(target, source, before))
        involved = {zone, source_zone}
        for move in made:
            involved |= zones.within(move.old) if S_ISDIR(move.status.mode) else set()
        if "ours" in involved:
            return self._shield(call, "ours", self._state)
        if involved == {"free"}:
            return IGNORE

        def is_own(path: str, status: Status) -> bool:
            return S_ISREG(status.mode) and self._origins.of(call, path, status) == "made"

        for move in made:
            if zones.of(move.old) == "secret":
                self._require_consent_for_secret(call, move.old, move.status)
            moves.follow(move, zones, is_own)
            for arrival in moves.from_scratch(move, zones):
                self._origins.leaves_scratch(call.turn, *arrival)
        begun = self._change(call, zones.of(target), before)
        call.note = begun._replace(arriving=moved if S_ISREG(moved.mode) else None)
        others = (end for end in moves.ends(made, zones) if end[0] != target)
        while batch := list(itertools.islice(others, _BATCH)):
            records, now = [], time.time()
            for number, (path, status, unwatched) in enumerate(batch, self._number):
                own = status is not None and is_own(path, status)
                # Scratch space is emptied by others too, so a file that goes there is kept as well.
                at_risk = unwatched and not own and status and S_ISREG(status.mode)
                kept = self._copies.link(path) if at_risk else None
                records.append(
                    Begin(number, now, call.turn, call.command, path, status, kept, own=own)
                )
            if not self._write(records):
                break
            begun.paths.extend(record.path for record in records)
        return GO

    def _write(self, records: list[Begin]) -> bool:
        if self._journal.begin(b"".join(map(journal.encode, records))):
            self._number += len(records)
            return True
        for kept in filter(None, (record.kept for record in records)):
            self._copies.shelves.remove(kept)
        return False
