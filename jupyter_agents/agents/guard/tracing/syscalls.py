"""The system calls that the tracer knows: their numbers, and what their arguments are."""

import os
from typing import NamedTuple

from ..calls import Kind

MACHINES = ("x86_64", "aarch64")
ARM = os.uname().machine == "aarch64"

# On x86-64, and on arm64, which lacks the older calls.
NUMBERS: dict[str, tuple[int, int | None]] = {
    "open": (2, None),
    "creat": (85, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "truncate": (76, 45),
    "ftruncate": (77, 46),
    "fallocate": (285, 47),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "rmdir": (84, None),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "link": (86, None),
    "linkat": (265, 37),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "chroot": (161, 51),
    "pivot_root": (155, 41),
    "setns": (308, 268),
    "unshare": (272, 97),
    "connect": (42, 203),
    "ptrace": (101, 117),
    "seccomp": (317, 277),
    "io_uring_setup": (425, 425),
    "close": (3, 57),
    "epoll_wait": (232, None),
    "epoll_pwait": (281, 22),
    "epoll_pwait2": (441, 441),
    "rt_sigtimedwait": (128, 137),
}
NUMBER = {name: number for name, both in NUMBERS.items() if (number := both[ARM]) is not None}


class Shape(NamedTuple):
    """What a call does, and the place among its arguments of each thing that it has."""

    kind: Kind
    folder: int | None  # The descriptor that `name` starts from. Without a name, the file itself.
    name: int | None
    flags: int | None = None
    follows: bool = False  # a symbolic link at the end of the name, unless the flags say otherwise
    old_folder: int | None = None
    old_name: int | None = None


_SHAPES = {
    "open": Shape("open", None, 0, 1),
    "creat": Shape("open", None, 0),
    "openat": Shape("open", 0, 1, 2),
    "openat2": Shape("open", 0, 1, 2),  # Its flags are behind a pointer.
    "truncate": Shape("truncate", None, 0, follows=True),
    "ftruncate": Shape("truncate", 0, None),
    "fallocate": Shape("fallocate", 0, None, 1),
    "unlink": Shape("unlink", None, 0),
    "unlinkat": Shape("unlink", 0, 1, 2),
    "rmdir": Shape("rmdir", None, 0),
    "mkdir": Shape("mkdir", None, 0),
    "mkdirat": Shape("mkdir", 0, 1),
    "rename": Shape("rename", None, 1, old_name=0),
    "renameat": Shape("rename", 2, 3, old_folder=0, old_name=1),
    "renameat2": Shape("rename", 2, 3, 4, old_folder=0, old_name=1),
    "link": Shape("link", None, 1, old_name=0),
    "linkat": Shape("link", 2, 3, 4, old_folder=0, old_name=1),
    "symlink": Shape("symlink", None, 1),
    "symlinkat": Shape("symlink", 1, 2),
    "mknod": Shape("mknod", None, 0),
    "mknodat": Shape("mknod", 0, 1),
    **dict.fromkeys(
        ["chmod", "chown", "setxattr", "removexattr"], Shape("chmod", None, 0, follows=True)
    ),
    **dict.fromkeys(["lchown", "lsetxattr", "lremovexattr"], Shape("chmod", None, 0)),
    **dict.fromkeys(["fchmod", "fchown", "fsetxattr", "fremovexattr"], Shape("chmod", 0, None)),
    **dict.fromkeys(["setxattrat", "removexattrat"], Shape("chmod", 0, 1, 2, follows=True)),
    "fchmodat": Shape("chmod", 0, 1, follows=True),
    "fchmodat2": Shape("chmod", 0, 1, 3, follows=True),
    "fchownat": Shape("chmod", 0, 1, 4, follows=True),
    **dict.fromkeys(["utime", "utimes"], Shape("times", None, 0, follows=True)),
    "futimesat": Shape("times", 0, 1, follows=True),
    "utimensat": Shape("times", 0, 1, 3, follows=True),
}
SHAPES = {NUMBER[name]: shape for name, shape in _SHAPES.items() if name in NUMBER}
# After these, a path may mean something else to the process than it does to the server.
NEW_VIEW = {NUMBER[name] for name in ("chroot", "pivot_root", "setns", "unshare")}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
