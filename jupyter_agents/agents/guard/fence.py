"""The fence around a private copy: what the copy shares is copied before a write, and a write to
the originals is refused with the path to use instead.

This runs in the supervisor, with only the standard library.
"""

import contextlib
import errno
import fcntl
import os
import threading
import time
from collections.abc import Callable
from stat import S_ISDIR, S_ISLNK

from ...core import sharing
from ...core.shelves import is_short
from .calls import ANEW, HOLD, Call, Tracing
from .channel import Channel
from .consent import Consents
from .setting import Fencing
from .zones import Zones

# Programs try these in passing, and go on without a word when they fail.
_CACHES = ("/__pycache__/", "/.git/objects/")
_QUIET = 2.0  # seconds after an explanation, since one command may run into thousands of files

_Begin = Callable[[], Callable[[], object]]  # journals a link's replacement, and gives its ending
_Ended = Callable[[OSError | None], object]


class Fence:
    def __init__(
        self, fencing: Fencing, zones: Zones, channel: Channel, consents: Consents, tracer: Tracing
    ) -> None:
        self._fencing, self._zones = fencing, zones
        self._channel, self._consents, self._tracer = channel, consents, tracer
        self._waiting: dict[str, list[_Ended]] = {}  # by the link that is being copied
        self._explained = 0, "", 0.0  # the last process and command, and until when that will do

    def is_through_link(self, call: Call) -> bool:
        """Whether the call's path is a link to shared data, which must first be copied."""
        if call.beyond is not None:
            return True
        # `mkdir -p` tries each folder and then enters it, which would take it into the original.
        entered = call.kind == "mkdir" and call.found and S_ISLNK(call.found.st_mode)
        shared = entered and os.readlink(call.path).startswith(self._fencing["shared"])
        return bool(shared) and os.path.isdir(call.path)

    def unshare(self, call: Call, begin: _Begin) -> int:
        """Hold the call while its link is replaced."""
        if "/__pycache__/" in f"/{call.beyond}/":
            return errno.EACCES

        def ended(error: OSError | None) -> None:
            if error is None:
                self._tracer.release(call, ANEW)
                return
            text = (
                f"{call.path} is shared with the project, so it must be copied before it is "
                f"changed. That failed: {error.strerror}."
            )
            self._explain(call, text, error.errno or errno.EIO)

        emptied = call.kind == "open" and not call.beyond and bool(call.flags & os.O_TRUNC)
        self.replace(call.path, begin, ended, emptied)
        return HOLD

    def replace(self, link: str, begin: _Begin, ended: _Ended, emptied: bool = False) -> None:
        """Put a copy in the link's place, off the tracer's thread."""
        if link in self._waiting:
            self._waiting[link].append(ended)
            return
        self._waiting[link], end = [ended], begin()

        def finish(error: OSError | None) -> None:
            end()
            for each in self._waiting.pop(link):
                each(error)

        def work() -> None:
            failure: OSError | None = OSError(errno.EIO, os.strerror(errno.EIO))
            try:
                self._copy(link, emptied)
                failure = None
            except OSError as error:
                failure = error
            finally:
                self._tracer.soon(lambda: finish(failure))

        threading.Thread(target=work, daemon=True).start()

    def _copy(self, link: str, emptied: bool) -> None:
        """The agent and the kernels have a guard each, and only the first may replace the link."""
        folder = os.open(os.path.dirname(link), os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # NFS may lock no folder.
                fcntl.flock(folder, fcntl.LOCK_EX)
            if os.path.islink(link):
                if not emptied and is_short(os.path.dirname(link), os.stat(link).st_blocks * 512):
                    raise OSError(errno.ENOSPC, "The disk has no room for it")
                sharing.unshare(link, empty=emptied)
        finally:
            os.close(folder)

    def refusal(self, call: Call) -> int | None:
        """The verdict on a call that would change something behind the fence."""
        if call.kind == "mkdir" and call.path in self._zones.usual_folders:
            return None
        if call.kind == "link" and self._zones.of(call.source or call.path) in ("fenced", "ours"):
            return errno.EXDEV  # A write to the new name would reach the original. Programs copy.
        for path in filter(None, (call.path, call.source)):
            if self._zones.of(path) == "fenced" or (call.kind == "rename" and self._holds(path)):
                break
        else:
            return None
        if call.resumed or any(cache in f"{path}/" for cache in _CACHES):
            return errno.EACCES
        asker, now = (call.caller.pid, call.command), time.monotonic()
        if self._explained[:2] == asker and now < self._explained[2]:
            return errno.EACCES
        self._explained = *asker, now + _QUIET
        return self._explain(call, f"{path} was left as it is. {self._advice(path)}", errno.EACCES)

    def _holds(self, path: str) -> bool:
        try:
            return S_ISDIR(os.lstat(path).st_mode) and "fenced" in self._zones.within(path)
        except OSError:
            return False

    def _explain(self, call: Call, text: str, verdict: int) -> int:
        if call.turn or not self._fencing["recorded"]:
            self._channel.tell("fenced", text)
        return self._consents.explain(call, text, verdict)

    def _advice(self, path: str) -> str:
        fencing, inside = self._fencing, f"{path}/"
        copy = fencing["copy"]
        if any(inside.startswith(f"{prefix}/") for prefix in fencing["environments"]):
            return (
                "It is in a Python environment that this private copy shares with the project. "
                "`pip install` and `%pip install` put packages in a layer of the copy's own. For "
                f"anything else, make an environment in {copy}."
            )
        for original in fencing["originals"]:
            if inside.startswith(f"{original}/"):
                own = copy + path[len(original) :]
                if not fencing["recorded"]:
                    return "A check changes no file of the project. Name it by a relative path."
                return f"It is the project's, and this is a private copy. Use {own} instead."
        for target, link in fencing["linked"].items():
            if inside.startswith(f"{target}/"):
                return (
                    f"The project links to it, as {link}, and this is a private copy. Write "
                    f"elsewhere in {copy}, or first put a copy in that link's place."
                )
        return f"The project depends on it, and this is a private copy. Work in {copy}."
