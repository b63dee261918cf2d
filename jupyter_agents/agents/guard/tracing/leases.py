"""Asks the kernel whether any process, of any user, has a file open."""

import ctypes
import fcntl
import os

from .paths import identity

# ext2 to 4, XFS, Btrfs, tmpfs, overlays, ZFS and F2FS. NFS also refuses a lease for other reasons.
_LOCAL = {0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630, 0x2FC12FC1, 0xF2F52010}
_libc = ctypes.CDLL(None)
_local: dict[int, bool] = {}  # by device


def in_use(path: str, file: tuple[int, int], readers: bool = False) -> bool | None:
    """Whether a writer, or also a reader, has it open. None if the kernel will not say.

    A lease is refused while one has. Ours lasts for microseconds, and ends with the descriptor.
    """
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        if identity(os.fstat(fd)) != file:
            return None
        if file[0] not in _local:
            system = (ctypes.c_ulong * 32)()
            _local[file[0]] = _libc.fstatfs(fd, system) == 0 and system[0] in _LOCAL
        if not _local[file[0]]:
            return None
        fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_WRLCK if readers else fcntl.F_RDLCK)
    except OSError as error:
        return True if isinstance(error, BlockingIOError) else None
    finally:
        os.close(fd)
    return False
