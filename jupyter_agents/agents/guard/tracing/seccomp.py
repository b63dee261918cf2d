"""The filter that picks, inside the kernel, which calls stop. Processes inherit it for good.

It stops them for the tracer. Seccomp's own notifications are no alternative: a signal fails a call
that waits for one with EINTR, which few programs expect of `mkdir` or `rename`.
"""

import ctypes
import errno
import os
import struct

from .syscalls import ARM, NEW_VIEW, NUMBER, SHAPES, WRITING

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _STOP, _KILL, _MISSING = 0x7FFF0000, 0x7FF00000, 0x80000000, 0x50000 | errno.ENOSYS
_ARCHITECTURE = 0xC00000B7 if ARM else 0xC000003E
_X32 = 0x40000000
_SET_FILTER, _KEEP_SPECULATION, _SET_NO_NEW_PRIVS = 1, 4, 38
# Without the flag, older kernels slow a filtered process with defences meant for sandboxes.
CALL = NUMBER["seccomp"], _SET_FILTER, _KEEP_SPECULATION


def install() -> bool:
    """Filter this process. Returns whether it had to give up gaining privileges, as all but root
    must. Raises OSError."""
    libc = ctypes.CDLL(None, use_errno=True)
    steps = program()
    code = ctypes.create_string_buffer(steps)
    header = struct.pack("HP", len(steps) // 8, ctypes.addressof(code))
    arguments = [*map(ctypes.c_long, CALL), header]
    if libc.syscall(*arguments) == 0:
        return False
    libc.prctl(*map(ctypes.c_long, (_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
    if libc.syscall(*arguments) == 0:
        return True
    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def program() -> bytes:
    return b"".join(struct.pack("HBBI", *step) for step in _steps())


def _steps() -> list[tuple[int, int, int, int]]:
    """Each is an operation, how many steps to skip if it holds and if not, and a value."""

    def answer(test: int, value: int, verdict: int) -> list[tuple[int, int, int, int]]:
        return [(test, 0, 1, value), (_RETURN, 0, 0, verdict)]

    # A 32-bit program has other numbers, so its calls would pass unseen.
    steps = [(_LOAD, 0, 0, _ARCHITECTURE_AT), (_IF_EQUAL, 1, 0, _ARCHITECTURE)]
    steps += [(_RETURN, 0, 0, _KILL), (_LOAD, 0, 0, _NUMBER_AT)]
    opens = {NUMBER[name]: at for name, at in (("openat", 2), ("open", 1)) if name in NUMBER}
    for number, flags in opens.items():
        steps += [(_IF_EQUAL, 0, 4, number), (_LOAD, 0, 0, _ARGUMENTS_AT + 8 * flags)]
        steps += [*answer(_IF_ANY_BIT, WRITING, _STOP), (_RETURN, 0, 0, _ALLOW)]
    steps += answer(_IF_AT_LEAST, _X32, _MISSING)
    # What goes through a ring would pass unseen too. Programs fall back on ordinary calls.
    steps += answer(_IF_EQUAL, NUMBER["io_uring_setup"], _MISSING)
    for number in sorted({*SHAPES, *NEW_VIEW, NUMBER["connect"], NUMBER["ptrace"]} - {*opens}):
        steps += answer(_IF_EQUAL, number, _STOP)
    return [*steps, (_RETURN, 0, 0, _ALLOW)]
