"""Second processes that share a large scan's work, since one Python thread has one core.

They only read. Whatever one has not done, because it is slow, dead or could not start, the
recorder does itself.
"""

import marshal
import os
import pickle
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ...core import disk
from .captures import Capture

# Below these, starting a process costs more than it saves.
MANY_ENTRIES = 10_000
MANY_FILES = 3_000

Packed = tuple[Capture, bytes]  # a small file, with its compressed contents


@contextmanager
def _subprocess(arguments: list[str], job: Any) -> Iterator[IO[bytes] | None]:
    with ExitStack() as stack:
        output = None
        with suppress(OSError), tempfile.TemporaryFile() as given:
            marshal.dump(job, given)
            given.seek(0)
            child = subprocess.Popen(
                [sys.executable, *arguments],
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            output = stack.enter_context(child).stdout
            stack.callback(child.kill)
        yield output


class Checked:
    """For each folder that the checker has done, the known entries that are not as recorded."""

    def __init__(self, output: IO[bytes] | None = None, folders: list[str] | None = None) -> None:
        self._output, self._due, self._rest = output, deque(folders or ()), b""
        self._found: dict[str, bytes] = {}

    def of(self, folder: str) -> set[str] | None:
        """None if the checker has not got there yet. This never waits."""
        if self._output and folder not in self._found:
            with suppress(BlockingIOError):
                read = self._rest + os.read(self._output.fileno(), 1 << 16)
                *reports, self._rest = read.split(b"\0")
                self._found |= {self._due.popleft(): report for report in reports}
        report = self._found.pop(folder, None)
        return None if report is None else set(report.decode().split("/"))


@contextmanager
def checking(route: list[tuple[str, bytes, dict[str, int]]]) -> Iterator[Checked]:
    """`route` has each folder's path, its place on the disk, and its entries' signatures."""
    program = ["-I", "-S", str(Path(__file__).with_name("checker.py")), *disk.SIGNED]
    with _subprocess(program, [stop[1:] for stop in route]) as output:
        if output:
            os.set_blocking(output.fileno(), False)
        yield Checked(output, [stop[0] for stop in route])


@contextmanager
def packing(root: str, paths: list[str]) -> Iterator[Iterator[Packed | None]]:
    """The files in order, None for one that could not be packed. The series may end early."""

    def results(output: IO[bytes] | None) -> Iterator[Packed | None]:
        with suppress(EOFError, pickle.UnpicklingError):
            while output:
                yield from pickle.load(output)

    with _subprocess(["-P", "-m", f"{__package__}.packer"], (root, paths)) as output:
        yield results(output)
