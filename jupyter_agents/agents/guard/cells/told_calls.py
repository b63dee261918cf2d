"""The calls that a kernel has told of before making them. Nobody tells of their ends, so each is
over once its path has changed or its thread has moved on, and its file has been closed."""

import os
from collections.abc import Callable

from ..calls import Call
from ..tracing import inotify, leases
from ..tracing.paths import identity, look
from ..tracing.processes import written_by


class _Told:
    def __init__(self, call: Call, teller: object, watch: int | None) -> None:
        self.call, self.teller, self.watch = call, teller, watch
        self.was = call.found
        self.returned = False


class ToldCalls:
    def __init__(self, news: inotify.Inotify, after: Callable[[Call, bool], None]) -> None:
        self._news, self._after = news, after
        self.pending: list[_Told] = []
        self._balance: dict[int, int] = {}  # by watch: the kernel's opens, less writers' closes

    def add(self, call: Call, teller: object) -> None:
        """Someone else may write an existing file while the kernel has it open."""
        watch = self._news.watch(call.path) if call.kind == "open" and call.found else None
        if watch is not None:
            self._balance[watch] = self._balance.get(watch, 0) + 1
        self.pending.append(_Told(call, teller, watch))

    def moved_on(self, teller: object) -> None:
        for told in self.pending:
            told.returned |= told.teller is teller

    def settle(self) -> None:
        for told in list(self.pending):
            found = look(told.call.path)
            if told.returned or _state(found) != _state(told.was):
                writers = _writers(told.call, found)
                if writers != "kernel":
                    self._end(told, writers == "others")

    def end_those_of(self, teller: object) -> None:
        """The run is over. What is written later, to a file that it left open, is not the run's."""
        for told in [told for told in self.pending if told.teller is teller]:
            self._end(told, _writers(told.call, look(told.call.path)) == "others")

    def end_opens_before(self, call: Call) -> None:
        """This rename or unlink takes their names away."""
        names = (call.path, call.source)
        folders = tuple(f"{name}/" for name in names if name)
        for told in list(self.pending):
            if told.call.path in names or told.call.path.startswith(folders):
                call.still_open |= told.call.kind == "open" and told.call.path == call.path
                self._end(told, False)

    def _end(self, told: _Told, shared: bool) -> None:
        self.pending.remove(told)
        call = told.call
        if (watch := told.watch) is not None:
            for seen, event in self._news.events():
                if event & inotify.CLOSED_BY_WRITER and seen in self._balance:
                    self._balance[seen] -= 1
            shared |= self._balance[watch] < 0
            if all(other.watch != watch for other in self.pending):
                del self._balance[watch]
                self._news.forget(watch)
        call.found = found = look(call.path)
        if call.kind == "open" and told.was:  # An editor saves by putting another file there.
            shared |= found is None or identity(found) != identity(told.was)
        self._after(call, shared)


def _state(found: os.stat_result | None) -> object:
    return found and (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def _writers(call: Call, found: os.stat_result | None) -> str | None:
    """Who has an opened file open for writing: "kernel", "others" or nobody."""
    if call.kind != "open" or found is None:
        return None
    if (anyone := leases.in_use(call.path, identity(found))) is False:
        return None
    if identity(found) in written_by(call.caller.pid):
        return "kernel"
    # The kernel may have closed it between the two looks.
    return "others" if anyone and leases.in_use(call.path, identity(found)) else None
