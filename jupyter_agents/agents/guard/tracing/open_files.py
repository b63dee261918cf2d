"""The files that the runtime has open for writing: when it has closed one, and who else wrote it.

Stopping at each `close` would slow every read, so inotify tells instead. It does not say whose a
close is. Counting settles that for a new file, and the kernel's leases and /proc for any other.
"""

import os
import time
from collections.abc import Callable
from typing import TypeVar

from ..calls import GO, RENAME_EXCHANGE, Call
from . import inotify, leases
from .paths import identity, look
from .processes import Family, Process, written_by

_FIRST_TIME_ONLY = os.O_CREAT | os.O_EXCL | os.O_TRUNC
# A close is reported a moment before the kernel counts the writer as gone.
_PAUSES = (0.00005, 0.0005, 0.002, 0.01, 0.04)
_REMEMBERED = 256
# An idle kernel often has a database or a log open. It is taken to have written only if the file
# changed just before the runtime opened it, or long after. In nanoseconds.
_JUST_BEFORE, _LONG_AFTER = 250_000_000, 500_000_000
_Key = TypeVar("_Key")


class _File:
    def __init__(self, id: tuple[int, int], path: str, watch: int | None, fresh: bool) -> None:
        self.id, self.path, self.watch = id, path, watch
        self.fresh = fresh  # The runtime created it, so nobody had it open before the watch.
        self.calls: list[Call] = []
        self.ours = 1  # times that the runtime has opened it for writing
        self.opens = 1  # by anyone, less the readers that have closed it
        self.closes = 0  # by writers
        self.shared = watch is None  # Without a watch, nobody can tell.
        self.quiet_until = time.time_ns() + _LONG_AFTER
        self.found: os.stat_result | None = None  # at its path, once it is closed


