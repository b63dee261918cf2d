"""Holds a call that would destroy what cannot be kept, until a person has said whether it may."""

import contextlib
import ctypes
import errno
import os
import threading

from .calls import AGAIN, GO, HOLD, Call, Tracing
from .channel import Channel

# The same on every architecture. Conda's Python has no `os.pidfd_open`.
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438
_CAUSES = {
    "secret": "It holds credentials, which are never copied",
    "large": "It is too large to copy",
    "room": "There is no room for a copy",
    "unreadable": "It cannot be read, so there can be no copy",
    "journal": "The change cannot be recorded",
}
_ENDINGS = {
    "refused": "A person has refused this. Do not try another way.",
    "unasked": "In the mode Never ask, nobody is asked. To allow it, the person can choose "
    "other permissions for this session and ask again, or do it themselves.",
}

_Asker = tuple[str | None, str]  # a turn and a command


class Consents:
    """An answer holds for the rest of its turn. A command has one question open at a time."""

    def __init__(self, channel: Channel, tracer: Tracing) -> None:
        self._channel, self._tracer = channel, tracer
        self._files: set[tuple[str | None, str]] = set()  # allowed, with the turn
        self._commands: dict[_Asker, str] = {}  # "command" or "refused"
        self._open: dict[_Asker, tuple[int, list[Call]]] = {}  # The first call is asked about.

    def judge(self, call: Call, path: str, size: int, cause: str) -> int:
        """GO if the loss has been allowed, and otherwise HOLD."""
        asker = call.turn, call.command
        if self._commands.get(asker) == "command" or (call.turn, path) in self._files:
            return GO
        if asker in self._commands:
            return self._refuse(call, path, cause, "refused")
        if asker in self._open:
            self._open[asker][1].append(call)
            return HOLD

        def answered(answer: str | None) -> None:
            if self._open.get(asker, (0,))[0] != number:
                return
            waiting = self._open.pop(asker)[1]
            if answer == "file":
                self._files.add((call.turn, path))
            elif answer in ("command", "refused"):
                self._commands[asker] = answer
            else:
                self._refuse(waiting.pop(0), path, cause, answer or "refused")
            for each in waiting:
                self._tracer.release(each, AGAIN)

        action = "delete" if call.kind == "unlink" else "overwrite" if path == call.path else "move"
        loss = path, size, action, cause, call.command, call.turn
        number = self._channel.ask(
            lambda answer: self._tracer.soon(lambda: answered(answer)), "consent", *loss
        )
        self._open[asker] = number, [call]
        return HOLD

    def withdraw(self, call: Call) -> None:
        for asker, (number, waiting) in list(self._open.items()):
            if call is waiting[0]:
                del self._open[asker]
                self._channel.withdraw(number)
                for each in waiting[1:]:
                    self._tracer.release(each, AGAIN)
            elif call in waiting:
                waiting.remove(call)

    def explain(self, call: Call, text: str, verdict: int = errno.EACCES) -> int:
        """End the call, once its process's standard error says why: an errno would mislead."""

        def say() -> None:
            with contextlib.suppress(OSError), open(_stderr(call.caller.pid), "wb", 0) as stream:
                stream.write(os.fsencode(f"jupyter-agents: {text}\n"))
            self._tracer.release(call, verdict)

        threading.Thread(target=say, daemon=True).start()  # The pipe may be full.
        return HOLD

    def _refuse(self, call: Call, path: str, cause: str, answer: str) -> int:
        text = f"{path} was left as it is. {_CAUSES[cause]}, so this could not be undone."
        return self.explain(call, f"{text} {_ENDINGS[answer]}")


def _stderr(pid: int) -> int:
    """The process's very descriptor if possible: a socket cannot be opened by name."""
    syscall = ctypes.CDLL(None).syscall
    if (process := syscall(_PIDFD_OPEN, pid, 0)) >= 0:
        fd: int = syscall(_PIDFD_GETFD, process, 2, 0)
        os.close(process)
        if fd >= 0:
            return fd
    return os.open(f"/proc/{pid}/fd/2", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
