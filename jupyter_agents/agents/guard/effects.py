"""What a call would do to the file that it names, as far as its kind and flags tell."""

import os
from stat import S_ISDIR, S_ISREG

from ...core.journal import Status
from .calls import RENAME_EXCHANGE, RENAME_NOREPLACE, Call
from .copies import QUICK

IN_PLACE = ("open", "truncate", "fallocate")
_CREATING = ("mkdir", "link", "symlink", "mknod")
_EXCLUSIVE = os.O_CREAT | os.O_EXCL
_TOUCH = os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK | os.O_NOCTTY  # as `touch` opens a file
_FALLOC_FL_KEEP_SIZE = 1


def changes_nothing(call: Call, before: Status | None) -> bool:
    """Whether the call is sure to fail, as `mkdir -p` does for each folder that is there."""
    kind = call.kind
    if kind == "rename":
        return call.source == call.path or bool(before and call.flags & RENAME_NOREPLACE)
    if before is None:
        return kind not in _CREATING and not (kind == "open" and call.flags & os.O_CREAT)
    if kind == "open":
        return call.flags & _EXCLUSIVE == _EXCLUSIVE or not S_ISREG(before.mode)
    if kind in ("unlink", "rmdir"):
        return S_ISDIR(before.mode) != (kind == "rmdir")
    return kind in _CREATING


def destroys(call: Call, before: Status) -> bool:
    """Whether any of the bytes that the file has now may be gone afterwards."""
    kind, flags = call.kind, call.flags
    if not S_ISREG(before.mode):
        return False
    if kind == "open":
        writes = flags & os.O_ACCMODE != os.O_RDONLY and not flags & os.O_APPEND
        touches = flags & _TOUCH == _TOUCH and before.size > QUICK  # A small one is kept in case.
        return bool(flags & os.O_TRUNC) or (writes and not touches)
    if kind == "truncate":
        return call.size < before.size
    if kind == "fallocate":
        return bool(flags & ~_FALLOC_FL_KEEP_SIZE)
    return kind == "unlink" or (kind == "rename" and not flags & RENAME_EXCHANGE)


def may_only_read(call: Call) -> bool:
    """SQLite opens a database like this, whatever it means to do."""
    return call.kind == "open" and call.flags & (os.O_ACCMODE | os.O_TRUNC) == os.O_RDWR