class OpenFiles:
    def __init__(
        self,
        family: Family,
        news: inotify.Inotify,
        before: Callable[[Call], int],
        after: Callable[[Call, bool], None],
    ) -> None:
        self._family, self._news, self._before, self._after = family, news, before, after
        self.files: dict[tuple[int, int], _File] = {}
        self.unwatched: set[_File] = set()
        self._by_watch: dict[int, _File] = {}
        self._changed: set[_File] = set()  # A writer has closed these since they were looked at.
        self._opening: list[str] = []  # paths of the opens that are under way
        self._paused: dict[Call, list[tuple[_File, Call]]] = {}  # by the rename or unlink
        self._ignored: dict[str, int] = {}  # the flags of the latest opens that were of no interest
        self._left: dict[tuple[int, int], int] = {}  # times of the files that others keep open

    def covers(self, call: Call) -> bool:
        """Whether the end of an open will report this path for this turn anyway."""
        file = self.files.get(identity(call.found)) if call.found else None
        return bool(file and any((c.path, c.turn) == (call.path, call.turn) for c in file.calls))

    def ignoring(self, call: Call) -> None:
        _remember(self._ignored, call.path, call.flags)

    def opening(self, call: Call) -> None:
        self._opening.append(call.path)

    def opened(self, call: Call, descriptor: str | None) -> None:
        """An open has returned. `descriptor` is its link in /proc, unless it failed."""
        self._opening.remove(call.path)
        was = call.found
        try:
            now = os.stat(descriptor) if descriptor and call.flags & os.O_ACCMODE else None
        except OSError:
            now = None
        if not now or not descriptor:
            call.found = look(call.path)
            self._after(call, False)
        elif file := self.files.get(identity(now)):
            file.ours += 1
            file.calls.append(call)
        else:
            file = self._add(identity(now), call.path, descriptor, was is None)
            file.calls.append(call)
            if was and time.time_ns() - _JUST_BEFORE < was.st_mtime_ns != self._left.get(file.id):
                file.quiet_until = 0
            if call.path not in self._opening:  # Has anyone written since the watcher looked?
                if was is None or call.flags & os.O_TRUNC:
                    file.shared |= now.st_size > 0
                else:
                    file.shared |= (was.st_size, was.st_mtime_ns) != (now.st_size, now.st_mtime_ns)
        if self._changed:
            self.settle()

    def settle(self, unwatched_too: bool = False) -> None:
        """End the opens of the files that have been closed."""
        self._count()
        if unwatched_too:
            self._changed |= self.unwatched
        for file in [file for file in self._changed if file.path not in self._opening]:
            self._changed.discard(file)
            if self._is_closed(file):
                self._end(file)

    def end_all(self) -> None:
        self.settle()
        for file in list(self.files.values()):
            self._end(file)

    def pause(self, call: Call) -> None:
        """Before a rename or an unlink: end the opens of the names that it takes away."""
        names = (call.path, call.source)
        folders = tuple(f"{name}/" for name in names if name and call.kind == "rename")
        for file in self.files.values():
            for open in [c for c in file.calls if c.path in names or c.path.startswith(folders)]:
                file.calls.remove(open)
                call.still_open |= open.path == call.path
                self._paused.setdefault(call, []).append((file, open))
                self._finish(file, open)

    def pauses_for(self, call: Call) -> bool:
        return call in self._paused

    def resume(self, call: Call, process: Process) -> None:
        """After a call that gives or takes names: report open files under those they have now."""
        paused = self._paused.pop(call, ())
        for file, open in paused:
            for path in (open.path, _moved(open.path, call)):
                if self.files.get(file.id) is file and _holds(path, file):
                    self._reopen(file, open, path, open.turn)
                    break
        for file, _ in paused:
            if not file.calls and self.files.get(file.id) is file:
                self._end(file)
        if call.kind == "link" or (call.source in self._ignored and not paused):
            self._adopt(call, process)

    def begin_turn(self, turn: str | None) -> None:
        """What a process writes from now on is the new turn's, also in a file that is open."""
        if not self.files:
            return
        jobs = [process for process in self._family.processes() if process.turn != turn]
        of_jobs = set().union(*(written_by(job.pid) for job in jobs))
        for file in [file for file in self.files.values() if file.id not in of_jobs]:
            if any(call.turn != turn for call in file.calls) and self._family.holders(file.id):
                calls, file.calls = file.calls, []
                for call in calls:
                    self._finish(file, call)
                file.shared, file.quiet_until = file.watch is None, time.time_ns() + _LONG_AFTER
                for call in calls:
                    self._reopen(file, call, call.path, turn)

    def _adopt(self, call: Call, process: Process) -> None:
        """A file may be open when it gets a name of interest, as one from O_TMPFILE always is."""
        flags = self._ignored.pop(call.source, None) if call.source else os.O_WRONLY
        if (flags is None and not self.files) or not (found := look(call.path)):
            return
        file, open = self.files.get(identity(found)), Call("open", call.path, call.turn, process)
        if not file and flags is not None and identity(found) in written_by(process.pid):
            file = self._add(identity(found), call.path, call.path, False)
            self._changed.add(file)  # Another thread may have closed it before the watch began.
        if file:
            open.flags = os.O_WRONLY if flags is None else flags
            self._reopen(file, open, call.path, call.turn)
            if not file.calls:
                self._end(file)

    def _reopen(self, file: _File, old: Call, path: str, turn: str | None) -> None:
        call = Call("open", path, turn, old.caller, flags=old.flags & ~_FIRST_TIME_ONLY)
        call.resumed, file.path = True, path
        call.found = look(path)
        if self._before(call) == GO:
            file.calls.append(call)
        else:
            self.ignoring(call)

    def _add(self, id: tuple[int, int], path: str, watched: str, fresh: bool) -> _File:
        self.files[id] = file = _File(id, path, self._news.watch(watched), fresh)
        if file.watch is None:
            self.unwatched.add(file)
        else:
            self._by_watch[file.watch] = file
        return file

    def _count(self) -> None:
        for watch, event in self._news.events():
            if file := self._by_watch.get(watch):
                if event & inotify.CLOSED_BY_WRITER:
                    file.closes += 1
                    self._changed.add(file)
                elif event & inotify.OPENED:
                    file.opens += 1
                elif event & inotify.CLOSED_BY_READER:
                    file.opens -= 1
                elif event & inotify.DELETED:  # Someone's new file may get the same inode.
                    file.shared, file.fresh = True, False
            elif event & inotify.OVERFLOW:
                for file in self.files.values():
                    file.shared, file.fresh = True, False
                    self._changed.add(file)

    def _is_closed(self, file: _File) -> bool:
        """Whether the runtime has closed it. This also finds out whether it is shared."""
        # News that is read after the `lstat` covers whatever the `lstat` shows.
        if file.fresh and file.opens == file.closes == file.ours:
            file.found = look(file.path)
            self._count()
            if file.opens == file.closes == file.ours:
                return True
        file.found = None
        writers = leases.in_use(file.path, file.id)
        for attempt, pause in enumerate(_PAUSES):
            if writers is False or (attempt > 1 and not (writers and self._is_lively(file))):
                break
            if (attempt or writers is None) and self._family.holders(file.id, attempt > 0):
                self._count()
                if file.closes >= file.ours and file not in self._changed:
                    file.shared, file.fresh = True, False  # One close was someone else's.
                    file.opens -= file.closes - file.ours + 1
                    file.closes = file.ours - 1
                return False
            if writers:
                time.sleep(pause)
                writers = leases.in_use(file.path, file.id)
        file.found = look(file.path)
        self._count()
        if file.closes > file.ours or (writers and self._is_lively(file)):
            file.shared = True
        elif file.opens > file.ours:
            file.shared |= self._had_a_late_writer(file)
        elif writers and file.found:
            _remember(self._left, file.id, file.found.st_mtime_ns)
        return True

    def _is_lively(self, file: _File) -> bool:
        """Whether someone who has had it open all along may have written meanwhile."""
        found = file.found or look(file.path)
        return found is None or found.st_mtime_ns > file.quiet_until

    def _had_a_late_writer(self, file: _File) -> bool:
        """Someone opened it after the runtime did, and no close of theirs was reported."""
        writing = leases.in_use(file.path, file.id)
        gone = not writing and leases.in_use(file.path, file.id, readers=True) is False
        self._count()  # If they have gone and are no reader, their close was merged with ours.
        return file.opens > file.ours and (bool(writing) or gone)

    def _end(self, file: _File) -> None:
        for call in file.calls:
            self._finish(file, call)
        del self.files[file.id]
        self._changed.discard(file)
        if file.watch is None:
            self.unwatched.discard(file)
        else:
            self._by_watch.pop(file.watch, None)
            self._news.forget(file.watch)

    def _finish(self, file: _File, call: Call) -> None:
        found = call.found = (
            file.found if file.found and call.path == file.path else look(call.path)
        )
        if found is None or identity(found) != file.id:
            self._after(call, True)  # An editor saves by putting another file in its place.
        else:  # A new, empty file holds nobody's work. Tar makes some that cannot be watched.
            self._after(call, file.shared and not (file.fresh and found.st_size == 0))


def _remember(known: dict[_Key, int], key: _Key, value: int) -> None:
    known[key] = value
    if len(known) > _REMEMBERED:
        del known[next(iter(known))]


def _holds(path: str, file: _File) -> bool:
    found = look(path)
    return found is not None and identity(found) == file.id


def _moved(path: str, call: Call) -> str:
    """Where a rename takes a path."""
    if call.kind != "rename" or not call.source:
        return path
    if f"{path}/".startswith(f"{call.source}/"):
        return call.path + path[len(call.source) :]
    return call.source + path[len(call.path) :] if call.flags & RENAME_EXCHANGE else path
