"""What the tracer, which stops calls, and its watcher, which judges them, tell each other.

The guard runs without site packages, so this module imports only the standard library.
"""

import os
from collections.abc import Callable
from typing import Literal, Protocol

Kind = Literal[
    "open",  # of a regular file, or of a name that is free, in order to write or create it
    "truncate",
    "fallocate",
    "unlink",
    "rmdir",
    "mkdir",
    "rename",
    "link",
    "symlink",
    "mknod",
    "chmod",  # also a change of owner, or of extended attributes
    "times",
    "unseen",  # may change files where the tracer cannot see, and has no path
]
RENAME_NOREPLACE, RENAME_EXCHANGE = 1, 2

# A verdict is one of these, or an errno with which the call fails.
IGNORE = 0  # The call goes on, and the watcher hears no more of it.
GO = -1  # The call goes on, and `after` follows.
HOLD = -2  # The calling thread stays stopped until `release`, or until `withdrawn`.
PRETEND = -4  # The call is not made, and returns 0. Not for an open.
AGAIN = -3  # Only for `release`: the tracer asks `before` once more, with the same `Call`.
ANEW = -5  # Likewise, but the tracer first finds out again which file the call names.


class Caller(Protocol):
    pid: int

    def command(self) -> str: ...


class Call:
    """One call that would change a file. Paths are absolute and real, as the server sees them."""

    __slots__ = (
        *("kind", "path", "source", "flags", "size", "turn", "caller"),
        *("resumed", "still_open", "found", "note", "beyond"),
    )

    def __init__(
        self,
        kind: Kind,
        path: str,
        turn: str | None,
        caller: Caller,
        source: str | None = None,
        flags: int = 0,
        size: int = 0,
    ) -> None:
        self.kind = kind
        self.path = path  # For a rename or a link, the new name.
        self.source = source  # The old name. A link to a file that has no name has none.
        self.flags = flags  # of an open or a rename, or the mode of a fallocate
        self.size = size  # that a truncate leaves
        self.turn = turn  # None before the first turn
        self.caller = caller
        # An "open" of a file that is open already, and now has a new name or a new turn. No thread
        # is stopped, so any verdict but GO counts as IGNORE. It never has O_TRUNC or O_CREAT.
        self.resumed = False
        # A process of the runtime has the file at `path` open for writing, and may write on after
        # this unlink or rename has taken the name.
        self.still_open = False
        # The `lstat` of `path`, made just before each `before` and `after`. `shared` is about this.
        self.found: os.stat_result | None = None
        self.note: object = None  # the watcher's own
        # The call goes through a link to shared data. `path` is that link, and this is the rest.
        self.beyond: str | None = None

    @property
    def command(self) -> str:
        """As a person would know it. The first use must be before the call goes on."""
        return self.caller.command()


class Watcher(Protocol):
    """Every method is called on the tracer's one thread, and no stopped call goes on meanwhile."""

    def before(self, call: Call) -> int:
        """Give a verdict. The call may be one that is bound to fail."""

    def after(self, call: Call, shared: bool) -> None:
        """Comes once for each GO: when the call has returned or failed or, for an open, when the
        runtime's processes have closed the file. `shared`: someone else may have written it too.

        An open ends early just before its file is renamed or deleted, and is then `resumed`.
        """

    def withdrawn(self, call: Call) -> None:
        """The thread of a held call was killed or interrupted, so the call was not made."""

    def cannot_run(self, program: str) -> None:
        """A program has failed at what the guard rules out: gaining privileges, or tracing."""

    def cannot_see(self, program: str) -> None:
        """A program hides its memory, so its calls go on unseen. Comes once for a process."""


class Tracing(Protocol):
    """The tracer, as its watcher uses it. Any thread may call these. They return at once, and take
    effect in order, on the tracer's thread."""

    reports_unseen: bool  # whether the watcher hears of calls of the kind "unseen"

    def set_turn(self, turn: str) -> None: ...

    def release(self, call: Call, verdict: int) -> None:
        """End a HOLD. If the call has been withdrawn meanwhile, a GO still gets its `after`."""

    def soon(self, work: Callable[[], object]) -> None:
        """Run `work` on the tracer's thread, once `after` has come for every file closed by now."""
