"""The kernel's ptrace: resuming a stopped thread, and its registers and memory.

Only the thread that seized a process may use these. A thread can be killed at any moment, and its
exit is then reported as usual, so a request that finds it gone is no error.
"""

import ctypes
import errno
import os
import sys

from .syscalls import ARM

CONTINUE, TO_NEXT_CALL_EDGE, LISTEN = 7, 24, 0x4208
FORK, VFORK, CLONE, EXEC, SECCOMP, STOP = 1, 2, 3, 4, 7, 128  # events
CALL_EDGE = 0x85  # the signal of a stop at the start or the end of a call
TRACE_ME, ATTACH, SEIZE = 0, 16, 0x4206
_GET_MESSAGE, _GET_REGISTERS, _SET_REGISTERS = 0x4201, 0x4204, 0x4205
_MARK_CALL_EDGES, _KILL_WITH_TRACER = 1, 1 << 20
_GENERAL, _ARM_CALL_NUMBER = 1, 0x404  # sets of registers
_RESTART_UNLESS_HANDLED = -514
_LONGEST_PATH = _PAGE = 4096
_ENCODING = sys.getfilesystemencoding()

# Places among the registers.
_COUNT = 34 if ARM else 27
NUMBER_AT, RESULT_AT, _COUNTER_AT = (8, 0, 32) if ARM else (15, 10, 16)
ARGUMENTS_AT = (0, 1, 2, 3, 4) if ARM else (14, 13, 12, 7, 9)
_CALL_INSTRUCTION = b"\x01\x00\x00\xd4" if ARM else b"\x0f\x05"

_libc = ctypes.CDLL(None, use_errno=True)
request = _libc.ptrace
request.argtypes = [ctypes.c_long] * 4
_read = _libc.process_vm_readv
_read.argtypes = [ctypes.c_long] * 6

# A call takes microseconds, so the buffers are made once.
_Span = ctypes.c_long * 2
_registers, _text = (ctypes.c_long * _COUNT)(), ctypes.create_string_buffer(_PAGE)
_registers_span, _there = _Span(ctypes.addressof(_registers), 0), _Span()
_here = _Span(ctypes.addressof(_text), _PAGE)
_REGISTERS, _HERE, _THERE = map(ctypes.addressof, (_registers_span, _here, _there))
_bytes = memoryview(_text).cast("B")
registers = memoryview(_registers).cast("B").cast("l")  # of the thread that was loaded last


def seize(pid: int) -> None:
    """Trace a process and all that it starts. They are killed if this thread ends."""
    events = sum(1 << event for event in (FORK, VFORK, CLONE, EXEC, SECCOMP))
    if request(SEIZE, pid, 0, events | _MARK_CALL_EDGES | _KILL_WITH_TRACER):
        raise _error()


def message(thread: int) -> int:
    """The id that comes with an event, or 0."""
    found = ctypes.c_long()
    request(_GET_MESSAGE, thread, 0, ctypes.addressof(found))
    return found.value


def load(thread: int) -> bool:
    """Fill `registers`. False if the thread has gone, or is a 32-bit program's."""
    _registers_span[1] = 8 * _COUNT
    failed = request(_GET_REGISTERS, thread, _GENERAL, _REGISTERS)
    return not failed and _registers_span[1] == 8 * _COUNT


def skip(thread: int, result: int | None) -> None:
    """Leave out the call that the thread is stopped before. With no result, the thread makes the
    call anew, once it has taken its signals."""
    if not load(thread):
        return
    if result is None:
        registers[_COUNTER_AT] -= len(_CALL_INSTRUCTION)
        result = registers[ARGUMENTS_AT[0] if ARM else NUMBER_AT]  # what that register held
    if ARM:
        none = ctypes.c_int(-1)
        span = _Span(ctypes.addressof(none), ctypes.sizeof(none))
        request(_SET_REGISTERS, thread, _ARM_CALL_NUMBER, ctypes.addressof(span))
    else:
        registers[NUMBER_AT] = -1
    set_result(thread, result)


def set_result(thread: int, result: int) -> None:
    registers[RESULT_AT] = result
    request(_SET_REGISTERS, thread, _GENERAL, _REGISTERS)


def was_interrupted(thread: int) -> bool:
    """Whether the loaded thread, stopped for a signal, is on its way out of a call with EINTR."""
    if registers[RESULT_AT] != -errno.EINTR or registers[NUMBER_AT] < 0:
        return False
    size = len(_CALL_INSTRUCTION)
    return memory(thread, registers[_COUNTER_AT] - size, size) == _CALL_INSTRUCTION


def repeat(thread: int, first_argument: int) -> None:
    """Have the loaded thread make its interrupted call again. Only arm64 needs the argument, which
    the result has overwritten there."""
    if ARM:
        registers[_COUNTER_AT] -= len(_CALL_INSTRUCTION)
    set_result(thread, first_argument if ARM else _RESTART_UNLESS_HANDLED)


def memory(thread: int, address: int, size: int) -> bytes:
    """Raises PermissionError if the process hides its memory, or another OSError."""
    _there[0], _there[1] = address, size
    if _read(thread, _HERE, 1, _THERE, 1, 0) != size:
        raise _error()
    return _bytes[:size].tobytes()


def text(thread: int, address: int) -> str:
    found = b""
    while len(found) < _LONGEST_PATH:
        size = min(_PAGE - address % _PAGE, 512)  # The next page may not exist.
        piece, end, _ = memory(thread, address, size).partition(b"\0")
        found += piece
        if end:
            return found.decode(_ENCODING, "surrogateescape")
        address += size
    raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))


def _error() -> OSError:
    number = ctypes.get_errno() or errno.EFAULT
    return OSError(number, os.strerror(number))
