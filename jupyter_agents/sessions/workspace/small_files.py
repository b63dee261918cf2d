"""Shares a private copy's many small files out among processes. The server's threads would take
turns at one core, and slow each other down at every call. Everything here blocks on the disk."""

import marshal
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress

from ...core import disk, names
from . import copier

MANY = 1000  # files, below which starting a process costs more than it saves
_PROCESSES = 4
_BATCH = 200  # files
_PROGRAM = f"import sys; sys.path.append(sys.argv[1]); from {copier.__name__} import main; main()"

Child = subprocess.Popen[bytes] | None  # None where it could not be started


class Copiers(ExitStack):
    """A context in which to `copy` once. Its processes end with it."""

    def __init__(self) -> None:
        super().__init__()
        self._children: list[Child] = []

    def expect(self, files: int) -> None:
        """The processes can get ready while the files are still being listed."""
        if files >= MANY and not self._children:
            self._children = [self._start() for _ in range(min(os.cpu_count() or 1, _PROCESSES))]

    def copy(
        self,
        source: str,
        root: str,
        clones: bool,
        files: dict[str, list[str]],
        check: Callable[[], None],
    ) -> Iterator[copier.Made]:
        """As `copier.copy`, for the names in each folder."""
        batches = [
            (folder, listed[start : start + _BATCH])
            for folder, listed in files.items()
            for start in range(0, len(listed), _BATCH)
        ]
        self.expect(sum(map(len, files.values())))
        if not (children := self._children):
            yield from copier.copy(source, root, clones, batches, check)
        shares = [batches[number :: len(children)] for number in range(len(children))]
        for share, child in zip(shares, children, strict=True):
            _give(child, marshal.dumps((os.getpid(), source, root, clones, share)))
        for share, child in zip(shares, children, strict=True):
            if child and (output := _output(child, check)):
                yield from marshal.loads(output)
            else:  # Doing its share here either works, or raises the cause.
                _clear(root, share)
                yield from copier.copy(source, root, clones, share, check)

    def _start(self) -> Child:
        packages = os.path.abspath(f"{__file__}/../../../..")
        command, pipe = [sys.executable, "-I", "-S", "-c", _PROGRAM, packages], subprocess.PIPE
        with suppress(OSError):
            child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            self.enter_context(child)
            self.callback(child.kill)
            return child
        return None


def _give(child: Child, job: bytes) -> None:
    if child and (pipe := child.stdin):
        child.stdin = None  # `communicate` would flush it, although it is closed.
        with suppress(BrokenPipeError), pipe:
            pipe.write(job)


def _output(child: subprocess.Popen[bytes], check: Callable[[], None]) -> bytes | None:
    while True:
        check()
        with suppress(subprocess.TimeoutExpired):
            output = child.communicate(timeout=0.1)[0]
            return None if child.returncode else output


def _clear(root: str, share: list[copier.Batch]) -> None:
    for folder, listed in share:
        for name in listed:
            with suppress(FileNotFoundError):
                os.unlink(disk.locate(root, names.join(folder, names.from_disk(name))))
