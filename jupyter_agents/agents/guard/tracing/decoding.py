"""Turns the registers of a stopped thread into a `Call`."""

import contextlib
import os
import stat
import struct

from ..calls import Call
from . import ptrace
from .paths import CWD, Place, Shared, View
from .processes import Thread
from .ptrace import ARGUMENTS_AT, registers
from .syscalls import NUMBER, SHAPES, WRITING

_CREAT, _OPENAT2 = NUMBER.get("creat"), NUMBER["openat2"]
_NO_FOLLOW, _REMOVE_FOLDER, _FOLLOW = 0x100, 0x200, 0x400
_IN_ROOT = 0x10
_EXCLUSIVE = os.O_CREAT | os.O_EXCL
_CHANGING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
_LOOKUPS = (b"/nscd/", b"/systemd/userdb/", b"/sss/pipes/")  # of users, as any program makes
_LONGEST_ADDRESS = 110


def asks_another_program(thread: Thread) -> bool:
    """For a `connect`: whether what listens there may change files for the caller."""
    with contextlib.suppress(OSError):
        size = min(registers[ARGUMENTS_AT[2]] & 0xFFFFFFFF, _LONGEST_ADDRESS)
        address = ptrace.memory(thread.id, registers[ARGUMENTS_AT[1]], size)
        return not any(socket in address for socket in _LOOKUPS)
    return True


def decode(thread: Thread, number: int, shared: str | None = None) -> Call | None:
    """None if the call changes no file of the server's. `shared` is as for a `View`."""
    if thread.view is None:
        thread.view = View(thread.id, thread.process.pid, shared)
    kind, folder, name, flags_at, follow, old_folder, old_name = SHAPES[number]
    flags = 0 if flags_at is None else registers[ARGUMENTS_AT[flags_at]] & 0xFFFFFFFF
    in_root = False
    if kind == "open":
        if number == _OPENAT2:
            how = ptrace.memory(thread.id, registers[ARGUMENTS_AT[2]], 24)
            flags, _, resolve = struct.unpack("3Q", how)
            in_root = bool(resolve & _IN_ROOT)
        elif number == _CREAT:
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        # O_DIRECTORY is part of O_TMPFILE, whose file is of interest once a link names it.
        if not flags & WRITING or flags & (os.O_PATH | os.O_DIRECTORY):
            return None
        follow = not flags & os.O_NOFOLLOW and flags & _EXCLUSIVE != _EXCLUSIVE
    elif kind == "unlink" and flags & _REMOVE_FOLDER:
        kind = "rmdir"
    elif follow and flags & _NO_FOLLOW:
        follow = False
    process = thread.process
    try:
        place = _find(thread, folder, name, follow, in_root)
        old = None
        if place and old_name is not None:
            follow = kind == "link" and bool(flags & _FOLLOW)
            old = _find(thread, old_folder, old_name, follow, False)
    except Shared as through:
        if kind == "open" and not flags & _CHANGING and not through.beyond:
            return None
        call = Call(kind, through.link[0], process.turn, process, None, flags)
        call.found, call.beyond = through.link[1], through.beyond
        return call
    if place is None:
        return None
    path, found = place
    if found and kind in ("open", "truncate", "fallocate") and not stat.S_ISREG(found.st_mode):
        return None
    if found and kind == "open" and not flags & _CHANGING:
        return None
    call = Call(kind, path, process.turn, process, None, flags)
    call.found = found
    if kind == "truncate":
        call.size = registers[ARGUMENTS_AT[1]]
    elif old_name is not None:
        if old is None and kind == "rename":
            return None  # It would cross from one mount to another, and fail.
        call.source = old[0] if old else None
    return call


def _find(
    thread: Thread, folder: int | None, name: int | None, follow: bool, in_root: bool
) -> Place | None:
    address = 0 if name is None else registers[ARGUMENTS_AT[name]]
    text = ptrace.text(thread.id, address) if address else ""
    if text == "/dev/null" or (folder is None and not text):
        return None
    # A descriptor is the low half of its register, with a sign.
    start = CWD if folder is None else (registers[ARGUMENTS_AT[folder]] + 2**31) % 2**32 - 2**31
    assert thread.view
    return thread.view.find(start, text, follow, in_root)
