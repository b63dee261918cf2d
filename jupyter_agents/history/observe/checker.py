"""The program behind `subprocesses.checking`, which names the entries that are not as recorded.

To start at once, this module imports nothing of ours.
"""

import marshal
import os
import sys
from operator import attrgetter

signed_fields = attrgetter(*sys.argv[1:])  # as in `core.disk`


def differing(location: bytes, known: dict[str, int]) -> list[str]:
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
        sys.stdout.buffer.write("/".join(differing(location, known)).encode() + b"\0")
        sys.stdout.buffer.flush()
