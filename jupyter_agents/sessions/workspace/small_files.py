"""Shares a private copy's many small files out among processes. The server's threads would take
turns at one core, and slow each other down at every call. Everything here blocks on the disk."""

import marshal
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress

from ...core import disk, names
from . import copier

MANY = 1000  # files, below which starting a process costs more than it saves
_PROCESSES = 4
_BATCH = 200  # files
_PROGRAM = f"import sys; sys.path.append(sys.argv[1]); from {copier.__name__} import main; main()"


def copy(
    source: str, root: str, clones: bool, files: dict[str, list[str]], check: Callable[[], None]
) -> Iterator[copier.Made]:
    """As `copier.copy`, for the names in each folder."""
    batches = [
        (folder, listed[start : start + _BATCH])
        for folder, listed in files.items()
        for start in range(0, len(listed), _BATCH)
    ]
    if sum(map(len, files.values())) < MANY:
        yield from copier.copy(source, root, clones, batches, check)
        return
    count = min(os.cpu_count() or 1, _PROCESSES)
    shares = [batches[number::count] for number in range(count)]
    with ExitStack() as running:
        children = [_start((os.getpid(), source, root, clones, each), running) for each in shares]
        for share, child in zip(shares, children, strict=True):
            if child and (output := _output(child, check)):
                yield from marshal.loads(output)
            else:  # Doing its share here either works, or raises the cause.
                _clear(root, share)
                yield from copier.copy(source, root, clones, share, check)


def _start(job: tuple[object, ...], running: ExitStack) -> subprocess.Popen[bytes] | None:
    packages = os.path.abspath(f"{__file__}/../../../..")
    command = [sys.executable, "-I", "-S", "-c", _PROGRAM, packages]
    with suppress(OSError), tempfile.TemporaryFile() as given:
        marshal.dump(job, given)  # type: ignore[arg-type]
        given.seek(0)
        child = subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        running.enter_context(child)
        running.callback(child.kill)
        return child
    return None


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
