"""The program behind `subprocesses.scouting`. To start at once, it imports nothing of ours."""

import marshal
import os
import sys
from operator import attrgetter

# One of these differs whenever the file does: a program can set mtime back, but not ctime.
telltales = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")


def suspects(location: bytes, known: dict[str, int]) -> list[str]:
    try:
        fd = os.open(location, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            return [
                name
                for name, signature in known.items()
                if hash(telltales(os.lstat(name, dir_fd=fd))) != signature
            ]
        finally:
            os.close(fd)
    except (OSError, ValueError):
        return list(known)


if __name__ == "__main__":
    for location, known in marshal.loads(sys.stdin.buffer.read()):
        sys.stdout.buffer.write("/".join(suspects(location, known)).encode() + b"\0")
        sys.stdout.buffer.flush()
