"""The program behind `subprocesses.scouting`. To start at once, it imports nothing of ours."""

import marshal
import os
import sys
from operator import attrgetter

signed_fields = attrgetter(*sys.argv[1:])  # as in `core.disk`


def suspects(location: bytes, known: dict[str, int]) -> list[str]:
    try:
        fd = os.open(location, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            return [
                name
                for name, signature in known.items()
                if hash(signed_fields(os.lstat(name, dir_fd=fd))) != signature
            ]
        finally:
            os.close(fd)
    except (OSError, ValueError):
        return list(known)


if __name__ == "__main__":
    for location, known in marshal.loads(sys.stdin.buffer.read()):
        sys.stdout.buffer.write("/".join(suspects(location, known)).encode() + b"\0")
        sys.stdout.buffer.flush()
